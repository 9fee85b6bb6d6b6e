package harness

import (
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/runtime/cache"
)

// A Node stands for one process: a manager, and a record of what it reports.
type Node struct {
	*cache.Manager
	*Recorder
}

// An Option changes a node's options. A later one wins.
type Option = func(*cache.Options)

// Using sets the node's client.
func Using(client redis.UniversalClient) Option { return func(o *cache.Options) { o.Redis = client } }

// Timeout sets the node's Timeout.
func Timeout(d time.Duration) Option { return func(o *cache.Options) { o.Timeout = d } }

// Start returns a new node under the world's prefix. Unless the options say otherwise, it has a
// client of its own, a Timeout of [Patience] and no log, and its events go to its [Recorder].
func (w *World) Start(options ...Option) *Node {
	w.Helper()
	return w.start(newRecorder(), options)
}

// StartAudited is Start for a node that also records its log at every level. When the test ends,
// its counters, events and log must agree, and none may quote secret, which stands for users' data.
func (w *World) StartAudited(secret string, options ...Option) *Node {
	w.Helper()
	r := newRecorder()
	logged := func(o *cache.Options) { o.Logger = r.logger() }
	n := w.start(r, append([]Option{logged}, options...))
	w.Cleanup(func() {
		_ = n.Close()
		r.audit(w, n.Manager, secret)
	})
	return n
}

func (w *World) start(r *Recorder, options []Option) *Node {
	w.Helper()
	opts := cache.Options{Prefix: w.Prefix, Timeout: Patience, Logger: slog.New(slog.DiscardHandler), Observer: r.observe}
	for _, option := range options {
		option(&opts)
	}
	if opts.Redis == nil {
		opts.Redis = w.Client(nil)
	}
	m, err := cache.New(opts)
	w.Check(err)
	w.Cleanup(func() { _ = m.Close() }) // the tests of Close look at its error
	return &Node{m, r}
}
