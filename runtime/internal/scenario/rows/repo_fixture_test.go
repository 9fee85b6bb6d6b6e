package rows

import (
	"context"
	"database/sql"
	"errors"
)

type User struct {
	ID    int64
	Org   *int64
	Email string
	Name  string
}

type OrgID int32

var errNoUser = errors.New("no such user")

type tenantKey struct{}

func tenantOf(ctx context.Context) string {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	return tenant
}

// Its copies outlast a test, so only an eviction can end one.
//
//cache:config rows strict ttl=1h local=1h null=1h scope=off
type Users interface {
	//cache:cacheable name=users reads=users.id(id)
	Get(ctx context.Context, id int64) (*User, error)
	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int64) ([]*User, error)
	//cache:cacheable name=scoped scope=tenantOf(ctx) reads=users.id(id)
	Scoped(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=kept remote=off immutable reads=users.id(id)
	Kept(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=some reads=users.id(it) over=ids
	Some(ctx context.Context, ids []int64) ([]*User, error)
	//cache:cacheable name=members reads=users.org_id(org)
	Members(ctx context.Context, org *OrgID) ([]*User, error)
	//cache:cacheable name=nullable reads=users.org_id(org)
	Nullable(ctx context.Context, org sql.NullInt64) ([]*User, error)
	//cache:cacheable name=count reads=users
	Count(ctx context.Context) (int, error)

	// These have reads only from their results.

	//cache:cacheable name=byEmail reads=users.id(result.ID)
	ByEmail(ctx context.Context, email string) (*User, error)
	//cache:cacheable name=found notfound=errNoUser reads=users.id(result.ID)
	Find(ctx context.Context, email string) (User, error)
	//cache:cacheable name=lookedUp reads=users.id(result.ID)
	LookUp(ctx context.Context, email string) (User, bool)
	//cache:cacheable name=byEmails each=emails match=result.Email reads=users.id(result.ID)
	ByEmails(ctx context.Context, emails []string) ([]*User, error)
	//cache:allow missed-insert
	//cache:cacheable name=named reads=users.id(it.ID)
	Named(ctx context.Context, name string) ([]*User, error)

	Save(ctx context.Context, u User) error
	Delete(id int64)
	//cache:evict rows condition=waits
	Import(ctx context.Context, u User, waits bool) error
	//cache:tx
	InTx(ctx context.Context, f func(Users) error) error
	//cache:none
	SaveUnseen(ctx context.Context, u User) error
}

// A Table is instantiated twice over the same rows.
type Table[K ~int64 | ~string] interface {
	//cache:cacheable name=table ttl=1h local=1h reads=users.id(id)
	NameOf(ctx context.Context, id K) (string, error)
}

//cache:config rows ttl=1h local=1h
type Store struct {
	caches storeCaches
	db     *database
}

//cache:cacheable name=stored reads=users.id(id)
func (s *Store) get(ctx context.Context, id int64) (*User, error) { return s.db.Get(ctx, id) }

//cache:as Save
func (s *Store) write(ctx context.Context, u User) error { return s.db.Save(ctx, u) }
