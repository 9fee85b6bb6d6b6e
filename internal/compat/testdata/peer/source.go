package main

import (
	"context"
	"fmt"
	"sync/atomic"

	v1 "example.com/m/v1"
)

// source names each row after the process and the load that read it. Row 100 is nil, and there are none above it.
type source struct {
	name           string
	loads          atomic.Int64
	pauseNext      atomic.Bool
	paused, resume chan struct{}
}

func newSource(name string) *source {
	return &source{name: name, paused: make(chan struct{}), resume: make(chan struct{})}
}

func (s *source) Stock(_ context.Context, id int64) (*v1.Row, error) {
	row := &v1.Row{ID: id, Name: fmt.Sprint(s.name, s.loads.Add(1))}
	if s.pauseNext.Swap(false) {
		s.paused <- struct{}{}
		<-s.resume
	}
	switch {
	case id == 100:
		return nil, nil
	case id > 100:
		return nil, v1.ErrNone
	}
	return row, nil
}

func (s *source) Get(ctx context.Context, id int64, _ bool) (*v1.Row, error) { return s.Stock(ctx, id) }
func (s *source) Ranked(ctx context.Context, id int64) (*v1.Row, error)      { return s.Stock(ctx, id) }
func (s *source) Save(_ context.Context, row *v1.Row) (*v1.Row, error)       { return row, nil }
func (s *source) Count() int                                                 { return 0 }

func (s *source) BinaryRanked(ctx context.Context, id int64) (*v1.Row, error) {
	return s.Stock(ctx, id)
}

func (s *source) ByName(ctx context.Context, _, name string) (*v1.Row, error) {
	return s.Stock(ctx, number(name))
}

func (s *source) Pair(ctx context.Context, id int64) (*v1.Row, int, error) {
	row, err := s.Stock(ctx, id)
	return row, 2, err
}

func (s *source) List(ctx context.Context, ids []int64) ([]*v1.Row, error) {
	if row, _ := s.Stock(ctx, ids[0]); row != nil {
		return []*v1.Row{row}, nil
	}
	return nil, nil
}

func (s *source) Map(ctx context.Context, ids []int64) (map[int64]*v1.Row, error) {
	row, err := s.Stock(ctx, ids[0])
	return map[int64]*v1.Row{ids[0]: row}, err
}
