package history

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
)

const (
	samples = 2000
	// OverflowingWrites is ten times what the queue of evictions holds.
	OverflowingWrites = 100_000
	// FewWrites fit in the queue.
	FewWrites = 1000
)

// Figures are times measured on loopback, with default options and no proxy.
type Figures struct {
	// Drop is from the start of a write until another manager no longer serves its local copy.
	Drop Spread
	// FirstFrozenRead and LaterFrozenReads are misses, with Redis frozen.
	FirstFrozenRead  time.Duration
	LaterFrozenReads Spread
	// Delivery is from Redis's return until the evictions of FewWrites are delivered.
	// OverflowDelivery is the same for OverflowingWrites.
	Delivery, OverflowDelivery time.Duration
}

// A Spread sums up many times.
type Spread struct{ Median, P99 time.Duration }

func spreadOf(times []time.Duration) Spread {
	slices.Sort(times)
	return Spread{times[len(times)/2], times[len(times)*99/100]}
}

// A rig is two managers on one server.
type rig struct {
	server         *redistest.Server
	writer, reader *node
}

// Measure takes the figures on a server of its own. It fails if ctx ends first.
func Measure(ctx context.Context) (f Figures, err error) {
	var r rig
	if r.server, err = redistest.Launch(); err != nil {
		return f, err
	}
	defer r.server.Close()
	databases := map[*table]*database{}
	for _, t := range []*table{plain, direct} {
		databases[t] = newDatabase(OverflowingWrites, rand.New(rand.NewPCG(0, 0)))
		databases[t].steady = true
	}
	for i, n := range []**node{&r.writer, &r.reader} {
		if *n, err = newNode(i, cache.Options{Redis: r.server.Client(), Prefix: "figures"}, databases); err != nil {
			return f, err
		}
		defer (*n).manager.Close()
	}

	if f.Drop, err = r.drop(ctx); err != nil {
		return f, fmt.Errorf("dropping a copy: %w", err)
	}
	if f.FirstFrozenRead, f.LaterFrozenReads, err = r.frozenReads(ctx); err != nil {
		return f, fmt.Errorf("reading with Redis frozen: %w", err)
	}
	if f.Delivery, err = r.delivery(ctx, FewWrites); err == nil {
		f.OverflowDelivery, err = r.delivery(ctx, OverflowingWrites)
	}
	if err != nil {
		return f, fmt.Errorf("delivering queued evictions: %w", err)
	}
	return f, nil
}

func (r *rig) drop(ctx context.Context) (Spread, error) {
	reader, times := r.reader.repos[plain], make([]time.Duration, samples)
	pacer := r.server.Client()
	localHits := func() uint64 { return r.reader.manager.Stats()[plain.name].LocalHits }
	for id := range times {
		for before := localHits(); localHits() == before; {
			if _, err := reader.Get(ctx, id); err != nil || ctx.Err() != nil {
				return Spread{}, errors.Join(err, ctx.Err())
			}
		}
		began := now()
		if err := r.writer.repos[plain].Update(ctx, []int{id}); err != nil {
			return Spread{}, err
		}
		for {
			times[id] = now() - began // the read that misses also loads, which is not the subject
			row, err := reader.Get(ctx, id)
			if err != nil || ctx.Err() != nil {
				return Spread{}, errors.Join(err, ctx.Err())
			}
			if row.Version > 0 {
				break
			}
			// A round trip is the pause. A sleep may take a millisecond, and a spin would take a
			// processor from Redis and the follower.
			if err := pacer.Ping(ctx).Err(); err != nil {
				return Spread{}, err
			}
		}
	}
	return spreadOf(times), nil
}

// settled waits until both managers are using Redis.
func (r *rig) settled(ctx context.Context) error {
	await(ctx, func() bool { return !r.writer.manager.Health().BreakerOpen && !r.reader.manager.Health().BreakerOpen })
	return ctx.Err()
}

func (r *rig) frozenReads(ctx context.Context) (first time.Duration, later Spread, err error) {
	if err := errors.Join(r.settled(ctx), r.server.Freeze()); err != nil {
		return 0, later, err
	}
	times := make([]time.Duration, 1+samples)
	for i := range times {
		began := now()
		if _, err := r.reader.repos[plain].Get(ctx, samples+i); err != nil {
			return 0, later, err
		}
		times[i] = now() - began
	}
	return times[0], spreadOf(times[1:]), r.server.Thaw()
}

// delivery writes rows while Redis is frozen. Some are cached first, and the other manager must
// then find those changed.
func (r *rig) delivery(ctx context.Context, writes int) (time.Duration, error) {
	var ids []int
	for id := 0; id < writes; id += writes / 100 {
		ids = append(ids, id)
	}
	reader := r.reader.repos[direct].(batchReader)
	if err := r.settled(ctx); err != nil {
		return 0, err
	}
	old, err := reader.GetMany(ctx, ids)
	if err := errors.Join(err, r.server.Freeze()); err != nil {
		return 0, err
	}
	for id := range writes {
		if err := r.writer.repos[direct].Update(ctx, []int{id}); err != nil {
			return 0, err
		}
	}
	if r.writer.noteDeliveries() {
		return 0, errors.New("nothing was queued")
	}

	began := now()
	if err := r.server.Thaw(); err != nil {
		return 0, err
	}
	await(ctx, r.writer.noteDeliveries)
	took := now() - began

	if err := r.settled(ctx); err != nil {
		return 0, err
	}
	rows, err := reader.GetMany(ctx, ids)
	for i, row := range rows {
		if row.Version == old[i].Version {
			return 0, fmt.Errorf("the eviction of row %d was lost", row.ID)
		}
	}
	return took, err
}
