package redis

import (
	"context"
	"strconv"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
)

// logLength is how many records the script leaves in the log, at least, when it trims that.
const logLength = 10_000

// WrittenWithin reads the log backwards. A record's id starts with its time, on Redis's clock.
func (s *store) WrittenWithin(ctx context.Context, d time.Duration, note func([]string, time.Duration)) (bool, error) {
	log := s.Space.Log()
	clock := s.wire.Run(ctx, wire.NewOp(log, "time"))[0]
	if clock.Err != nil {
		return false, clock.Err
	}
	for before, read := "+", 0; ; {
		page := goredis.NewXMessageSliceCmd(ctx, "xrevrange", log, before, "-", "count", recordsPerRead)
		if err := s.wire.Do(ctx, log, page); err != nil {
			return false, err
		}
		for _, m := range page.Val() {
			millis, _, _ := strings.Cut(m.ID, "-")
			at, _ := strconv.ParseInt(millis, 10, 64) // Redis made it
			age, r := clock.Duration()-time.Duration(at)*time.Millisecond, parseRecord(m)
			if age > d || r.unknown {
				return age > d, nil
			}
			note(r.names(), max(age-time.Millisecond, 0)) // both times are rounded down
			before = "(" + m.ID
		}
		if read += len(page.Val()); len(page.Val()) < recordsPerRead {
			return read < logLength, nil
		}
	}
}
