package wire

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// After returns a Sender that sends first ahead of its next command, in the same round trip. If first
// blocks, the server runs that command as soon as the block ends.
func (c *Conn) After(first redis.Cmder) Sender { return &after{c, first} }

type after struct {
	*Conn
	first redis.Cmder // nil once it has been sent
}

func (a *after) Do(ctx context.Context, key string, cmd redis.Cmder) error {
	if a.first == nil {
		return a.Conn.Do(ctx, key, cmd)
	}
	client, cmds := a.master.client, []redis.Cmder{a.first, cmd}
	a.first = nil
	if trouble := client.process(ctx, a.client, cmds); trouble != nil {
		return trouble
	}
	for _, cmd := range cmds {
		if err := cmd.Err(); err != nil && !errors.Is(err, redis.Nil) {
			return client.failure(cmd.Name(), err)
		}
	}
	return nil
}
