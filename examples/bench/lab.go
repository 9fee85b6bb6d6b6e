package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
)

// life is every lifetime of every cache, so that nothing expires during a row.
const life = time.Hour

// scale is how much work the rows do.
type scale struct {
	rounds int
	slice  time.Duration // for one side, in one round

	users, lists, manyUsers int64
	localBytes, overfills   int // and how many times that is written
	zipfKeys, zipfCalls     int
}

var fullScale = scale{
	rounds: 15, slice: 100 * time.Millisecond,
	users: 10_000, lists: 100, manyUsers: 1_000_000,
	localBytes: 64 << 20, overfills: 10,
	zipfKeys: 100_000, zipfCalls: 300_000,
}

// A lab is what one row works with: an empty Redis of its own, and whatever it must close.
type lab struct {
	scale
	ctx     context.Context
	server  *redistest.Server
	admin   *redis.Client
	closers []func()
}

func (r row) measure(ctx context.Context, size scale) (result, error) {
	server, err := redistest.Launch()
	if err != nil {
		return result{}, err
	}
	defer server.Close()
	l := &lab{scale: size, ctx: ctx, server: server, admin: server.Client()}
	defer func() {
		for _, closer := range slices.Backward(l.closers) {
			closer()
		}
	}()
	res, err := r.run(l)
	res.row = r
	return res, err
}

const prefix = "bench"

// options are the defaults, but for long lifetimes, a timeout that a busy machine cannot reach,
// and the same room for objects that the peers get.
func (l *lab) options() cache.Options {
	return cache.Options{
		Redis: l.server.Client(), Prefix: prefix,
		TTL: life, LocalTTL: life, Timeout: 30 * time.Second, LocalObjects: l.room(),
	}
}

// room is a capacity that holds every key, however unevenly a cache divides it.
func (l *lab) room() int { return max(2*int(l.users), 1000) }

func (l *lab) manager(opts cache.Options) *cache.Manager {
	m := must(cache.New(opts))
	l.closers = append(l.closers, func() { m.Close() })
	return m
}

// redisStat returns a counter of INFO stats.
func (l *lab) redisStat(name string) (int64, error) {
	info := l.admin.InfoMap(l.ctx, "stats")
	if err := info.Err(); err != nil {
		return 0, fmt.Errorf("INFO stats: %w", err)
	}
	return strconv.ParseInt(info.Item("Stats", name), 10, 64)
}

// must is for setting a cache up with constant options. A fault in what is measured is an error.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
