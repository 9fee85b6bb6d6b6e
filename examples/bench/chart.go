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
	panelWidth, panelHeight = 420, 148
	nameWidth, longestBar   = 132, 205
	barPitch, barHeight     = 21, 14
	captionHeight           = 30
)

// chart draws the mixed workload as SVG: a column of panels for each link, and a row for each share of
// writes.
func chart(results []result) []byte {
	var body strings.Builder
	columns := 0
	for _, res := range results {
		if len(res.cells) == 0 {
			continue
		}
		for i, writes := range writeShares {
			fmt.Fprintf(&body, `<g transform="translate(%d %d)">`+"\n", 8+columns*panelWidth, captionHeight+i*panelHeight)
			drawPanel(&body, res, writes)
			body.WriteString("</g>\n")
		}
		columns++
	}
	const caption = "Calls a second, as the geometric mean for 64 and 256 goroutines. Longer is better, and each panel has its own scale."
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="%[3]s">
<title>%[4]s</title>
<text x="8" y="16">%[4]s</text>
%[5]s</svg>
`, 2*panelWidth, captionHeight+len(writeShares)*panelHeight, textColour, caption, &body)
}

func drawPanel(svg *strings.Builder, res result, writes int) {
	var teams []string
	var rates []float64
	for _, c := range res.cells {
		if c.writes == writes && !slices.Contains(teams, c.team) {
			teams, rates = append(teams, c.team), append(rates, meanRate(res.cells, c.team, writes))
		}
	}
	fmt.Fprintf(svg, `<text y="16" font-size="14" font-weight="bold">%s: %d%% writes</text>`+"\n", html.EscapeString(res.row.title), writes)
	for i, team := range teams {
		colour, emphasis := peerColour, ""
		if strings.HasPrefix(team, ours) {
			colour, emphasis = ourColour, ` font-weight="bold" fill="`+ourColour+`"`
		}
		top, length := 27+i*barPitch, longestBar*rates[i]/slices.Max(rates)
		baseline := top + barHeight - 2
		fmt.Fprintf(svg, `<text y="%d"%s>%s</text>`, baseline, emphasis, html.EscapeString(team))
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%.1f" height="%d" rx="2" fill="%s"/>`, nameWidth, top, length, barHeight, colour)
		fmt.Fprintf(svg, `<text x="%.1f" y="%d"%s>%s</text>`+"\n", nameWidth+length+6, baseline, emphasis, number(rates[i]))
	}
}
