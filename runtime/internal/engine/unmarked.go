package engine

import (
	"context"
	"slices"
	"sync"
)

// unmarked counts the writes of this process that Redis may have, and the local tier has not marked yet.
type unmarked struct {
	mu sync.Mutex
	// open takes the writes that begin now. Those in closed began before someone asked, and some still run.
	open   *writeGroup
	closed []*writeGroup
}

type writeGroup struct {
	running int
	done    chan struct{} // made when the group is closed
}

// add returns what to pass to marked.
func (u *unmarked) add() *writeGroup {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.open == nil {
		u.open = new(writeGroup)
	}
	u.open.running++
	return u.open
}

func (u *unmarked) marked(g *writeGroup) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if g.running--; g.running == 0 && g.done != nil {
		close(g.done)
		u.closed = slices.DeleteFunc(u.closed, func(other *writeGroup) bool { return other == g })
	}
}

// soFar returns a func that waits for the writes that there are now, and for no later one.
func (u *unmarked) soFar() (wait func(context.Context) error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.open != nil && u.open.running > 0 {
		u.open.done = make(chan struct{})
		u.open, u.closed = nil, append(u.closed, u.open)
	}
	groups := slices.Clone(u.closed)
	return func(ctx context.Context) error {
		for _, g := range groups {
			select {
			case <-g.done:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	}
}
