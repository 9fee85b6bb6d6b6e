package verifying

import (
	"context"
	"math"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	h "github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// nearlyAll is below 1, and yet samples every hit.
const nearlyAll = 1 - 1e-12

var ctx = context.Background()

type process struct {
	*h.Node
	Repo
	db *source
}

func start(w *h.World, share float64, options ...h.Option) process {
	n := w.StartAudited("secret", append(options, func(o *cache.Options) { o.Verify = share })...)
	db := &source{name: "old secret"}
	return process{n, h.Must(NewCachedRepo(db, n.Manager)), db}
}

// inProcess runs a test with no Redis, on a clock of its own.
func inProcess(t *testing.T, test func(*h.World)) {
	synctest.Test(t, func(t *testing.T) { test(h.New(t, h.Deployment{})) })
}

func passGrace() {
	time.Sleep(time.Second)
	synctest.Wait()
}

func TestAMismatchIsReportedAndEvicted(t *testing.T) {
	test := func(w *h.World) {
		p := start(w, nearlyAll)
		readers := map[string]func(context.Context, int) (*Row, error){"rows": p.Get, "direct": p.Direct, "private": p.Private}
		for _, get := range readers {
			h.Must(get(ctx, 1))
			h.Must(get(ctx, 1))
		}
		p.db.set("new secret", false)
		for name, get := range readers {
			h.Equal(w, name, h.Must(get(ctx, 1)).Name, "new secret")
			h.Must(get(ctx, 1))
		}
		w.Eventually("three mismatches", func() bool { return p.Count(cache.EventMismatch) == 3 })
		for name, get := range readers {
			h.Must(get(ctx, 1))
			s := p.Stats()[name]
			h.Equal(w, name+": verified, mismatches, misses", []uint64{s.Verified, s.Mismatches, s.Misses}, []uint64{3, 1, 2})
		}
		line := regexp.MustCompile(`WARN.*cache\W+direct.*Repo.Direct: an entry that is \d[\d.m]*s old differs from the source in field Name`)
		w.Eventually("the warning", func() bool { return line.MatchString(p.Logged()) })
	}
	t.Run("process", func(t *testing.T) { inProcess(t, test) })
	t.Run("redis", func(t *testing.T) { test(h.New(t, h.OnServer(redistest.Start(t)))) })
}

func TestAWriteInFlightIsNoMismatch(t *testing.T) {
	inProcess(t, func(w *h.World) {
		p := start(w, 1)
		read := func() {
			h.Must(p.Get(ctx, 1))
			h.Must(p.Direct(ctx, 1))
		}
		read()
		p.db.committed = read
		w.Check(p.Rename(ctx, 1, "new"))

		// A second write brings back the very value that was seen to differ.
		p.db.committed = nil
		w.Check(p.Rename(ctx, 1, "old secret"))
		read()
		passGrace()
		h.Equal(w, "verified", p.Count(cache.EventVerified), 2)
		h.Equal(w, "mismatches", p.Count(cache.EventMismatch), 0)
	})
}

func TestAFailedSource(t *testing.T) {
	inProcess(t, func(w *h.World) {
		below, shadow := start(w, nearlyAll), start(w, 1)
		for _, p := range []process{below, shadow} {
			h.Must(p.GetMany(ctx, []int{1, 2}))
			h.Must(p.Direct(ctx, 1))
			p.Placed(ctx, []int{1})
			p.db.set("", true)
		}
		if rows, errs := below.Placed(ctx, []int{1, 2}); rows[0] == nil || errs[0] != nil || errs[1] == nil {
			w.Errorf("a hit and a miss by position gave %v, %v", rows, errs)
		}
		h.Equal(w, "one row", h.Must(below.Get(ctx, 1)).Name, "old secret")
		h.Equal(w, "under timeout", h.Must(below.Direct(ctx, 1)).Name, "old secret")
		h.Equal(w, "a batch", len(h.Must(below.GetMany(ctx, []int{1, 2}))), 2)
		w.Is(h.ErrorOf(below.GetMany(ctx, []int{1, 3})), errDown)
		w.Is(h.ErrorOf(shadow.Get(ctx, 1)), errDown)

		time.Sleep(time.Hour)
		h.Equal(w, "a stale value", h.Must(below.Get(ctx, 1)).Name, "old secret")
		w.Is(h.ErrorOf(shadow.Get(ctx, 1)), errDown)
	})
}

func TestABatchCallsTheSourceOnce(t *testing.T) {
	inProcess(t, func(w *h.World) {
		p := start(w, 1)
		h.Must(p.Get(ctx, 2))
		p.db.set("new", false)
		h.Equal(w, "the hit", h.Must(p.GetMany(ctx, []int{1, 2, 3}))[1].Name, "new")
		h.Must(p.Get(ctx, 3))
		passGrace()
		s := p.Stats()["rows"]
		h.Equal(w, "loads, hits, misses, mismatches", []uint64{s.Loads, s.LocalHits, s.Misses, s.Mismatches}, []uint64{3, 2, 3, 1})
	})
}

func TestEventualAndWritingReadersAreNotCompared(t *testing.T) {
	for share, want := range map[float64]string{nearlyAll: "old secret", 1: "new"} {
		inProcess(t, func(w *h.World) {
			p := start(w, share)
			for id, get := range []func(context.Context, int) (*Row, error){p.Behind, p.Touch} {
				p.db.set("old secret", false)
				h.Must(get(ctx, id))
				p.db.set("new", false)
				h.Equal(w, "the answer", h.Must(get(ctx, id)).Name, want)
			}
			passGrace()
			h.Equal(w, "verified and mismatches", p.Count(cache.EventVerified)+p.Count(cache.EventMismatch), 0)
		})
	}
}

func TestShares(t *testing.T) {
	inProcess(t, func(w *h.World) {
		p := start(w, 0.25, func(o *cache.Options) {
			o.Caches = map[string]cache.Override{"direct": {Verify: -1}, "private": {Verify: 1}}
		})
		for range 2001 {
			h.Must(p.Get(ctx, 1))
			h.Must(p.Direct(ctx, 1))
			h.Must(p.Private(ctx, 1))
		}
		stats := p.Stats()
		if n := stats["rows"].Verified; n < 350 || n > 650 { // over seven standard deviations
			w.Errorf("%d of 2000 hits were verified", n)
		}
		h.Equal(w, "overridden", []uint64{stats["direct"].Verified, stats["private"].Verified}, []uint64{0, 2000})
	})
}

func TestBadSharesAreRefused(t *testing.T) {
	w := h.New(t, h.Deployment{})
	for _, share := range []float64{-0.1, 1.1, math.NaN()} {
		w.Mentions(h.ErrorOf(cache.New(cache.Options{Verify: share})), "Options.Verify")
	}
	w.Mentions(h.ErrorOf(cache.New(cache.Options{Caches: map[string]cache.Override{"rows": {Verify: 2}}})), `Caches["rows"].Verify`)
}
