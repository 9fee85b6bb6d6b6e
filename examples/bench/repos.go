package main

import "context"

//go:generate go tool cachegen

// twoTierRepo has the default options: both tiers, and a copy for each caller.
//
//cache:config name=users
type twoTierRepo interface {
	//cache:cacheable
	Get(ctx context.Context, id int64) (*User, error)

	//cache:cacheable name=lists
	List(ctx context.Context, id int64) ([]*User, error)

	//cache:cacheable name=texts
	Text(ctx context.Context, id int64, size int) (string, error)

	//cache:put key=u.ID
	Save(ctx context.Context, u *User) (*User, error)

	//cache:evict key=id
	Delete(ctx context.Context, id int64) error

	Exists(ctx context.Context, id int64) (bool, error)
}

// immutableRepo lets callers share one value.
type immutableRepo interface {
	//cache:cacheable name=fixedUsers immutable
	Get(ctx context.Context, id int64) (*User, error)

	//cache:cacheable name=fixedLists immutable
	List(ctx context.Context, id int64) ([]*User, error)
}

// redisRepo has its local tier off.
//
//cache:config name=farUsers local=off
type redisRepo interface {
	//cache:cacheable
	Get(ctx context.Context, id int64) (*User, error)

	//cache:cacheable name=farLists
	List(ctx context.Context, id int64) ([]*User, error)

	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int64) ([]*User, error)
}
