package redis

import (
	"context"

	goredis "github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
)

// Follow first skips what was logged before the call, or the follower would drop the first copies for
// writes that are older than they are. If that fails, they are only dropped too soon.
func (s *store) Follow(ctx context.Context) {
	f := &s.follower
	if f.following.Load() {
		return
	}
	if f.position().id != "" && s.life.Err() == nil {
		_ = f.starts.join(ctx, func() error { return s.glance(s.life, s.wire) })
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.following.Store(true)
	wire.Signal(f.wanted)
}

// keepUp moves to the end of the log, and reads it only if the process follows it.
func (s *store) keepUp(ctx context.Context, via wire.Sender) error {
	if s.follower.following.Load() {
		return s.catchUp(ctx, via)
	}
	return s.glance(ctx, via)
}

// glance is for a process that keeps nothing. It skips to the end of the log, at a cost that does not
// grow with the writes, and still notices a flush or older data.
func (s *store) glance(ctx context.Context, via wire.Sender) error {
	f, log := &s.follower, s.Space.Log()
	from := f.position()
	if from.id == "" {
		return s.restart(ctx, via, from)
	}
	last, err := lastRecord(ctx, via, log)
	if err != nil {
		return err
	}
	// The end is read before the checks, or older data could come between them and be taken for news.
	if own := s.history.last(log); own != from.id && own != last.id {
		if _, err := s.checkStream(ctx, via, log, own); err != nil {
			return err
		}
	}
	if last.position == from {
		return nil
	}
	found, err := s.checkStream(ctx, via, log, from.id)
	if err != nil {
		return err
	}
	if !found || last.id == "" || last.id == from.id {
		return s.restart(ctx, via, from)
	}

	// following is checked under the lock that Follow takes. Otherwise:
	//
	//	we:     begin to glance
	//	reader: calls Follow, and keeps a copy
	//	writer: evicts it
	//	we:     read the end of the log, and skip that write
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.at == from && !f.following.Load() {
		f.at = last.position
		f.recent.reset(f.at)
		s.history.note(log, last.id)
		s.history.noteRecord(&last)
		if !s.wire.IsCluster() {
			s.history.unmarked.Store(true) // whatever the last record says: through a proxy no write moves markers
		}
	}
	return nil
}

// glanceAtMarker checks a marker and learns how far it has come, which a follower learns from the log.
func (s *store) glanceAtMarker(ctx context.Context, marker string) error {
	last, err := lastRecord(ctx, s.wire, marker)
	known := s.history.last(marker)
	if err != nil || last.id == known {
		return err
	}
	found, err := s.checkStream(ctx, s.wire, marker, known)
	if found {
		s.history.note(marker, last.id)
	}
	return err
}

// lastRecord returns the zero record if the stream has none.
func lastRecord(ctx context.Context, via wire.Sender, stream string) (record, error) {
	last := goredis.NewXMessageSliceCmd(ctx, "xrevrange", stream, "+", "-", "count", 1)
	if err := via.Do(ctx, stream, last); err != nil || len(last.Val()) == 0 {
		return record{}, err
	}
	return parseRecord(last.Val()[0]), nil
}
