package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// connectBudget bounds the dial, the handshake and the login of one connection, together.
const connectBudget = 10 * time.Second

// settingsOf returns the options of a standalone or Sentinel client, or those of a Cluster client.
//
// The client itself will not do for our calls: by default it ignores deadlines, retries for seconds
// and may read from replicas, and our blocking read of the log would hold one of its connections.
func settingsOf(given redis.UniversalClient) (*redis.Options, *redis.ClusterOptions, error) {
	const advice = "give it a client, or leave the field unset to cache in the process"
	value := reflect.ValueOf(given)
	if value.Kind() == reflect.Pointer && value.IsNil() {
		return nil, nil, fmt.Errorf("holds a nil %T; %s", given, advice)
	}
	if value = reflect.Indirect(value); value.Kind() == reflect.Struct {
		// An embedded interface does not pass on the method Options, and an embedded nil would panic in it.
		for _, field := range reflect.VisibleFields(value.Type()) {
			if !field.Anonymous || !field.IsExported() || !field.Type.Implements(reflect.TypeFor[redis.UniversalClient]()) {
				continue
			}
			inner, err := value.FieldByIndexErr(field.Index)
			if err != nil || inner.Kind() == reflect.Interface && inner.IsNil() {
				return nil, nil, fmt.Errorf("is a %T whose %s is nil; %s", given, field.Name, advice)
			}
			return settingsOf(inner.Interface().(redis.UniversalClient))
		}
	}
	switch given := given.(type) {
	case interface{ Options() *redis.Options }:
		return given.Options(), nil, nil
	case interface{ Options() *redis.ClusterOptions }:
		return nil, given.Options(), nil
	case *redis.Ring:
		return nil, nil, errors.New("is a *redis.Ring, which moves keys between servers and so cannot keep evictions in order; pass a standalone, Sentinel or Cluster client")
	default:
		return nil, nil, fmt.Errorf("is a %T, whose addresses and credentials cannot be read; pass the *redis.Client or *redis.ClusterClient inside it", given)
	}
}

// isSentinel reports whether the options' dialer asks Sentinels for the master.
func isSentinel(o *redis.Options) bool { return o.Addr == "FailoverClient" }

type dialFunc = func(ctx context.Context, network, addr string) (net.Conn, error)

// ownOptions reaches the server that theirs does, as the same user and with the same security. Only
// the deadline of a call's context bounds the call.
func ownOptions(theirs *redis.Options, dial dialFunc) *redis.Options {
	return &redis.Options{
		Network: theirs.Network, Addr: theirs.Addr, DB: theirs.DB, TLSConfig: theirs.TLSConfig,
		Dialer: quietly(dial), OnConnect: theirs.OnConnect, ClientName: theirs.ClientName,
		Username: theirs.Username, Password: theirs.Password, AuthEmptyPassword: theirs.AuthEmptyPassword,
		CredentialsProvider:          theirs.CredentialsProvider,
		CredentialsProviderContext:   theirs.CredentialsProviderContext,
		StreamingCredentialsProvider: theirs.StreamingCredentialsProvider,

		ContextTimeoutEnabled: true, ReadTimeout: -1, WriteTimeout: -1, DialTimeout: connectBudget,
		MaxRetries: -1, PipelinePoolSize: -1, Protocol: 2, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
}

// A cluster is a Cluster client of our own. It knows which master has a key, and follows redirects.
type cluster struct {
	*redis.ClusterClient
	// nodes holds, for each of its node clients, the one that the user's settings gave for that node.
	nodes sync.Map
}

// openCluster returns a cluster whose sockets are closed when life ends.
func openCluster(life context.Context, theirs *redis.ClusterOptions, timeout time.Duration) *cluster {
	c := new(cluster)
	factory := theirs.NewClient
	if factory == nil {
		factory = redis.NewClient
	}
	// The client also reloads its slots with no deadline, so here the sockets need one too.
	timeout = max(timeout, time.Second)
	c.ClusterClient = redis.NewClusterClient(&redis.ClusterOptions{
		Addrs: slices.Clone(theirs.Addrs), ClusterSlots: theirs.ClusterSlots, TLSConfig: theirs.TLSConfig,
		// No dialer of ours goes here: it would hide the TLS settings that a factory adds.
		Dialer: theirs.Dialer, DialTimeout: theirs.DialTimeout, OnConnect: theirs.OnConnect, ClientName: theirs.ClientName,
		Username: theirs.Username, Password: theirs.Password, AuthEmptyPassword: theirs.AuthEmptyPassword,
		CredentialsProvider:          theirs.CredentialsProvider,
		CredentialsProviderContext:   theirs.CredentialsProviderContext,
		StreamingCredentialsProvider: theirs.StreamingCredentialsProvider,
		PoolSize:                     theirs.PoolSize, ConnMaxLifetime: theirs.ConnMaxLifetime,

		ContextTimeoutEnabled: true, ReadTimeout: timeout, WriteTimeout: timeout,
		PipelinePoolSize: -1, Protocol: 2, DisableIdentity: true, DisableRoutingPolicies: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},

		// Whatever the factory changes or builds, its client is only read for its settings.
		NewClient: func(o *redis.Options) *redis.Client {
			built := factory(o)
			own := ownOptions(built.Options(), dialFor(life, built.Options(), nil))
			own.ReadTimeout, own.WriteTimeout = timeout, timeout
			node := redis.NewClient(own)
			c.nodes.Store(node, built)
			return node
		},
	})
	return c
}

// settingsOf returns the user's settings for one of the cluster's nodes.
func (c *cluster) settingsOf(node *redis.Client) *redis.Options {
	built, _ := c.nodes.Load(node)
	return built.(*redis.Client).Options()
}

func (c *cluster) Close() error {
	err := c.ClusterClient.Close()
	c.nodes.Range(func(_, built any) bool {
		_ = built.(*redis.Client).Close() // it was never used
		return true
	})
	return err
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
