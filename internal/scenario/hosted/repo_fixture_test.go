package hosted

import "context"

// Row is one version of a record. Each write makes the next.
type Row struct{ ID, Version int }

// Rows has no local copies, except in Copied, so that a hit is a hit in Redis.
//
//cache:config name=hosted ttl=1h
type Rows interface {
	//cache:cacheable local=off
	Get(ctx context.Context, id int) (*Row, error)

	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int) ([]*Row, error)

	//cache:put key=id
	Save(ctx context.Context, id int) (*Row, error)

	//cache:evict key=id
	Update(ctx context.Context, id int) error

	//cache:cacheable name=tagged local=off tag=row(result.ID)
	Tagged(ctx context.Context, id int) (*Row, error)

	//cache:cacheable name=copied local=1h
	Copied(ctx context.Context, id int) (*Row, error)

	//cache:cacheable name=locked local=off sync=lock wait=1m
	Locked(ctx context.Context, id int) (*Row, error)

	//cache:cacheable name=blobs local=off sync=none
	Blob(ctx context.Context, size int) ([]byte, error)
}

// Accounts is linearizable, so its writes fail when Redis does.
//
//cache:config name=accounts ttl=1h sync=rwlock wait=1m
type Accounts interface {
	//cache:cacheable
	Get(ctx context.Context, id int) (*Row, error)

	//cache:put key=id
	Save(ctx context.Context, id int) (*Row, error)
}

// Pages is a service whose source is Rows.
type Pages interface {
	//cache:cacheable name=pages ttl=1h local=off
	Get(ctx context.Context, id int) (*Row, error)
}

// Kept uses the commands that idle and background need.
type Kept interface {
	//cache:cacheable name=kept ttl=1h refresh=50ms idle=1m background
	Get(ctx context.Context, id int) (*Row, error)
}
