package redis

import (
	"context"
	"sync"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/gate"
)

// mostOrphans bounds the releases kept through an outage. The other locks end with their leases.
const mostOrphans = 4096

type lock struct {
	store      *store
	key, owner string
	lease      time.Duration
}

func (s *store) TryLock(ctx context.Context, entry string, lease, waited time.Duration) (gate.Lock, error) {
	l := &lock{store: s, key: s.Space.Lock(entry), owner: wire.Nonce() + wire.Nonce(), lease: lease}
	take := wire.NewOp(l.key, "lock", l.owner, wire.Millis(lease), s.origin, waited.Milliseconds())
	take.More = []string{s.Space.Line(entry)}
	reply := s.wire.Run(ctx, take)[0]
	if reply.Err != nil && !wire.Refused(reply.Err) {
		l.orphan() // the command may have run
	}
	if !reply.True() {
		return nil, reply.Err
	}
	return l, nil
}

// LeaveLine does not hold up its caller. If it fails, the place soon expires.
func (s *store) LeaveLine(entry string) {
	if s.life.Err() == nil { // or it would open a connection of its own
		go s.wire.Run(s.life, wire.NewOp(s.Space.Line(entry), "line", s.origin))
	}
}

func (l *lock) Renew() (held bool) {
	reply := l.store.wire.Run(context.Background(), wire.NewOp(l.key, "renew", l.owner, wire.Millis(l.lease)))[0]
	return reply.True() || reply.Err != nil // after an error the next renewal may still be in time
}

func (l *lock) Release() {
	if l.store.wire.Run(context.Background(), l.release())[0].Err != nil {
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
