package remote

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const (
	leastPoolSize = 16
	// A Sentinel client closes its connections to a deposed master, but ours hears no such news.
	// It asks again for every connection, so those are kept short-lived.
	sentinelConnLifetime = 500 * time.Millisecond
)

type dialFunc = func(ctx context.Context, network, addr string) (net.Conn, error)

// opener returns a func that makes clients of our own for the servers that given reaches. The
// given client will not do: by default it ignores deadlines, retries for seconds and may read
// from replicas, and our blocking read of the log would hold one of its connections.
func opener(given redis.UniversalClient, timeout time.Duration) (open func() redis.UniversalClient, cluster bool, err error) {
	switch given := given.(type) {
	case interface{ Options() *redis.Options }:
		o := given.Options()
		return func() redis.UniversalClient { return openSingle(o, timeout) }, false, nil
	case interface{ Options() *redis.ClusterOptions }:
		o := given.Options()
		return func() redis.UniversalClient { return openCluster(o, timeout) }, true, nil
	default:
		return nil, false, fmt.Errorf("is a %T, which cannot keep evictions in order; pass a standalone, Sentinel or Cluster client", given)
	}
}

func openSingle(o *redis.Options, timeout time.Duration) *redis.Client {
	lifetime := o.ConnMaxLifetime
	if o.Addr == "FailoverClient" {
		lifetime = sentinelConnLifetime
	}
	return redis.NewClient(&redis.Options{
		Network: o.Network, Addr: o.Addr, DB: o.DB, TLSConfig: o.TLSConfig,
		Dialer: quietly(o.Dialer), OnConnect: o.OnConnect, ClientName: o.ClientName,
		Username: o.Username, Password: o.Password, AuthEmptyPassword: o.AuthEmptyPassword,
		CredentialsProvider:          o.CredentialsProvider,
		CredentialsProviderContext:   o.CredentialsProviderContext,
		StreamingCredentialsProvider: o.StreamingCredentialsProvider,
		PoolSize:                     max(o.PoolSize, leastPoolSize),
		ConnMaxIdleTime:              o.ConnMaxIdleTime, ConnMaxLifetime: lifetime,

		// Only the deadline of a call's context bounds it.
		ContextTimeoutEnabled: true, ReadTimeout: -1, WriteTimeout: -1, DialTimeout: timeout,
		MaxRetries: -1, PipelinePoolSize: -1, Protocol: 2, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
}

func openCluster(o *redis.ClusterOptions, timeout time.Duration) *redis.ClusterClient {
	dial := o.Dialer
	if dial == nil {
		dial = redis.NewDialer(&redis.Options{DialTimeout: timeout, TLSConfig: o.TLSConfig})
	}
	var reload time.Duration
	if o.ClusterSlots != nil {
		reload = sentinelConnLifetime // this is how a Sentinel client looks, and its servers send no MOVED
	}
	return redis.NewClusterClient(&redis.ClusterOptions{
		ClusterStateReloadInterval: reload,

		Addrs: slices.Clone(o.Addrs), ClusterSlots: o.ClusterSlots, NewClient: o.NewClient, TLSConfig: o.TLSConfig,
		Dialer: quietly(dial), OnConnect: o.OnConnect, ClientName: o.ClientName,
		Username: o.Username, Password: o.Password, AuthEmptyPassword: o.AuthEmptyPassword,
		CredentialsProvider:          o.CredentialsProvider,
		CredentialsProviderContext:   o.CredentialsProviderContext,
		StreamingCredentialsProvider: o.StreamingCredentialsProvider,
		PoolSize:                     max(o.PoolSize, leastPoolSize),
		ConnMaxIdleTime:              o.ConnMaxIdleTime, ConnMaxLifetime: o.ConnMaxLifetime,

		// The client also reloads its slots with no deadline, so here the sockets need one too.
		ContextTimeoutEnabled: true, ReadTimeout: timeout, WriteTimeout: timeout, DialTimeout: timeout,
		PipelinePoolSize: -1, Protocol: 2, DisableIdentity: true, DisableRoutingPolicies: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
}

// quietly moves a dial's error to the first use of the connection. A pool that sees dials fail
// prints each to the application's log, and then tries only once a second.
func quietly(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err != nil {
			conn, _ = net.Pipe()
			return failedConn{conn, err}, nil
		}
		return conn, nil
	}
}

type failedConn struct {
	net.Conn
	err error
}

func (c failedConn) Read([]byte) (int, error)  { return 0, c.err }
func (c failedConn) Write([]byte) (int, error) { return 0, c.err }
