package harness

import (
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
)

// A Deployment is some Redis servers and the way to reach them. The zero value has no Redis.
type Deployment struct {
	// Masters and Replicas have their roles as of the deployment's making.
	Masters, Replicas []*redistest.Server
	// Addrs are the addresses that a client sends commands to.
	Addrs []string
	// Connect returns a new client. The dialer may be nil.
	Connect func(redistest.Dialer) redis.UniversalClient
}

// OnServer is the deployment of one server.
func OnServer(s *redistest.Server) Deployment {
	return Deployment{
		Masters: []*redistest.Server{s}, Addrs: []string{s.Addr},
		Connect: func(dial redistest.Dialer) redis.UniversalClient {
			return redis.NewClient(&redis.Options{Addr: s.Addr, Dialer: dial})
		},
	}
}

// OnCluster is the deployment of a Cluster.
func OnCluster(c *redistest.Cluster) Deployment {
	return Deployment{
		Masters: slices.Clip(c.Masters), Replicas: c.Replicas, Addrs: c.Addrs,
		Connect: func(dial redistest.Dialer) redis.UniversalClient {
			return redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.Addrs, Dialer: dial})
		},
	}
}

// OnSentinel is the deployment of a master and a replica that are found through Sentinel.
func OnSentinel(s *redistest.Sentinel) Deployment {
	return Deployment{
		Masters: []*redistest.Server{s.Master()}, Replicas: []*redistest.Server{s.Replica()}, Addrs: s.Addrs,
		Connect: func(dial redistest.Dialer) redis.UniversalClient {
			return redis.NewFailoverClient(s.Options(dial))
		},
	}
}

// OnShards is the deployment of servers behind a sharding proxy. A Cluster of one master behind a
// plain client is an [OnServer].
func OnShards(s *redistest.Shards) Deployment {
	return Deployment{
		Masters: s.Servers, Addrs: []string{s.Addr},
		Connect: func(dial redistest.Dialer) redis.UniversalClient {
			return redis.NewClient(&redis.Options{Addr: s.Addr, Dialer: dial})
		},
	}
}

// NoRedis is the deployment of a manager that caches in its process alone.
func NoRedis(testing.TB) Deployment { return Deployment{} }

// Standalone is the server that a package's tests share. A test that breaks its servers starts
// its own, and passes them to [OnServer], [OnCluster] or [OnSentinel].
func Standalone(tb testing.TB) Deployment { return OnServer(server.get(tb)) }

// Cluster is the shared Cluster of three masters.
func Cluster(tb testing.TB) Deployment { return OnCluster(cluster.get(tb)) }

// ReplicatedCluster is the shared Cluster whose masters each have a replica.
func ReplicatedCluster(tb testing.TB) Deployment { return OnCluster(replicatedCluster.get(tb)) }

// Sentinel is the shared Sentinel.
func Sentinel(tb testing.TB) Deployment { return OnSentinel(sentinel.get(tb)) }

// Deployments are those that one test runs on, by the names of its subtests.
type Deployments map[string]func(testing.TB) Deployment

// Run marks t as parallel, and runs test on each deployment in a parallel subtest.
func (ds Deployments) Run(t *testing.T, test func(*testing.T, Deployment)) {
	t.Parallel()
	for name, find := range ds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, find(t))
		})
	}
}
