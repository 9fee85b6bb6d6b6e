package hosted

import (
	"context"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
)

func TestEachSentinelIsFrozenInTurn(t *testing.T) {
	t.Parallel()
	s := redistest.StartThreeSentinels(t)
	w := newWorld(t, harness.OnSentinel(s))
	n := w.node(harness.Timeout(4 * short))
	w.warm(n.rows.Get, 1)
	opens := n.Health().BreakerOpens
	for _, sentinel := range s.Sentinels {
		w.Check(sentinel.Freeze())
		// Sentinels are asked twice a second.
		for began := time.Now(); time.Since(began) < 1200*time.Millisecond; time.Sleep(20 * time.Millisecond) {
			together(4, func(i int) { w.Is(harness.ErrorOf(n.accounts.Save(bg, 10+i)), nil) })
			w.hit(n.rows.Get, 1)
		}
		w.Check(sentinel.Thaw())
	}
	harness.Equal(t, "times that the breaker opened", n.Health().BreakerOpens, opens)
}

// go-redis leaves a Sentinel only after a call to it has failed before its context ended. With its
// default timeouts that call takes as long as one of our attempts to connect may.
func TestTheSentinelInUseIsFrozenForGood(t *testing.T) {
	if testing.Short() {
		t.Skip("it sits through the timeouts of go-redis")
	}
	t.Parallel()
	s := redistest.StartThreeSentinels(t)
	w := newWorld(t, harness.OnSentinel(s))
	first := redistest.StartProxy(t, s.Sentinels[0].Addr)
	var frozen atomic.Bool
	options := s.Options(func(ctx context.Context, network, addr string) (net.Conn, error) {
		if !frozen.Load() && (addr == s.Sentinels[1].Addr || addr == s.Sentinels[2].Addr) {
			return nil, net.ErrClosed // so that it takes the first
		}
		return first.Dial(ctx, network, addr)
	})
	options.ReadTimeout, options.MaxRetries, options.DialerRetries = 11*time.Second, -1, 1
	n := w.node(harness.Timeout(short), w.using(redis.NewFailoverClient(options)))
	w.warm(n.rows.Get, 1)

	frozen.Store(true)
	first.Freeze()
	w.Check(s.KillMaster())
	w.update(n, 1)
	w.Eventually("go-redis gives up on the Sentinel", func() bool {
		return slices.Contains(printed.take(), "sentinel: GetMasterAddrByName name=%q failed: %s")
	})
	first.Refuse(true) // spares the test two more timeouts
	first.Cut()
	w.settled(n)
	w.warm(n.rows.Get, 1)
}

func TestAPlannedFailover(t *testing.T) {
	t.Parallel()
	s := redistest.StartSentinel(t)
	w := newWorld(t, harness.OnSentinel(s))
	n, ids := w.node(), upTo(10)
	w.update(n, ids...)
	w.warm(n.rows.Get, ids...)
	w.Check(s.AwaitReplicated())
	w.Check(s.Failover())

	w.warm(n.rows.Get, 100)
	w.settled(n)
	w.hit(n.rows.Get, ids...)
	harness.Equal(t, "losses that were noticed", n.Health().LocalDrops, 0)
	w.update(n, ids...)
	w.settled(n)
	w.read(w.node(harness.Using(s.Master().Client())).rows.Get, ids...)
}

func TestAFailoverThatLosesEvictions(t *testing.T) {
	t.Parallel()
	s := redistest.StartSentinel(t)
	w := newWorld(t, harness.OnSentinel(s))
	n, ids := w.node(harness.Timeout(4*short)), upTo(10)
	w.warm(n.rows.Get, ids...)
	w.Check(s.CutReplication())
	w.update(n, ids...)
	w.Check(s.KillMaster())
	w.warm(n.rows.Get, ids...)
}
