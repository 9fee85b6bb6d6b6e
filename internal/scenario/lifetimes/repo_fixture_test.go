package lifetimes

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// Errors of the source.
var (
	ErrNone      = errors.New("no such row")
	ErrForbidden = errors.New("forbidden")
)

// Row tells which state of the source it was read from.
type Row struct {
	ID, Version int64
	Life        time.Duration
}

// Filter is an argument that its caller can go on changing.
type Filter struct {
	Words []string
	Limit *int
	Boost map[string]int
}

// day is a part of a key that is no argument.
var day atomic.Int64

type tenantKey struct{}

func tenantOf(ctx context.Context) string {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	return tenant
}

// Ahead is reloaded behind its callers.
//
//cache:config name=ahead ttl=1h refresh=10m jitter=off notfound=ErrNone
type Ahead interface {
	//cache:cacheable tag=row(result.ID)
	Get(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int64) ([]*Row, error)

	//cache:put key=id
	Save(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=search scope=tenantOf(ctx)
	Search(ctx context.Context, f *Filter) (string, error)
}

// Scheduled is reloaded with no caller, for longer than any test lasts.
//
//cache:config name=scheduled ttl=1h refresh=200ms idle=1h notfound=ErrNone
type Scheduled interface {
	//cache:cacheable background tag=row(result.ID)
	Get(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int64) ([]*Row, error)

	//cache:put key=id
	Save(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=search background codec=json
	Search(ctx context.Context, f *Filter) (string, error)
}

// Writer puts into Scheduled's cache, and cannot reload it.
type Writer interface {
	//cache:put name=scheduled key=id
	Save(ctx context.Context, id int64) (*Row, error)
}

// Release stands for the releases of one program, which differ in the type of an argument.
type Release[K int64 | string] interface {
	//cache:cacheable name=release ttl=1h refresh=200ms idle=1h background
	Find(ctx context.Context, id K) (*Row, error)
}

// Stale answers with an old value while its source fails.
//
//cache:config name=stale ttl=10m stale=1h jitter=off notfound=ErrNone
type Stale interface {
	//cache:cacheable tag=row(result.ID) staleif=!errors.Is(err, ErrForbidden)
	Get(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int64) ([]*Row, error)
}

// Assorted has one method for each further mix of options.
//
//cache:config ttl=1h jitter=off
type Assorted interface {
	//cache:cacheable name=plain
	Plain(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=warm refresh=10m idle=30m
	Warm(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=quick refresh=200ms local=1h
	Quick(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=idle idle=2s local=1h tag=row(result.ID)
	Idle(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=expiring ttl=result.Life
	Expiring(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=picky ttl=10m stale=1h notfound=ErrNone null=off unless=result.Life < 0
	Picky(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=text codec=json
	Echo(ctx context.Context, text string) (*string, error)
}

// Unattended is Assorted for background. Its schedulers tick through every hour of a fake clock.
//
//cache:config ttl=1h
type Unattended interface {
	//cache:cacheable name=fading refresh=200ms idle=2s background
	Fading(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=dated key=day.Load(), id refresh=200ms idle=2s background
	Dated(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=private refresh=200ms idle=1h background remote=off immutable
	Private(ctx context.Context, id int64) (*Row, error)
}

// Fleet is what the child processes run.
//
//cache:config ttl=1h refresh=1s
type Fleet interface {
	//cache:cacheable name=lasting idle=1h background
	Get(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=passing idle=3s background
	Fading(ctx context.Context, id int64) (*Row, error)
}

// Hourly has nothing due unless a benchmark makes it so.
type Hourly interface {
	//cache:cacheable name=hourly each=ids match=result.ID ttl=1d refresh=1h idle=1d background
	GetMany(ctx context.Context, ids []int64) ([]*Row, error)
}
