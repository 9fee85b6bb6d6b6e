package redis

import (
	"context"
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

const noticesPerOp = 256

// Post keeps the notices in a sorted set. A member's score is the time at which it ends.
func (s *store) Post(ctx context.Context, key string, notices []backend.Notice) error {
	if s.life.Err() != nil {
		return s.life.Err() // it would open a connection of its own
	}
	var ops []wire.Op
	for some := range slices.Chunk(notices, noticesPerOp) {
		args := []any{"publish", len(some)}
		for _, notice := range some {
			args = append(args, notice.Text, wire.Millis(notice.Life))
		}
		ops = append(ops, wire.NewOp(key, args...))
	}
	err := wire.FirstError(s.wire.Run(ctx, ops...))
	s.reportRefusal(ctx, err)
	return err
}

func (s *store) Posted(ctx context.Context, key, edition string) (notices []backend.Notice, current string, _ error) {
	reply := s.wire.Run(ctx, wire.NewOp(key, "published", edition))[0]
	s.reportRefusal(ctx, reply.Err)
	members := reply.Field(1)
	for i := 0; i < members.Len(); i += 2 {
		notices = append(notices, backend.Notice{Text: members.Field(i).Text(), Life: members.Field(i + 1).Duration()})
	}
	return notices, reply.Field(0).Text(), reply.Err
}

// reportRefusal leaves any other failure to the breaker.
func (s *store) reportRefusal(ctx context.Context, err error) {
	if wire.Refused(err) {
		s.Report.Error(ctx, report.RedisError, err)
	}
}
