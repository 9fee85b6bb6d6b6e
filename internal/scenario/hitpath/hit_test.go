package hitpath

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/allegro/bigcache/v3"

	"github.com/cachegen/cachegen/runtime/cache"
)

const keys, stride = 10_000, 7919

type source struct{ plain User }

func (*source) Get(_ context.Context, id int64) (*User, error) {
	u := &User{
		ID: id, Name: fmt.Sprintf("User Number %06d", id), Email: fmt.Sprintf("%06d@example.com", id), Age: 36, Active: true,
		Balance: 1234.5, Tags: []string{"admin", "beta", "europe"}, CreatedAt: time.Unix(1_700_000_000, 0).UTC(),
	}
	u.Address.Street, u.Address.City, u.Address.Country = "12 Long Street", "Lisbon", "Portugal"
	return u, nil
}

func (s *source) Shared(ctx context.Context, id int64) (*User, error) { return s.Get(ctx, id) }
func (s *source) Plain(context.Context, int64) (*User, error)         { return &s.plain, nil }

// warm returns a func that reads the next of n warm keys through method.
func warm(tb testing.TB, n int64, method func(Repo, context.Context, int64) (*User, error)) func() {
	m, err := cache.New(cache.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	repo, err := NewCachedRepo(&source{}, m)
	if err != nil {
		tb.Fatal(err)
	}
	ctx, id := context.Background(), int64(0)
	next := func() {
		id = (id + stride) % n
		if u, err := method(repo, ctx, id); err != nil || u == nil {
			tb.Fatal(u, err)
		}
	}
	for range n {
		next()
	}
	tb.Cleanup(func() {
		for name, stats := range m.Stats() {
			if stats.Misses > uint64(n) {
				tb.Errorf("%s: %d reads were not hits", name, stats.Misses-uint64(n))
			}
		}
		_ = m.Close()
	})
	return next
}

func TestAllocations(t *testing.T) {
	for _, c := range []struct {
		name   string
		method func(Repo, context.Context, int64) (*User, error)
		most   float64
	}{{"own copy", Repo.Get, 4}, {"immutable", Repo.Shared, 0}, {"no directive", Repo.Plain, 0}} {
		if got := testing.AllocsPerRun(2000, warm(t, 100, c.method)); got > c.most {
			t.Errorf("%s: %v allocations, want at most %v", c.name, got, c.most)
		}
	}
}

// BenchmarkLocalHit reports a hit's time over that of a bare bigcache.Get, as x-bigcache.
func BenchmarkLocalHit(b *testing.B) {
	floor, err := bigcache.New(b.Context(), bigcache.Config{Shards: 16, LifeWindow: time.Hour, MaxEntrySize: 256})
	if err != nil {
		b.Fatal(err)
	}
	names := make([]string, keys)
	for i := range names {
		names[i] = "copied:" + strconv.Itoa(i)
		if err := floor.Set(names[i], make([]byte, 120)); err != nil {
			b.Fatal(err)
		}
	}
	next := warm(b, keys, Repo.Get)
	b.ReportAllocs()
	for b.Loop() {
		next()
	}

	began := time.Now()
	for i, id := 0, 0; i < b.N; i++ {
		id = (id + stride) % keys
		if _, err := floor.Get(names[id]); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(time.Since(began)), "x-bigcache")
}

func BenchmarkNoDirective(b *testing.B) {
	next := warm(b, keys, Repo.Plain)
	b.ReportAllocs()
	for b.Loop() {
		next()
	}
}

// BenchmarkImmutableHit reports a hit's time over that of the least that any cache with text keys and
// exact deadlines does, as x-floor: write the key, read the clock, and look in a map with no lock.
func BenchmarkImmutableHit(b *testing.B) {
	const head, turn = "shared:", 2 * keys
	users := map[string]*User{}
	for id := range int64(keys) {
		users[head+strconv.FormatInt(id, 10)], _ = new(source).Get(b.Context(), id)
	}
	epoch, id, name := time.Now(), int64(0), []byte(head)
	floor := func() {
		id = (id + stride) % keys
		name = strconv.AppendInt(name[:len(head)], id, 10)
		if time.Since(epoch) > time.Hour || users[string(name)] == nil {
			b.Fatalf("%s is not there", name)
		}
	}
	next := warm(b, keys, Repo.Shared)
	b.ReportAllocs()
	var floorTime time.Duration
	var floorCalls int
	for i := 0; b.Loop(); i++ {
		if next(); i%turn == 0 { // in turns, so that a busy machine slows both
			b.StopTimer()
			began := time.Now()
			for range turn {
				floor()
			}
			floorTime, floorCalls = floorTime+time.Since(began), floorCalls+turn
			b.StartTimer()
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/(float64(floorTime)/float64(floorCalls)), "x-floor")
}
