package filters

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestMain(m *testing.M) { harness.Main(m, 0) }

var bg = context.Background()

// A world is one database, and a process that caches it.
type world struct {
	*harness.World
	db   *database
	node *harness.Node
}

// eachTier runs a test in the process and on Redis, where a hit takes no local copy.
func eachTier(t *testing.T, test func(*world), options ...harness.Option) {
	harness.Deployments{"process": harness.NoRedis, "standalone": harness.Standalone}.Run(t, func(t *testing.T, d harness.Deployment) {
		w := &world{World: harness.New(t, d), db: newDatabase()}
		w.node = w.Start(append([]harness.Option{func(o *cache.Options) { o.LocalTTL = time.Millisecond }}, options...)...)
		test(w)
	})
}

func decorate[T any](w *world, constructor func(T, *cache.Manager, ...cache.DecoratorOption) (T, error)) T {
	return harness.Must(constructor(any(w.db).(T), w.node.Manager))
}

// show gives the outcome of a read as the names of its rows, or its error.
func show(result any, err error) string {
	if err != nil {
		return err.Error()
	}
	switch result := result.(type) {
	case *User:
		if result == nil {
			return "nil"
		}
		return result.Name
	case Page:
		return show(result.Items, nil)
	case []*User:
		names := make([]string, len(result))
		for i, u := range result {
			names[i] = show(u, nil)
		}
		return strings.Join(names, " ")
	}
	return fmt.Sprint(result)
}

// A read is a call, and what it shows.
type read func() string

func call[A, V any](method func(context.Context, A) (V, error), arg A) read {
	return func() string { return show(method(bg, arg)) }
}

func (w *world) expect(r read, want string, loads int64) {
	w.Helper()
	before := w.db.Loads()
	harness.Equal(w, "the answer", r(), want)
	harness.Equal(w, "loads", w.db.Loads()-before, loads)
}

func (w *world) hit(r read, want string)  { w.Helper(); w.expect(r, want, 0) }
func (w *world) miss(r read, want string) { w.Helper(); w.expect(r, want, 1) }

// cached expects a miss and then a hit, and uncached two loads.
func (w *world) cached(r read, want string)   { w.Helper(); w.miss(r, want); w.hit(r, want) }
func (w *world) uncached(r read, want string) { w.Helper(); w.miss(r, want); w.miss(r, want) }

func (w *world) becomes(r read, want string) {
	w.Helper()
	w.Eventually("the answer is "+want, func() bool { return r() == want })
}

func (w *world) saw(kind cache.EventKind, want int) {
	w.Helper()
	harness.Equal(w, fmt.Sprint("events of the kind ", kind, w.node.Errors(kind)), w.node.Count(kind), want)
}

func byID(id int64) *Find      { return &Find{ID: &id} }
func byIDs(ids ...int64) *Find { return &Find{IDs: ids} }
