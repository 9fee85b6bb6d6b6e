package rows

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

func TestMain(m *testing.M) { harness.Main(m, 8) }

var bg = context.Background()

// A feed evicts what the outbox holds, and only when it is drained.
type feed struct {
	db     *database
	engine *engine.Engine
	space  key.Space
}

func (f *feed) Drain(ctx context.Context) error {
	f.db.mu.Lock()
	changed := f.db.outbox
	f.db.outbox = nil
	f.db.mu.Unlock()
	var targets []key.Target
	for _, u := range changed {
		var org *string
		if u.Org != nil {
			org = new(strconv.FormatInt(*u.Org, 10))
		}
		targets = append(targets, f.space.AnyRow("users"),
			f.space.Row(key.Column{Table: "users", Name: "id"}, new(strconv.FormatInt(u.ID, 10))),
			f.space.Row(key.Column{Table: "users", Name: "org_id"}, org))
	}
	return f.engine.EvictRows(ctx, targets)
}

func (f *feed) vouch(life context.Context) {
	for life.Err() == nil {
		_ = f.engine.PostFeed(life, f.space, engine.FeedStatus{Watched: map[string][]string{"users": {"", "id", "org_id"}}})
		select {
		case <-life.Done():
		case <-time.After(time.Second):
		}
	}
}

type world struct {
	*harness.World
	db *database
}

func run(t *testing.T, test func(*world)) {
	on := harness.Deployments{"process": harness.NoRedis, "standalone": harness.Standalone, "cluster": harness.Cluster}
	on.Run(t, func(t *testing.T, d harness.Deployment) { test(&world{harness.New(t, d), newDatabase()}) })
}

type service struct {
	*harness.Node
	Users
}

func (w *world) service() *service {
	n := w.Start()
	w.follow(n, w.db, "")
	w.Cleanup(func() { harness.Equal(w, "faults", n.Errors(cache.EventFault), nil) })
	return &service{n, harness.Must(NewCachedUsers(w.db, n.Manager))}
}

func (w *world) follow(n *harness.Node, db *database, source string) {
	f := &feed{db, (*engine.Engine)(n.Manager), key.NewSpace(w.Prefix).From(source)}
	f.engine.AddFeed(f.space, f, f.vouch)
}

// A read is one call, whose answer is put as text.
type read func(Users) string

func text(v any, err error) string {
	switch v := v.(type) {
	case *User:
		if v != nil {
			return v.Name
		}
	case User:
		return fmt.Sprint(v.Name, err)
	case []*User:
		names := ""
		for _, u := range v {
			names += u.Name + " "
		}
		return names
	}
	return fmt.Sprint(v, err)
}

// expect fails unless the read agrees with the source, and was loaded or not as the test says.
func (w *world) expect(what string, s Users, r read, loaded bool) {
	w.Helper()
	want, before := r(w.db), w.db.Loads()
	harness.Equal(w, what, r(s), want)
	harness.Equal(w, what+" was loaded", w.db.Loads() > before, loaded)
}

func get(id int64) read { return func(s Users) string { return text(s.Get(bg, id)) } }
