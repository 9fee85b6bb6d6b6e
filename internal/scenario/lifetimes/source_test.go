package lifetimes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
)

var errDown = errors.New("the source is down")

// source implements every interface. All its rows have one version, which starts at 0.
type source struct {
	harness.Source
	version atomic.Int64

	mu       sync.Mutex
	batches  [][]int64
	searches []string
	life     time.Duration
}

func newSource() *source { return new(source) }

func (s *source) setLife(life time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.life = life
}

func (s *source) asked() (batches [][]int64, searches []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.batches), slices.Clone(s.searches)
}

func (s *source) load(ctx context.Context, ids ...int64) (rows []*Row, err error) {
	err = s.Load(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, id := range ids {
			rows = append(rows, &Row{ID: id, Version: s.version.Load(), Life: s.life})
		}
	}, ids...)
	if err != nil {
		return nil, err
	}
	return rows, nil
}

func (s *source) Get(ctx context.Context, id int64) (*Row, error) {
	rows, err := s.load(ctx, id)
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}

func (s *source) GetMany(ctx context.Context, ids []int64) ([]*Row, error) {
	s.mu.Lock()
	s.batches = append(s.batches, slices.Clone(ids))
	s.mu.Unlock()
	return s.load(ctx, ids...)
}

func (s *source) Save(_ context.Context, id int64) (*Row, error) {
	return &Row{ID: id, Version: s.version.Add(1)}, nil
}

// Search counts as a load of row 0. It looks at its arguments after the hook.
func (s *source) Search(ctx context.Context, f *Filter) (string, error) {
	if _, err := s.load(ctx, 0); err != nil {
		return "", err
	}
	seen := fmt.Sprintf("%s %v %d %v", tenantOf(ctx), f.Words, *f.Limit, f.Boost)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.searches = append(s.searches, seen)
	return seen, nil
}

// Echo counts as a load of row 0, and has no answer for the empty text.
func (s *source) Echo(ctx context.Context, text string) (*string, error) {
	if _, err := s.load(ctx, 0); err != nil || text == "" {
		return nil, err
	}
	return &text, nil
}

func (s *source) Plain(ctx context.Context, id int64) (*Row, error)    { return s.Get(ctx, id) }
func (s *source) Warm(ctx context.Context, id int64) (*Row, error)     { return s.Get(ctx, id) }
func (s *source) Quick(ctx context.Context, id int64) (*Row, error)    { return s.Get(ctx, id) }
func (s *source) Idle(ctx context.Context, id int64) (*Row, error)     { return s.Get(ctx, id) }
func (s *source) Fading(ctx context.Context, id int64) (*Row, error)   { return s.Get(ctx, id) }
func (s *source) Dated(ctx context.Context, id int64) (*Row, error)    { return s.Get(ctx, id) }
func (s *source) Private(ctx context.Context, id int64) (*Row, error)  { return s.Get(ctx, id) }
func (s *source) Expiring(ctx context.Context, id int64) (*Row, error) { return s.Get(ctx, id) }
func (s *source) Picky(ctx context.Context, id int64) (*Row, error)    { return s.Get(ctx, id) }

// release counts every call as a load of row 0.
type release[K int64 | string] struct{ *source }

func (r release[K]) Find(ctx context.Context, _ K) (*Row, error) { return r.Get(ctx, 0) }
