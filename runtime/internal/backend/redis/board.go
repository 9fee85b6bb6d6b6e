package redis

import (
	"context"
	"slices"
	"strconv"
	"time"

	goredis "github.com/redis/go-redis/v9"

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

// Changed runs no script, since every process asks twice a second.
func (s *store) Changed(ctx context.Context, key, edition string) (bool, error) {
	score := goredis.NewFloatCmd(ctx, "zscore", key, "")
	if err := s.wire.Do(ctx, key, score); err != nil {
		s.reportRefusal(ctx, err)
		return false, err
	}
	known, _ := strconv.ParseFloat(edition, 64) // "" is 0, as the score of a missing member is
	return score.Val() != known, nil
}

func (s *store) Withdraw(ctx context.Context, key string, texts []string) error {
	args := []any{"zrem", key}
	for _, text := range texts {
		args = append(args, text)
	}
	err := s.wire.Do(ctx, key, goredis.NewIntCmd(ctx, args...))
	s.reportRefusal(ctx, err)
	return err
}

func (s *store) Now(ctx context.Context, key string) (time.Time, error) {
	reply := s.wire.Run(ctx, wire.NewOp(key, "time"))[0]
	s.reportRefusal(ctx, reply.Err)
	return time.UnixMilli(reply.Duration().Milliseconds()), reply.Err
}

// reportRefusal leaves any other failure to the breaker.
func (s *store) reportRefusal(ctx context.Context, err error) {
	if wire.Refused(err) {
		s.Report.Error(ctx, report.RedisError, err)
	}
}
