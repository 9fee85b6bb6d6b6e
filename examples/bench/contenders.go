package main

import (
	"context"

	"github.com/cachegen/cachegen/runtime/cache"
)

// The names of the contenders.
const (
	ours         = "cachegen"
	goRedisCache = "go-redis/cache"
	rueidisAside = "rueidisaside"
	sturdy       = "sturdyc"
)

type getter interface {
	Get(ctx context.Context, id int64) (*User, error)
}

// reader is the workload.
type reader interface {
	getter
	List(ctx context.Context, id int64) ([]*User, error)
}

// A contender is a cache in front of a source of its own.
type contender struct {
	reader
	name    string
	source  *source
	manager *cache.Manager // nil for a peer
}

// decorate wraps a new source with a generated constructor, on a new manager.
func decorate[R reader](l *lab, opts cache.Options, construct func(R, *cache.Manager, ...cache.DecoratorOption) (R, error)) (R, contender) {
	src, m := new(source), l.manager(opts)
	repo := must(construct(reader(src).(R), m))
	return repo, contender{repo, ours, src, m}
}

func (l *lab) twoTier() contender {
	_, c := decorate(l, l.options(), newCachedTwoTierRepo)
	return c
}

func (l *lab) immutable() contender {
	_, c := decorate(l, l.options(), newCachedImmutableRepo)
	return c
}

func (l *lab) redisOnly() contender {
	_, c := decorate(l, l.options(), newCachedRedisRepo)
	return c
}

// A workload makes a side of a contender.
type workload func(c contender, from tier) side

// oneUser reads Get.
func (l *lab) oneUser(c contender, from tier) side {
	s := c.side(from, l.users)
	s.call = func(id int64) error {
		u, err := c.Get(l.ctx, id)
		return judge(err, u != nil && u.ID == id)
	}
	s.verify = func(id int64) error {
		u, err := c.Get(l.ctx, id)
		return judge(err, isUser(u, id))
	}
	return s
}

// hundredUsers reads List.
func (l *lab) hundredUsers(c contender, from tier) side {
	return listSide(c.side(from, l.lists), func(id int64) ([]*User, error) { return c.List(l.ctx, id) })
}

func listSide(s side, list func(id int64) ([]*User, error)) side {
	s.call = func(id int64) error {
		users, err := list(id)
		return judge(err, len(users) == listLen && users[0].ID == id*listLen)
	}
	s.verify = func(id int64) error {
		users, err := list(id)
		return judge(err, isList(users, id))
	}
	return s
}

func (c contender) side(from tier, keys int64) side {
	return side{name: c.name, from: from, keys: keys, readsPerCall: 1, goroutines: 1, source: c.source, manager: c.manager}
}
