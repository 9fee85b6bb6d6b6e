package promises

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// A service is a source that takes its rows from another cache.
type service struct {
	*table
	inner getter
}

func (s service) Get(ctx context.Context, id int) (*Row, error)  { return s.inner(ctx, id) }
func (s service) Find(ctx context.Context, id int) (*Row, error) { return s.inner(ctx, id) }
func (s service) Save(ctx context.Context, id int) (*Row, error) { return s.inner(ctx, id) }

// over returns the cache of n.strict, with inner as its source.
func (n *node) over(inner getter) Strict {
	return harness.Must(NewCachedStrict(service{inner: inner}, n.Manager))
}

func TestAPutIsNotMadeFromAnOldCopy(t *testing.T) {
	on(t, bothProtocols, func(_ *testing.T, w *world) {
		n, writer := w.proxied(), w.node()
		inners := []getter{n.users.Get, n.private.Get}
		for id, inner := range inners {
			w.miss(inner, id, 0)
		}
		w.deafen(n)
		for id, inner := range inners {
			w.Check(writer.strict.UpdateByTag(bg, id))
			w.hit(inner, id, 0)
			w.version(bg, n.over(inner).Save, id)
			w.hit(writer.strict.Get, id, 1)
		}
	})
}

func TestALoadWaitsForTheMarksOfItsOwnProcess(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n := w.proxied()
	outer := n.over(n.private.Get)
	w.Check(n.private.UpdateByTag(bg, 9)) // loads the script
	w.miss(n.private.Get, 1, 0)
	reply := n.proxy.HoldReply(operation("delete"))
	write := w.start(bg, rowless(n.private.UpdateByTag), 1)
	w.Await("Redis has the write", reply.Reached)
	load := w.blocked(outer.Get, 1)
	reply.Release()
	write.finish()
	harness.Equal(t, "the version that was loaded", load.finish(), 1)
}

// The outer load begins after the write's first record, and takes its tokens before the second.
func TestALoadWithinAWriteDoesNotStoreWhatItsTagHeld(t *testing.T) {
	for name, c := range map[string]struct {
		get   func(Users) getter
		write func(Users, context.Context, int) error
	}{
		"a tag from the key":    {func(u Users) getter { return u.Get }, Users.UpdateByTag},
		"a tag from the result": {func(u Users) getter { return u.Find }, Users.UpdateByOrg},
	} {
		t.Run(name, func(t *testing.T) {
			on(t, bothProtocols, func(_ *testing.T, w *world) {
				n, writer := w.node(), w.proxied(func(o *cache.Options) { o.Sharded = true })
				w.Check(c.write(writer.users, bg, 99)) // loads the script
				w.miss(c.get(n.users), 1, 0)

				var logged atomic.Bool
				deletion := writer.proxy.Hold(func(chunk []byte) bool {
					logged.CompareAndSwap(false, operation("append")(chunk))
					return logged.Load() && operation("delete")(chunk)
				})
				written := harness.Spawn(func() error { return c.write(writer.users, bg, 1) })
				w.Await("the write is between its first record and its delete", deletion.Reached)
				record := writer.proxy.Hold(operation("append"))
				w.version(bg, c.get(n.over(func(ctx context.Context, id int) (*Row, error) {
					row, err := c.get(n.users)(ctx, id)
					deletion.Release()
					w.Await("the write has deleted", record.Reached)
					return row, err
				})), 1)
				record.Release()
				w.Check(harness.Receive(w, "the write returns", written))
				w.read(c.get(n.strict), 1, 1)
			})
		})
	}
}

func TestAnEntryIsNotRefilledFromAnotherOfItsCacheDuringAWrite(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.ReplicatedCluster(t))
	n, writer := w.node(), w.proxied()
	child, parent := 1, 2
	for w.master("strict", parent) == w.master("strict", child) {
		parent++
	}
	getParent := n.over(func(ctx context.Context, _ int) (*Row, error) { return n.strict.Get(ctx, child) }).Get
	w.miss(getParent, parent, 0)

	w.db.change(child)
	hold := writer.proxy.Hold(func(chunk []byte) bool {
		return operation("delete")(chunk) && operation(w.Key(keyOf("strict", child)))(chunk)
	})
	evicted := harness.Spawn(func() error { return writer.Evict(bg, cache.Key("strict", child), cache.Key("strict", parent)) })
	w.Await("the child's delete is stopped", hold.Reached)
	w.Eventually("the parent is deleted", func() bool { return !w.Exists(keyOf("strict", parent)) })
	w.read(getParent, parent, 0)
	hold.Release()
	w.Check(harness.Receive(w, "the write returns", evicted))
	w.read(getParent, parent, 1)
}

func TestAnEntryIsNotRefilledBetweenTheScriptsOfALargeWrite(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n, writer := w.node(), w.proxied()
	ids := sequence(0, 1100) // more than one round trip takes
	var targets []cache.Target
	for _, row := range harness.Must(n.strict.GetMany(bg, ids)) {
		w.db.change(row.ID)
		targets = append(targets, cache.Key("strict", row.ID))
	}

	var deleted atomic.Bool
	hold := writer.proxy.Hold(func(chunk []byte) bool { return operation("delete")(chunk) && deleted.Swap(true) })
	evicted := harness.Spawn(func() error { return writer.Evict(bg, targets...) })
	w.Await("the write is partly done", hold.Reached)
	isThere := func(id int) bool { return w.Exists(keyOf("strict", id)) }
	parent := 0
	w.Eventually("an entry is deleted", func() bool { parent = (parent + 1) % len(ids); return !isThere(parent) })
	child := max(slices.IndexFunc(ids, isThere), 0)
	if child == parent {
		child++
	}
	getParent := n.over(func(ctx context.Context, _ int) (*Row, error) { return n.strict.Get(ctx, child) }).Get
	w.version(bg, getParent, parent)
	hold.Release()
	w.Check(harness.Receive(w, "the write returns", evicted))
	w.read(getParent, parent, 1)
}

func TestAnEntryIsNotRefilledBetweenTheRecordsOfALargeWrite(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n, writer := w.node(), w.proxied()
	w.Check(writer.private.UpdateByTag(bg, 9999)) // loads the script
	ids := sequence(0, 1100)                      // more than one round trip takes
	var targets []cache.Target
	for _, row := range harness.Must(n.private.GetMany(bg, ids)) {
		w.db.change(row.ID)
		targets = append(targets, cache.Tag("row", row.ID))
	}

	var logged atomic.Bool
	hold := writer.proxy.Hold(func(chunk []byte) bool { return operation("log")(chunk) && logged.Swap(true) })
	evicted := harness.Spawn(func() error { return writer.Evict(bg, targets...) })
	w.Await("the write is partly logged", hold.Reached)
	isNew := func(id int) bool { return w.version(bg, n.private.Get, id) == 1 }
	w.Eventually("an entry is dropped", func() bool { return slices.ContainsFunc(ids, isNew) })
	w.heard(n, w.node())
	parent, child := slices.IndexFunc(ids, isNew), slices.IndexFunc(ids, func(id int) bool { return !isNew(id) })
	getParent := n.over(func(ctx context.Context, _ int) (*Row, error) { return n.private.Get(ctx, child) }).Get
	w.read(getParent, parent, 0)
	hold.Release()
	w.Check(harness.Receive(w, "the write returns", evicted))
	w.read(getParent, parent, 1)
}
