package crowds

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func bare(n node) getter {
	return func(_ context.Context, id int64) (*Row, error) { return n.Bare(id) }
}

// ring starts a load of each reader. When all are in the source, each reads the next one's key. A
// second load of any key needs nothing, so every call would end with no cache.
func (w *world) ring(readers ...getter) {
	var inSource sync.WaitGroup
	inSource.Add(len(readers))
	for i := range readers {
		var called atomic.Bool
		next := (i + 1) % len(readers)
		w.src.inside[int64(i)] = func(ctx context.Context) (*Row, error) {
			if called.Swap(true) {
				return &Row{Version: 7}, nil
			}
			inSource.Done()
			inSource.Wait()
			return readers[next](ctx, int64(next))
		}
	}
	var calls []<-chan answer
	for i, get := range readers {
		calls = append(calls, ask(bg, get, int64(i)))
	}
	for _, call := range calls {
		w.gets(7, call)
	}
}

func TestLoadsThatNeedEachOtherEnd(t *testing.T) {
	t.Parallel()
	for name, readers := range map[string]func(a, b node) []getter{
		"two":           func(a, _ node) []getter { return []getter{a.Plain, a.Other} },
		"three":         func(a, _ node) []getter { return []getter{a.Plain, a.Plain, a.Other} },
		"under locks":   func(a, _ node) []getter { return []getter{a.Locked, a.Locked} },
		"with timeouts": func(a, _ node) []getter { return []getter{a.Timed, a.Timed} },
		"no context":    func(a, _ node) []getter { return []getter{bare(a), bare(a)} },
		"half with one": func(a, _ node) []getter { return []getter{bare(a), a.Plain} },
		"two managers":  func(a, b node) []getter { return []getter{a.Plain, b.Other} },
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(w *world) { w.ring(readers(w.node(), w.node())...) })
		})
	}
}

func TestLoadsStillShareTheLoadThatTheyAllNeed(t *testing.T) {
	everywhere(t, func(w *world) {
		n := w.node()
		token, release := w.hold(bg, n.Token, 0)
		calls := []<-chan answer{token}
		for id := int64(1); id <= 5; id++ {
			w.src.inside[id] = func(ctx context.Context) (*Row, error) { return n.Token(ctx, 0) }
		}
		for id := int64(1); id <= 5; id++ {
			calls = append(calls, w.wait(bg, n.Plain, id))
		}
		release()
		for _, call := range calls {
			w.gets(0, call)
		}
		w.loads(1)
	})
}

func TestAProcessOnlyCacheServesTheLoadsOfASharedOne(t *testing.T) {
	onRedis(t, func(w *world) {
		n := w.node()
		for id := int64(1); id <= 20; id++ {
			w.src.inside[id] = func(ctx context.Context) (*Row, error) { return n.Token(ctx, 0) }
			w.gets(0, ask(bg, n.Plain, id))
		}
		w.loads(1)
	})
}

// The reader's follower is held, so only the load itself can learn of the write.
func TestASharedLoadDoesNotStoreAnEntryThatAnotherProcessEvicted(t *testing.T) {
	onRedis(t, func(w *world) {
		proxy := w.StartProxy()
		n, writer := w.node(harness.Using(proxy.Redis)), w.node()
		w.src.inside[1] = func(ctx context.Context) (*Row, error) { return n.Token(ctx, 0) }
		w.gets(0, ask(bg, n.Strict, 1))
		deaf := proxy.Hold(redistest.Containing("xread"))
		defer deaf.Release()
		w.Await("the follower is held", deaf.Reached)

		w.src.version.Add(1)
		w.Check(writer.Evict(bg, cache.Key("token", 0), cache.Key("strict", 1)))
		w.gets(0, ask(bg, n.Token, 0)) // as promise 2 allows
		w.gets(1, ask(bg, n.Strict, 1))
		w.gets(1, ask(bg, writer.Strict, 1))
	})
}

func TestASharedLoadDoesNotStoreAnEntryThatItsOwnProcessIsEvicting(t *testing.T) {
	harness.Deployments{"standalone": harness.Standalone}.Run(t, func(t *testing.T, d harness.Deployment) {
		w := newWorld(t, d)
		proxy := w.StartProxy()
		n := w.node(harness.Using(proxy.Redis))
		w.gets(0, ask(bg, n.Token, 0))
		w.Check(n.Touch(bg, 9)) // loads the script
		reply := proxy.HoldReply(redistest.Containing("delete"))
		release := sync.OnceFunc(reply.Release)
		write := harness.Spawn(func() error { return n.Evict(bg, cache.Key("token", 0), cache.Key("strict", 1)) })
		w.Await("Redis has the write", reply.Reached)

		w.src.inside[1] = func(ctx context.Context) (*Row, error) {
			defer release()
			var waits atomic.Int64
			return n.Token(harness.OnWait(ctx, func() {
				if waits.Add(1) == 2 { // the first is for the log
					release()
				}
			}), 0)
		}
		w.Check(harness.ErrorOf(n.Strict(bg, 1)))
		w.Check(harness.Receive(w, "the write returns", write))
		w.gets(1, ask(bg, n.Strict, 1))
	})
}
