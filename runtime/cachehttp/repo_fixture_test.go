package cachehttp_test

import (
	"context"
	"errors"
	"net/netip"
	"time"
)

type Row struct {
	ID, Org int64
	Name    string
	Token   string `cache:"-"`
	secret  string
	Next    *Row
}

type Filter struct {
	Org  int64
	Name string
}

type (
	UUID   [16]byte
	UserID int32
)

var ErrNone = errors.New("there is none")

type tenantKey struct{}

func tenantOf(ctx context.Context) string {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	return tenant
}

//cache:config ttl=1h jitter=off scope=off notfound=ErrNone
type Repo interface {
	//cache:cacheable name=users tag=user(id) tag=org(result.Org)
	User(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable shares=User each=ids match=result.ID
	Users(ctx context.Context, ids []int64) ([]*Row, error)
	//cache:cacheable name=orders scope=tenantOf(ctx) key="open order", id tag=buyer(id)
	Order(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable name=shelves tag=shelf(id%10) local=off
	Shelf(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable name=sessions idle=10m tag=user(id) tag=org(result.Org)
	Session(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable name=private remote=off idle=10m tag=user(id)
	Private(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable name=frozen remote=off immutable
	Frozen(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=names
	Named(ctx context.Context, name string) (*Row, error)
	//cache:cacheable name=typed key=id, ok, x, u, at.UTC(), d, ip, p
	Typed(ctx context.Context, id UserID, ok bool, x float32, u UUID, at time.Time, d time.Duration, ip netip.Addr, p *uint8) (*Row, error)
	//cache:cacheable name=found
	Find(ctx context.Context, f Filter) (*Row, error)
	//cache:cacheable name=fields key=f.Org, f.Name
	ByFields(ctx context.Context, f *Filter) (*Row, error)
	//cache:cacheable name=some key=id
	Some(ctx context.Context, hint string, id int64) (*Row, error)

	//cache:put name=users key=id
	Rename(ctx context.Context, id int64, name string) (*Row, error)
	//cache:evict tag=org(org)
	Merge(ctx context.Context, org int64) error
	//cache:evict name=users all
	Import(ctx context.Context) error
}

//cache:config ttl=1h scope=off
type FedRepo interface {
	//cache:cacheable name=fed reads=users.name(name) reads=orgs
	Fed(ctx context.Context, name string) (*Row, error)
	//cache:cacheable name=counted reads=shelves local=off
	Shelf(ctx context.Context, id int64) (*Row, error)

	//cache:evict rows
	Merge(ctx context.Context, org int64) error
}

type AnyScope interface {
	//cache:cacheable name=held scope=ctx.Value(tenantKey{})
	Order(ctx context.Context, id int64) (*Row, error)
}
