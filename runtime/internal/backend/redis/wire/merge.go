package wire

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"
)

// Where one server has every key, the small scripts of a trip run as the parts of one. Redis then sets
// up once, and the parts' writes share a record of the log.
const (
	// mostParts must stay under 256, since a part's number is two digits of its token.
	mostParts    = 32
	keysPerPart  = 32
	bytesPerPart = 32 << 10
)

// An eval is one command that runs the script: one script of a request, or the only scripts of several.
type eval struct {
	cmd      *redis.Cmd
	requests []*request
	script   int // the place of that one among its request's
}

func (r *request) mergeable() bool {
	return len(r.scripts) == 1 && r.bytes <= bytesPerPart && keysOf(r.scripts[0]) <= keysPerPart
}

func (r *request) isCommon() bool {
	return len(r.scripts) == 1 && len(r.scripts[0]) == 1 && r.scripts[0][0].Common
}

func keysOf(ops []Op) int {
	n := len(ops)
	for i := range ops {
		n += len(ops[i].More)
	}
	return n
}

// run sends the scripts and commands of the requests. verb and body are the first words of a script.
func (c *Client) run(ctx context.Context, client redis.UniversalClient, requests []*request, verb, body string) *failure {
	var (
		cmds   []redis.Cmder
		evals  []eval
		small  []*request
		common []*request
	)
	merges := len(requests) > 1 && !c.Sharded()
	for i, r := range requests {
		r.replies, r.refusal, r.lacksScript = nil, nil, false
		switch {
		case r.command != nil:
			r.command.SetErr(nil)
			cmds = append(cmds, r.command)
		case r.isCommon() && common != nil:
			common = append(common, r)
		case merges && r.mergeable():
			small = append(slices.Grow(small, len(requests)-i), r)
		default:
			for n := range r.scripts {
				evals = append(evals, eval{requests: requests[i : i+1], script: n})
			}
		}
		if r.isCommon() && common == nil {
			common = append(make([]*request, 0, len(requests)-i), r)
		}
	}
	for some := range slices.Chunk(small, mostParts) {
		evals = append(evals, eval{requests: some})
	}
	for i := range evals {
		evals[i].cmd = c.command(ctx, verb, body, &evals[i])
		cmds = append(cmds, evals[i].cmd)
	}
	if trouble := c.process(ctx, client, cmds); trouble != nil {
		return trouble
	}
	for _, r := range requests {
		if r.command != nil {
			c.refuse(r, r.command)
		}
	}
	for i := range evals {
		if trouble := c.answer(&evals[i]); trouble != nil {
			return trouble
		}
	}
	for _, r := range common {
		r.replies, r.refusal, r.lacksScript = common[0].replies, common[0].refusal, common[0].lacksScript
	}
	return nil
}

// command spells e as main.lua reads it.
func (c *Client) command(ctx context.Context, verb, body string, e *eval) *redis.Cmd {
	merged, keys, words := len(e.requests) > 1, 0, 6
	for _, r := range e.requests {
		keys += keysOf(r.scripts[e.script])
		for _, op := range r.scripts[e.script] {
			words += len(op.Args) + 2
		}
	}
	args := append(make([]any, 0, keys+words), verb, body, nil)
	if merged {
		args = append(args, &c.endKey) // any string will do, to ask whether Redis has room
	}
	for _, r := range e.requests {
		ops := r.scripts[e.script]
		for i := range ops {
			args = append(args, &ops[i].Key) // a pointer needs no allocation
			for j := range ops[i].More {
				args = append(args, &ops[i].More[j])
			}
		}
	}
	nonceAt, lastKey := len(args), 1
	args[2], args = nonceAt-3, append(args, Nonce())
	if merged {
		args = append(args, "merged")
	}
	for _, r := range e.requests {
		ops, at := r.scripts[e.script], len(args)
		if merged {
			args = append(args, nil, nil)
		}
		for i := range ops {
			args = append(args, ops[i].Args...)
		}
		if merged {
			lastKey += keysOf(ops)
			args[at], args[at+1] = lastKey, len(args)-nonceAt
		}
	}
	cmd := redis.NewCmd(ctx, args...)
	cmd.SetFirstKeyPos(3)
	return cmd
}

// answer gives each request of e its replies. It returns an error that speaks of the whole server.
func (c *Client) answer(e *eval) (trouble *failure) {
	failed := func(err error) *failure {
		f := c.failure(e.cmd.Name(), err)
		if !Refused(f) {
			trouble = f
		}
		return f
	}
	values, _ := e.cmd.Val().([]any)
	replies := make([]Reply, len(values))
	for i, value := range values {
		if err, ok := value.(error); ok {
			replies[i].Err = failed(err)
		} else {
			replies[i].value = value
		}
	}
	for _, r := range e.requests {
		switch n := len(r.scripts[e.script]); {
		case e.cmd.Err() != nil:
			c.refuse(r, e.cmd)
			r.lacksScript = r.lacksScript || redis.HasErrorPrefix(e.cmd.Err(), "NOSCRIPT")
		case len(replies) > 0 && replies[0].Err != nil: // the whole part failed: no first op has an error of its own
			r.refusal, replies = cmp.Or(r.refusal, replies[0].Err), replies[1:]
		case len(replies) < n:
			r.refusal = &failure{fmt.Sprintf("EVALSHA: %d results for %d operations", len(replies), n), refused}
		case r.replies == nil:
			r.replies, replies = replies[:n:n], replies[n:]
		default:
			r.replies, replies = append(r.replies, replies[:n]...), replies[n:]
		}
	}
	return trouble
}

// repliesTo returns the replies to some ops of r, which begin at a place among all its ops.
func (r *request) repliesTo(place, n int) []Reply {
	if r.outcome != nil {
		return slices.Repeat([]Reply{{Err: r.outcome}}, n)
	}
	return r.replies[place : place+n]
}
