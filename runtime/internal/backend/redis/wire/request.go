package wire

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// A request is what one caller wants of one master: keys to read, scripts to run, or one command.
type request struct {
	master *master
	lane   int
	size   int // in keys
	bytes  int // that it is expected to move

	// window ends its wait for a connection.
	window context.Context

	keys      []string
	timed     int  // so many of the first keys also need their lifetimes
	end       bool // the value of the client's end key follows those of the keys
	scripts   [][]Op
	oneScript [1][]Op // holds the scripts, if there is one
	command   redis.Cmder

	// Whoever carries it sets these. Its caller may read them only if outcome is nil.
	values      []Value
	few         [3]Value // holds the values of the usual read: an entry, its fence and the log's end
	replies     []Reply  // to the ops of all its scripts
	refusal     error
	lacksScript bool

	// master.mu guards these.
	unwanted   bool
	firstBroke time.Time // when a connection first broke under it

	done chan struct{}
	err  error // set before done is closed
	// outcome is the caller's own: err, or why it did not wait for that.
	outcome error
}

func commandRequest(m *master, cmd redis.Cmder) *request {
	return &request{master: m, lane: scriptLane, size: 1, command: cmd, done: make(chan struct{})}
}

// brokeAgain reports whether conn is the second to break under r, and has worked since the first
// did. One that has been idle all that time may have been closed together with the first.
func (r *request) brokeAgain(conn *Conn) bool {
	return !r.firstBroke.IsZero() && conn.worked.After(r.firstBroke)
}

func (r *request) late() bool { return r.window.Err() != nil }

func (r *request) finish(err error) {
	r.err = err
	close(r.done)
}

// exchange makes one round trip for requests of one lane, or two if the server lacks the script. It
// returns trouble with the connection or the server. A refusal is set in the request that got it.
func (c *Client) exchange(ctx context.Context, client redis.UniversalClient, requests []*request) *failure {
	if requests[0].keys != nil {
		return c.read(ctx, client, requests)
	}
	trouble := c.run(ctx, client, requests, "evalsha", script.Hash())
	var again []*request
	for _, r := range requests {
		if trouble == nil && r.lacksScript {
			again = append(again, r)
		}
	}
	if again != nil {
		// A pipeline does not fall back by itself. SCRIPT LOAD would go to replicas too.
		trouble = c.run(ctx, client, again, "eval", source)
	}
	return trouble
}

// process sends the commands together.
func (c *Client) process(ctx context.Context, client redis.UniversalClient, cmds []redis.Cmder) *failure {
	var err error
	if len(cmds) == 1 {
		err = client.Process(ctx, cmds[0])
		cmds[0].SetErr(err)
	} else {
		pipe := client.Pipeline()
		_ = pipe.BatchProcess(ctx, cmds...) // only queues them
		_, err = pipe.Exec(ctx)
	}
	if err == nil {
		return nil
	}
	// The first error may be one command's refusal, and a later one the connection's end.
	var trouble *failure
	note := func(name string, err error) {
		if err != nil && trouble == nil && !errors.Is(err, redis.Nil) {
			if f := c.failure(name, err); !Refused(f) {
				trouble = f
			}
		}
	}
	for _, cmd := range cmds {
		note(cmd.Name(), cmd.Err())
	}
	note(cmds[0].Name(), err)
	return trouble
}

// refuse sets the request's refusal if cmd failed. A redirect comes before any other.
func (c *Client) refuse(r *request, cmd redis.Cmder) {
	if err := cmd.Err(); err != nil && !errors.Is(err, redis.Nil) {
		if f := c.failure(cmd.Name(), err); r.refusal == nil || f.cause == moved {
			r.refusal = f
		}
	}
}
