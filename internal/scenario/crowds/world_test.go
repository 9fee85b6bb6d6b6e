package crowds

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/cachegen/cachegen/internal/scenario/harness"
)

func TestMain(m *testing.M) { harness.Main(m, 8) }

var bg = context.Background()

// A source gives every row the same version. A negative id has no row.
type source struct {
	harness.Source
	version atomic.Int64
	// inside, if it has a func for an id, runs in the place of that row's query.
	inside map[int64]func(context.Context) (*Row, error)
}

func (s *source) get(ctx context.Context, id int64) (row *Row, err error) {
	if f := s.inside[id]; f != nil {
		return f(ctx)
	}
	if err := s.Load(ctx, func() { row = &Row{id, s.version.Load()} }, id); err != nil {
		return nil, err
	}
	if id < 0 {
		return nil, errNone
	}
	return row, nil
}

func (s *source) Plain(ctx context.Context, id int64) (*Row, error)     { return s.get(ctx, id) }
func (s *source) Other(ctx context.Context, id int64) (*Row, error)     { return s.get(ctx, id) }
func (s *source) Locked(ctx context.Context, id int64) (*Row, error)    { return s.get(ctx, id) }
func (s *source) Bare(id int64) (*Row, error)                           { return s.get(bg, id) }
func (s *source) Failing(ctx context.Context, id int64) (*Row, error)   { return s.get(ctx, id) }
func (s *source) Token(ctx context.Context, id int64) (*Row, error)     { return s.get(ctx, id) }
func (s *source) Strict(ctx context.Context, id int64) (*Row, error)    { return s.get(ctx, id) }
func (s *source) Old(ctx context.Context, id int64) (*Row, error)       { return s.get(ctx, id) }
func (s *source) Impatient(ctx context.Context, id int64) (*Row, error) { return s.get(ctx, id) }
func (s *source) Timed(ctx context.Context, id int64) (*Row, error)     { return s.get(ctx, id) }
func (s *source) Quick(ctx context.Context, id int64) (*Row, error)     { return s.get(ctx, id) }
func (s *source) Account(ctx context.Context, id int64) (*Row, error)   { return s.get(ctx, id) }

func (s *source) Sure(ctx context.Context, id int64) *Row {
	row, _ := s.get(ctx, id)
	return row
}

// Filtered looks at its argument only after the hooks have run.
func (s *source) Filtered(ctx context.Context, f *Filter) (*Row, error) {
	if err := s.Load(ctx, func() {}); err != nil {
		return nil, err
	}
	return &Row{ID: f.ID}, nil
}

func (s *source) Many(ctx context.Context, ids []int64) (rows []*Row, err error) {
	err = s.Load(ctx, func() {
		for _, id := range ids {
			rows = append(rows, &Row{id, s.version.Load()})
		}
	}, ids...)
	return rows, err
}

func (s *source) TimedMany(ctx context.Context, ids []int64) ([]*Row, error) { return s.Many(ctx, ids) }

func (s *source) Text(_ context.Context, _ int64, size int) (string, error) {
	s.CountLoad()
	return strings.Repeat("row ", size/4), nil
}

func (s *source) Packed(ctx context.Context, id int64, size int) (string, error) {
	return s.Text(ctx, id, size)
}

func (s *source) Touch(ctx context.Context, _ int64) error {
	return s.Write(ctx, func() { s.version.Add(1) })
}

func (s *source) Pay(ctx context.Context, id int64) error { return s.Touch(ctx, id) }

type world struct {
	*harness.World
	src *source
}

type node struct {
	*harness.Node
	Repo
}

type getter = func(context.Context, int64) (*Row, error)

func newWorld(t *testing.T, d harness.Deployment) *world {
	return &world{harness.New(t, d), &source{inside: map[int64]func(context.Context) (*Row, error){}}}
}

// inProcess runs test with no Redis, and time of its own.
func inProcess(t *testing.T, test func(*world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(newWorld(t, harness.Deployment{})) })
}

func onRedis(t *testing.T, test func(*world)) {
	harness.Deployments{"standalone": harness.Standalone, "cluster": harness.Cluster}.Run(t, func(t *testing.T, d harness.Deployment) {
		test(newWorld(t, d))
	})
}

func everywhere(t *testing.T, test func(*world)) {
	t.Parallel()
	t.Run("process", func(t *testing.T) { inProcess(t, test) })
	t.Run("redis", func(t *testing.T) { onRedis(t, test) })
}

func (w *world) node(options ...harness.Option) node {
	n := w.Start(options...)
	return node{n, harness.Must(NewCachedRepo(w.src, n.Manager))}
}

type answer struct {
	row *Row
	err error
}

func ask(ctx context.Context, get getter, id int64) <-chan answer {
	return harness.Spawn(func() answer {
		row, err := get(ctx, id)
		return answer{row, err}
	})
}

// wait is ask, and returns once the call waits for something.
func (w *world) wait(ctx context.Context, get getter, id int64) <-chan answer {
	w.Helper()
	ctx, waiting := harness.Watch(ctx)
	call := ask(ctx, get, id)
	w.Await("the call waits", waiting)
	return call
}

// hold starts a load, and stops it in the source.
func (w *world) hold(ctx context.Context, get getter, id int64) (call <-chan answer, release func()) {
	w.Helper()
	hold := w.Hold(&w.src.AfterLoad, 1)
	call = ask(ctx, get, id)
	w.Await("the load is held", hold.Reached)
	return call, hold.Release
}

func (w *world) gets(version int64, call <-chan answer) {
	w.Helper()
	if got := harness.Receive(w, "the call returns", call); got.err != nil || got.row.Version != version {
		w.Errorf("got %+v and %v, want version %d", got.row, got.err, version)
	}
}

func (w *world) fails(want error, call <-chan answer) {
	w.Helper()
	w.Is(harness.Receive(w, "the call returns", call).err, want)
}

func (w *world) loads(want int64) {
	w.Helper()
	harness.Equal(w, "loads", w.src.Loads(), want)
}
