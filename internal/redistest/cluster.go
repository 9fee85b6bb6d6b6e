package redistest

import (
	"context"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"
)

const (
	clusterMasters = 3
	clusterSlots   = 16384
)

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
	return launchCluster(false, args)
}

// LaunchReplicatedCluster is [LaunchCluster] with one replica for each master,
// which takes over when its master has been silent for three seconds.
func LaunchReplicatedCluster(args ...string) (*Cluster, error) {
	// A replica counts as online only once it has gossiped an offset above
	// zero. Replication pings raise the offset, and the timeout paces gossip.
	quick := []string{"--repl-ping-replica-period", "1", "--cluster-node-timeout", "3000"}
	return launchCluster(true, slices.Concat(quick, args))
}

func launchCluster(replicated bool, args []string) (*Cluster, error) {
	c := &Cluster{}
	if err := c.form(replicated, recipe{args: args, clustered: true}); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) form(replicated bool, node recipe) error {
	for range clusterMasters {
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
	return await("the cluster to agree", c.agreed)
}

// introduce hands out slots and epochs and has every pair of nodes meet, which
// leaves nothing for gossip to find out.
func (c *Cluster) introduce(ctx context.Context) error {
	nodes := c.nodes()
	for i, node := range nodes {
		setup := node.admin.Pipeline()
		setup.Do(ctx, "CLUSTER", "SET-CONFIG-EPOCH", i+1)
		if i < clusterMasters {
			setup.Do(ctx, "CLUSTER", "ADDSLOTSRANGE", i*clusterSlots/clusterMasters, (i+1)*clusterSlots/clusterMasters-1)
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
