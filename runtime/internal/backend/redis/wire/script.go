package wire

import (
	"context"
	_ "embed"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

var (
	//go:embed base.lua
	baseSource string
	//go:embed log.lua
	logSource string
	//go:embed state.lua
	stateSource string
	//go:embed ops.lua
	opsSource string
	//go:embed main.lua
	mainSource string

	source = baseSource + logSource + stateSource + opsSource + mainSource
	script = redis.NewScript(source)
)

const (
	// opsPerScript keeps one script from holding up the server.
	opsPerScript = 256
	// One caller's round trip carries at most about this much, so that it fits in the timeout.
	scriptsPerTrip = 1280
	opsPerTrip     = 4096
	bytesPerTrip   = 4 << 20
)

// An Op is one operation of ops.lua.
type Op struct {
	Key  string
	More []string // further keys, for the few operations that take any
	Args []any    // the operation's name comes first
	// Expected is about how many bytes its reply has, if those are many.
	Expected int
	// Common marks the one op that asks for the log's position. Callers in a trip who run it alone share a reply.
	Common bool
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

// Token returns a random token.
func Token() string { return strconv.FormatUint(rand.Uint64()|1<<63, 16) }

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

// Int returns a result that is a number, or 0.
func (r Reply) Int() int {
	n, _ := r.value.(int64)
	return int(n)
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
	if len(scripts) == 1 { // the usual case, in few allocations
		return c.runOne(ctx, scripts[0])
	}
	var failed map[*master]error // they are sent no more, or each trip could cost a timeout
	for len(scripts) > 0 {
		n := 0
		for ops, bytes := 0, 0; n < min(len(scripts), scriptsPerTrip) && ops < opsPerTrip && bytes < bytesPerTrip; n++ {
			ops, bytes = ops+len(scripts[n]), bytes+bytesOf(scripts[n])
		}
		for i, r := range c.runOnce(ctx, scripts[:n], failed) {
			if replies = append(replies, r.request.repliesTo(r.place, len(scripts[i]))...); r.request.outcome != nil && n < len(scripts) {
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

func (c *Client) runOne(ctx context.Context, ops []Op) []Reply {
	r := &request{lane: scriptLane, size: len(ops), bytes: bytesOf(ops), done: make(chan struct{})}
	r.scripts = append(r.oneScript[:0], ops)
	if r.master, r.outcome = c.route(ctx, ops[0].Key); r.outcome == nil {
		c.send(ctx, r)
	}
	return r.repliesTo(0, len(ops))
}

// A placed is where a script went: its request, and the place of its first op in that.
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
		for _, i := range share.places {
			where[i] = placed{r, r.size}
			r.scripts, r.size, r.bytes = append(r.scripts, scripts[i]), r.size+len(scripts[i]), r.bytes+bytesOf(scripts[i])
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
