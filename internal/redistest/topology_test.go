package redistest_test

import (
	"context"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
)

func TestClusterSpreadsKeysThroughProxies(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t)
	var proxies []*redistest.Proxy
	for _, addr := range cluster.Addrs {
		proxies = append(proxies, redistest.StartProxy(t, addr))
	}
	whole := redistest.StartProxy(t, cluster.Addrs...)
	apart, together := cluster.ClientVia(redistest.Through(proxies...)), cluster.ClientVia(whole.Dial)
	const keys = 300
	for i := range keys {
		must(t, apart.Set(t.Context(), strconv.Itoa(i), "v", 0).Err())
		wantValue(t, together, strconv.Itoa(i), "v")
	}
	for i, master := range cluster.Masters {
		counts, err := master.CommandCounts()
		must(t, err)
		if sets := counts["set"]; sets < keys/4 || sets != proxies[i].RoundTrips() {
			t.Errorf("master %d ran %d of %d SETs, and its proxy saw %d", i, sets, keys, proxies[i].RoundTrips())
		}
	}
	if got := whole.RoundTrips(); got != keys {
		t.Errorf("the shared proxy saw %d round trips, want %d", got, keys)
	}
}

func TestClusterTellsClientsOfItsReplicas(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartReplicatedCluster(t)
	var replicas atomic.Int32
	must(t, cluster.Client().ForEachSlave(t.Context(), func(ctx context.Context, replica *redis.Client) error {
		if strings.Contains(replica.Info(ctx, "replication").Val(), "master_link_status:up") {
			replicas.Add(1)
		}
		return nil
	}))
	if got := replicas.Load(); got != 3 {
		t.Errorf("the client found %d working replicas, want 3", got)
	}
}

func TestSentinelFailsOverAndBack(t *testing.T) {
	t.Parallel()
	sentinel := redistest.StartSentinel(t)
	first, second := sentinel.Master(), sentinel.Replica()
	client := sentinel.Client()
	must(t, client.Set(t.Context(), "k", "1", 0).Err())

	must(t, sentinel.Failover())
	if sentinel.Master() != second {
		t.Fatal("Failover did not change the master")
	}
	if first.Client().Set(t.Context(), "k", "lost", 0).Err() == nil {
		t.Fatal("the old master still takes writes")
	}
	must(t, client.Set(t.Context(), "k", "2", 0).Err())
	wantValue(t, second.Client(), "k", "2")

	must(t, sentinel.KillMaster())
	must(t, client.Set(t.Context(), "k", "3", 0).Err())
	wantValue(t, first.Client(), "k", "3")
}
