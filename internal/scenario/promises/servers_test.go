package promises

import (
	"flag"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
)

// shared is a deployment that is launched on first use, for tests that do not break it.
type shared[T interface{ Close() }] struct {
	launch func(...string) (T, error)

	once     sync.Once
	launched T
	running  bool
	err      error
}

var (
	sharedServer   = shared[*redistest.Server]{launch: redistest.Launch}
	sharedCluster  = shared[*redistest.Cluster]{launch: redistest.LaunchReplicatedCluster}
	sharedSentinel = shared[*redistest.Sentinel]{launch: redistest.LaunchSentinel}
)

func (s *shared[T]) get(tb testing.TB) T {
	tb.Helper()
	if _, err := exec.LookPath("redis-server"); err != nil {
		redistest.Start(tb) // skips or fails
	}
	s.once.Do(func() {
		s.launched, s.err = s.launch()
		s.running = s.err == nil
	})
	check(tb, s.err)
	return s.launched
}

func (s *shared[T]) close() {
	if s.running {
		s.launched.Close()
	}
}

func TestMain(m *testing.M) {
	if role := os.Getenv(childRole); role != "" {
		runChild(role)
	}
	_ = flag.Set("test.parallel", "6") // most tests wait; the command line still wins
	defer sharedServer.close()
	defer sharedCluster.close()
	defer sharedSentinel.close()
	m.Run()
}

// A topology is how to reach one deployment. The zero value has no Redis.
type topology struct {
	addrs   []string // of the servers that hold data
	connect func(redistest.Dialer) redis.UniversalClient
}

func serverAt(addr string) topology {
	return topology{[]string{addr}, func(dial redistest.Dialer) redis.UniversalClient {
		return redis.NewClient(&redis.Options{Addr: addr, Dialer: dial})
	}}
}

func clusterOf(c *redistest.Cluster) topology {
	return topology{c.Addrs, func(dial redistest.Dialer) redis.UniversalClient {
		return redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.Addrs, Dialer: dial})
	}}
}

func failoverOptions(s *redistest.Sentinel, dial redistest.Dialer) *redis.FailoverOptions {
	return &redis.FailoverOptions{MasterName: redistest.MasterName, SentinelAddrs: []string{s.Addr}, Dialer: dial}
}

func sentinelOf(s *redistest.Sentinel) topology {
	return topology{s.Addrs, func(dial redistest.Dialer) redis.UniversalClient {
		return redis.NewFailoverClient(failoverOptions(s, dial))
	}}
}

func inProcess(testing.TB) topology     { return topology{} }
func standalone(tb testing.TB) topology { return serverAt(sharedServer.get(tb).Addr) }
func cluster(tb testing.TB) topology    { return clusterOf(sharedCluster.get(tb)) }
func sentinel(tb testing.TB) topology   { return sentinelOf(sharedSentinel.get(tb)) }

type topologies map[string]func(testing.TB) topology

var (
	everyRedis     = topologies{"standalone": standalone, "cluster": cluster, "sentinel": sentinel}
	bothProtocols  = topologies{"standalone": standalone, "cluster": cluster}
	withAndWithout = topologies{"in process": inProcess, "standalone": standalone, "cluster": cluster}
)

// run runs test on each topology, in parallel, in a world of its own.
func (ts topologies) run(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	for name, find := range ts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, find(t)))
		})
	}
}
