package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	rediscache "github.com/go-redis/cache/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidisaside"
	"golang.org/x/sync/errgroup"

	"github.com/cachegen/cachegen/runtime/cache"
)

// The names of the teams. rueidisaside has no put.
const (
	oursEvict  = ours + " evict"
	onceEvict  = goRedisCache + " evict"
	asideEvict = rueidisAside + " evict"
	oursPut    = ours + " put"
	oncePut    = goRedisCache + " put"
)

const filledAtOnce = 1000

// A team is two processes that use one cache in one way. Its lab is its own, so that Redis's time is too.
type team struct {
	*lab
	name      string
	puts      bool
	source    *source
	processes [2]process
	plays     int
}

// A process reads a user, and writes one to the source and then to its cache.
type process struct{ read, write func(id int64) error }

func (l *lab) teams(roundTrip time.Duration) (teams []*team, _ error) {
	for _, kind := range []struct {
		name string
		puts bool
		fill func(t *team, ids []int64) error
		join func(t *team, addr string) process
	}{
		{oursEvict, false, (*team).fillOurs, (*team).joinOurs},
		{onceEvict, false, (*team).fillOnce, (*team).joinOnce},
		{asideEvict, false, (*team).fillAside, (*team).joinAside},
		{oursPut, true, (*team).fillOurs, (*team).joinOurs},
		{oncePut, true, (*team).fillOnce, (*team).joinOnce},
	} {
		t := &team{lab: l.another(), name: kind.name, puts: kind.puts, source: &source{readTime: sourceTime, writeTime: sourceTime}}
		if err := kind.fill(t, upTo(int64(l.zipfKeys))); err != nil {
			return nil, fmt.Errorf("filling %s: %w", t.name, err)
		}
		addr := t.away(roundTrip)
		t.processes = [2]process{kind.join(t, addr), kind.join(t, addr)}
		if err := t.readHotKeys(); err != nil {
			return nil, fmt.Errorf("warming %s: %w", t.name, err)
		}
		teams = append(teams, t)
	}
	return teams, nil
}

func upTo(n int64) []int64 {
	ids := make([]int64, n)
	for i := range ids {
		ids[i] = int64(i)
	}
	return ids
}

// readHotKeys has each process read the first tenth of the keys, which Redis must have.
func (t *team) readHotKeys() error {
	var group errgroup.Group
	group.SetLimit(crowds[0])
	for id := range int64(t.zipfKeys / 10) {
		for _, p := range t.processes {
			group.Go(func() error { return p.read(id) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if loads := t.source.reads.Load(); loads > 0 {
		return fmt.Errorf("%w: %d keys were not in Redis", errWrongTier, loads)
	}
	return nil
}

// checkWrites fails a team whose writes do not reach its other process, or that gave up on Redis.
func (t *team) checkWrites() error {
	id, writer, reader := int64(t.zipfKeys), t.processes[0], t.processes[1]
	if !t.puts {
		if err := reader.read(id); err != nil {
			return err
		}
	}
	loads := t.source.reads.Load()
	if err := writer.write(id); err != nil {
		return err
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if err := reader.read(id); err != nil {
			return err
		}
		switch loaded := t.source.reads.Load() > loads; {
		case loaded && t.puts:
			return fmt.Errorf("%w: a put was not stored", errWrongTier)
		case loaded || t.puts:
			return t.checkHealth()
		}
	}
	return fmt.Errorf("%w: an evicted key was still served", errWrongTier)
}

func (t *team) reads(r getter) func(int64) error {
	return func(id int64) error {
		u, err := r.Get(t.ctx, id)
		return judge(err, u != nil && u.ID == id)
	}
}

// fillOurs closes its manager, which would otherwise follow the team's writes.
func (t *team) fillOurs(ids []int64) error {
	m := must(cache.New(t.options()))
	repo := must(newCachedMixedRepo(new(source), m))
	for some := range slices.Chunk(ids, filledAtOnce) {
		if _, err := repo.GetMany(t.ctx, some); err != nil {
			return errors.Join(err, m.Close())
		}
	}
	return m.Close()
}

// joinOurs has the default options and client, with both tiers.
func (t *team) joinOurs(addr string) process {
	opts := t.options()
	opts.Redis = t.client(&redis.Options{Addr: addr})
	repo := must(newCachedMixedRepo(t.source, t.manager(opts)))
	p := process{t.reads(repo), func(id int64) error { return repo.Delete(t.ctx, id) }}
	if t.puts {
		p.write = func(id int64) error {
			_, err := repo.Save(t.ctx, new(userOf(id)))
			return err
		}
	}
	return p
}

func (t *team) fillOnce(ids []int64) error {
	return t.fillPeer(ids, onceHead, rediscache.New(&rediscache.Options{}).Marshal)
}

func (t *team) fillAside(ids []int64) error { return t.fillPeer(ids, asideHead, json.Marshal) }

func (t *team) fillPeer(ids []int64, head string, encode func(any) ([]byte, error)) error {
	for some := range slices.Chunk(ids, filledAtOnce) {
		pipe := t.admin.Pipeline()
		for _, id := range some {
			pipe.Set(t.ctx, keyOf(head, id), must(encode(new(userOf(id)))), life)
		}
		if _, err := pipe.Exec(t.ctx); err != nil {
			return err
		}
	}
	return nil
}

// joinOnce has no local tier, since that one never hears of the other process's writes. It has a
// connection for each goroutine, or on a slow link it would wait for its pool and not for Redis.
func (t *team) joinOnce(addr string) process {
	client := t.client(&redis.Options{Addr: addr, PoolSize: slices.Max(crowds) / len(t.processes)})
	c := rediscache.New(&rediscache.Options{Redis: client})
	p := process{t.reads(&goRedisCacheReader{c, t.source}), func(id int64) error {
		_ = t.source.Delete(t.ctx, id) // never fails
		return c.Delete(t.ctx, keyOf(onceHead, id))
	}}
	if t.puts {
		p.write = func(id int64) error {
			u, _ := t.source.Save(t.ctx, new(userOf(id))) // never fails
			return c.Set(&rediscache.Item{Ctx: t.ctx, Key: keyOf(onceHead, id), Value: u, TTL: life})
		}
	}
	return p
}

// joinAside has the default options, with the local tier that Redis keeps coherent.
func (t *team) joinAside(addr string) process {
	client := must(rueidisaside.NewClient(rueidisaside.ClientOption{ClientOption: rueidis.ClientOption{InitAddress: []string{addr}}}))
	t.closers = append(t.closers, client.Close)
	r := &rueidisReader{users: typedAside[User](client), next: t.source}
	return process{t.reads(r), func(id int64) error {
		_ = t.source.Delete(t.ctx, id) // never fails
		return r.users.Del(t.ctx, keyOf(asideHead, id))
	}}
}
