package wire

import (
	"context"
	_ "embed"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

//go:embed ops.lua
var source string

var script = redis.NewScript(source)

const (
	// opsPerScript keeps one script from holding up the server.
	opsPerScript = 256
	// One caller's round trip carries at most about this much, so that it fits in the timeout.
	scriptsPerTrip = 1280
	opsPerTrip     = 4096
	bytesPerTrip   = 4 << 20
)

// An Op is one operation of ops.lua on one key.
type Op struct {
	Key  string
	Args []any // the operation's name comes first
	// Expected is about how many bytes its reply has, if those are many.
	Expected int
}

// NewOp returns an Op.
func NewOp(key string, args ...any) Op { return Op{Key: key, Args: args} }

func (o *Op) bytes() int {
	n := o.Expected
	for _, arg := range o.Args {
		text, _ := arg.(string)
		n += len(text)
	}
	return n
}

// Millis rounds up: to Redis, a lifetime of 0 is an error or for ever.
func Millis(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }

// Nonce returns random text.
func Nonce() string { return strconv.FormatUint(rand.Uint64(), 36) }

// Reply is the result of an Op.
type Reply struct {
	value any
	Err   error
}

// Text returns a result that is a string, or "".
func (r Reply) Text() string {
	text, _ := r.value.(string)
	return text
}

// Len returns the length of a result that is a list.
func (r Reply) Len() int {
	list, _ := r.value.([]any)
	return len(list)
}

// Field returns one element of a result that is a list.
func (r Reply) Field(i int) Reply {
	if i < r.Len() {
		return Reply{value: r.value.([]any)[i]}
	}
	return Reply{Err: r.Err}
}

// Duration returns a result that is in milliseconds.
func (r Reply) Duration() time.Duration {
	ms, _ := r.value.(int64)
	return time.Duration(ms) * time.Millisecond
}

// True reports whether the result is 1.
func (r Reply) True() bool { return r.value == int64(1) }

// FirstError returns the first error among the replies. One that was spared comes last, as in Graver.
func FirstError(replies []Reply) (err error) {
	for _, reply := range replies {
		err = Graver(err, reply.Err)
	}
	return err
}

// Run returns the reply to each op. Those for one server run in order, and on different ones in none.
func (c *Client) Run(ctx context.Context, ops ...Op) []Reply {
	perScript := opsPerScript
	if c.Sharded() {
		perScript = 1
	}
	var scripts [][]Op
	for len(ops) > 0 {
		n := 0
		for bytes := 0; n < min(len(ops), perScript) && bytes < bytesPerTrip; n++ {
			bytes += ops[n].bytes()
		}
		scripts, ops = append(scripts, ops[:n]), ops[n:]
	}
	return c.RunScripts(ctx, scripts)
}

// RunScripts implements Sender. If c is sharded, the keys of a script must share a slot.
func (c *Client) RunScripts(ctx context.Context, scripts [][]Op) (replies []Reply) {
	var failed map[*master]error // they are sent no more, or each trip could cost a timeout
	for len(scripts) > 0 {
		n := 0
		for ops, bytes := 0, 0; n < min(len(scripts), scriptsPerTrip) && ops < opsPerTrip && bytes < bytesPerTrip; n++ {
			ops, bytes = ops+len(scripts[n]), bytes+bytesOf(scripts[n])
		}
		for _, r := range c.runOnce(ctx, scripts[:n], failed) {
			if replies = r.request.appendReplies(replies, r.place); r.request.outcome != nil && n < len(scripts) {
				if failed == nil {
					failed = map[*master]error{}
				}
				failed[r.request.master] = r.request.outcome
			}
		}
		scripts = scripts[n:]
	}
	return replies
}

// A placed is where a script went: its request, and its place in that.
type placed struct {
	request *request
	place   int
}

// runOnce makes one round trip to each master that the scripts need.
func (c *Client) runOnce(ctx context.Context, scripts [][]Op, failed map[*master]error) []placed {
	where := make([]placed, len(scripts))
	shares := c.shareOut(ctx, len(scripts), func(i int) string { return scripts[i][0].Key }, func(i int, err error) {
		where[i].request = &request{scripts: scripts[i : i+1], outcome: err}
	})
	requests := make([]*request, 0, len(shares))
	for _, share := range shares {
		r := &request{master: share.master, lane: scriptLane, done: make(chan struct{}), outcome: failed[share.master]}
		for place, i := range share.places {
			r.scripts, r.size, r.bytes = append(r.scripts, scripts[i]), r.size+len(scripts[i]), r.bytes+bytesOf(scripts[i])
			where[i] = placed{r, place}
		}
		if r.outcome == nil {
			requests = append(requests, r)
		}
	}
	c.send(ctx, requests...)
	return where
}

func bytesOf(ops []Op) (n int) {
	for i := range ops {
		n += ops[i].bytes()
	}
	return n
}

// appendReplies appends those of one of the request's scripts.
func (r *request) appendReplies(replies []Reply, place int) []Reply {
	if r.outcome != nil {
		return append(replies, slices.Repeat([]Reply{{Err: r.outcome}}, len(r.scripts[place]))...)
	}
	for _, value := range r.results[place].Val().([]any) {
		replies = append(replies, Reply{value: value})
	}
	return replies
}

// run sends the scripts and commands of the requests. eval and body are the first words of a script.
func (c *Client) run(ctx context.Context, client redis.UniversalClient, requests []*request, eval, body string) *failure {
	var cmds []redis.Cmder
	for _, r := range requests {
		if r.results, r.refusal = nil, nil; r.command != nil {
			r.command.SetErr(nil)
			cmds = append(cmds, r.command)
		}
		for _, ops := range r.scripts {
			cmd := scriptCommand(ctx, eval, body, ops)
			r.results, cmds = append(r.results, cmd), append(cmds, cmd)
		}
	}
	if trouble := c.process(ctx, client, cmds); trouble != nil {
		return trouble
	}
	for _, r := range requests {
		if r.command != nil {
			c.refuse(r, r.command)
		}
		for i, cmd := range r.results {
			values, _ := cmd.Val().([]any)
			if c.refuse(r, cmd); r.refusal == nil && len(values) != len(r.scripts[i]) {
				r.refusal = &failure{fmt.Sprintf("EVALSHA: %d results for %d operations", len(values), len(r.scripts[i])), refused}
			}
		}
	}
	return nil
}

func scriptCommand(ctx context.Context, eval, body string, ops []Op) *redis.Cmd {
	args := append(make([]any, 0, 4+6*len(ops)), eval, body, len(ops))
	for i := range ops {
		args = append(args, ops[i].Key)
	}
	args = append(args, Nonce())
	for i := range ops {
		args = append(args, ops[i].Args...)
	}
	cmd := redis.NewCmd(ctx, args...)
	cmd.SetFirstKeyPos(3)
	return cmd
}

func (r *request) lacksScript() bool {
	return r.refusal != nil && slices.ContainsFunc(r.results, func(cmd *redis.Cmd) bool { return redis.HasErrorPrefix(cmd.Err(), "NOSCRIPT") })
}
