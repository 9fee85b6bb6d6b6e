package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// The chart has no background, and these colours can be read on both white and black.
const (
	ourColour  = "#2f81f7"
	peerColour = "#9aa4af"
	textColour = "#737d89"
)

const (
	panelWidth, panelHeight = 400, 104
	nameWidth, longestBar   = 108, 205
	barPitch, barHeight     = 21, 14
	captionHeight           = 30
)

// chart draws the main rows as SVG, in two columns of panels. It leaves out the sides that are only for reference.
func chart(results []result) []byte {
	var body strings.Builder
	panels := 0
	for _, res := range results {
		if res.row.charted {
			fmt.Fprintf(&body, `<g transform="translate(%d %d)">`+"\n", 8+panels%2*panelWidth, captionHeight+panels/2*panelHeight)
			drawPanel(&body, res)
			body.WriteString("</g>\n")
			panels++
		}
	}
	const caption = "Median time per call. Shorter is better, and each panel has its own scale."
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="%[3]s">
<title>%[4]s</title>
<text x="8" y="16">%[4]s</text>
%[5]s</svg>
`, 2*panelWidth, captionHeight+(panels+1)/2*panelHeight, textColour, caption, &body)
}

func drawPanel(svg *strings.Builder, res result) {
	bars := slices.DeleteFunc(slices.Clone(res.timings), func(t timing) bool { return t.reference })
	var slowest float64
	for _, t := range bars {
		slowest = max(slowest, t.nanos.median())
	}
	fmt.Fprintf(svg, `<text y="16" font-size="14" font-weight="bold">%s</text>`+"\n", html.EscapeString(res.row.title))
	for i, t := range bars {
		colour, emphasis := peerColour, ""
		if t.name == ours {
			colour, emphasis = ourColour, ` font-weight="bold" fill="`+ourColour+`"`
		}
		top, length := 27+i*barPitch, longestBar*t.nanos.median()/slowest
		baseline := top + barHeight - 2
		fmt.Fprintf(svg, `<text y="%d"%s>%s</text>`, baseline, emphasis, html.EscapeString(t.name))
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%.1f" height="%d" rx="2" fill="%s"/>`, nameWidth, top, length, barHeight, colour)
		fmt.Fprintf(svg, `<text x="%.1f" y="%d"%s>%s</text>`+"\n", nameWidth+length+6, baseline, emphasis, duration(t.nanos.median()))
	}
}
