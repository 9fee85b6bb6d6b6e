package main

import (
	"context"
	"encoding/json"
	"strconv"

	rediscache "github.com/go-redis/cache/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidisaside"
	"github.com/viccon/sturdyc"
)

// The peers' keys of single users start with these.
const (
	onceHead  = "once:user:"
	asideHead = "aside:user:"
)

// keyOf builds a key on every call, as a peer's users must, and faster than fmt.Sprintf would.
func keyOf(head string, id int64) string { return head + strconv.FormatInt(id, 10) }

type goRedisCacheReader struct {
	cache *rediscache.Cache
	next  *source
}

// goRedisCache follows its README: Once, the default msgpack codec, and TinyLFU as the local tier.
func (l *lab) goRedisCache(local bool) contender {
	opts := &rediscache.Options{Redis: l.server.Client()}
	if local {
		opts.LocalCache = rediscache.NewTinyLFU(l.room(), life)
	}
	src := new(source)
	return contender{reader: &goRedisCacheReader{rediscache.New(opts), src}, name: goRedisCache, source: src}
}

func (r *goRedisCacheReader) Get(ctx context.Context, id int64) (*User, error) {
	u := new(User)
	err := r.cache.Once(&rediscache.Item{
		Ctx: ctx, Key: keyOf(onceHead, id), TTL: life, Value: u,
		Do: func(*rediscache.Item) (any, error) { return r.next.Get(ctx, id) },
	})
	return u, err
}

func (r *goRedisCacheReader) List(ctx context.Context, id int64) ([]*User, error) {
	var users []*User
	err := r.cache.Once(&rediscache.Item{
		Ctx: ctx, Key: keyOf("once:list:", id), TTL: life, Value: &users,
		Do: func(*rediscache.Item) (any, error) { return r.next.List(ctx, id) },
	})
	return users, err
}

type rueidisReader struct {
	users rueidisaside.TypedCacheAsideClient[User]
	lists rueidisaside.TypedCacheAsideClient[[]*User]
	next  *source
}

// rueidisAside follows its README: the typed client with encoding/json, and default options. Those
// pipeline concurrent commands, and give the local tier 128 MiB for each connection.
func (l *lab) rueidisAside(local bool) contender {
	client := must(rueidisaside.NewClient(rueidisaside.ClientOption{
		ClientOption: rueidis.ClientOption{InitAddress: []string{l.server.Addr}, DisableCache: !local},
	}))
	l.closers = append(l.closers, client.Close)
	src := new(source)
	return contender{reader: &rueidisReader{typedAside[User](client), typedAside[[]*User](client), src}, name: rueidisAside, source: src}
}

func typedAside[T any](client rueidisaside.CacheAsideClient) rueidisaside.TypedCacheAsideClient[T] {
	encode := func(v *T) (string, error) {
		data, err := json.Marshal(v)
		return string(data), err
	}
	decode := func(text string) (*T, error) {
		v := new(T)
		return v, json.Unmarshal([]byte(text), v)
	}
	return rueidisaside.NewTypedCacheAsideClient(client, encode, decode)
}

func (r *rueidisReader) Get(ctx context.Context, id int64) (*User, error) {
	return r.users.Get(ctx, life, keyOf(asideHead, id), func(ctx context.Context, _ string) (*User, error) {
		return r.next.Get(ctx, id)
	})
}

func (r *rueidisReader) List(ctx context.Context, id int64) ([]*User, error) {
	users, err := r.lists.Get(ctx, life, keyOf("aside:list:", id), func(ctx context.Context, _ string) (*[]*User, error) {
		users, err := r.next.List(ctx, id)
		return &users, err
	})
	if err != nil {
		return nil, err
	}
	return *users, nil
}

type sturdycReader struct {
	users *sturdyc.Client[*User]
	lists *sturdyc.Client[[]*User]
	next  *source
}

// sturdyc follows its README: GetOrFetch, ten shards, and a tenth evicted when full. Its sweeper is
// off, because that cannot be stopped and would keep the cache in the heap of later rows.
func (l *lab) sturdyc() contender {
	const shards, evictPercent = 10, 10
	r := &sturdycReader{
		users: sturdyc.New[*User](l.room(), shards, life, evictPercent, sturdyc.WithNoContinuousEvictions()),
		lists: sturdyc.New[[]*User](l.room(), shards, life, evictPercent, sturdyc.WithNoContinuousEvictions()),
		next:  new(source),
	}
	return contender{reader: r, name: sturdy, source: r.next}
}

func (r *sturdycReader) Get(ctx context.Context, id int64) (*User, error) {
	return r.users.GetOrFetch(ctx, keyOf("user:", id), func(ctx context.Context) (*User, error) {
		return r.next.Get(ctx, id)
	})
}

func (r *sturdycReader) List(ctx context.Context, id int64) ([]*User, error) {
	return r.lists.GetOrFetch(ctx, keyOf("list:", id), func(ctx context.Context) ([]*User, error) {
		return r.next.List(ctx, id)
	})
}
