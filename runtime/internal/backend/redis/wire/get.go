package wire

import (
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// largeBytes is the size from which a read queues apart from the small ones, and shares its transfer
// with others of the same entry.
const largeBytes = 32 << 10

// Value is what Redis holds at a key.
type Value struct {
	Raw  string        // "" if nothing
	Left time.Duration // of its life, where that was asked for
	Err  error
}

// A Read asks for the values of some keys, with no script.
type Read struct {
	Keys []string
	// Entries is how many of the first keys are entries, and Size how large each is expected to be.
	Entries, Size int
	// Timed asks for the lifetimes of the entries.
	Timed bool
	// End asks for one more value, that of the key which names the end of the log. It needs one server.
	End bool
}

// Get returns the value of each key.
func (c *Client) Get(ctx context.Context, read Read) []Value {
	if c.cluster != nil {
		return c.getFromMasters(ctx, read)
	}
	r := read.request(c.only, read.Keys, read.Entries)
	r.end = read.End
	if c.send(ctx, r); r.outcome != nil {
		return slices.Repeat([]Value{{Err: r.outcome}}, r.valueCount())
	}
	return r.values
}

func (read *Read) request(m *master, keys []string, entries int) *request {
	r := &request{master: m, lane: readLane, size: len(keys), bytes: entries * read.Size, keys: keys, done: make(chan struct{})}
	if r.bytes >= largeBytes {
		r.lane = largeReadLane
	}
	if read.Timed {
		r.timed = entries
	}
	return r
}

func (c *Client) getFromMasters(ctx context.Context, read Read) []Value {
	values := make([]Value, len(read.Keys))
	shares := c.shareOut(ctx, len(read.Keys), func(i int) string { return read.Keys[i] }, func(i int, err error) { values[i].Err = err })
	requests := make([]*request, len(shares))
	for n, share := range shares {
		keys, entries := make([]string, len(share.places)), 0
		for j, i := range share.places {
			if keys[j] = read.Keys[i]; i < read.Entries {
				entries++
			}
		}
		requests[n] = read.request(share.master, keys, entries)
	}
	c.send(ctx, requests...)
	for n, r := range requests {
		for j, i := range shares[n].places {
			if values[i].Err = r.outcome; r.outcome == nil {
				values[i] = r.values[j]
			}
		}
	}
	return values
}

// A share is the places, in some list, of the keys that one master has.
type share struct {
	master *master
	places []int
}

// shareOut groups n keys by master, and calls fail for each that has none.
func (c *Client) shareOut(ctx context.Context, n int, keyAt func(int) string, fail func(int, error)) (shares []share) {
	for i := range n {
		m, err := c.route(ctx, keyAt(i))
		if err != nil {
			fail(i, err)
			continue
		}
		at := slices.IndexFunc(shares, func(s share) bool { return s.master == m })
		if at < 0 {
			at, shares = len(shares), append(shares, share{master: m})
		}
		shares[at].places = append(shares[at].places, i)
	}
	return shares
}

func (r *request) valueCount() int {
	if r.end {
		return len(r.keys) + 1
	}
	return len(r.keys)
}

// repeats reports whether r reads just what other does.
func (r *request) repeats(other *request) bool { return slices.Equal(r.keys, other.keys) }

// read gets the keys of all the requests.
func (c *Client) read(ctx context.Context, client redis.UniversalClient, requests []*request) *failure {
	// Lifetimes are asked first. An entry that is replaced in between is new, so the old lifetime
	// cannot make it look younger than it is.
	var cmds []redis.Cmder
	for _, r := range requests {
		for i := range r.timed {
			cmds = append(cmds, redis.NewDurationCmd(ctx, time.Millisecond, "pttl", &r.keys[i]))
		}
	}
	lifetimes, sharded := len(cmds), c.Sharded()
	// Until an entry of a cache has been seen, it may be large.
	mayBeLarge := slices.ContainsFunc(requests, func(r *request) bool { return r.bytes == 0 || r.bytes >= largeBytes })
	keys, places := distinctKeys(requests, sharded || mayBeLarge)
	perCommand := len(keys)
	if sharded {
		perCommand = 1
	}
	for some := range slices.Chunk(keys, perCommand) {
		args := append(make([]any, 0, 2+len(some)), "mget")
		for i := range some {
			args = append(args, &some[i]) // a pointer needs no allocation
		}
		if !sharded && slices.ContainsFunc(requests, func(r *request) bool { return r.end }) {
			args = append(args, &c.endKey) // once for them all
		}
		cmds = append(cmds, redis.NewStringSliceCmd(ctx, args...))
	}
	if trouble := c.process(ctx, client, cmds); trouble != nil {
		return trouble
	}

	mgets, next := cmds[lifetimes:], 0
	for _, r := range requests {
		r.values, r.refusal = slices.Grow(r.few[:0], r.valueCount())[:r.valueCount()], nil
		clear(r.values)
		if all := mgets[0].(*redis.StringSliceCmd).Val(); r.end && len(all) > len(keys) {
			r.values[len(r.keys)].Raw = all[len(keys)]
		}
		for i, key := range r.keys {
			place := next
			if next++; places != nil {
				place = places[key]
			}
			mget := mgets[place/perCommand].(*redis.StringSliceCmd)
			if c.refuse(r, mget); place%perCommand < len(mget.Val()) {
				r.values[i].Raw = mget.Val()[place%perCommand]
			}
			if i < r.timed {
				c.refuse(r, cmds[0])
				r.values[i].Left, cmds = max(cmds[0].(*redis.DurationCmd).Val(), 0), cmds[1:]
			}
		}
	}
	return nil
}

// distinctKeys returns the keys of the requests. If once is true it lists each once, and says where.
func distinctKeys(requests []*request, once bool) (keys []string, places map[string]int) {
	if len(requests) == 1 {
		return requests[0].keys, nil
	}
	total := 0
	for _, r := range requests {
		total += len(r.keys)
	}
	if keys = make([]string, 0, total); once {
		places = make(map[string]int, total)
	}
	for _, r := range requests {
		for _, key := range r.keys {
			if _, listed := places[key]; !listed {
				if keys = append(keys, key); once {
					places[key] = len(keys) - 1
				}
			}
		}
	}
	return keys, places
}
