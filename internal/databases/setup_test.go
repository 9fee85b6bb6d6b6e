//go:build unix

package databases

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cachegen/cachegen/gen"
	"github.com/cachegen/cachegen/internal/dbtest"
	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachesql"
)

const patience = 30 * time.Second

var ctx = context.Background()

var (
	// servers are shared by the tests that leave them running.
	servers = map[string]func() (*Server, error){}
	// launched is read once the tests have ended.
	launched sync.Map
	packages = map[string]func() ([]gen.Package, error){}
)

func TestMain(m *testing.M) {
	if role := os.Getenv(childRole); role != "" {
		runChild(role)
	}
	// The tests mostly wait, so more of them run at once than there are processors.
	check(flag.Set("test.parallel", "6"))
	for _, dialect := range Dialects {
		servers[dialect] = sync.OnceValues(func() (*Server, error) {
			s, err := Launch(dialect, false)
			if err == nil {
				launched.Store(s, nil)
			}
			return s, err
		})
	}
	for _, name := range []string{"", "values", "names", "names/schemas"} {
		packages[name] = sync.OnceValues(func() ([]gen.Package, error) { return Load(name) })
	}
	m.Run()
	for s := range launched.Range {
		s.(*Server).Close()
	}
}

// must is for steps that are not what a test is about.
func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func fails(t *testing.T, err error, with string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), with) {
		t.Errorf("got the error %v, want one with %q", err, with)
	}
}

// becomes waits for what another goroutine or process does.
func becomes[T comparable](t *testing.T, want T, get func() T) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		got := get()
		if got == want {
			return
		}
		if time.Since(began) > patience {
			t.Fatalf("still %v, want %v", got, want)
		}
	}
}

// A site is one database, and the Redis of its processes.
type site struct {
	*Server
	t     *testing.T
	name  string
	db    *sql.DB
	redis *redistest.Server
}

// on runs test on an empty database of each dialect that is named, or of all.
func on(t *testing.T, dialects string, test func(t *testing.T, s *site)) {
	t.Parallel()
	for _, dialect := range Dialects {
		if dialects == "all" || strings.Contains(dialects, dialect) {
			t.Run(dialect, func(t *testing.T) {
				t.Parallel()
				server, err := servers[dialect]()
				dbtest.Check(t, err)
				test(t, newSite(t, server))
			})
		}
	}
}

func newSite(t *testing.T, server *Server) *site {
	s := &site{Server: server, t: t, name: must(server.Create()), redis: redistest.Start(t)}
	s.db = s.open("root")
	return s
}

func (s *site) open(user string) *sql.DB { return s.openWith(s.Address(user, s.name)) }

func (s *site) openWith(driver, dsn string) *sql.DB {
	db := must(sql.Open(driver, dsn))
	s.t.Cleanup(func() { _ = db.Close() }) // fails if the server has crashed
	return db
}

// pick returns the one of three that is for the site's dialect.
func (s *site) pick(postgres, mysql, sqlite string) string {
	return []string{postgres, mysql, sqlite}[slices.Index(Dialects, s.Dialect)]
}

// exec writes as an admin does, past every decorator.
func (s *site) exec(format string, args ...any) {
	s.t.Helper()
	if len(args) > 0 {
		format = fmt.Sprintf(format, args...)
	}
	if _, err := s.db.Exec(format); err != nil {
		s.t.Fatalf("%v\n%s", err, format)
	}
}

func (s *site) text(query string) (text string) {
	s.t.Helper()
	if err := s.db.QueryRow(query).Scan(&text); err != nil {
		s.t.Fatalf("%v\n%s", err, query)
	}
	return text
}

func (s *site) backlog() string { return s.text("SELECT COUNT(*) FROM cachegen_outbox") }

// scripts returns what cachegen -sql and -sql-drop print for packages of this module.
func (s *site) scripts(feed string, names ...string) (install, drop string) {
	var all []gen.Package
	for _, name := range names {
		all = append(all, must(packages[name]())...)
	}
	install, drop, err := gen.SQL(all, s.Dialect, feed)
	check(err)
	return install, drop
}

func (s *site) install(names ...string) {
	s.t.Helper()
	script, _ := s.scripts("", names...)
	s.exec("%s", script)
}

// withUsers makes the tables of Users, and installs their feed.
func (s *site) withUsers() *site {
	s.t.Helper()
	s.exec(Schema)
	s.install("")
	return s
}

// A process is a manager, whose entries last until they are evicted.
type process struct {
	site  *site
	m     *cache.Manager
	users Users

	mu      sync.Mutex
	reports []string
}

func (s *site) options() cache.Options {
	return cache.Options{Redis: s.redis.Client(), Prefix: "app", Timeout: patience, LocalTTL: time.Hour}
}

// process returns one that follows no feed yet.
func (s *site) process(opts cache.Options) *process {
	p := &process{site: s}
	opts.TTL, opts.NullTTL = 2*time.Hour, 2*time.Hour
	opts.Logger = slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == "warning" || a.Key == slog.MessageKey && strings.HasSuffix(a.Value.String(), " again") {
			p.note(a.Value.String())
		}
		return a
	}}))
	observer := opts.Observer
	opts.Observer = func(ctx context.Context, e cache.Event) {
		if e.Kind == cache.EventFeedError {
			p.note(e.Err.Error())
		}
		if observer != nil {
			observer(ctx, e)
		}
	}
	p.m = must(cache.New(opts))
	s.t.Cleanup(func() { _ = p.m.Close() }) // fails if a test left Redis down
	p.users = must(NewCachedUsers(Store{Primary: s.db}, p.m))
	return p
}

// follower returns a process that follows the default feed, with a pool of one connection.
func (s *site) follower() *process {
	s.t.Helper()
	p := s.process(s.options())
	p.mustFollow(s.Options)
	return p
}

func (p *process) follow(opts cachesql.Options) error {
	db := p.site.open("root")
	db.SetMaxOpenConns(1)
	return p.followOn(db, opts)
}

func (p *process) followOn(db *sql.DB, opts cachesql.Options) error {
	start, cancel := context.WithCancel(ctx)
	defer cancel()
	p.site.t.Cleanup(func() { _ = p.m.Close() }) // before db is closed
	return cachesql.Follow(start, p.m, db, opts)
}

// mustFollow returns once the evictions of the install are over.
func (p *process) mustFollow(opts cachesql.Options) {
	p.site.t.Helper()
	if err := p.follow(opts); err != nil {
		p.site.t.Fatal(err)
	}
	p.drain()
}

// drain returns once the process has seen every commit.
func (p *process) drain() { check(p.users.Exec(ctx, "SELECT 1")) }

func (p *process) note(report string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reports = append(p.reports, report)
}

// said returns the warnings and the errors of the feed and of its readers that contain text.
func (p *process) said(text string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.reports), func(r string) bool { return !strings.Contains(r, text) })
}

func (p *process) says(text string) {
	p.site.t.Helper()
	defer func() {
		if p.site.t.Failed() {
			p.site.t.Logf("wanted a report with %q, and got %q", text, p.said(""))
		}
	}()
	becomes(p.site.t, true, func() bool { return len(p.said(text)) > 0 })
}

// served fails if an entry may have gone for want of a feed, and not by its eviction.
func (p *process) served() {
	p.site.t.Helper()
	p.neverSaid("keeps values for at most")
	p.neverSaid("keeps no values")
	p.neverSaid("evicted every table")
}

func (p *process) neverSaid(text string) {
	p.site.t.Helper()
	if said := p.said(text); len(said) > 0 {
		p.site.t.Errorf("reported %q", said)
	}
}

func (p *process) name(id int64) string { return must(p.users.Name(ctx, id)) }

func (p *process) sees(id int64, name string) {
	p.site.t.Helper()
	becomes(p.site.t, name, func() string { return p.name(id) })
}

// loads reports whether read reached the source.
func (p *process) loads(read func()) bool {
	count := func() (n uint64) {
		for _, stats := range p.m.Stats() {
			n += stats.Loads
		}
		return n
	}
	before := count()
	read()
	return count() > before
}

// keeps fails unless a user is still cached.
func (p *process) keeps(id int64) {
	p.site.t.Helper()
	if p.loads(func() { p.name(id) }) {
		p.site.t.Errorf("user %d was evicted", id)
	}
}

func (s *site) proxy() *redistest.Proxy {
	return redistest.StartProxy(s.t, s.redis.Client().Options().Addr)
}
