package replicas

import (
	"context"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestMain(m *testing.M) { harness.Main(m, 8) }

var bg = context.Background()

// A database has a version of each row on its primary, and on its replica. Each row is its own org.
type database struct {
	harness.Source
	// routes says that a load asks the primary when it is told to.
	routes bool

	mu               sync.Mutex
	primary, replica map[int64]int64
	recent           bool // what the last load was told
}

func (db *database) GetMany(ctx context.Context, ids []int64) (map[int64]*Row, error) {
	rows := map[int64]*Row{}
	err := db.Load(ctx, func() {
		db.mu.Lock()
		defer db.mu.Unlock()
		versions := db.replica
		if db.recent = cache.RecentlyWritten(ctx); db.recent && db.routes {
			versions = db.primary
		}
		for _, id := range ids {
			rows[id] = &Row{ID: id, Org: id, Version: versions[id]}
		}
	}, ids...)
	return rows, err
}

func (db *database) Get(ctx context.Context, id int64) (*Row, error) {
	rows, err := db.GetMany(ctx, []int64{id})
	return rows[id], err
}

func (db *database) Kept(ctx context.Context, id int64) (*Row, error)  { return db.Get(ctx, id) }
func (db *database) Filed(ctx context.Context, id int64) (*Row, error) { return db.Get(ctx, id) }
func (db *database) Spare(ctx context.Context, id int64) (*Row, error) { return db.Get(ctx, id) }

func (db *database) Touch(ctx context.Context, id int64) error {
	return db.Write(ctx, func() {
		db.mu.Lock()
		defer db.mu.Unlock()
		db.primary[id]++
	})
}

func (db *database) replicate() {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.replica = maps.Clone(db.primary)
}

func (db *database) toldRecent() bool {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.recent
}

type world struct {
	*harness.World
	db *database
}

func newWorld(t *testing.T, d harness.Deployment) *world {
	return &world{harness.New(t, d), &database{primary: map[int64]int64{}}}
}

var (
	onRedis    = harness.Deployments{"standalone": harness.Standalone, "cluster": harness.Cluster}
	everywhere = harness.Deployments{"process": harness.NoRedis, "standalone": harness.Standalone, "cluster": harness.Cluster}
)

func run(t *testing.T, on harness.Deployments, test func(*world)) {
	on.Run(t, func(t *testing.T, d harness.Deployment) { test(newWorld(t, d)) })
}

type service struct {
	*harness.Node
	Repo
}

func (w *world) service(lag time.Duration, options ...harness.Option) *service {
	n := w.Start(append(options, func(o *cache.Options) { o.ReplicaLag = lag })...)
	return &service{n, harness.Must(NewCachedRepo(w.db, n.Manager))}
}

// writer returns another process, which lacks the option. With no Redis there is only the reader.
func (w *world) writer(reader *service) *service {
	if w.Redis == nil {
		return reader
	}
	return w.service(0)
}

type getter = func(context.Context, int64) (*Row, error)

func (s *service) getters() map[string]getter {
	batch := func(ctx context.Context, id int64) (*Row, error) {
		rows, err := s.GetMany(ctx, []int64{id, -id})
		return rows[id], err
	}
	return map[string]getter{"Get": s.Get, "GetMany": batch, "Kept": s.Kept, "Filed": s.Filed, "Spare": s.Spare}
}

func (w *world) version(get getter, id int64) int64 {
	w.Helper()
	row, err := get(bg, id)
	w.Check(err)
	return row.Version
}

// recent loads a row, and returns what its source was told.
func (w *world) recent(get getter, id int64) bool {
	w.Helper()
	before := w.db.Loads()
	if w.version(get, id); w.db.Loads() == before {
		w.Fatalf("row %d was a hit", id)
	}
	return w.db.toldRecent()
}
