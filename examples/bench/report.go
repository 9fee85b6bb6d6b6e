package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// report writes the results as Markdown.
func report(w io.Writer, results []result) {
	for _, res := range results {
		if t := res.table; len(t.rows) > 0 {
			fmt.Fprintf(w, "%s:\n\n| %s |\n|%s\n", res.row.title, strings.Join(t.head, " | "), strings.Repeat("--:|", len(t.head)))
			for _, cells := range t.rows {
				fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
			}
			fmt.Fprintln(w)
		}
	}
	if slices.ContainsFunc(results, func(res result) bool { return len(res.timings) > 0 }) {
		reportTimings(w, results)
	}
	reportFindings(w, results)
}

func reportTimings(w io.Writer, results []result) {
	fmt.Fprint(w, "| Path | Cache | Median | Spread | Allocations | Bytes |\n|---|---|--:|--:|--:|--:|\n")
	for _, res := range results {
		title := res.row.title
		for _, t := range res.timings {
			allocs, bytes := "", ""
			if len(t.allocs) > 0 {
				allocs, bytes = number(math.Round(t.allocs.median()*10)/10), number(math.Round(t.bytes.median()))
			}
			fmt.Fprintf(w, "| %s | %s | %s | %.0f%% | %s | %s |\n", title, t.name, duration(t.nanos.median()), 100*t.nanos.spread(), allocs, bytes)
			title = ""
		}
	}
	fmt.Fprint(w, "\nTimes are per call; with several goroutines, the time that passed over the calls of all. Spread is the distance between the rounds' quartiles.\n\n")
}

func reportFindings(w io.Writer, results []result) {
	fmt.Fprint(w, "| Path | Figure | Measured | Target | |\n|---|---|--:|--:|---|\n")
	for _, res := range results {
		title := res.row.title
		for _, f := range res.findings {
			want, verdict := f.verdict()
			fmt.Fprintf(w, "| %s | %s | %s%s | %s | %s |\n", title, f.what, number(f.value), f.unit, want, verdict)
			title = ""
		}
	}
}

func (f finding) verdict() (want, verdict string) {
	if f.target.met == nil {
		return "", ""
	}
	want = f.target.relation + " " + number(f.target.bound) + f.unit
	if f.target.met(f.value) {
		return want, "met"
	}
	return want, "**missed**"
}

// number keeps three digits, or all that are before the point.
func number(v float64) string {
	if v < 999.5 {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	digits := strconv.FormatFloat(v, 'f', 0, 64)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func duration(nanos float64) string {
	for _, unit := range []string{"ns", "µs", "ms"} {
		if nanos < 999.5 {
			return number(nanos) + " " + unit
		}
		nanos /= 1000
	}
	return number(nanos) + " s"
}
