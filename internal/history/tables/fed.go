package tables

import (
	"context"
	_ "embed" // the triggers
)

//go:generate sh -c "go tool cachegen -sql sqlite . > triggers.sql"

// Triggers is the SQL of the feed, for the interfaces in this file. Their rows are in SQLite, where
// the shelf 0 is NULL.
//
//go:embed triggers.sql
var Triggers string

// Fed names its rows by its arguments. Only an eviction ends a local copy.
//
//cache:config rows ttl=10m local=10m null=10m
type Fed interface {
	//cache:cacheable name=fed reads=fed.id(id)
	Get(ctx context.Context, id int) (*Row, error)
	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int) ([]*Row, error)
	//cache:cacheable name=fedShelves reads=fed.shelf(shelf)
	OnShelf(ctx context.Context, shelf *int) ([]*Row, error)
	//cache:cacheable name=fedOwners reads=fed.owner(owner)
	OwnedBy(ctx context.Context, owner int) ([]*Row, error)
	Save(ctx context.Context, id int) (*Row, error)
	Update(ctx context.Context, ids []int) error
	UpdateAll(ctx context.Context) error
}

// Found names its rows by its results, so a null depends on any row.
//
//cache:config rows ttl=10m local=10m null=10m
type Found interface {
	//cache:cacheable name=found reads=found.id(result.ID)
	Get(ctx context.Context, id int) (*Row, error)
	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int) ([]*Row, error)
	//cache:cacheable name=foundShelves reads=found
	OnShelf(ctx context.Context, shelf *int) ([]*Row, error)
	// OwnedBy misses a row that joins it, and is not held to that.
	//
	//cache:cacheable name=foundOwners reads=found.id(it.ID) eventual
	OwnedBy(ctx context.Context, owner int) ([]*Row, error)
	Save(ctx context.Context, id int) (*Row, error)
	Update(ctx context.Context, ids []int) error
}

// FedDirect keeps no local copies, so every process is held to a row that has left the outbox.
//
//cache:config rows ttl=10m local=off null=10m
type FedDirect interface {
	//cache:cacheable name=fedDirect reads=fedDirect.id(id) notfound=ErrAbsent sync=lock wait=10ms
	Get(ctx context.Context, id int) (*Row, error)
	//cache:cacheable name=fedDirectShelves reads=fedDirect.shelf(shelf)
	OnShelf(ctx context.Context, shelf *int) ([]*Row, error)
	//cache:cacheable name=fedDirectOwners reads=fedDirect.owner(owner)
	OwnedBy(ctx context.Context, owner int) ([]*Row, error)
	Save(ctx context.Context, id int) (*Row, error)
	Update(ctx context.Context, ids []int) error
}
