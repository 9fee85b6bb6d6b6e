package redistest_test

import (
	"context"
	"fmt"
	"slices"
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

func TestTolerantClusterOutlivesAMaster(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartTolerantCluster(t, "--cluster-node-timeout", "1000")
	client, ctx := cluster.Client(), t.Context()
	for i := range 200 {
		for _, key := range []string{strconv.Itoa(i), fmt.Sprint("a{", i, "}b}"), fmt.Sprint("{}é{", i, "}"), fmt.Sprint("{", i)} {
			master, err := client.MasterForKey(ctx, key)
			must(t, err)
			if got := cluster.MasterOf(key).Addr; got != master.Options().Addr {
				t.Fatalf("MasterOf(%q) is %s, want %s", key, got, master.Options().Addr)
			}
		}
	}

	victim, survivor := cluster.Masters[0], cluster.Masters[1]
	lost, kept := keyOn(victim, cluster.MasterOf), keyOn(survivor, cluster.MasterOf)
	must(t, client.Set(ctx, lost, "older", 0).Err())
	snapshot, err := victim.Snapshot()
	must(t, err)
	must(t, client.Set(ctx, lost, "newer", 0).Err())
	victim.Stop()
	direct := survivor.Client()
	eventually(t, "the loss is agreed on", func() bool { return !strings.Contains(direct.ClusterInfo(ctx).Val(), "cluster_slots_fail:0") })
	// On a busy machine, the two that are left may doubt each other for a moment.
	eventually(t, "another master serves", func() bool { return direct.Set(ctx, kept, "v", 0).Err() == nil })

	must(t, victim.RestartFrom(snapshot))
	must(t, cluster.AwaitServing())
	wantValue(t, client, lost, "older")
	wantValue(t, client, kept, "v")
}

func TestTwoSentinelsOfThreeFailOver(t *testing.T) {
	t.Parallel()
	sentinel := redistest.StartThreeSentinels(t)
	frozen, promoted := impatient(t, sentinel.Sentinels[0].Addr), sentinel.Replica()
	must(t, sentinel.Sentinels[0].Freeze())
	if frozen.Ping(briefly(t)).Err() == nil {
		t.Fatal("a frozen sentinel answered")
	}
	must(t, sentinel.KillMaster())
	must(t, promoted.Client().Set(t.Context(), "k", "v", 0).Err())
	must(t, sentinel.Sentinels[0].Thaw())
	client := sentinel.Client()
	eventually(t, "a client finds the new master", func() bool { return client.Get(t.Context(), "k").Val() == "v" })
}

func TestAUserIsHeldToItsRules(t *testing.T) {
	t.Parallel()
	type servers interface {
		AddUser(name, rules string) (*redistest.User, error)
	}
	for _, on := range []servers{redistest.Start(t), redistest.StartCluster(t)} {
		user, err := on.AddUser("app", "~app:* +@connection +cluster +set +eval")
		must(t, err)
		client, ctx := user.Client(), t.Context()
		for i := range 20 {
			must(t, client.Set(ctx, fmt.Sprint("app:", i), "v", 0).Err())
		}
		wantError(t, client.Set(ctx, "other", "v", 0).Err(), "NOPERM")
		must(t, client.Eval(ctx, "redis.pcall('DEL', KEYS[1]) return 1", []string{"app:1"}).Err())
		denials, err := user.Denials()
		must(t, err)
		if want := []string{"command del", "key other"}; !slices.Equal(denials, want) {
			t.Errorf("%T: the denials are %q, want %q", on, denials, want)
		}
		_, err = on.AddUser("app", "+nonsense")
		wantError(t, err, "+nonsense")
	}
}

func TestAFailoverLosesWhatWasNotReplicated(t *testing.T) {
	t.Parallel()
	sentinel, ctx := redistest.StartSentinel(t), t.Context()
	old := sentinel.Master().Client()
	must(t, old.Set(ctx, "k", "replicated", 0).Err())
	must(t, sentinel.CutReplication())
	must(t, old.Set(ctx, "k", "lost", 0).Err())
	must(t, sentinel.KillMaster())
	wantValue(t, sentinel.Master().Client(), "k", "replicated")

	must(t, sentinel.Replica().Restart())
	must(t, sentinel.AwaitReplicated())
	wantValue(t, old, "k", "replicated")
}
