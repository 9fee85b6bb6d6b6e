package compat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
	v1 "github.com/cachegen/cachegen/testdata/frozen/v1"
)

// source has the rows 1 to 99, and a nil for 100.
type source struct{ calls atomic.Int64 }

func (s *source) Stock(_ context.Context, id int64) (*v1.Row, error) {
	s.calls.Add(1)
	if id > 100 {
		return nil, v1.ErrNone
	}
	if id == 100 {
		return nil, nil
	}
	return &v1.Row{ID: id, Name: "row"}, nil
}

func (s *source) Get(ctx context.Context, id int64, _ bool) (*v1.Row, error) { return s.Stock(ctx, id) }
func (s *source) Ranked(ctx context.Context, id int64) (*v1.Row, error)      { return s.Stock(ctx, id) }
func (s *source) ByName(ctx context.Context, _, _ string) (*v1.Row, error)   { return s.Stock(ctx, 7) }
func (s *source) Save(_ context.Context, row *v1.Row) (*v1.Row, error)       { return row, nil }
func (s *source) Count() int                                                 { return int(s.calls.Add(1)) }

func (s *source) BinaryRanked(ctx context.Context, id int64) (*v1.Row, error) {
	return s.Stock(ctx, id)
}

func (s *source) Pair(ctx context.Context, id int64) (*v1.Row, int, error) {
	row, err := s.Stock(ctx, id)
	return row, 2, err
}

func (s *source) List(ctx context.Context, ids []int64) ([]*v1.Row, error) {
	row, err := s.Stock(ctx, ids[0])
	return []*v1.Row{row}, err
}

func (s *source) Map(ctx context.Context, ids []int64) (map[int64]*v1.Row, error) {
	row, err := s.Stock(ctx, ids[0])
	return map[int64]*v1.Row{ids[0]: row, 100: nil}, err
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(t *testing.T, client *redis.Client) (*cache.Manager, *source, v1.Repo) {
	m := must(cache.New(cache.Options{Redis: client, Prefix: "v1", Timeout: 10 * time.Second, LocalTTL: time.Hour}))
	t.Cleanup(func() { _ = m.Close() })
	src := &source{}
	return m, src, must(v1.NewCachedRepo(src, m))
}

// readAll makes the calls whose entries the sample holds.
func readAll(ctx context.Context, m *cache.Manager, src *source, repo v1.Repo) string {
	var lines []string
	note := func(results ...any) { lines = append(lines, string(must(json.Marshal(results)))) }
	note(repo.Get(ctx, 1, false))
	note(repo.Get(ctx, 100, false))
	_, err := repo.Get(ctx, 101, false)
	note(errors.Is(err, v1.ErrNone))
	note(repo.List(ctx, []int64{1, 2, 102}))
	note(repo.Map(ctx, []int64{3, 100}))
	note(repo.ByName(ctx, "acme", "a b"))
	note(repo.Pair(ctx, 4))
	note(repo.Pair(ctx, 100))
	note(repo.Ranked(ctx, 5))
	note(repo.BinaryRanked(ctx, 6))
	note(repo.Stock(ctx, 8))
	note(must(v1.NewCachedGeneric[int64, *v1.Row](src, m, "rows", cache.ForSource("eu"))).Stock(ctx, 9))
	return strings.Join(lines, "\n")
}

const wantAll = `[{"ID":1,"Name":"row"},null]
[null,null]
[true]
[[{"ID":1,"Name":"row"},{"ID":2,"Name":"row"}],null]
[{"100":null,"3":{"ID":3,"Name":"row"}},null]
[{"ID":7,"Name":"row"},null]
[{"ID":4,"Name":"row"},2,null]
[null,2,null]
[{"ID":5,"Name":"row"},null]
[{"ID":6,"Name":"row"},null]
[{"ID":8,"Name":"row"},null]
[{"ID":9,"Name":"row"},null]`

// replay sends the sample's commands of one kind. Each line is a list of quoted words.
func replay(t *testing.T, client *redis.Client, command string) {
	for line := range strings.Lines(string(must(os.ReadFile("../../testdata/frozen/v1/redis.txt")))) {
		var args []any
		for line = strings.TrimSpace(line); line != ""; {
			word := must(strconv.QuotedPrefix(line))
			args, line = append(args, must(strconv.Unquote(word))), strings.TrimSpace(line[len(word):])
		}
		if args[0] == command {
			must(client.Do(t.Context(), args...).Result())
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

func TestV1EntriesAreHits(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	replay(t, client, "SET")
	m, src, repo := open(t, client)
	if got := readAll(t.Context(), m, src, repo); got != wantAll || src.calls.Load() != 0 {
		t.Errorf("%d loads, and:\n%s", src.calls.Load(), got)
	}
}

func TestV1LogRecordsDropCopies(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	m, _, repo := open(t, client)
	get := func(id int64) cache.Stats {
		must(repo.Get(t.Context(), id, false))
		return m.Stats()["rows"]
	}
	get(50)
	get(51)
	replay(t, client, "XADD") // a write to row 50
	eventually(t, "row 50 is read from Redis", func() bool { return get(50).RemoteHits == 1 })
	if stats := get(51); stats.RemoteHits != 1 {
		t.Error("another row lost its copy, as after a record of an unknown version")
	}
}

func TestV1SchedulesAreServed(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	replay(t, client, "SET")
	replay(t, client, "ZADD") // due at once
	// Move the ends of the entries' lives closer, so that they look due too.
	for _, key := range []string{"v1:ranked:5", "v1:binaryRanked:6"} {
		must(client.SetRange(t.Context(), key, 20, fmt.Sprint(time.Now().Add(time.Hour).UnixMilli())).Result())
	}
	m, src, _ := open(t, client)
	eventually(t, "both entries are reloaded", func() bool {
		return m.Stats()["ranked"].Refreshes == 1 && m.Stats()["binaryRanked"].Refreshes == 1 && src.calls.Load() == 2
	})
}

func TestV1CodeStillWorks(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	m, src, repo := open(t, redistest.Start(t).Client())
	if got := readAll(ctx, m, src, repo); got != wantAll {
		t.Errorf("got:\n%s", got)
	}
	must(repo.Save(ctx, &v1.Row{ID: 8, Name: "saved"}))
	must(must(v1.NewCachedPutter(src, m)).Save(ctx, &v1.Row{ID: 1, Name: "put"}))
	before := src.calls.Load()
	names := []string{
		must(repo.Get(ctx, 8, false)).Name, must(repo.Get(ctx, 1, false)).Name,
		must(repo.Stock(ctx, 8)).Name, must(repo.ByName(ctx, "acme", "a b")).Name,
	}
	if loads := src.calls.Load() - before; !slices.Equal(names, []string{"saved", "put", "row", "row"}) || loads != 2 {
		t.Errorf("after the writes: %v, with %d loads", names, loads)
	}
	if first, second := repo.Count(), repo.Count(); first != second {
		t.Error("Count was not cached")
	}
}
