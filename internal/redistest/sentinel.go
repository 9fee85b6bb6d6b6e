package redistest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// MasterName is the name under which a [Sentinel] knows its master.
const MasterName = "main"

// With less than a second to be declared down, a busy machine causes failovers.
const sentinelConfig = `sentinel monitor %[1]s %[2]s %[3]s %[4]d
sentinel down-after-milliseconds %[1]s 1000
sentinel failover-timeout %[1]s 3000
`

// Sentinel is a master, its replica, and the sentinels that watch them.
type Sentinel struct {
	// Sentinels are the sentinels themselves, which a test may freeze or stop. Failover and
	// KillMaster ask the last one, so leave that running for them.
	Sentinels []*Server
	// Addrs are the addresses of the two data servers.
	Addrs []string

	servers []*Server // the two data servers
	master  atomic.Int32
	cut     atomic.Bool // by CutReplication
	admin   *redis.SentinelClient
	clients closers
}

// LaunchSentinel starts a master, a replica and one sentinel, passing args to the
// first two as [Launch] does. The caller must call Close.
func LaunchSentinel(args ...string) (*Sentinel, error) { return launchSentinel(1, args) }

// LaunchThreeSentinels is [LaunchSentinel] with three sentinels, of which any two can fail over.
func LaunchThreeSentinels(args ...string) (*Sentinel, error) { return launchSentinel(3, args) }

func launchSentinel(sentinels int, args []string) (*Sentinel, error) {
	s := &Sentinel{}
	if err := s.form(sentinels, args); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Sentinel) form(sentinels int, args []string) error {
	for range 2 {
		server, err := Launch(args...)
		if err != nil {
			return err
		}
		s.servers = append(s.servers, server)
		s.Addrs = append(s.Addrs, server.Addr)
	}
	ctx := context.Background()
	// Not an argument, which would bring the role back at every restart.
	if err := s.Replica().admin.Do(ctx, "REPLICAOF", loopback, s.Master().port).Err(); err != nil {
		return fmt.Errorf("redistest: REPLICAOF: %w", err)
	}
	if err := s.Replica().awaitSynced(); err != nil {
		return err
	}
	config := fmt.Sprintf(sentinelConfig, MasterName, loopback, s.Master().port, sentinels/2+1)
	for range sentinels {
		sentinel, err := launch(recipe{sentinelConfig: config})
		if err != nil {
			return err
		}
		s.Sentinels = append(s.Sentinels, sentinel)
		// By default an old master is demoted after 10 s, and a stalled sentinel rests for 30 s.
		err = sentinel.admin.Do(ctx, "SENTINEL", "DEBUG", "info-period", 500, "publish-period", 100, "tilt-period", 1000).Err()
		if err != nil {
			return fmt.Errorf("redistest: SENTINEL DEBUG: %w", err)
		}
	}
	for _, sentinel := range s.Sentinels {
		err := await("the sentinels to meet", func(ctx context.Context) error {
			return sentinel.reports(ctx, fmt.Sprintf("slaves=1,sentinels=%d", sentinels), "INFO", "sentinel")
		})
		if err != nil {
			return err
		}
	}
	s.admin = redis.NewSentinelClient(&redis.Options{Addr: s.Sentinels[sentinels-1].Addr})
	s.clients.add(s.admin)
	return s.awaitReplica()
}

// Master returns the master as of the last Failover or KillMaster.
func (s *Sentinel) Master() *Server { return s.servers[s.master.Load()] }

// Replica returns the data server that is not Master.
func (s *Sentinel) Replica() *Server { return s.servers[1-s.master.Load()] }

// Client returns a new failover client with default settings, which Close closes.
func (s *Sentinel) Client() *redis.Client { return s.ClientVia(nil) }

// ClientVia is Client with a dialer, such as [Proxy.Dial].
func (s *Sentinel) ClientVia(dial Dialer) *redis.Client {
	client := redis.NewFailoverClient(s.Options(dial))
	s.clients.add(client)
	return client
}

// Options returns new options for a failover client. The dialer may be nil.
func (s *Sentinel) Options(dial Dialer) *redis.FailoverOptions {
	options := &redis.FailoverOptions{MasterName: MasterName, Dialer: dial}
	for _, sentinel := range s.Sentinels {
		options.SentinelAddrs = append(options.SentinelAddrs, sentinel.Addr)
	}
	return options
}

// Failover asks the sentinel to swap the roles. It returns when the new master
// takes writes and the old one, which no longer does, has become its replica.
// As in production, writes that the old master accepts meanwhile are lost.
func (s *Sentinel) Failover() error {
	if err := s.awaitReplica(); err != nil {
		return err
	}
	if err := s.awaitPromotion(true); err != nil {
		return err
	}
	return s.awaitReplica()
}

// KillMaster stops the master and returns when the sentinel has promoted the
// replica. The dead server is then Replica; restart it before another failover.
func (s *Sentinel) KillMaster() error {
	if !s.cut.Swap(false) {
		if err := s.awaitReplica(); err != nil {
			return err
		}
	}
	s.Master().Stop()
	if err := s.awaitPromotion(false); err != nil {
		return err
	}
	return s.Master().admin.ConfigSet(context.Background(), "masterauth", "").Err()
}

// AwaitReplicated waits until the replica is fit for promotion, and has all that the master had
// when it was called.
func (s *Sentinel) AwaitReplicated() error {
	if err := s.awaitReplica(); err != nil {
		return err
	}
	master := s.Master().admin
	return await("the replica to acknowledge", func(ctx context.Context) error {
		// WAIT covers what its own connection has sent down the stream, and so all before that.
		pipe := master.Pipeline()
		pipe.Publish(ctx, "redistest", "")
		wait := pipe.Do(ctx, "WAIT", 1, 1000)
		if _, err := pipe.Exec(ctx); err != nil {
			return err
		}
		if wait.Val() != int64(1) {
			return errors.New("it is silent")
		}
		return nil
	})
}

// CutReplication keeps the master's further writes from the replica, so that KillMaster loses them.
// Call that within ten seconds, after which a sentinel finds the replica too far behind.
func (s *Sentinel) CutReplication() error {
	if err := s.AwaitReplicated(); err != nil {
		return err
	}
	s.cut.Store(true)
	ctx := context.Background()
	// A password that the master does not know keeps the replica from connecting again.
	return errors.Join(
		s.Replica().admin.ConfigSet(ctx, "masterauth", "unknown").Err(),
		s.Master().admin.ClientKillByFilter(ctx, "TYPE", "replica").Err())
}

// awaitReplica waits until the sentinel knows of a replica fit for promotion.
func (s *Sentinel) awaitReplica() error {
	return await("the sentinel to see a replica", func(ctx context.Context) error {
		replicas, err := s.admin.Replicas(ctx, MasterName).Result()
		if err != nil {
			return err
		}
		if len(replicas) != 1 || replicas[0]["flags"] != "slave" || replicas[0]["master-link-status"] != "ok" {
			return fmt.Errorf("it sees %v", replicas)
		}
		return nil
	})
}

// awaitPromotion waits until the sentinel names the replica as the master,
// which it does only after seeing it in that role. If ask is set it requests a
// failover whenever none is under way, since the sentinel may abandon one.
func (s *Sentinel) awaitPromotion(ask bool) error {
	return await("the replica's promotion", func(ctx context.Context) error {
		master, err := s.admin.Master(ctx, MasterName).Result()
		if err != nil {
			return err
		}
		if master["port"] == s.Replica().port {
			s.master.Store(1 - s.master.Load())
			return nil
		}
		if ask && !strings.Contains(master["flags"], "failover_in_progress") {
			err = s.admin.Failover(ctx, MasterName).Err()
		}
		return errors.Join(fmt.Errorf("the old master is still %q", master["flags"]), err)
	})
}

// Close closes the clients and all the servers.
func (s *Sentinel) Close() {
	s.clients.close()
	for _, server := range slices.Concat(s.Sentinels, s.servers) {
		server.Close()
	}
}
