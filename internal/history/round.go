package history

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/cachegen/cachegen/internal/history/tables"
	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
)

const (
	prefix         = "history"
	managers       = 3
	callersPerNode = 6
	redisTimeout   = 100 * time.Millisecond
	lockLease      = time.Second
)

// Topology says where a round keeps its entries.
type Topology int

const (
	// InProcess is one manager with no Redis.
	InProcess Topology = iota
	// Standalone is three managers on one server.
	Standalone
	// Cluster is three managers on three masters.
	Cluster
	// Sentinel is three managers on a master that has a replica and a sentinel.
	Sentinel
)

func (t Topology) String() string {
	return [...]string{"no Redis", "standalone", "Cluster", "Sentinel"}[t]
}

// A Round is one run, with servers and managers of its own.
type Round struct {
	Topology Topology
	Faults   Faults
	Seed     uint64
	// Calls is the least number of calls. They go on until each fault has had a turn.
	Calls int
	// Recovery is how long the managers have, after the last fault and call, to deliver their queued
	// evictions and to catch up with the log. They have as long to notice older data.
	Recovery time.Duration
	// Verify is the managers' Options.Verify. Forgetful removes one evict, which Verify should find.
	Verify    float64
	Forgetful bool
	// Feed puts the rows in SQLite, under readers with reads and writers with rows or with no decorator.
	// It does not go with Verify.
	Feed bool
	// ReplicaLag is the managers' option. Their sources then read a replica that is nearly that far
	// behind, unless cache.RecentlyWritten says not to.
	ReplicaLag time.Duration
}

func (r Round) String() string {
	text := fmt.Sprintf("seed %d, %s, %s", r.Seed, r.Topology, r.Faults)
	if r.Feed {
		text += ", feed"
	}
	if r.ReplicaLag > 0 {
		text += fmt.Sprint(", ReplicaLag ", r.ReplicaLag)
	}
	if r.Verify > 0 {
		text += fmt.Sprint(", Verify ", r.Verify)
	}
	return text
}

// A run is a round in progress, and then its record.
type run struct {
	Round
	databases map[*table]*database
	file      *sqliteFile                                  // nil with no feed
	connect   func(redistest.Dialer) redis.UniversalClient // nil with no Redis
	nodes     []*node                                      // the dead too
	beacons   *cache.Manager                               // sends them, and has no proxy; nil with no Redis
	saboteur  saboteur
	cleanUp   []func()

	calls     []*call           // by start
	ended     moment            // of the last call
	surviving map[[2]int]floors // by range of rollbacks; see survivors
	result    Result
}

// Run plays the round and checks its history. If ctx ends, it checks the calls made so far. An error
// is trouble with the servers, and says nothing of the cache.
func (r Round) Run(ctx context.Context) (Result, error) {
	faults, ok := r.faults()
	if !ok {
		return Result{}, fmt.Errorf("%v: these faults are not for this topology", r)
	}
	if r.Feed && r.Verify > 0 {
		return Result{}, fmt.Errorf("%v: a feed does not go with Verify", r)
	}
	if r.Feed && r.Faults == AllFaults {
		faults = slices.Concat(faults, feedFaults)
	}
	run := &run{Round: r, databases: map[*table]*database{}}
	defer func() {
		for _, f := range slices.Backward(run.cleanUp) {
			f()
		}
	}()
	if err := run.setUp(); err != nil {
		return Result{}, fmt.Errorf("%v: %w", r, err)
	}
	if err := run.play(ctx, faults); err != nil {
		return Result{}, fmt.Errorf("%v: %w", r, err)
	}
	if r.Feed {
		if run.readEverything(); run.file.failed != nil {
			return Result{}, fmt.Errorf("%v: %w", r, run.file.failed)
		}
	}
	if r.Verify > 0 {
		run.awaitMismatches()
	}
	run.check()
	return run.result, nil
}

func (r *run) setUp() (err error) {
	if r.saboteur.tables = keyedTables; r.Feed {
		r.saboteur.tables = fedTables
	}
	seeds := rand.New(rand.NewPCG(r.Seed, 0))
	for _, t := range r.saboteur.tables {
		r.databases[t] = newDatabase(rowsPerTable, fork(seeds))
		r.databases[t].lag = r.ReplicaLag * 9 / 10
	}
	r.saboteur.random = fork(seeds)
	if r.Feed {
		if r.file, err = newSQLiteFile(); err != nil {
			return err
		}
		r.cleanUp = append(r.cleanUp, r.file.close)
		if err := r.file.install(r.databases); err != nil {
			return err
		}
	}
	if r.Topology == InProcess {
		return r.addSeat(nil)
	}

	if r.connect, err = r.launch(); err != nil {
		return err
	}
	for range managers {
		// One proxy for each master, so that a write can fail between its steps.
		var proxies []*redistest.Proxy
		for _, server := range r.saboteur.servers {
			proxy, err := redistest.NewProxy(server.Addr)
			if err != nil {
				return err
			}
			r.cleanUp, proxies = append(r.cleanUp, proxy.Close), append(proxies, proxy)
		}
		r.saboteur.proxies = append(r.saboteur.proxies, proxies...)
		if err := r.addSeat(proxies); err != nil {
			return err
		}
	}
	sender, err := r.open(-1, r.connect(nil), nil)
	if err == nil {
		r.beacons = sender.manager
	}
	return err
}

func fork(seeds *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(seeds.Uint64(), seeds.Uint64())) }

// launch starts the servers, and returns a func that makes clients of them.
func (r *run) launch() (func(redistest.Dialer) redis.UniversalClient, error) {
	switch r.Topology {
	case Sentinel:
		sentinel, err := redistest.LaunchSentinel()
		if err != nil {
			return nil, err
		}
		r.cleanUp, r.saboteur.sentinel = append(r.cleanUp, sentinel.Close), sentinel
		r.saboteur.servers = []*redistest.Server{sentinel.Master(), sentinel.Replica()}
		return func(dial redistest.Dialer) redis.UniversalClient { return sentinel.ClientVia(dial) }, nil
	case Cluster:
		cluster, err := redistest.LaunchTolerantCluster()
		if err != nil {
			return nil, err
		}
		r.cleanUp, r.saboteur.cluster, r.saboteur.servers = append(r.cleanUp, cluster.Close), cluster, cluster.Masters
		return func(dial redistest.Dialer) redis.UniversalClient { return cluster.ClientVia(dial) }, nil
	}
	server, err := redistest.Launch()
	if err != nil {
		return nil, err
	}
	r.cleanUp, r.saboteur.servers = append(r.cleanUp, server.Close), []*redistest.Server{server}
	return func(dial redistest.Dialer) redis.UniversalClient {
		client := redis.NewClient(&redis.Options{Addr: server.Addr, Dialer: dial})
		r.cleanUp = append(r.cleanUp, func() { _ = client.Close() })
		return client
	}, nil
}

func (r *run) open(index int, client redis.UniversalClient, databases map[*table]*database) (*node, error) {
	opts := cache.Options{Redis: client, Prefix: prefix, Timeout: redisTimeout, LockLease: lockLease, Observer: observe}
	opts.Verify, opts.Caches = r.Verify, map[string]cache.Override{"beacons": {Verify: -1}}
	opts.ReplicaLag = r.ReplicaLag
	if r.Faults == NoFaults {
		opts.Timeout = 10 * time.Second // or a busy machine is an outage
	}
	n, err := newNode(index, opts, databases)
	if err == nil {
		r.cleanUp = append(r.cleanUp, func() { _ = n.manager.Close() }) // what is still queued is already a violation
	}
	return n, err
}

func (r *run) addSeat(proxies []*redistest.Proxy) error {
	s := &seat{proxies: proxies}
	r.saboteur.seats = append(r.saboteur.seats, s)
	return r.addNode(s)
}

func (r *run) addNode(s *seat) error {
	var client redis.UniversalClient
	if r.connect != nil {
		client = r.connect(redistest.Through(s.proxies...))
	}
	n, err := r.open(len(r.nodes), client, r.databases)
	if err != nil {
		return err
	}
	if r.nodes, s.node = append(r.nodes, n), n; r.Forgetful {
		n.repos[plain] = forgetful{n.repos[plain].(tables.Plain), n.sources[plain]}
	}
	if r.Feed {
		return r.follow(n)
	}
	return nil
}

// faults returns what the round breaks, or false if its topology has no such faults.
func (r Round) faults() ([]fault, bool) {
	switch {
	case r.Faults == NoFaults:
		return nil, true
	case r.Faults == NetworkFaults:
		return networkFaults, r.Topology != InProcess
	case r.Faults == AllFaults && r.Topology == Cluster:
		return slices.Concat(networkFaults, serverFaults), true
	case r.Faults == AllFaults:
		return slices.Concat(networkFaults, serverFaults, []fault{restart}), r.Topology == Standalone
	case r.Faults == OlderData && r.Topology == Cluster:
		return olderDataOnACluster, true
	case r.Faults == OlderData:
		return olderData, r.Topology == Standalone
	case r.Faults == MasterLoss:
		return slices.Concat(networkFaults, masterLoss), r.Topology == Cluster
	case r.Faults == Failover:
		return failover, r.Topology == Sentinel
	default:
		return plannedFailover, r.Faults == PlannedFailover && r.Topology == Sentinel
	}
}

func (r *run) play(ctx context.Context, faults []fault) error {
	recovery, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	quiet := make(chan struct{})
	losesEvictions := slices.Contains([]Faults{OlderData, Failover, PlannedFailover}, r.Faults)
	var watchers errgroup.Group
	watch := func(n *node) {
		if r.beacons == nil {
			return
		}
		watchers.Go(func() error { return n.followBeacons(recovery, r.beacons, losesEvictions, quiet) })
		watchers.Go(func() error {
			await(recovery, func() bool {
				last := closed(quiet)
				return n.dead.Load() || n.noteDeliveries() && last
			})
			return nil
		})
	}
	for _, n := range r.nodes {
		watch(n)
	}
	r.saboteur.replace = func(s *seat) error {
		err := r.addNode(s)
		if err == nil {
			watch(s.node)
		}
		return err
	}
	awaitOutbox := r.watchOutbox()

	err := r.makeCalls(ctx, faults)
	awaitOutbox() // so that the last beacons come after its last row
	r.ended = now()
	close(quiet)
	defer time.AfterFunc(r.Recovery, giveUp).Stop()
	return cmp.Or(err, watchers.Wait())
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// makeCalls runs the callers and the saboteur, until both have done enough.
func (r *run) makeCalls(ctx context.Context, faults []fault) error {
	serial := &r.saboteur.calls
	enough := func() bool { return serial.Load() >= int64(r.Calls) || ctx.Err() != nil }
	mended := make(chan struct{})

	var callers []*caller
	var calling sync.WaitGroup
	for i := range managers * callersPerNode {
		seat := r.saboteur.seats[i%len(r.saboteur.seats)]
		w := &caller{node: seat.node, seat: seat, tables: r.saboteur.tables, spares: r.saboteur.spares, random: rand.New(rand.NewPCG(r.Seed, uint64(1+i)))}
		callers = append(callers, w)
		calling.Go(func() {
			for !closed(mended) || !enough() {
				w.next(int(serial.Add(1)))
			}
		})
	}
	r.saboteur.recovery = r.Recovery
	err := r.saboteur.run(faults, enough)
	close(mended)
	calling.Wait()
	if r.Verify > 0 {
		callers[0].finish()
	}

	r.calls = r.saboteur.ownCalls
	for _, w := range callers {
		r.calls = append(r.calls, w.calls...)
	}
	slices.SortFunc(r.calls, func(a, b *call) int { return cmp.Compare(a.start, b.start) })
	return err
}
