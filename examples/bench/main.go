// Command bench measures generated decorators beside other Go caches, and prints Markdown tables.
//
// Every row starts a redis-server of its own. A wrong result, or one from the wrong tier, fails its
// row and makes the exit code 1. A missed target is only printed, since a busy machine can cause it.
//
//	go run . -run mixed -chart bench.svg
//	go run . -run local-one -time 1s -cpuprofile cpu.prof
//	go tool pprof -top -tagfocus side=cachegen cpu.prof
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

func main() {
	size := fullScale
	flag.IntVar(&size.rounds, "rounds", size.rounds, "how many times each side is timed")
	flag.DurationVar(&size.slice, "time", size.slice, "how long each side runs in a round")
	pattern := flag.String("run", "", "measure only the rows that match this `regexp`: "+rowIDs())
	profile := flag.String("cpuprofile", "", "write a CPU profile to this `file`; timed calls have the label \"side\"")
	chartFile := flag.String("chart", "", "write an SVG chart of the mixed rows to this `file`")
	flag.Parse()

	chosen, err := choose(*pattern)
	if err == nil && (size.rounds < 1 || size.slice <= 0 || flag.NArg() > 0) {
		err = errors.New("-rounds and -time must be positive, and rows are chosen with -run")
	}
	if err == nil && *chartFile != "" && !slices.ContainsFunc(chosen, func(r row) bool { return strings.HasPrefix(r.id, "mixed") }) {
		err = errors.New("-chart draws the mixed rows, which -run leaves out")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if err := run(context.Background(), chosen, size, *profile, *chartFile); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func rowIDs() string {
	var ids []string
	for _, r := range rows {
		ids = append(ids, r.id)
	}
	return strings.Join(ids, ", ")
}

func choose(pattern string) (chosen []row, err error) {
	filter, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	for _, r := range rows {
		if filter.MatchString(r.id) {
			chosen = append(chosen, r)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("-run %q matches none of: %s", pattern, rowIDs())
	}
	return chosen, nil
}

func run(ctx context.Context, chosen []row, size scale, profile, chartFile string) error {
	heading, err := describeRun(ctx, size)
	if err != nil {
		return err
	}
	if profile != "" {
		file, err := os.Create(profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	var results []result
	var failures []error
	for _, r := range chosen {
		fmt.Fprintf(os.Stderr, "%-16s", r.id)
		start := time.Now()
		res, err := r.measure(ctx, size)
		fmt.Fprintf(os.Stderr, "%5.1fs\n", time.Since(start).Seconds())
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r.id, err))
			continue
		}
		results = append(results, res)
	}
	fmt.Println(heading)
	report(os.Stdout, results)
	if chartFile != "" && len(failures) == 0 {
		return os.WriteFile(chartFile, chart(results), 0o644)
	}
	return errors.Join(failures...)
}
