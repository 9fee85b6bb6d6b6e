package manual

import (
	"context"
	"database/sql"
	"errors"

	"github.com/cachegen/cachegen/runtime/cache"
)

// Accounts has several lookups of one row, and a list.
//
//cache:config name=accounts ttl=10m notfound=sql.ErrNoRows
type Accounts interface {
	//cache:cacheable
	Get(ctx context.Context, id int64) (*User, error)

	//cache:cacheable name=accountsByEmail tag=account(result.ID)
	GetByEmail(ctx context.Context, email string) (*User, error)

	//cache:put key=u.ID
	//cache:evict name=accountsByEmail key=u.Email // a cached "no such address"
	//cache:evict tag=account(u.ID)                // the old address
	Save(ctx context.Context, u *User) (*User, error)

	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int64) ([]*User, error)

	//cache:cacheable name=members tag=org(orgID) tag=account(it) condition=page == 0
	MemberIDs(ctx context.Context, orgID int64, page int) ([]int64, error)

	//cache:evict tag=org(orgID)
	//cache:evict key=userID
	//cache:evict tag=account(userID)
	Join(ctx context.Context, orgID, userID int64) error
}

// Settings is partitioned by tenant.
//
//cache:config name=settings scope=tenantOf(ctx)
type Settings interface {
	//cache:cacheable
	Get(ctx context.Context, name string) (string, error)

	//cache:evict all
	Reset(ctx context.Context) error
}

// Transfer moves a user to another organisation in one transaction.
func Transfer(ctx context.Context, db *sql.DB, m *cache.Manager, newAccounts func(*sql.Tx) Accounts, orgID, userID int64) error {
	ctx, done := cache.WithTx(ctx)
	defer done() // deferred first, so it runs after the commit or rollback
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	accounts, err := NewCachedAccounts(newAccounts(tx), m, cache.ForTx(ctx))
	if err == nil {
		err = accounts.Join(ctx, orgID, userID)
	}
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

// Change is one row of a change feed.
type Change struct {
	UserID int64
	Email  string
	Ack    func()
}

// Follow evicts what changes behind the application's back.
func Follow(ctx context.Context, m *cache.Manager, changes <-chan Change) error {
	for change := range changes {
		err := m.Evict(ctx,
			cache.Key("accounts", change.UserID),
			cache.Key("accountsByEmail", change.Email),
			cache.Tag("account", change.UserID))
		if err != nil {
			return err // not acknowledged, so the feed sends it again
		}
		change.Ack()
	}
	return nil
}
