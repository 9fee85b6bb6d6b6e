package behaviour

import (
	"context"
	"errors"
)

// User is a row.
type User struct {
	ID, Org int64
	Name    string
	Roles   []string
}

// ErrNone says that there is no such row.
var ErrNone = errors.New("no such row")

// Users has every way to read and write one cache.
//
//cache:config name=users ttl=10m notfound=ErrNone
type Users interface {
	//cache:cacheable
	Get(ctx context.Context, id int64) (*User, error)
	//cache:cacheable shares=Get key=id force=fresh
	GetFresh(ctx context.Context, id int64, fresh bool) (*User, error)
	//cache:cacheable shares=Get key=u.ID
	Reload(ctx context.Context, u *User) (*User, error)
	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int64) ([]*User, error)
	//cache:cacheable shares=Get each=ids
	GetMap(ctx context.Context, ids []int64) (map[int64]*User, error)
	//cache:cacheable shares=Get each=ids match=result.ID condition=it%2 == 1
	GetOdd(ctx context.Context, ids ...int64) ([]*User, error)

	//cache:put key=u.ID
	Save(ctx context.Context, u *User) (*User, error)
	//cache:put key=result.ID
	Create(ctx context.Context, u *User) (*User, error)
	//cache:put key=u.ID unless=result.Name == "draft"
	Publish(ctx context.Context, u *User) (*User, error)
	//cache:put key=u.ID value=u
	Update(ctx context.Context, u *User) error
	//cache:put each=us key=it.ID value=it
	UpdateAll(ctx context.Context, us []*User) error
	//cache:put key=u.ID
	//cache:evict all before
	Replace(ctx context.Context, u *User) (*User, error)

	//cache:evict key=u.ID
	Insert(ctx context.Context, u *User) error
	//cache:evict key=u.ID condition=err == nil
	InsertOrKeep(ctx context.Context, u *User) error
	//cache:evict key=u.ID before
	InsertAnnounced(ctx context.Context, u *User) error
	//cache:evict key=result.ID
	InsertReturning(ctx context.Context, u *User) (*User, error)
	//cache:evict each=us key=it.ID
	InsertAll(ctx context.Context, us []*User) error
	//cache:evict all
	Import(ctx context.Context, u *User) error
}

// Tagged files entries under tags, which span its caches.
type Tagged interface {
	//cache:cacheable name=members tag=org(org) tag=user(id)
	Member(ctx context.Context, org, id int64) (*User, error)
	//cache:cacheable name=profiles tag=org(result.Org) tag=user(id)
	Get(ctx context.Context, id int64) (*User, error)
	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int64) ([]*User, error)

	//cache:put name=profiles key=u.ID
	Save(ctx context.Context, u *User) (*User, error)
	//cache:put name=profiles key=u.ID
	//cache:evict tag=org(u.Org)
	Replace(ctx context.Context, u *User) (*User, error)
	//cache:evict tag=user(u.ID)
	Insert(ctx context.Context, u *User) error
	//cache:evict each=us tag=org(it.Org)
	InsertAll(ctx context.Context, us []*User) error
}

type tenantKey struct{}

func tenantOf(ctx context.Context) string {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	return tenant
}

// Scoped keeps tenants apart.
//
//cache:config name=scoped scope=tenantOf(ctx)
type Scoped interface {
	//cache:cacheable sync=lock wait=1m tag=team(result.Org)
	Get(ctx context.Context, id int64) (*User, error)
	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int64) ([]*User, error)

	//cache:put key=u.ID
	Save(ctx context.Context, u *User) (*User, error)
	//cache:evict key=u.ID
	Insert(ctx context.Context, u *User) error
	//cache:evict tag=team(u.Org)
	Update(ctx context.Context, u *User) error
	//cache:evict all
	Import(ctx context.Context, u *User) error
}
