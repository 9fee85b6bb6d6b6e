package verifying

import (
	"context"
	"errors"
	"sync"
)

//go:generate go tool cachegen

type Row struct {
	ID      int
	Name    string
	Colours map[string]int
	Reads   int `cache:"volatile"`
}

//cache:config name=rows ttl=1h
type Repo interface {
	//cache:cacheable stale=1h tag=row(result.ID)
	Get(ctx context.Context, id int) (*Row, error)
	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int) ([]*Row, error)
	//cache:cacheable name=direct local=off timeout=1m
	Direct(ctx context.Context, id int) (*Row, error)
	//cache:cacheable name=private remote=off immutable
	Private(ctx context.Context, id int) (*Row, error)
	//cache:cacheable name=placed each=ids positional
	Placed(ctx context.Context, ids []int) ([]*Row, []error)
	//cache:cacheable name=behind eventual
	Behind(ctx context.Context, id int) (*Row, error)

	//cache:cacheable name=touched
	//cache:evict name=behind key=id
	Touch(ctx context.Context, id int) (*Row, error)

	//cache:evict tag=row(id)
	//cache:evict name=direct key=id
	//cache:evict name=private key=id
	Rename(ctx context.Context, id int, name string) error
}

var errDown = errors.New("the source is down")

// A source has one name for all its rows.
type source struct {
	mu    sync.Mutex
	name  string
	down  bool
	reads int
	// committed, if set, runs between a write's commit and its eviction.
	committed func()
}

func (s *source) set(name string, down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.name, s.down = name, down
}

func (s *source) GetMany(_ context.Context, ids []int) (rows []*Row, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reads++; s.down {
		return nil, errDown
	}
	for _, id := range ids {
		rows = append(rows, &Row{ID: id, Name: s.name, Colours: map[string]int{"a": 1, "b": 2, "c": 3}, Reads: s.reads})
	}
	return rows, nil
}

func (s *source) Get(ctx context.Context, id int) (*Row, error) {
	rows, err := s.GetMany(ctx, []int{id})
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}

func (s *source) Direct(ctx context.Context, id int) (*Row, error)  { return s.Get(ctx, id) }
func (s *source) Private(ctx context.Context, id int) (*Row, error) { return s.Get(ctx, id) }
func (s *source) Behind(ctx context.Context, id int) (*Row, error)  { return s.Get(ctx, id) }
func (s *source) Touch(ctx context.Context, id int) (*Row, error)   { return s.Get(ctx, id) }

func (s *source) Placed(ctx context.Context, ids []int) (rows []*Row, errs []error) {
	for _, id := range ids {
		row, err := s.Get(ctx, id)
		rows, errs = append(rows, row), append(errs, err)
	}
	return rows, errs
}

func (s *source) Rename(_ context.Context, _ int, name string) error {
	if s.set(name, false); s.committed != nil {
		s.committed()
	}
	return nil
}
