package store

import (
	"context"

	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/remote"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// Start is the moment before a call that may put. A put cannot take tokens then, as its key is
// not known, so it looks afterwards for the writes made since.
type Start struct {
	stamp local.Stamp
	since remote.Position // zero if Redis gave none
}

// Start notes the present moment.
func (s *Store) Start(ctx context.Context) Start {
	start := Start{stamp: s.Marks.Stamp()}
	if s.Conn != nil && !s.Closed() {
		var err error
		if start.since, err = s.Conn.Position(); err != nil {
			s.Reporter.Manager.Error(ctx, report.RedisError, err)
		}
	}
	return start
}

// Write evicts the targets, which include the keys of the puts, and then stores each put that no
// other write has raced since start. An error says that Redis does not have the evictions yet.
func (s *Store) Write(ctx context.Context, start Start, targets []key.Target, puts map[*Cache][]*Slot) error {
	call := Call{Ctx: ctx, Purpose: Put, stamp: start.stamp, since: start.since, write: s.NewWrite()}
	count, err := s.invalidate(ctx, call.write, targets, func() {
		for c, slots := range puts {
			c.noteRivals(&call, slots)
		}
	})
	call.stamp = count
	for c, slots := range puts {
		c.commit(&call, slots)
	}
	return err
}
