package remote

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// keysPerTrip bounds how many keys callers put into one round trip together.
const keysPerTrip = 512

// A get is one caller's keys.
type get struct {
	keys  []string
	timed int // so many of the first keys also need their lifetimes

	values []Entry
	err    error

	// turn wakes a queued caller: with the gets that it is to send, or with nil when it is answered.
	turn chan []*get
}

// coalescer lets concurrent reads share round trips. A read is sent at once while a sender is
// free. Otherwise it queues, and the next sender takes the whole queue, so a read never joins a
// command that was sent before it began.
type coalescer struct {
	mu      sync.Mutex
	senders int
	queue   []*get
}

var maxSenders = max(2, runtime.GOMAXPROCS(0)/2)

func (c *connection) Get(keys []string, timed int) ([]Entry, error) {
	if err := c.Down(); err != nil {
		return nil, err
	}
	g := &get{keys: keys, timed: timed}
	batch := c.reads.enter(g)
	if batch != nil {
		err := c.do(call{command: "MGET"}, func(ctx context.Context, client redis.UniversalClient) error {
			return c.getAll(ctx, client, batch)
		})
		c.reads.leave(batch, err)
	}
	return g.values, g.err
}

// enter returns the gets that the caller must send, its own first, or nil once another has sent g.
func (q *coalescer) enter(g *get) []*get {
	q.mu.Lock()
	if q.senders < maxSenders {
		q.senders++
		q.mu.Unlock()
		return []*get{g}
	}
	g.turn = make(chan []*get, 1)
	q.queue = append(q.queue, g)
	q.mu.Unlock()
	return <-g.turn
}

// leave answers a sent batch, and passes the sender's place to the head of the queue.
func (q *coalescer) leave(sent []*get, err error) {
	sent[0].err = err
	for _, g := range sent[1:] {
		g.err = err
		g.turn <- nil
	}

	q.mu.Lock()
	n := 0
	for keys := 0; n < len(q.queue) && keys < keysPerTrip; n++ {
		keys += len(q.queue[n].keys)
	}
	next := q.queue[:n:n]
	if q.queue = q.queue[n:]; len(q.queue) == 0 {
		q.queue = nil
	}
	if n == 0 {
		q.senders--
	}
	q.mu.Unlock()
	if n > 0 {
		next[0].turn <- next
	}
}

func (c *connection) getAll(ctx context.Context, client redis.UniversalClient, batch []*get) error {
	total, timed := 0, 0
	for _, g := range batch {
		total, timed = total+len(g.keys), timed+g.timed
	}
	keys := batch[0].keys
	if len(batch) > 1 {
		keys = make([]string, 0, total)
		for _, g := range batch {
			keys = append(keys, g.keys...)
		}
	}

	// Lifetimes are asked first. An entry that is replaced in between is new, so the old lifetime
	// cannot make it look younger than it is.
	lifetimes := make([]*redis.DurationCmd, 0, timed)
	var pipe redis.Pipeliner
	if timed > 0 || c.cluster {
		pipe = client.Pipeline()
	}
	for _, g := range batch {
		for _, key := range g.keys[:g.timed] {
			lifetimes = append(lifetimes, pipe.PTTL(ctx, key))
		}
	}
	values := make([]Entry, total)
	var err error
	if c.cluster {
		err = getApart(ctx, pipe, keys, values)
	} else {
		err = getTogether(ctx, client, pipe, keys, values)
	}
	if err != nil {
		return err
	}

	for _, g := range batch {
		g.values, values = values[:len(g.keys)], values[len(g.keys):]
		for i := range g.timed {
			g.values[i].Left = max(lifetimes[i].Val(), time.Duration(0))
		}
		lifetimes = lifetimes[g.timed:]
	}
	return nil
}

// getTogether sends one MGET, after what is in pipe if that is not nil.
func getTogether(ctx context.Context, client redis.UniversalClient, pipe redis.Pipeliner, keys []string, values []Entry) (err error) {
	args := append(make([]any, 0, 1+len(keys)), "mget")
	for i := range keys {
		args = append(args, &keys[i]) // a pointer needs no allocation
	}
	mget := redis.NewStringSliceCmd(ctx, args...)
	if pipe == nil {
		err = client.Process(ctx, mget)
	} else {
		_ = pipe.Process(ctx, mget) // only queues it
		_, err = pipe.Exec(ctx)
	}
	for i, raw := range mget.Val()[:min(len(mget.Val()), len(values))] {
		values[i].Raw = raw
	}
	return err
}

// getApart is for a Cluster, where one MGET cannot span slots.
func getApart(ctx context.Context, pipe redis.Pipeliner, keys []string, values []Entry) error {
	gets := make(map[string]*redis.StringCmd, len(keys))
	for _, key := range keys {
		if gets[key] == nil {
			gets[key] = pipe.Get(ctx, key)
		}
	}
	cmds, first := pipe.Exec(ctx)
	failed := func(err error) bool { return err != nil && !errors.Is(err, redis.Nil) && !isWrongType(err) }
	if failed(first) {
		return first
	}
	for _, cmd := range cmds {
		if failed(cmd.Err()) {
			return cmd.Err()
		}
	}
	for i, key := range keys {
		values[i].Raw = gets[key].Val()
	}
	return nil
}
