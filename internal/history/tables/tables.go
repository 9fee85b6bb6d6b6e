// Package tables is the annotated interfaces that the history checker calls. Each is one table of
// rows behind another set of options.
package tables

import (
	"context"
	"errors"
)

//go:generate go tool cachegen

// Shelves is the number of shelves. A row's shelf is its ID modulo that.
const Shelves = 2

// ErrAbsent is "there is none", for the table that says so with an error.
var ErrAbsent = errors.New("no such row")

// Row is one version of a row. Its owner may change with each version.
type Row struct{ ID, Version, Owner int }

// Plain keeps local copies for longer than a round lasts, so only an eviction ends one.
//
//cache:config name=plain ttl=10m local=10m null=10m
type Plain interface {
	//cache:cacheable tag=plainShelf(id % Shelves)
	Get(ctx context.Context, id int) (*Row, error)
	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int) ([]*Row, error)
	//cache:put key=id
	Save(ctx context.Context, id int) (*Row, error)
	//cache:evict each=ids key=it
	Update(ctx context.Context, ids []int) error
	//cache:evict tag=plainShelf(shelf)
	UpdateShelf(ctx context.Context, shelf int) error
	//cache:evict all
	UpdateAll(ctx context.Context) error
}

// Owned has a tag made from the result, and immutable local copies.
//
//cache:config name=owned ttl=10m local=10m null=10m
type Owned interface {
	//cache:cacheable immutable tag=ownedOwner(result.Owner)
	Get(ctx context.Context, id int) (*Row, error)
	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int) ([]*Row, error)
	//cache:put key=id
	Save(ctx context.Context, id int) (*Row, error)
	//cache:evict each=ids key=it
	Update(ctx context.Context, ids []int) error
	//cache:evict tag=ownedOwner(owner)
	UpdateOwner(ctx context.Context, owner int) error
}

// Direct keeps no local copies, so every process is held to every write.
//
//cache:config name=direct ttl=10m local=off null=10m
type Direct interface {
	//cache:cacheable tag=directShelf(id % Shelves)
	Get(ctx context.Context, id int) (*Row, error)
	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int) ([]*Row, error)
	//cache:put key=id
	Save(ctx context.Context, id int) (*Row, error)
	//cache:evict before each=ids key=it
	Update(ctx context.Context, ids []int) error
	//cache:evict tag=directShelf(shelf)
	UpdateShelf(ctx context.Context, shelf int) error
	//cache:evict all
	UpdateAll(ctx context.Context) error
}

// Locked loads under a lock, for which callers often give up waiting.
//
//cache:config name=locked ttl=10m local=off null=10m notfound=ErrAbsent sync=lock wait=10ms
type Locked interface {
	//cache:cacheable tag=lockedOwner(result.Owner)
	Get(ctx context.Context, id int) (*Row, error)
	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int) ([]*Row, error)
	//cache:put key=id
	Save(ctx context.Context, id int) (*Row, error)
	//cache:evict each=ids key=it
	Update(ctx context.Context, ids []int) error
	//cache:evict tag=lockedOwner(owner)
	UpdateOwner(ctx context.Context, owner int) error
}

// Strict is linearizable.
//
//cache:config name=strict ttl=10m null=10m sync=rwlock wait=20ms
type Strict interface {
	//cache:cacheable
	Get(ctx context.Context, id int) (*Row, error)
	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int) ([]*Row, error)
	//cache:put key=id
	Save(ctx context.Context, id int) (*Row, error)
	//cache:evict each=ids key=it
	Update(ctx context.Context, ids []int) error
}

// Private keeps its entries in the process.
//
//cache:config name=private ttl=50ms remote=off
type Private interface {
	//cache:cacheable tag=privateShelf(id % Shelves) tag=privateOwner(result.Owner)
	Get(ctx context.Context, id int) (*Row, error)
	//cache:put key=id
	Save(ctx context.Context, id int) (*Row, error)
	//cache:evict each=ids key=it
	Update(ctx context.Context, ids []int) error
	//cache:evict tag=privateShelf(shelf)
	UpdateShelf(ctx context.Context, shelf int) error
	//cache:evict tag=privateOwner(owner)
	UpdateOwner(ctx context.Context, owner int) error
}

// Scoped has a scope for each shelf, local copies that soon end, and loads that nobody joins.
//
//cache:config name=scoped scope=id%Shelves+1 ttl=10m local=20ms null=10m sync=none
type Scoped interface {
	//cache:cacheable
	Get(ctx context.Context, id int) (*Row, error)
	//cache:put key=id
	Save(ctx context.Context, id int) (*Row, error)
	//cache:evict each=ids key=it scope=it%Shelves+1
	Update(ctx context.Context, ids []int) error
	//cache:evict all scope=shelf+1
	UpdateShelf(ctx context.Context, shelf int) error
}

// Ahead reloads behind its callers, and answers with a stale value when the source fails.
//
//cache:config name=ahead ttl=8ms local=off refresh=3ms stale=10m
type Ahead interface {
	//cache:cacheable tag=aheadShelf(id % Shelves) tag=aheadOwner(result.Owner)
	Get(ctx context.Context, id int) (*Row, error)
	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int) ([]*Row, error)
	//cache:put key=id
	Save(ctx context.Context, id int) (*Row, error)
	//cache:evict each=ids key=it
	Update(ctx context.Context, ids []int) error
	//cache:evict tag=aheadShelf(shelf)
	UpdateShelf(ctx context.Context, shelf int) error
	//cache:evict tag=aheadOwner(owner)
	UpdateOwner(ctx context.Context, owner int) error
}

// Scheduled is reloaded in the background until it is idle.
//
//cache:config name=scheduled ttl=10m null=10m refresh=20ms idle=100ms codec=json
type Scheduled interface {
	//cache:cacheable background tag=scheduledShelf(id % Shelves)
	Get(ctx context.Context, id int) (*Row, error)
	//cache:put key=id
	Save(ctx context.Context, id int) (*Row, error)
	//cache:evict each=ids key=it
	Update(ctx context.Context, ids []int) error
	//cache:evict tag=scheduledShelf(shelf)
	UpdateShelf(ctx context.Context, shelf int) error
	//cache:evict all
	UpdateAll(ctx context.Context) error
}

// Nested loads one cache from another: its source answers Get by calling the cached Inner.
//
//cache:config name=nested ttl=10m local=10m null=10m
type Nested interface {
	//cache:cacheable
	Get(ctx context.Context, id int) (*Row, error)
	//cache:cacheable name=inner
	Inner(ctx context.Context, id int) (*Row, error)
	//cache:put key=id
	//cache:put name=inner key=id
	Save(ctx context.Context, id int) (*Row, error)
	//cache:evict each=ids key=it
	//cache:evict name=inner each=ids key=it
	Update(ctx context.Context, ids []int) error
	//cache:evict all
	//cache:evict name=inner all
	UpdateAll(ctx context.Context) error
}

// Beacons shows how far a process has followed the log: only that ends one of its entries.
type Beacons interface {
	//cache:cacheable name=beacons ttl=1h remote=off immutable
	Loads(ctx context.Context, node, serial int) int
}
