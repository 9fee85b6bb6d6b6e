package remote

import (
	"context"
	_ "embed"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

//go:embed ops.lua
var source string

var script = redis.NewScript(source)

const (
	// opsPerScript keeps one script from holding up the server.
	opsPerScript = 256
	// A round trip carries at most about this much, so that it fits in the timeout.
	scriptsPerTrip = 1280
	opsPerTrip     = 4096
	bytesPerTrip   = 4 << 20
	bulkyBytes     = 256 << 10
)

// An op is one operation of ops.lua on one key.
type op struct {
	key  string
	args []any // the operation's name comes first
}

func newOp(key string, args ...any) op { return op{key, args} }

func (o op) size() (n int) {
	for _, arg := range o.args {
		text, _ := arg.(string)
		n += len(text)
	}
	return n
}

// millis rounds up: to Redis, a lifetime of 0 is an error or for ever.
func millis(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }

// Nonce returns random text.
func Nonce() string { return strconv.FormatUint(rand.Uint64(), 36) }

// run returns the result of each op. On a Cluster they run in no order.
func (c *connection) run(ops []op) ([]any, error) {
	results := make([]any, 0, len(ops))
	most := opsPerTrip
	if c.cluster {
		most = scriptsPerTrip // there each op is a script
	}
	for len(ops) > 0 {
		n, size := 0, 0
		for n < min(len(ops), most) && size < bytesPerTrip {
			size += ops[n].size()
			n++
		}
		some, err := c.send(call{bulky: size > bulkyBytes}, c.split(ops[:n]))
		if err != nil {
			return nil, err
		}
		results, ops = append(results, some...), ops[n:]
	}
	return results, nil
}

// split groups ops into scripts. On a Cluster, a script's keys must share a slot.
func (c *connection) split(ops []op) [][]op {
	if c.cluster {
		return slices.Collect(slices.Chunk(ops, 1))
	}
	return slices.Collect(slices.Chunk(ops, opsPerScript))
}

// send runs each group of ops as one script, in one round trip, and returns all their results.
func (c *connection) send(how call, scripts [][]op) (results []any, err error) {
	how.command = "EVALSHA"
	err = c.do(how, func(ctx context.Context, client redis.UniversalClient) error {
		cmds, err := evalAll(ctx, client, scripts, "evalsha", script.Hash())
		if slices.ContainsFunc(cmds, func(cmd *redis.Cmd) bool { return redis.HasErrorPrefix(cmd.Err(), "NOSCRIPT") }) {
			// A pipeline does not fall back by itself. SCRIPT LOAD would go to replicas too.
			cmds, err = evalAll(ctx, client, scripts, "eval", source)
		}
		if err != nil {
			return err
		}
		results = results[:0]
		for i, cmd := range cmds {
			some, _ := cmd.Val().([]any)
			if len(some) != len(scripts[i]) {
				return fmt.Errorf("%d results for %d operations", len(some), len(scripts[i]))
			}
			results = append(results, some...)
		}
		return nil
	})
	return results, err
}

func evalAll(ctx context.Context, client redis.UniversalClient, scripts [][]op, command, body string) ([]*redis.Cmd, error) {
	cmds := make([]*redis.Cmd, len(scripts))
	for i, ops := range scripts {
		args := append(make([]any, 0, 4+6*len(ops)), command, body, len(ops))
		for _, o := range ops {
			args = append(args, o.key)
		}
		args = append(args, Nonce())
		for _, o := range ops {
			args = append(args, o.args...)
		}
		cmds[i] = redis.NewCmd(ctx, args...)
		cmds[i].SetFirstKeyPos(3)
	}
	if len(cmds) == 1 {
		return cmds, client.Process(ctx, cmds[0])
	}
	pipe := client.Pipeline()
	for _, cmd := range cmds {
		_ = pipe.Process(ctx, cmd) // only queues it
	}
	_, err := pipe.Exec(ctx)
	return cmds, err
}

// text returns a result that is a string, or "".
func text(result any) string {
	s, _ := result.(string)
	return s
}

// field returns one element of a result that is a list, or nil.
func field(result any, i int) any {
	if list, _ := result.([]any); i < len(list) {
		return list[i]
	}
	return nil
}

func duration(result any) time.Duration {
	ms, _ := result.(int64)
	return time.Duration(ms) * time.Millisecond
}

func succeeded(result any) bool { return result == int64(1) }

func isWrongType(err error) bool { return err != nil && strings.HasPrefix(err.Error(), "WRONGTYPE") }
