package redistest

import (
	"context"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"
)

const clusterMasters = 3

// Cluster is a Redis Cluster of three masters with equal shares of the slots.
type Cluster struct {
	// Masters are the masters at launch, in the order of their slots.
	Masters []*Server
	// Replicas is empty, or holds the replica of each of Masters.
	Replicas []*Server
	// Addrs are the addresses of Masters.
	Addrs []string

	clients closers
}

// LaunchCluster starts a cluster, passing args to every node as [Launch] does.
// It takes two seconds, for which Redis keeps a new master from serving, so
// share a cluster between tests where possible. The caller must call Close.
func LaunchCluster(args ...string) (*Cluster, error) {
	return launchCluster(clusterMasters, false, args)
}

// LaunchReplicatedCluster is [LaunchCluster] with one replica for each master,
// which takes over when its master has been silent for three seconds.
func LaunchReplicatedCluster(args ...string) (*Cluster, error) {
	// A replica counts as online only once it has gossiped an offset above
	// zero. Replication pings raise the offset, and the timeout paces gossip.
	quick := []string{"--repl-ping-replica-period", "1", "--cluster-node-timeout", "3000"}
	return launchCluster(clusterMasters, true, slices.Concat(quick, args))
}

// LaunchTolerantCluster is [LaunchCluster] for a cluster whose other masters go on serving their
// keys while one is down. Find a master with MasterOf, and Freeze, Stop or Restart it.
func LaunchTolerantCluster(args ...string) (*Cluster, error) {
	return LaunchCluster(slices.Concat([]string{"--cluster-require-full-coverage", "no"}, args)...)
}

// LaunchOneMaster starts a cluster whose only master has every slot. To a plain client it is a
// sharded endpoint that never redirects, and refuses a command whose keys are in several slots.
// It takes two seconds. The caller must call Close.
func LaunchOneMaster(args ...string) (*Server, error) {
	// A node that has met no other does not know its own address.
	c, err := launchCluster(1, false, slices.Concat([]string{"--cluster-announce-ip", loopback}, args))
	if err != nil {
		return nil, err
	}
	return c.Masters[0], nil
}

func launchCluster(masters int, replicated bool, args []string) (*Cluster, error) {
	c := &Cluster{}
	if err := c.form(masters, replicated, recipe{args: args, clustered: true}); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) form(masters int, replicated bool, node recipe) error {
	for range masters {
		master, err := launch(node)
		if err != nil {
			return err
		}
		c.Masters = append(c.Masters, master)
		// A Cluster client appends to the slice that it is given. With no room, it makes its own.
		c.Addrs = slices.Clip(append(c.Addrs, master.Addr))
		if replicated {
			replica, err := launch(node)
			if err != nil {
				return err
			}
			c.Replicas = append(c.Replicas, replica)
		}
	}
	if err := c.introduce(context.Background()); err != nil {
		return fmt.Errorf("redistest: form a cluster: %w", err)
	}
	for i, replica := range c.Replicas {
		if err := replicate(replica, c.Masters[i]); err != nil {
			return err
		}
	}
	return c.AwaitServing()
}

// AwaitServing waits until every node serves and knows the others to be up. A master that has been
// restarted answers CLUSTERDOWN for its first two seconds.
func (c *Cluster) AwaitServing() error { return await("the cluster to agree", c.agreed) }

// MasterOf returns the one of Masters that was given a key's slot at launch. It asks no server.
func (c *Cluster) MasterOf(key string) *Server {
	i, slot := 0, slotOf(key)
	for slot >= c.firstSlot(i+1) {
		i++
	}
	return c.Masters[i]
}

func (c *Cluster) firstSlot(master int) int { return master * clusterSlots / len(c.Masters) }

// introduce hands out slots and epochs and has every pair of nodes meet, which
// leaves nothing for gossip to find out.
func (c *Cluster) introduce(ctx context.Context) error {
	nodes := c.nodes()
	for i, node := range nodes {
		setup := node.admin.Pipeline()
		setup.Do(ctx, "CLUSTER", "SET-CONFIG-EPOCH", i+1)
		if i < len(c.Masters) {
			setup.Do(ctx, "CLUSTER", "ADDSLOTSRANGE", c.firstSlot(i), c.firstSlot(i+1)-1)
		}
		for _, peer := range nodes[:i] {
			setup.Do(ctx, "CLUSTER", "MEET", loopback, peer.port, peer.busPort)
		}
		if _, err := setup.Exec(ctx); err != nil {
			return err
		}
	}
	return nil
}

func replicate(replica, master *Server) error {
	return await("a replica to meet its master", func(ctx context.Context) error {
		id, err := master.admin.ClusterMyID(ctx).Result()
		if err != nil {
			return err
		}
		return replica.admin.ClusterReplicate(ctx, id).Err()
	})
}

// agreed fails unless every node serves, and would tell a client of all the others.
func (c *Cluster) agreed(ctx context.Context) error {
	nodes := c.nodes()
	for _, node := range nodes {
		if err := node.reports(ctx, "cluster_state:ok", "CLUSTER", "INFO"); err != nil {
			return err
		}
		shards, err := node.admin.ClusterShards(ctx).Result()
		if err != nil {
			return err
		}
		listed := 0
		for _, shard := range shards {
			for _, member := range shard.Nodes {
				if len(shard.Slots) > 0 && member.Health == "online" {
					listed++
				}
			}
		}
		if listed != len(nodes) {
			return fmt.Errorf("%s lists %d of %d nodes", node.Addr, listed, len(nodes))
		}
	}
	return nil
}

func (c *Cluster) nodes() []*Server { return slices.Concat(c.Masters, c.Replicas) }

// Client returns a new client with default settings, which Close closes.
func (c *Cluster) Client() *redis.ClusterClient { return c.ClientVia(nil) }

// ClientVia is Client with a dialer, such as [Proxy.Dial].
func (c *Cluster) ClientVia(dial Dialer) *redis.ClusterClient {
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.Addrs, Dialer: dial})
	c.clients.add(client)
	return client
}

// Close closes the cluster's clients and servers.
func (c *Cluster) Close() {
	c.clients.close()
	for _, node := range c.nodes() {
		node.Close()
	}
}
