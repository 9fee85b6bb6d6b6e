package fleet

import "context"

// Row is one version of a row.
type Row struct{ ID, Version int64 }

// Locked takes locks, and keeps no local copies.
//
//cache:config name=locked ttl=1h sync=rwlock wait=1m
type Locked interface {
	//cache:cacheable
	Get(ctx context.Context, id int64) (*Row, error)
	//cache:evict key=id
	Update(ctx context.Context, id int64) error
}

// Copied keeps local copies.
//
//cache:config name=copied ttl=1h local=1h
type Copied interface {
	//cache:cacheable
	Get(ctx context.Context, id int64) (*Row, error)
	//cache:evict key=id
	Update(ctx context.Context, id int64) error
}

// Remote keeps its entries in Redis alone.
//
//cache:config name=remote ttl=1h local=off
type Remote interface {
	//cache:cacheable
	Get(ctx context.Context, id int64) (*Row, error)
	//cache:evict key=id
	Update(ctx context.Context, id int64) error
	//cache:put key=result.ID
	Save(ctx context.Context, id int64) (*Row, error)
}
