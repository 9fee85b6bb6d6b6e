package redis

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
)

const (
	shapeVersion = 1
	// A process publishes its shapes again at each shapeRenewal, for shapeLease and their own life.
	shapeRenewal = time.Minute
	shapeLease   = 10 * time.Minute
	shapeRetry   = 5 * time.Second
)

// A storedShape is, as JSON, a member of the sorted set of shapes. Its score is the time at which it
// ends, on Redis's clock. This is a stored format: a field may be added, and any other change needs a
// new version, which earlier releases skip.
type storedShape struct {
	Version int      `json:"v"`
	Cache   string   `json:"cache"`
	Tag     string   `json:"tag,omitempty"`
	Source  string   `json:"source,omitempty"`
	Scoped  bool     `json:"scoped,omitempty"`
	Parts   []string `json:"parts,omitempty"`
	Off     bool     `json:"off,omitempty"`
	Shadow  bool     `json:"shadow,omitempty"`
}

// A publisher holds the shapes of this process.
type publisher struct {
	wake chan struct{}
	// attempt is closed when the unsent shapes have been sent, or have failed. It is nil after that.
	attempt atomic.Pointer[chan struct{}]

	mu     sync.Mutex
	shapes []backend.Shape
	sent   int // so many of the first have been
}

func (s *store) Publish(shapes []backend.Shape) {
	p := &s.publisher
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shapes = append(p.shapes, shapes...)
	p.request()
}

// republish is for a Redis that may have lost the shapes, or never got them.
func (p *publisher) republish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sent = 0
	p.request()
}

func (p *publisher) request() {
	if p.sent == len(p.shapes) {
		return
	}
	if p.attempt.Load() == nil {
		p.attempt.Store(new(make(chan struct{})))
	}
	wire.Signal(p.wake)
}

// take returns the unsent shapes, or all. If there are none, it ends the attempt.
func (p *publisher) take(all bool) []backend.Shape {
	p.mu.Lock()
	defer p.mu.Unlock()
	if all {
		p.sent = 0
	}
	shapes := p.shapes[p.sent:]
	if p.sent = len(p.shapes); len(shapes) == 0 {
		if attempt := p.attempt.Swap(nil); attempt != nil {
			close(*attempt)
		}
	}
	return shapes
}

func (s *store) AwaitPublished(ctx context.Context) {
	attempt := s.publisher.attempt.Load()
	if attempt == nil {
		return
	}
	limit := s.Timeout
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline))
	}
	wire.Sleep(s.life, limit, *attempt)
}

// keepPublished sends new shapes at once, and all of them again before they end.
func (s *store) keepPublished() {
	p := &s.publisher
	renewal := time.NewTicker(shapeRenewal)
	defer renewal.Stop()
	for {
		all := false
		select {
		case <-s.life.Done():
			return
		case <-p.wake:
		case <-renewal.C:
			all = true
			renewal.Reset(shapeRenewal)
		}
		for shapes := p.take(all); len(shapes) > 0; shapes = p.take(false) {
			if s.sendShapes(shapes) != nil {
				renewal.Reset(shapeRetry)
			}
		}
	}
}

func (s *store) sendShapes(shapes []backend.Shape) error {
	notices := make([]backend.Notice, len(shapes))
	for i, shape := range shapes {
		text, _ := json.Marshal(storedShape{ // has nothing that could fail
			Version: shapeVersion, Cache: shape.Cache, Tag: shape.Tag, Source: shape.Source, Scoped: shape.Scoped, Parts: shape.Parts,
			Off: shape.Off, Shadow: shape.Shadow,
		})
		notices[i] = backend.Notice{Text: string(text), Life: shapeLease + shape.Life}
	}
	return s.Post(s.life, s.Space.Shapes(), notices)
}

func (s *store) Published(ctx context.Context, edition string) (shapes []backend.Shape, current string, _ error) {
	notices, current, err := s.Posted(ctx, s.Space.Shapes(), edition)
	for _, notice := range notices {
		var stored storedShape
		if json.Unmarshal([]byte(notice.Text), &stored) == nil && stored.Version == shapeVersion {
			shapes = append(shapes, backend.Shape{
				Cache: stored.Cache, Tag: stored.Tag, Source: stored.Source, Scoped: stored.Scoped, Parts: stored.Parts,
				Off: stored.Off, Shadow: stored.Shadow, Life: notice.Life,
			})
		}
	}
	return shapes, current, err
}

// A republisher is a listener that also publishes again after a gap in the log. The shapes are in the
// log's slot, so whatever flushes them leaves such a gap.
type republisher struct {
	backend.Listener
	publisher *publisher
}

func (r republisher) MissedWrites() {
	r.Listener.MissedWrites()
	r.publisher.republish()
}
