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

// mixedRepo has the default options, and both kinds of write.
//
//cache:config name=mixed
type mixedRepo interface {
	//cache:cacheable
	Get(ctx context.Context, id int64) (*User, error)

	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int64) ([]*User, error)

	//cache:put key=u.ID
	Save(ctx context.Context, u *User) (*User, error)

	//cache:evict key=id
	Delete(ctx context.Context, id int64) error
}

// tripsRepo has a method for each way through the protocol, and keeps no copies.
type tripsRepo interface {
	//cache:cacheable name=near local=off
	Get(ctx context.Context, id int64) (*User, error)

	//cache:cacheable name=tagged local=off tag=city(result.Address.City)
	Tagged(ctx context.Context, id int64) (*User, error)

	//cache:cacheable name=strict sync=rwlock
	Strict(ctx context.Context, id int64) (*User, error)

	//cache:put name=near key=u.ID
	Save(ctx context.Context, u *User) (*User, error)

	//cache:put name=near key=result.ID
	Create(ctx context.Context, id int64) (*User, error)

	//cache:evict name=near key=id
	Delete(ctx context.Context, id int64) error

	//cache:evict name=strict key=id
	DeleteStrict(ctx context.Context, id int64) error
}

// tailsRepo has a reader and a writer in each of three sync modes.
type tailsRepo interface {
	//cache:cacheable name=hot
	Get(ctx context.Context, id int64) (*User, error)

	//cache:cacheable name=hotLocked sync=lock
	Locked(ctx context.Context, id int64) (*User, error)

	//cache:cacheable name=hotStrict sync=rwlock
	Strict(ctx context.Context, id int64) (*User, error)

	//cache:evict name=hot key=id
	Delete(ctx context.Context, id int64) error

	//cache:evict name=hotLocked key=id
	DeleteLocked(ctx context.Context, id int64) error

	//cache:evict name=hotStrict key=id
	DeleteStrict(ctx context.Context, id int64) error
}

// privateRepo keeps its entries in the process, so that a read shows a dropped one without asking Redis.
//
//cache:config name=private remote=off
type privateRepo interface {
	//cache:cacheable
	Get(ctx context.Context, id int64) (*User, error)

	//cache:evict key=id
	Delete(ctx context.Context, id int64) error
}
