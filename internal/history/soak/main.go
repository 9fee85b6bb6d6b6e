// Command soak runs the history checker at length, and then measures how quickly evictions spread
// and how an outage is borne. It exits with 1 on a violation, or if time runs out.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/cachegen/cachegen/internal/history"
)

// recovery is promised for queued evictions.
const recovery = 2 * time.Second

// lag is short enough that some loads fall outside it.
const lag = 20 * time.Millisecond

// mix is the rounds of a soak, each with its percentage of the calls.
var mix = []struct {
	percent int
	round   history.Round
}{
	{7, history.Round{Topology: history.InProcess}},
	{6, history.Round{Topology: history.Standalone}},
	{9, history.Round{Topology: history.Standalone, Faults: history.NetworkFaults}},
	{11, history.Round{Topology: history.Standalone, Faults: history.AllFaults}},
	{4, history.Round{Topology: history.Standalone, Faults: history.OlderData}},
	{4, history.Round{Topology: history.Cluster, Faults: history.NetworkFaults}},
	{8, history.Round{Topology: history.Cluster, Faults: history.AllFaults}},
	{4, history.Round{Topology: history.Cluster, Faults: history.OlderData}},
	{4, history.Round{Topology: history.Cluster, Faults: history.MasterLoss}},
	{6, history.Round{Topology: history.Sentinel, Faults: history.Failover}},
	{4, history.Round{Topology: history.Sentinel, Faults: history.PlannedFailover}},
	{2, history.Round{Topology: history.InProcess, Verify: 0.5}},
	{2, history.Round{Topology: history.Standalone, Verify: 1}},
	{4, history.Round{Topology: history.Standalone, Faults: history.AllFaults, Verify: 0.5}},
	{2, history.Round{Topology: history.Cluster, Faults: history.NetworkFaults, Verify: 0.2}},
	{3, history.Round{Topology: history.Sentinel, Faults: history.Failover, Verify: 0.5}},
	{1, history.Round{Topology: history.InProcess, Feed: true}},
	{2, history.Round{Topology: history.Standalone, Feed: true}},
	{5, history.Round{Topology: history.Standalone, Faults: history.AllFaults, Feed: true}},
	{4, history.Round{Topology: history.Cluster, Faults: history.AllFaults, Feed: true}},
	{1, history.Round{Topology: history.Standalone, Faults: history.OlderData, Feed: true}},
	{1, history.Round{Topology: history.InProcess, ReplicaLag: lag}},
	{2, history.Round{Topology: history.Standalone, ReplicaLag: lag}},
	{2, history.Round{Topology: history.Standalone, Faults: history.AllFaults, ReplicaLag: lag}},
	{2, history.Round{Topology: history.Standalone, Feed: true, ReplicaLag: lag}},
}

func main() {
	seed := flag.Uint64("seed", 0, "seed of every round; 0 picks one")
	calls := flag.Int("calls", 1_000_000, "least number of calls, over all rounds")
	limit := flag.Duration("limit", 10*time.Minute, "time after which the rounds are cut short")
	onlyFigures := flag.Bool("figures", false, "run no rounds, and only measure")
	only := flag.String("only", "", "run only the rounds whose names contain this, such as \"older data\", and do not measure")
	flag.Parse()
	if flag.NArg() > 0 || *calls < 1 {
		fmt.Fprintln(os.Stderr, "soak takes no arguments, and -calls must be positive")
		os.Exit(2)
	}
	if *seed == 0 {
		*seed = 1 + rand.Uint64N(1e9)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if !*onlyFigures {
		err = soak(ctx, *seed, *calls, *limit, *only)
	}
	if *only == "" {
		err = errors.Join(err, measure(ctx))
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func soak(ctx context.Context, seed uint64, calls int, limit time.Duration, only string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the rounds took over %v; raise -limit or lower -calls", limit))
	defer cancel()
	var total history.Result
	var err error
	for _, m := range mix {
		round := m.round
		round.Seed, round.Calls, round.Recovery = seed, (calls*m.percent+99)/100, recovery
		if !strings.Contains(round.String(), only) {
			continue
		}
		began := time.Now()
		var result history.Result
		if result, err = round.Run(ctx); err != nil {
			break
		}
		total.Add(result)
		fmt.Printf("%v: %d calls in %.0f s, %d violations\n", round, result.Counts[history.Calls], time.Since(began).Seconds(), len(result.Violations))
		if err = context.Cause(ctx); err != nil {
			break
		}
	}
	if err == nil && total.Counts == nil {
		return fmt.Errorf("no round has %q in its name", only)
	}
	fmt.Printf("\n%v\n\n", total)
	if n := len(total.Violations); n > 0 {
		err = errors.Join(err, fmt.Errorf("%d violations with -seed %d -calls %d", n, seed, calls))
	}
	return err
}

// measure prints each time beside its target. A miss is no failure, since it may be the machine's.
func measure(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	f, err := history.Measure(ctx)
	if err != nil {
		return err
	}
	show := func(what string, took time.Duration, target string) {
		fmt.Printf("%-62s %9.3f ms  %s\n", what, took.Seconds()*1000, target)
	}
	show("another manager drops its copy, median", f.Drop.Median, "")
	show("another manager drops its copy, 99th percentile", f.Drop.P99, "(target 5 ms)")
	show("Redis frozen, first read", f.FirstFrozenRead, "(target about one Timeout, 250 ms)")
	show("Redis frozen, later reads, median", f.LaterFrozenReads.Median, "")
	show("Redis frozen, later reads, 99th percentile", f.LaterFrozenReads.P99, "(target: no wait)")
	show(fmt.Sprintf("Redis returns, the evictions of %d writes are delivered", history.FewWrites), f.Delivery, "(target 2 s)")
	show(fmt.Sprintf("Redis returns, the evictions of %d writes are delivered", history.OverflowingWrites), f.OverflowDelivery, "(target 2 s)")
	return nil
}
