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

// patience bounds a wait for something that must happen.
const patience = 30 * time.Second

// scale is how much work the rows do.
type scale struct {
	rounds int
	slice  time.Duration // for one side, in one round

	users, lists, manyUsers int64
	localBytes, overfills   int // and how many times that is written
	zipfKeys, zipfCalls     int
	fleets                  []int // their sizes, starting with 1
}

// longRounds is the number of rounds in a row whose turns each take five slices.
func (s scale) longRounds() int { return max(s.rounds/5, 1) }

var fullScale = scale{
	rounds: 15, slice: 100 * time.Millisecond,
	users: 10_000, lists: 100, manyUsers: 1_000_000,
	localBytes: 64 << 20, overfills: 10,
	zipfKeys: 100_000, zipfCalls: 300_000,
	fleets: []int{1, smallFleet, largeFleet, 1000},
}

// A lab is what one row works with: an empty Redis of its own, and whatever it must close.
type lab struct {
	scale
	ctx     context.Context
	server  *redistest.Server
	admin   *redis.Client
	closers []func()
	// managers are those that it has made.
	managers []*cache.Manager
}

func (r row) measure(ctx context.Context, size scale) (result, error) {
	server, err := redistest.Launch()
	if err != nil {
		return result{}, err
	}
	l := newLab(ctx, size, server)
	defer l.close()
	res, err := r.run(l)
	res.row = r
	return res, err
}

func newLab(ctx context.Context, size scale, server *redistest.Server) *lab {
	return &lab{scale: size, ctx: ctx, server: server, admin: server.Client(), closers: []func(){server.Close}}
}

// another returns a lab with another Redis, which is closed with l at the latest.
func (l *lab) another() *lab {
	other := newLab(l.ctx, l.scale, must(redistest.Launch()))
	l.closers = append(l.closers, other.close)
	return other
}

func (l *lab) close() {
	for _, closer := range slices.Backward(l.closers) {
		closer()
	}
	l.closers, l.managers = nil, nil
}

// away returns an address at which Redis takes so much longer to answer. The link runs in this process.
func (l *lab) away(roundTrip time.Duration) string {
	if roundTrip == 0 {
		return l.server.Addr
	}
	link := must(redistest.NewSlowLink(l.server.Addr))
	l.closers = append(l.closers, link.Close)
	link.SetDelay(0, roundTrip) // in one piece, since each sleep may be rounded up to a millisecond
	return link.Addr
}

func (l *lab) client(opts *redis.Options) *redis.Client {
	client := redis.NewClient(opts)
	l.closers = append(l.closers, func() { _ = client.Close() })
	return client
}

const prefix = "bench"

// options are the defaults, but for long lifetimes, a timeout that a busy machine cannot reach,
// and the same room for objects that the peers get.
func (l *lab) options() cache.Options {
	return cache.Options{
		Redis: l.server.Client(), Prefix: prefix,
		TTL: life, LocalTTL: life, Timeout: patience, LocalObjects: l.room(),
	}
}

// room is a capacity that holds every key, however unevenly a cache divides it.
func (l *lab) room() int { return max(2*int(l.users), 1000) }

func (l *lab) manager(opts cache.Options) *cache.Manager {
	m := must(cache.New(opts))
	l.closers = append(l.closers, func() { m.Close() })
	l.managers = append(l.managers, m)
	return m
}

// checkHealth fails if a manager has gone without Redis, or lost its place in the log: either is quick.
func (l *lab) checkHealth() error {
	for _, m := range l.managers {
		if h := m.Health(); h.BreakerOpens > 0 || h.QueuedEvictions > 0 || h.LocalDrops > 0 {
			return fmt.Errorf("%w: a manager was in trouble: %+v", errWrongTier, h)
		}
	}
	return nil
}

// redisTime returns the CPU time that Redis has used.
func (l *lab) redisTime() (used time.Duration) {
	info := must(l.admin.InfoMap(l.ctx, "cpu").Result())["CPU"]
	for _, name := range []string{"used_cpu_user", "used_cpu_sys"} {
		used += must(time.ParseDuration(info[name] + "s"))
	}
	return used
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
