package cachehttp_test

//go:generate go tool cachegen

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachehttp"
)

func TestMain(m *testing.M) { harness.Main(m, 0) }

var (
	ctx = context.Background()
	all = cachehttp.Options{ShowValues: true, Writable: true}
)

func as(tenant string) context.Context { return context.WithValue(ctx, tenantKey{}, tenant) }

// source has every row but 0. Each is in the organization 7.
type source struct {
	Repo
	calls atomic.Int64
	name  atomic.Pointer[string]
	fail  atomic.Pointer[error]
	takes time.Duration
}

func (s *source) row(id int64) (*Row, error) {
	s.calls.Add(1)
	time.Sleep(s.takes)
	if err := s.fail.Load(); err != nil {
		return nil, *err
	}
	if id == 0 {
		return nil, ErrNone
	}
	row := &Row{ID: id, Org: 7, Name: "Annabel", Token: "t0ken", secret: "hush"}
	if name := s.name.Load(); name != nil {
		row.Name = *name
	}
	return row, nil
}

func (s *source) User(_ context.Context, id int64) (*Row, error)           { return s.row(id) }
func (s *source) Order(_ context.Context, id int64) (*Row, error)          { return s.row(id) }
func (s *source) Shelf(_ context.Context, id int64) (*Row, error)          { return s.row(id) }
func (s *source) Session(_ context.Context, id int64) (*Row, error)        { return s.row(id) }
func (s *source) Private(_ context.Context, id int64) (*Row, error)        { return s.row(id) }
func (s *source) Some(_ context.Context, _ string, id int64) (*Row, error) { return s.row(id) }
func (s *source) Fed(context.Context, string) (*Row, error)                { return s.row(1) }
func (s *source) Named(context.Context, string) (*Row, error)              { return s.row(1) }
func (s *source) Find(context.Context, Filter) (*Row, error)               { return s.row(1) }
func (s *source) ByFields(context.Context, *Filter) (*Row, error)          { return s.row(1) }
func (s *source) Merge(context.Context, int64) error                       { return nil }
func (s *source) Import(context.Context) error                             { return nil }

func (s *source) Typed(context.Context, UserID, bool, float32, UUID, time.Time, time.Duration, netip.Addr, *uint8) (*Row, error) {
	return s.row(1)
}

func (s *source) Frozen(_ context.Context, id int64) (*Row, error) {
	row, err := s.row(id)
	row.Next = row
	return row, err
}

func (s *source) Rename(_ context.Context, id int64, name string) (*Row, error) {
	s.name.Store(&name)
	return s.row(id)
}

// A process is a manager, a decorator and a page.
type process struct {
	testing.TB
	*harness.Node
	Repo
	source *source
	page   http.Handler
	log    logBuffer
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// bare returns a process with no decorator.
func bare(w *harness.World, opts cachehttp.Options, options ...harness.Option) *process {
	p := &process{TB: w, source: &source{}}
	logged := func(o *cache.Options) { o.Logger = slog.New(slog.NewTextHandler(&p.log, nil)) }
	p.Node = w.Start(append(options, logged)...)
	p.page = cachehttp.Handler(p.Manager, opts)
	return p
}

func start(w *harness.World, opts cachehttp.Options, options ...harness.Option) *process {
	p := bare(w, opts, options...)
	p.Repo = harness.Must(NewCachedRepo(p.source, p.Manager))
	return p
}

func (p *process) serve(r *http.Request) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	p.page.ServeHTTP(answer, r)
	return answer
}

func (p *process) html(query string) string {
	return p.serve(httptest.NewRequest(http.MethodGet, "/?"+query, nil)).Body.String()
}

// A reply is an answer in JSON.
type reply struct {
	testing.TB
	status int
	text   string
}

func (p *process) asJSON(r *http.Request) reply {
	r.Header.Set("Accept", "application/json")
	answer := p.serve(r)
	return reply{p.TB, answer.Code, answer.Body.String()}
}

func (p *process) get(query string) reply {
	return p.asJSON(httptest.NewRequest(http.MethodGet, "/?"+query, nil))
}

func (p *process) look(name string, parts ...string) reply {
	return p.get(url.Values{"look": {name}, "part": parts}.Encode())
}

func posting(form string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

func (p *process) post(form string) reply { return p.asJSON(posting(form)) }

// do posts a confirmed action, which must work.
func (p *process) do(form string) {
	p.Helper()
	p.post(form + "&confirm=yes").is(http.StatusOK)
}

// at follows a path such as "caches.name=users.reads". In a list, a step picks the first element with
// a field of that value, or by its index.
func (r reply) at(path string) (v any) {
	r.Helper()
	if err := json.Unmarshal([]byte(r.text), &v); err != nil {
		r.Fatalf("%v in %s", err, r.text)
	}
	for step := range strings.SplitSeq(path, ".") {
		list, isList := v.([]any)
		object, _ := v.(map[string]any)
		if v = object[step]; !isList {
			continue
		}
		for i, element := range list {
			name, value, _ := strings.Cut(step, "=")
			if object, _ := element.(map[string]any); v == nil && (step == fmt.Sprint(i) || fmt.Sprint(object[name]) == value) {
				v = element
			}
		}
	}
	return v
}

func (r reply) number(path string) float64 {
	r.Helper()
	n, ok := r.at(path).(float64)
	if !ok {
		r.Fatalf("no number at %s in %s", path, r.text)
	}
	return n
}

func (r reply) has(path string, want any) reply {
	r.Helper()
	if got := r.at(path); fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("%s is %v, want %v, in %s", path, got, want, r.text)
	}
	return r
}

func (r reply) says(path, part string) reply {
	r.Helper()
	if got := fmt.Sprint(r.at(path)); !strings.Contains(got, part) {
		r.Errorf("%s is %q, which lacks %q, in %s", path, got, part, r.text)
	}
	return r
}

func (r reply) is(status int) reply {
	r.Helper()
	if r.status != status {
		r.Fatalf("the status is %d, want %d: %s", r.status, status, r.text)
	}
	return r
}

func (p *process) read(_ *Row, err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *process) evict(targets ...cache.Target) {
	p.Helper()
	if err := p.Evict(ctx, targets...); err != nil {
		p.Fatal(err)
	}
}

// loads reports whether f calls the source.
func (p *process) loads(f func()) bool {
	before := p.source.calls.Load()
	f()
	return p.source.calls.Load() > before
}
