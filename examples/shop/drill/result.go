package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"text/tabwriter"
	"time"
)

type outcome int

const (
	answered outcome = iota
	ordered
	busy
	refused
	failed
	staleStock
	stalePrice
	outcomes
)

// A sample is what one request showed.
type sample struct {
	outcome        outcome
	detail         string // of what went wrong
	took, priceLag time.Duration
}

// A phase is one row of the table.
type phase struct {
	name    string
	outage  bool
	took    time.Duration
	queries int
	// unrecorded is for a phase with no end, whose samples would fill the memory.
	unrecorded bool

	mu        sync.Mutex
	latencies []time.Duration
	counts    [outcomes]int
	details   [outcomes]string // the latest of each
	priceLag  time.Duration
}

func (p *phase) add(s sample) {
	if p.unrecorded {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latencies = append(p.latencies, s.took)
	p.counts[s.outcome]++
	p.details[s.outcome] = s.detail
	p.priceLag = max(p.priceLag, s.priceLag)
}

func (p *phase) requests() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.latencies)
}

func (p *phase) percentile(n int) time.Duration {
	if len(p.latencies) == 0 {
		return 0
	}
	slices.Sort(p.latencies)
	return p.latencies[(len(p.latencies)-1)*n/100]
}

type result struct {
	phases []*phase
	books  []books // of each round
}

const legend = `
queries  queries and transactions of both instances, without the feed's
failed   any error or unexpected status, but for the next two
refused  orders that got 503 while Redis was down, as writers under rwlock must
busy     503 after a second's wait for a lock
stale    stock: more units than were left by an order confirmed before the read was sent
         price: one that SQL had replaced over %v before the read was sent; lag is the longest such time seen

`

func (r *result) print(out io.Writer, p plan) {
	fmt.Fprintf(out, "2 instances, %d shoppers, %v a phase\n\n", p.shoppers, p.phase)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\trequests\treq/s\tmedian\tp99\tqueries\torders\tfailed\trefused\tbusy\tstale stock\tstale price\tlag\t")
	for _, ph := range r.phases {
		n := ph.counts
		fmt.Fprintf(table, "%s\t%d\t%.0f\t%.1fms\t%.1fms\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%dms\t\n",
			ph.name, ph.requests(), float64(ph.requests())/ph.took.Seconds(),
			1000*ph.percentile(50).Seconds(), 1000*ph.percentile(99).Seconds(), ph.queries,
			n[ordered], n[failed], n[refused], n[busy], n[staleStock], n[stalePrice], ph.priceLag.Milliseconds())
	}
	table.Flush()
	fmt.Fprintf(out, legend, p.grace)
	units, soldOut, wrong := 0, 0, 0
	for _, b := range r.books {
		units, soldOut, wrong = units+b.units, soldOut+b.soldOut, wrong+len(b.errs)
	}
	fmt.Fprintf(out, "In the two databases: %d units sold, %d items sold out, %d oversold or miscounted.\n", units, soldOut, wrong)
}

func (r *result) verdict() error {
	var errs []error
	for _, p := range r.phases {
		for _, bad := range []outcome{failed, staleStock, stalePrice} {
			if n := p.counts[bad]; n > 0 {
				errs = append(errs, fmt.Errorf("%s: %d like this: %s", p.name, n, p.details[bad]))
			}
		}
	}
	for _, b := range r.books {
		errs = append(errs, b.errs...)
	}
	return errors.Join(errs...)
}
