package history

import (
	"context"
	"time"

	"github.com/cachegen/cachegen/internal/history/tables"
	"github.com/cachegen/cachegen/runtime/cache"
)

// Few rows, so that calls meet.
const (
	rowsPerTable = 4
	owners       = 2
	// lists is how many a listReader has.
	lists = tables.Shelves + owners
)

// repo is what every interface of package tables has. The other methods are found by assertion.
type repo interface {
	Get(ctx context.Context, id int) (*tables.Row, error)
	Save(ctx context.Context, id int) (*tables.Row, error)
	Update(ctx context.Context, ids []int) error
}

type (
	batchReader interface {
		GetMany(ctx context.Context, ids []int) ([]*tables.Row, error)
	}
	listReader interface {
		OnShelf(ctx context.Context, shelf *int) ([]*tables.Row, error)
		OwnedBy(ctx context.Context, owner int) ([]*tables.Row, error)
	}
	innerReader interface {
		Inner(ctx context.Context, id int) (*tables.Row, error)
	}
	shelfWriter interface {
		UpdateShelf(ctx context.Context, shelf int) error
	}
	ownerWriter interface {
		UpdateOwner(ctx context.Context, owner int) error
	}
	allWriter interface {
		UpdateAll(ctx context.Context) error
	}
)

// A table is what the checker must know of one interface's directives.
type table struct {
	name     string
	decorate func(next *source, m *cache.Manager, opts ...cache.DecoratorOption) (repo, error)
	// copyLife is how long a process may keep a value of its own, or 0 under local=off.
	copyLife time.Duration
	// fromStore says that copyLife runs from the end of the load, as ttl does.
	fromStore bool
	// fed says that its readers have reads, and that its rows are in the SQLite table of its name.
	fed bool

	rwlock, scoped, nested, notFound, stale bool
}

func constructor[R repo](f func(R, *cache.Manager, ...cache.DecoratorOption) (R, error)) func(*source, *cache.Manager, ...cache.DecoratorOption) (repo, error) {
	return func(next *source, m *cache.Manager, opts ...cache.DecoratorOption) (repo, error) {
		return f(any(next).(R), m, opts...)
	}
}

var (
	plain  = &table{name: "plain", decorate: constructor(tables.NewCachedPlain), copyLife: 10 * time.Minute}
	direct = &table{name: "direct", decorate: constructor(tables.NewCachedDirect)}
	strict = &table{name: "strict", decorate: constructor(tables.NewCachedStrict), rwlock: true}

	keyedTables = []*table{
		plain, direct, strict,
		{name: "owned", decorate: constructor(tables.NewCachedOwned), copyLife: 10 * time.Minute},
		{name: "locked", decorate: constructor(tables.NewCachedLocked), notFound: true},
		{name: "private", decorate: constructor(tables.NewCachedPrivate), copyLife: 50 * time.Millisecond, fromStore: true},
		{name: "scoped", decorate: constructor(tables.NewCachedScoped), copyLife: 20 * time.Millisecond, scoped: true},
		{name: "ahead", decorate: constructor(tables.NewCachedAhead), stale: true},
		{name: "scheduled", decorate: constructor(tables.NewCachedScheduled), copyLife: 10 * time.Second},
		{name: "nested", decorate: constructor(tables.NewCachedNested), copyLife: 10 * time.Minute, nested: true},
	}

	fed       = &table{name: "fed", decorate: constructor(tables.NewCachedFed), copyLife: 10 * time.Minute, fed: true}
	fedDirect = &table{name: "fedDirect", decorate: constructor(tables.NewCachedFedDirect), notFound: true, fed: true}

	fedTables = []*table{
		fed, fedDirect,
		{name: "found", decorate: constructor(tables.NewCachedFound), copyLife: 10 * time.Minute, fed: true},
	}
)

// keyTargets, shelfTarget, ownerTarget and allTargets are the table's evict directives, for Manager.Evict.

func (t *table) keyTargets(ids []int) (targets []cache.Target) {
	for _, id := range ids {
		target := cache.Key(t.name, id)
		if t.scoped {
			target = target.In(id%tables.Shelves + 1)
		}
		if targets = append(targets, target); t.nested {
			targets = append(targets, cache.Key("inner", id))
		}
	}
	return targets
}

func (t *table) shelfTarget(shelf int) cache.Target {
	if t.scoped {
		return cache.All(t.name).In(shelf + 1)
	}
	return cache.Tag(t.name+"Shelf", shelf)
}

func (t *table) ownerTarget(owner int) cache.Target { return cache.Tag(t.name+"Owner", owner) }

func (t *table) allTargets() []cache.Target {
	if t.nested {
		return []cache.Target{cache.All(t.name), cache.All("inner")}
	}
	return []cache.Target{cache.All(t.name)}
}
