package redis

import (
	"context"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
)

var _ backend.Inspector = (*store)(nil)

// Peek needs the script for the life of an entry under idle. An idle time of 0 makes that no read.
func (s *store) Peek(ctx context.Context, name string) (backend.Peeked, error) {
	plain := s.wire.Get(ctx, wire.Read{Keys: []string{name}, Entries: 1, Timed: true})[0]
	if plain.Err != nil || plain.Raw == "" {
		return backend.Peeked{}, plain.Err
	}
	reply := s.wire.Run(ctx, wire.Op{Key: name, Args: []any{"read", 0}, Expected: len(plain.Raw)})[0]
	return backend.Peeked{Raw: reply.Field(0).Text(), Left: reply.Field(1).Duration(), Expires: plain.Left}, reply.Err
}

// Tokens uses plain reads, since the script prolongs each fence that it looks at.
func (s *store) Tokens(ctx context.Context, fences []string) ([]string, error) {
	tokens := make([]string, len(fences))
	for i, value := range s.wire.Get(ctx, wire.Read{Keys: fences}) {
		if value.Err != nil {
			return nil, value.Err
		}
		tokens[i] = value.Raw
	}
	return tokens, nil
}

func (s *store) Queued(name string) bool {
	s.queue.mu.RLock()
	defer s.queue.mu.RUnlock()
	_, queued := s.queue.queued[name]
	return queued
}
