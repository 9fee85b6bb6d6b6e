package engine

import (
	"context"
	"sync"

	"github.com/cachegen/cachegen/runtime/internal/key"
)

// follow comes before the stamp of anything that the process may keep, and of any check that needs
// the marks of other processes' writes. Until the first call, those writes cost this process nothing.
func (e *Engine) follow(ctx context.Context) {
	if e.redis != nil {
		e.redis.Follow(ctx)
	}
}

// evicted holds each cache, kind of tag and table that this process has evicted from. If Redis loses a
// write that only its writer had heard of, the writer must make up for it, with or without a reader.
type evicted struct {
	targets sync.Map // of key.Target
}

func (e *evicted) note(targets []key.Target) {
	for _, target := range targets {
		if _, known := e.targets.Load(target.Widen()); !known {
			e.targets.Store(target.Widen(), nil)
		}
	}
}

func (e *evicted) appendTo(targets []key.Target) []key.Target {
	for target := range e.targets.Range {
		targets = append(targets, target.(key.Target))
	}
	return targets
}
