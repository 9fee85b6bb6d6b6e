package engine

import (
	"context"
	"sync"
)

// unmarked holds the writes of this process that Redis may have, and the local tier has not marked yet.
type unmarked struct {
	writes sync.Map // of channels, each closed when its write is marked
}

func (u *unmarked) add() (marked func()) {
	done := make(chan struct{})
	u.writes.Store(done, nil)
	return func() {
		u.writes.Delete(done)
		close(done)
	}
}

// soFar returns a func that waits for the writes that there are now, and for no later one.
func (u *unmarked) soFar() (wait func(context.Context) error) {
	var writes []chan struct{}
	for done := range u.writes.Range {
		writes = append(writes, done.(chan struct{}))
	}
	return func(ctx context.Context) error {
		for _, done := range writes {
			select {
			case <-done:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	}
}
