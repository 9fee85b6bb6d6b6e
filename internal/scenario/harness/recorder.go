package harness

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/cachegen/cachegen/runtime/cache"
)

// A Recorder keeps what one manager reports.
type Recorder struct {
	mu     sync.Mutex
	counts map[counter]uint64
	errors map[cache.EventKind][]string // each different text
	log    strings.Builder
}

type counter struct {
	cache string
	kind  cache.EventKind
}

func newRecorder() *Recorder {
	return &Recorder{counts: map[counter]uint64{}, errors: map[cache.EventKind][]string{}}
}

func (r *Recorder) observe(_ context.Context, e cache.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[counter{e.Cache, e.Kind}] += uint64(e.Count)
	if e.Err != nil && !slices.Contains(r.errors[e.Kind], e.Err.Error()) {
		r.errors[e.Kind] = append(r.errors[e.Kind], e.Err.Error())
	}
}

func (r *Recorder) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(logWriter{r}, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

type logWriter struct{ *Recorder }

func (w logWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(line)
}

// Count returns how many events of a kind there were, in all caches.
func (r *Recorder) Count(kind cache.EventKind) (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for c, count := range r.counts {
		if c.kind == kind {
			n += int(count)
		}
	}
	return n
}

// Errors returns the text of each different error that came with an event of a kind.
func (r *Recorder) Errors(kind cache.EventKind) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.errors[kind])
}

// Logged returns the log of a node from [World.StartAudited].
func (r *Recorder) Logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}
