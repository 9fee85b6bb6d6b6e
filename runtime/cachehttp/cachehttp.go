// Package cachehttp serves a page for whoever is on call: what is wrong, how each cache is doing, and
// what is stored under one key.
//
// The handler has no login of its own. Serve it where only your operators can reach it, as you would
// net/http/pprof:
//
//	mux.Handle("/debug/cache/", cachehttp.Handler(m, cachehttp.Options{}))
//
// It works under any path, since it reads only the query. A request with Accept: application/json
// gets the same as JSON.
package cachehttp

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/internal/engine"
)

// Options says what the page's visitors may do. The zero value lets them look at everything but values.
type Options struct {
	// ShowValues shows cached values, and the keys and error texts that cache.Options.LogKeys keeps.
	ShowValues bool
	// Writable lets visitors evict, turn caches off and on, and set Verify, in every process.
	Writable bool
}

const (
	// lookLimit bounds all that one request asks of Redis.
	lookLimit = 5 * time.Second
	maxForm   = 64 << 10
)

// Handler returns the page of m. From then until m is closed, m's counters are sampled for the
// graphs, and m notes which methods write to each cache.
func Handler(m *cache.Manager, opts Options) http.Handler {
	if m == nil {
		panic("cachehttp: the manager is nil; make one with cache.New")
	}
	e := (*engine.Engine)(m)
	e.NoteWriters()
	return &handler{Options: opts, manager: m, engine: e, sampler: samplerOf(e)}
}

type handler struct {
	Options
	manager *cache.Manager
	engine  *engine.Engine
	sampler *sampler
	origins http.CrossOriginProtection
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), lookLimit)
	defer cancel()
	var (
		v   view
		err error
	)
	switch r.Method {
	case http.MethodGet, http.MethodHead:
		v, err = h.show(ctx, r.URL.RawQuery)
	case http.MethodPost:
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		v, err = h.act(ctx, r)
	default:
		w.Header().Set("Allow", "GET, HEAD, POST")
		err = refuse(http.StatusMethodNotAllowed, "The page takes GET, HEAD and POST.")
	}
	if err != nil {
		v = refusalOf(err)
	}
	h.respond(w, r, v)
}

func (h *handler) show(ctx context.Context, rawQuery string) (view, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, badInput("The address cannot be read: %v.", err)
	}
	known := h.catalog(ctx)
	switch {
	case query.Has("key"), query.Has("look"):
		return h.keyView(ctx, known, query)
	case query.Has("cache"):
		return h.cacheView(known, query.Get("cache"))
	}
	return h.overview(known, query)
}
