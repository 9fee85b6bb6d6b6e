package manual

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/runtime/cache"
)

// UserRepo is the README's example.
//
//cache:import "database/sql"
//cache:config name=users ttl=10m notfound=sql.ErrNoRows
type UserRepo interface {
	//cache:cacheable
	Get(ctx context.Context, id int64) (*User, error)

	//cache:put key=u.ID
	Save(ctx context.Context, u *User) (*User, error)

	//cache:evict key=id
	Delete(ctx context.Context, id int64) error
}

// Serve wires a repository, and passes it to serve.
func Serve(rdb *redis.Client, sqlRepo UserRepo, serve func(UserRepo) error) error {
	m, err := cache.New(cache.Options{Redis: rdb, Prefix: "shop"}) // or cache.Options{}: no server
	if err != nil {
		return err
	}
	defer m.Close()
	repo, err := NewCachedUserRepo(sqlRepo, m) // a UserRepo; user 42 is the key shop:users:42
	if err != nil {
		return err
	}
	return serve(repo)
}
