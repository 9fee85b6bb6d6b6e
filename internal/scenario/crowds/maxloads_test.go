package crowds

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func maxLoads(n int) harness.Option { return func(o *cache.Options) { o.MaxLoads = n } }

func batched(many func(context.Context, []int64) ([]*Row, error)) getter {
	return func(ctx context.Context, id int64) (*Row, error) {
		rows, err := many(ctx, []int64{id, id + 1000})
		if err != nil {
			return nil, err
		}
		return rows[0], nil
	}
}

func forced(get getter) getter {
	return func(ctx context.Context, id int64) (*Row, error) { return get(cache.WithForce(ctx), id) }
}

func TestEveryKindOfLoadWaitsForRoom(t *testing.T) {
	everywhere(t, func(w *world) {
		n := w.node(maxLoads(1))
		w.gets(0, ask(bg, n.Plain, 0))
		first, release := w.hold(bg, n.Plain, 1)
		calls := []<-chan answer{first}
		for _, get := range []getter{n.Other, n.Token, n.Timed, batched(n.Many), forced(n.Strict)} {
			calls = append(calls, w.wait(bg, get, 2))
		}
		w.gets(0, ask(bg, n.Plain, 0)) // a hit needs none
		w.loads(2)
		release()
		for _, call := range calls {
			w.gets(0, call)
		}
		harness.Equal(w, "waits that ran out", n.Count(cache.EventBusy), 0)
	})
}

func TestACachesOwnCapSparesTheOthers(t *testing.T) {
	inProcess(t, func(w *world) {
		n := w.node(maxLoads(3), func(o *cache.Options) { o.Caches = map[string]cache.Override{"plain": {MaxLoads: 2}} })
		hold := w.Hold(&w.src.AfterLoad, 100)
		var calls []<-chan answer
		for i, get := range []getter{n.Plain, n.Other} {
			for id := range int64(10) {
				calls = append(calls, ask(bg, get, id))
			}
			synctest.Wait()
			w.loads(int64(2 + i))
		}
		hold.Release()
		for _, call := range calls {
			w.gets(0, call)
		}
		w.loads(20)
	})
}

func TestWhatFollowsAWaitForRoom(t *testing.T) {
	inProcess(t, func(w *world) {
		n := w.node(maxLoads(1))
		w.gets(0, ask(bg, n.Old, 1))
		time.Sleep(2 * time.Minute)
		w.src.version.Add(1)
		_, release := w.hold(bg, n.Other, 1)
		defer release()
		after := func(want time.Duration, f func()) {
			w.Helper()
			began := time.Now()
			f()
			harness.Equal(w, "the wait", time.Since(began), want)
		}

		after(time.Second, func() { w.fails(cache.ErrBusy, ask(bg, n.Failing, 1)) })
		after(5*time.Second, func() { w.gets(0, ask(bg, n.Old, 1)) })
		short, cancel := context.WithTimeout(bg, time.Second)
		defer cancel()
		after(time.Second, func() { w.fails(context.DeadlineExceeded, ask(short, n.Plain, 1)) })
		w.loads(2)
		after(5*time.Second, func() { w.gets(1, ask(bg, n.Plain, 1)) })
		harness.Equal(w, "waits that ran out", n.Count(cache.EventBusy), 3)
	})
}

func TestALoadInsideALoadDoesNotWaitForRoom(t *testing.T) {
	inProcess(t, func(w *world) {
		n, began := w.node(maxLoads(1)), time.Now()
		w.src.inside[1] = func(ctx context.Context) (*Row, error) { return n.Other(ctx, 0) }
		w.src.inside[2] = func(context.Context) (*Row, error) { return n.Bare(0) }
		w.gets(0, ask(bg, n.Plain, 1))
		w.gets(0, ask(bg, bare(n), 2))

		// Nor for another caller's load that waits for room.
		var queued <-chan answer
		w.src.inside[3] = func(ctx context.Context) (*Row, error) {
			queued = ask(bg, n.Other, 4)
			synctest.Wait()
			return n.Other(ctx, 4)
		}
		w.gets(0, ask(bg, n.Plain, 3))
		w.gets(0, queued)
		harness.Equal(w, "the wait", time.Since(began), 0)
	})
}

func TestALoadThatFailsOrPanicsGivesItsRoomBack(t *testing.T) {
	inProcess(t, func(w *world) {
		n := w.node(maxLoads(1))
		for _, get := range []getter{n.Plain, n.Timed} {
			w.src.AfterLoad.FailOnce(errDown)
			w.fails(errDown, ask(bg, get, 1))
			w.src.AfterLoad.Once(func(context.Context) error { panic("boom") })
			harness.Equal(w, "the panic", harness.Recovered(func() { _, _ = get(bg, 1) }), any("boom"))
		}
		w.gets(0, ask(bg, n.Failing, 1))
	})
}

func TestALoadWithNoContextInsideAnyLoadDoesNotWaitForRoom(t *testing.T) {
	inProcess(t, func(w *world) {
		n, began := w.node(maxLoads(1)), time.Now()
		for id, get := range []getter{
			n.Timed,
			func(ctx context.Context, id int64) (*Row, error) { return n.Plain(cache.WithForce(ctx), id) },
		} {
			w.src.inside[int64(id)] = func(context.Context) (*Row, error) { return n.Bare(int64(id) + 10) }
			w.gets(0, ask(bg, get, int64(id)))
			harness.Equal(w, "the wait", time.Since(began), 0)
		}
	})
}

func TestAWaitThatRunsOutIsReportedOnce(t *testing.T) {
	inProcess(t, func(w *world) {
		n := w.node(maxLoads(1))
		_, release := w.hold(bg, n.Other, 1)
		defer release()
		hold := w.Hold(&w.src.AfterLoad, 1)
		call := ask(bg, n.Quick, 1) // waits for room, and then for its own load
		time.Sleep(time.Second)
		hold.Release()
		w.gets(0, call)
		harness.Equal(w, "waits that ran out", n.Count(cache.EventBusy), 1)
	})
}

func TestVerifyUnderACap(t *testing.T) {
	inProcess(t, func(w *world) {
		verifying := func(share float64) node {
			n := w.node(maxLoads(1), func(o *cache.Options) { o.Verify = share })
			w.gets(0, ask(bg, n.Failing, 1))
			w.hold(bg, n.Other, 1)
			return n
		}
		sampled, began := verifying(0.999999), time.Now()
		w.gets(0, ask(bg, sampled.Failing, 1))
		harness.Equal(w, "the wait of a sampled hit", time.Since(began), 0)
		w.loads(2)

		row, err := verifying(1).Failing(bg, 1)
		w.Is(err, cache.ErrBusy)
		harness.Equal(w, "the row in shadow", row, nil)
	})
}
