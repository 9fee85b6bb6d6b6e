package redis

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

// mostOrphans bounds the releases kept through an outage. The other locks end with their leases.
const mostOrphans = 4096

type lock struct {
	store      *store
	key, owner string
	lease      time.Duration
	// leaving says that a script which frees it has been sent, and freed that one has done so.
	leaving, freed atomic.Bool
}

func (s *store) newLock(entry string, lease time.Duration) *lock {
	return &lock{store: s, key: s.Space.Lock(entry), owner: wire.Nonce() + wire.Nonce(), lease: lease}
}

func (s *store) TryLock(ctx context.Context, entry string, lease, waited time.Duration) (gate.Lock, error) {
	l, _, err := s.LockAndInvalidate(ctx, entry, lease, waited, nil)
	return l, err
}

func (s *store) LockAndInvalidate(ctx context.Context, entry string, lease, waited time.Duration, targets []key.Target) (gate.Lock, backend.Ticket, error) {
	l := s.newLock(entry, lease)
	ops := []wire.Op{{Key: l.key, More: []string{s.Space.Line(entry)}, Args: []any{"lock", l.owner, wire.Millis(lease), s.origin, waited.Milliseconds()}}}
	var w write
	if len(targets) > 0 && s.fitsOneScript(targets, nil) {
		w.name = s.newWrite()
		ops = s.appendWrite(ops, w, targets)
	}
	replies := s.wire.RunScripts(ctx, [][]wire.Op{ops})
	if err := replies[0].Err; err != nil && (!wire.Refused(err) || len(ops) > 1) {
		l.orphan() // it may have been taken
	}
	switch {
	case !replies[0].True():
		return nil, nil, replies[0].Err
	case len(ops) == 1 || s.logged(replies) != nil:
		return l, nil, nil
	}
	return l, &ticket{since: position{replies[len(ops)-1].Text(), w.name}, open: true, forPut: true}, nil
}

// LookupOrLock reads with a script, where one server has every key.
func (s *store) LookupOrLock(ctx context.Context, c *backend.Cache, keys []key.Entry, lease time.Duration) ([]backend.Found, gate.Lock) {
	if s.wire.Sharded() || s.wire.BreakerOpen() || c.Idle > 0 || len(keys[0].Fences) > fewFences {
		return s.Lookup(ctx, c, keys), nil
	}
	l, v, size := s.newLock(keys[0].Name, lease), s.newView(keys), s.sizeOf(c)
	v.timed = needsAge(c)
	more := slices.Concat(v.fences.keys, s.late.endKey, []string{l.key, s.Space.Line(keys[0].Name)})
	reply := s.wire.Run(ctx, wire.Op{
		Key: keys[0].Name, More: more, Args: []any{"look", len(more), v.timed, l.owner, wire.Millis(lease)}, Expected: size.get(),
	})[0]
	if reply.Err != nil && !wire.Refused(reply.Err) {
		l.orphan()
	}

	values := make([]wire.Value, len(more)-1)
	for i := range values {
		values[i] = wire.Value{Raw: reply.Field(i).Text(), Err: reply.Err}
	}
	values[0].Left = max(reply.Field(len(more)-1).Duration(), 0)
	v.fill(values, true)
	size.learn(v.entries)
	found := make([]backend.Found, 1)
	s.judge(ctx, c, keys, &v, found)
	if s.openTickets(c, keys, &v, found); !reply.Field(len(more)).True() {
		return found, nil
	}
	return found, l
}

// appendUnlocks appends an op that frees each lock, to a script whose last step they wait for.
func appendUnlocks(ops []wire.Op, locks ...gate.Lock) []wire.Op {
	for _, held := range locks {
		l := held.(*lock)
		l.leaving.Store(true)
		ops = append(ops, wire.NewOp(l.key, "unlock", l.owner))
	}
	return ops
}

// unlocked takes replies that end with those to appendUnlocks, and returns the others.
func unlocked(replies []wire.Reply, locks ...gate.Lock) []wire.Reply {
	n := len(replies) - len(locks)
	for i, held := range locks {
		held.(*lock).freed.Store(replies[n+i].True())
	}
	return replies[:n]
}

// LeaveLine does not hold up its caller. If it fails, the place soon expires.
func (s *store) LeaveLine(entry string) {
	if s.life.Err() == nil { // or it would open a connection of its own
		go s.wire.Run(s.life, wire.NewOp(s.Space.Line(entry), "line", s.origin))
	}
}

func (l *lock) Renew() (held bool) {
	reply := l.store.wire.Run(context.Background(), wire.NewOp(l.key, "renew", l.owner, wire.Millis(l.lease)))[0]
	return reply.True() || l.leaving.Load() || reply.Err != nil // after an error the next renewal may still be in time
}

func (l *lock) Release() {
	if !l.freed.Load() && l.store.wire.Run(context.Background(), l.release())[0].Err != nil {
		l.orphan()
	}
}

func (l *lock) release() wire.Op { return wire.NewOp(l.key, "lease", l.owner, 0) }

// orphans are the releases that wait for Redis to return.
type orphans struct {
	mu       sync.Mutex
	releases []orphan
}

type orphan struct {
	release wire.Op
	ends    time.Time // of its lease
}

func (l *lock) orphan() {
	l.store.orphans.add(orphan{l.release(), time.Now().Add(l.lease)})
	if !l.store.wire.BreakerOpen() {
		wire.Signal(l.store.troubled)
	}
}

func (o *orphans) add(added orphan) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.releases) < mostOrphans {
		o.releases = append(o.releases, added)
	}
}

func (s *store) releaseOrphans(ctx context.Context) {
	o := &s.orphans
	o.mu.Lock()
	waiting := o.releases
	o.releases = nil
	o.mu.Unlock()

	ops := make([]wire.Op, len(waiting))
	for i := range waiting {
		ops[i] = waiting[i].release
	}
	for i, reply := range s.wire.Run(ctx, ops...) {
		if reply.Err != nil && time.Now().Before(waiting[i].ends) {
			o.add(waiting[i])
		}
	}
}

func (s *store) Lease(ctx context.Context, entries []string, owner string, life time.Duration) ([]bool, error) {
	ops := make([]wire.Op, len(entries))
	for i, entry := range entries {
		ops[i] = wire.NewOp(s.Space.Reload(entry), "lease", owner, wire.Millis(life))
	}
	replies, held := s.wire.Run(ctx, ops...), make([]bool, len(entries))
	for i, reply := range replies {
		held[i] = reply.True()
	}
	return held, wire.FirstError(replies)
}
