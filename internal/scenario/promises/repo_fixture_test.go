package promises

import "context"

// Row is one version of a record. Each write makes the next.
type Row struct{ ID, Org, Version int }

func orgOf(id int) int { return id / 10 }

// Users keeps entries in Redis, and copies in each process.
//
//cache:config name=users ttl=1h
type Users interface {
	//cache:cacheable tag=row(id)
	Get(ctx context.Context, id int) (*Row, error)

	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int) ([]*Row, error)

	//cache:cacheable name=usersFound tag=org(result.Org)
	Find(ctx context.Context, id int) (*Row, error)

	//cache:put key=id
	Save(ctx context.Context, id int) (*Row, error)

	//cache:evict key=id
	Update(ctx context.Context, id int) error

	//cache:evict tag=row(id)
	UpdateByTag(ctx context.Context, id int) error

	//cache:evict tag=org(orgOf(id))
	UpdateByOrg(ctx context.Context, id int) error

	//cache:evict all
	//cache:evict name=usersFound all
	UpdateAll(ctx context.Context, id int) error
}

// Strict is Users with no local copies.
//
//cache:config name=strict ttl=1h local=off
type Strict interface {
	//cache:cacheable tag=row(id)
	Get(ctx context.Context, id int) (*Row, error)

	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int) ([]*Row, error)

	//cache:cacheable name=strictFound tag=org(result.Org)
	Find(ctx context.Context, id int) (*Row, error)

	//cache:put key=id
	Save(ctx context.Context, id int) (*Row, error)

	//cache:evict key=id
	Update(ctx context.Context, id int) error

	//cache:evict tag=row(id)
	UpdateByTag(ctx context.Context, id int) error

	//cache:evict tag=org(orgOf(id))
	UpdateByOrg(ctx context.Context, id int) error

	//cache:evict all
	//cache:evict name=strictFound all
	UpdateAll(ctx context.Context, id int) error
}

// Private is Users with no entries in Redis.
//
//cache:config name=private ttl=1h remote=off
type Private interface {
	//cache:cacheable tag=row(id)
	Get(ctx context.Context, id int) (*Row, error)

	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int) ([]*Row, error)

	//cache:cacheable name=privateFound tag=org(result.Org)
	Find(ctx context.Context, id int) (*Row, error)

	//cache:put key=id
	Save(ctx context.Context, id int) (*Row, error)

	//cache:evict key=id
	Update(ctx context.Context, id int) error

	//cache:evict tag=row(id)
	UpdateByTag(ctx context.Context, id int) error

	//cache:evict tag=org(orgOf(id))
	UpdateByOrg(ctx context.Context, id int) error

	//cache:evict all
	//cache:evict name=privateFound all
	UpdateAll(ctx context.Context, id int) error
}

// Extras has one reader for each further way to hold an entry.
//
//cache:config ttl=1h
type Extras interface {
	//cache:cacheable name=user
	GetUser(ctx context.Context, id int) (*Row, error)

	//cache:cacheable name=scoped scope=tenant key=id tag=doc(id)
	GetIn(ctx context.Context, tenant string, id int) (*Row, error)

	//cache:evict name=scoped scope=tenant all
	UpdateIn(ctx context.Context, tenant string, id int) error

	//cache:cacheable name=locked sync=lock wait=1m
	GetLocked(ctx context.Context, id int) (*Row, error)

	//cache:cacheable name=stale ttl=1ms stale=1h
	GetStale(ctx context.Context, id int) (*Row, error)

	//cache:cacheable name=refreshed refresh=20ms
	GetRefreshed(ctx context.Context, id int) (*Row, error)

	//cache:cacheable name=blobs local=off
	Blob(ctx context.Context, size int) ([]byte, error)

	//cache:cacheable name=mail
	GetByEmail(ctx context.Context, email string) (*Row, error)
}

// Pages is a service whose source is a cached repository.
type Pages interface {
	//cache:cacheable name=pages ttl=1h tag=row(id)
	Get(ctx context.Context, id int) (*Row, error)
}

// Accounts is linearizable, and waits for as long as a test may take.
//
//cache:config name=accounts ttl=1h sync=rwlock wait=1m
type Accounts interface {
	//cache:cacheable
	Get(ctx context.Context, id int) (*Row, error)

	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int) ([]*Row, error)

	//cache:put key=id
	Save(ctx context.Context, id int) (*Row, error)

	//cache:evict key=id
	Update(ctx context.Context, id int) error

	//cache:evict key=from
	//cache:evict key=to
	Transfer(ctx context.Context, from, to int) error
}

// Hasty is linearizable, and soon gives up.
//
//cache:config ttl=1h sync=rwlock wait=30ms
type Hasty interface {
	//cache:cacheable name=hastyLoad
	Get(ctx context.Context, id int) (*Row, error)

	//cache:cacheable name=hastyFail busy=fail
	Find(ctx context.Context, id int) (*Row, error)

	//cache:evict name=hastyLoad key=id
	//cache:evict name=hastyFail key=id
	Update(ctx context.Context, id int) error
}

// Herd files every entry under one tag.
type Herd interface {
	//cache:cacheable name=herd ttl=1h local=off each=ids match=result.ID tag=herd(1)
	GetMany(ctx context.Context, ids []int) ([]*Row, error)
}

// Kept uses the commands that idle and background need.
type Kept interface {
	//cache:cacheable name=kept ttl=1h refresh=50ms idle=1m background
	Get(ctx context.Context, id int) (*Row, error)
}
