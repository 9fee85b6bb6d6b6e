package history

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
)

// Faults says what a round breaks.
type Faults int

const (
	// NoFaults leaves only the races between calls.
	NoFaults Faults = iota
	// NetworkFaults delays, cuts, refuses and freezes the connections of one manager at a time.
	NetworkFaults
	// AllFaults also flushes, freezes and restarts Redis, and lowers its maxmemory. With a feed it
	// kills processes too, and cuts them off from the database.
	AllFaults
	// OlderData restarts the server, or one master of a Cluster, from a snapshot.
	OlderData
	// MasterLoss is NetworkFaults on a Cluster, which also goes on without one master at a time.
	MasterLoss
	// Failover kills a Sentinel's master when its replica has fallen behind.
	Failover
	// PlannedFailover has a Sentinel replace a master that still serves.
	PlannedFailover
)

func (f Faults) String() string {
	return [...]string{"no faults", "network faults", "all faults", "older data", "loss of a master", "failover", "planned failover"}[f]
}

// A fault breaks something, and has mended it when it returns.
type fault struct {
	name string
	run  func(*saboteur) error
	// losesLocks says that Redis may forget a held lock.
	losesLocks bool
}

// An episode is one run of a fault.
type episode struct {
	fault
	from, to moment
}

// A saboteur runs the faults of one round.
type saboteur struct {
	random  *rand.Rand
	proxies []*redistest.Proxy
	servers []*redistest.Server
	// At most one of these is set.
	cluster  *redistest.Cluster
	sentinel *redistest.Sentinel

	seats    []*seat
	replace  func(*seat) error // starts a new node there
	tables   []*table
	recovery time.Duration
	calls    atomic.Int64 // begun so far
	spared   atomic.Pointer[[]*table]

	ownCalls      []*call
	episodes      []episode
	pollersKilled int
	keysEvicted   int // by maxmemory
	rollbacks     []rollback
	noticed       int    // of the rollbacks, in time
	lockLosses    []span // within faults that are too long to count whole
	masterDown    []span
}

var networkFaults = []fault{
	{name: "delay", run: func(s *saboteur) error {
		p := pick(s, s.proxies)
		p.SetDelay(time.Duration(1+s.random.IntN(8))*time.Millisecond, s.random.Uint64())
		return s.linger(func() { p.SetDelay(0, 0) })
	}},
	{name: "cut", run: func(s *saboteur) error {
		pick(s, s.proxies).Cut()
		return nil
	}},
	{name: "refuse", run: func(s *saboteur) error {
		p := pick(s, s.proxies)
		p.Refuse(true)
		p.Cut()
		return s.linger(func() { p.Refuse(false) })
	}},
	{name: "freeze", run: func(s *saboteur) error {
		p := pick(s, s.proxies)
		p.Freeze()
		return s.linger(p.Thaw)
	}},
	{name: "freeze replies", run: func(s *saboteur) error {
		p := pick(s, s.proxies)
		p.FreezeReplies()
		return s.linger(p.Thaw)
	}},
	{name: "cut a reply", run: func(s *saboteur) error {
		return s.linger(pick(s, s.proxies).CutReply(s.someCommand()).Release)
	}},
	{name: "hold a command", run: func(s *saboteur) error {
		return s.linger(pick(s, s.proxies).Hold(s.someCommand()).Release)
	}},
	{name: "hold a reply", run: func(s *saboteur) error {
		return s.linger(pick(s, s.proxies).HoldReply(s.someCommand()).Release)
	}},
	{name: "hold the log", run: func(s *saboteur) error {
		return s.linger(pick(s, s.proxies).HoldReply(redistest.Containing("xread")).Release)
	}},
}

var serverFaults = []fault{
	{name: "flush", losesLocks: true, run: func(s *saboteur) error {
		client := pick(s, s.servers).Client()
		defer client.Close()
		return client.FlushAll(context.Background()).Err()
	}},
	{name: "stop the server", run: func(s *saboteur) error {
		server := pick(s, s.servers)
		return errors.Join(server.Freeze(), s.linger(func() {}), server.Thaw())
	}},
	{name: "maxmemory, evicting", losesLocks: true, run: func(s *saboteur) error {
		return s.squeeze(pick(s, []string{"allkeys-random", "allkeys-lru", "volatile-ttl"}))
	}},
	{name: "maxmemory, refusing", run: func(s *saboteur) error { return s.squeeze("noeviction") }},
}

// restart is not for a Cluster, whose masters serve nothing for two seconds after one: see masterLoss.
var restart = fault{name: "restart", losesLocks: true, run: func(s *saboteur) error { return pick(s, s.servers).Restart() }}

func pick[T any](s *saboteur, from []T) T { return from[s.random.IntN(len(from))] }

func (s *saboteur) someCommand() func([]byte) bool {
	return redistest.Containing(pick(s, []string{"commit", "commit", "delete", "append", "claim", "seize", "position", "xrange", "#lock"}))
}

// linger lets a fault last, as often past the managers' timeout as not, and then mends it.
func (s *saboteur) linger(mend func()) error {
	time.Sleep(time.Duration(s.random.Int64N(int64(2 * redisTimeout))))
	mend()
	return nil
}

// squeeze sets maxmemory a little below what a server is using.
func (s *saboteur) squeeze(policy string) error {
	ctx, client := context.Background(), pick(s, s.servers).Client()
	defer client.Close()
	var failed error
	info := func(section, field string) int {
		reply := client.InfoMap(ctx, section)
		n, err := strconv.Atoi(reply.Item(section, field))
		failed = errors.Join(failed, reply.Err(), err)
		return n
	}
	set := func(name, value string) { failed = errors.Join(failed, client.ConfigSet(ctx, name, value).Err()) }

	s.keysEvicted -= info("Stats", "evicted_keys")
	set("maxmemory-policy", policy)
	set("maxmemory", strconv.Itoa(info("Memory", "used_memory")-s.random.IntN(32<<10)))
	_ = s.linger(func() { set("maxmemory", "0") })
	s.keysEvicted += info("Stats", "evicted_keys")
	return failed
}

// run goes through the faults in random orders: all of them once, and then until enough.
func (s *saboteur) run(faults []fault, enough func() bool) error {
	for pass := 0; len(faults) > 0; pass++ {
		for _, i := range s.random.Perm(len(faults)) {
			if pass > 0 && enough() {
				return nil
			}
			time.Sleep(time.Duration(s.random.IntN(150)) * time.Millisecond)
			from := now()
			if err := faults[i].run(s); err != nil {
				return fmt.Errorf("fault %q: %w", faults[i].name, err)
			}
			s.episodes = append(s.episodes, episode{faults[i], from, now()})
		}
	}
	return nil
}
