package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/policy"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// Options configures a Manager. A zero field has its default.
type Options struct {
	// Redis is a standalone, Sentinel or Cluster client; nil keeps everything in the process.
	// The manager opens connections of its own from the client's addresses and credentials, so the
	// client's hooks, timeouts and replica reads do not apply to it.
	Redis redis.UniversalClient
	// Sharded says that a standalone client reaches a proxy or a service that spreads keys over
	// several servers. The manager finds that out by itself, unless the keys that it tries all
	// happen to be on one server.
	Sharded bool
	// Prefix starts every Redis key, and is required with Redis. Processes with one prefix share
	// entries and evictions.
	Prefix string

	// TTL is the ttl of directives that set none. The default is 1m.
	TTL time.Duration
	// LocalTTL is how long a process keeps its copy of a Redis entry, where a directive does not
	// say. The default is 10s.
	LocalTTL time.Duration
	// NullTTL is the life of "there is none", where a directive does not say. The default is 30s.
	NullTTL time.Duration

	// Timeout bounds one Redis call, and a caller's wait for a connection. The default is 250ms.
	Timeout time.Duration
	// LockLease is how long a lock outlives a holder that dies. The default is 5s.
	LockLease time.Duration
	// RefreshTimeout bounds one reload. The default is 30s.
	RefreshTimeout time.Duration

	// ReplicaLag is how far behind its primary a database that the sources read may be. A value that is
	// loaded within that time of a write to it is not kept past that time, and RecentlyWritten is true
	// in its load. Each load then takes one more round trip to Redis. The default is no lag.
	ReplicaLag time.Duration

	// LocalBytes caps the local tier, which grows as it is used. The default is 64 MiB, and the
	// least is 1 MiB. A value over about a sixtieth of it stays in Redis only.
	LocalBytes int
	// LocalObjects caps the values that immutable caches hold. The default is 10,000.
	LocalObjects int
	// MaxValueBytes caps one encoded value; a larger one is returned uncached. The default is 8 MiB.
	MaxValueBytes int

	// MaxLoads caps how many loads this process runs at a time. Other callers wait for their wait
	// option, or 5s. Then they get a stale value if there is one, or else busy applies. A load inside
	// a load does not wait. The default is no cap.
	MaxLoads int

	// Verify is the share of hits, from 0 to 1, that are answered from the source and compared with
	// the cached value. An entry that differs, and is still valid a second later, is evicted and
	// reported as a mismatch. At 1 no caller gets a cached value. Below 1, a caller whose source fails does.
	Verify float64

	// Disabled makes every read call straight through. Writes still evict.
	Disabled bool
	// Caches overrides the directives of caches, by name. Manager.Override does so while the program runs.
	Caches map[string]Override

	// Logger gets at most one line in ten seconds for each cache and kind of event. Trouble is a
	// warning. Ordinary outcomes are logged if the debug level is enabled when New is called.
	// The default is slog.Default().
	Logger *slog.Logger
	// LogKeys adds keys, and the text of the source's errors and panics, to the log. Those may hold
	// users' data. Without it, such an error is logged by its types and by causes that hold no data,
	// such as a timeout, a refused connection or an SQLSTATE.
	LogKeys bool
	// Observer, if set, is called with every event, on the goroutine and with the context of the
	// call that caused it. It must be quick, and safe for concurrent use. Its panic is reported as a fault.
	Observer func(context.Context, Event)
}

const defaultTimeout = 250 * time.Millisecond

// redisLimit is the most that a Redis string holds by default.
const redisLimit = 512 << 20

type faults []error

func (f *faults) add(field, format string, args ...any) {
	*f = append(*f, fmt.Errorf("cachegen: Options.%s %s", field, fmt.Sprintf(format, args...)))
}

func (f *faults) duration(field string, d, fallback time.Duration) time.Duration {
	if d != 0 && d < time.Millisecond {
		f.add(field, "is %v; give at least time.Millisecond, or 0 for the default", d)
	}
	return cmp.Or(d, fallback)
}

func (f *faults) size(field string, n, least, fallback int) int {
	if n != 0 && n < least {
		f.add(field, "is %d; give at least %d, or 0 for the default", n, least)
	}
	return cmp.Or(n, fallback)
}

func (o Options) resolve() (engine.Config, error) {
	var f faults
	config := engine.Config{
		Prefix: o.Prefix,
		Settings: engine.Settings{
			Defaults: policy.Override{
				Disabled: o.Disabled,
				TTL:      f.duration("TTL", o.TTL, time.Minute),
				Local:    f.duration("LocalTTL", o.LocalTTL, 10*time.Second),
				Null:     f.duration("NullTTL", o.NullTTL, 30*time.Second),
				Verify:   o.Verify,
			},
			Overrides: map[string]policy.Override{},
		},
		Local: local.Config{
			Bytes:   f.size("LocalBytes", o.LocalBytes, local.MinBytes, 64<<20),
			Objects: f.size("LocalObjects", o.LocalObjects, 1, 10_000),
			Shares:  map[string]int{},
		},
		Timeout:        f.duration("Timeout", o.Timeout, defaultTimeout),
		LockLease:      f.duration("LockLease", o.LockLease, 5*time.Second),
		RefreshTimeout: f.duration("RefreshTimeout", o.RefreshTimeout, 30*time.Second),
		ReplicaLag:     min(f.duration("ReplicaLag", o.ReplicaLag, 0), policy.Forever),
		MaxValueBytes:  f.size("MaxValueBytes", o.MaxValueBytes, 1, 8<<20),
		MaxLoads:       f.size("MaxLoads", o.MaxLoads, 1, 0),
		Logger:         cmp.Or(o.Logger, slog.Default()),
		LogKeys:        o.LogKeys,
	}
	if o.Verify < 0 || o.Verify > 1 || math.IsNaN(o.Verify) {
		f.add("Verify", "is %v; give a share from 0 to 1", o.Verify)
	}
	if o.Sharded && o.Redis == nil {
		f.add("Sharded", "is set with no Redis; give a client, or leave it unset")
	}
	if o.MaxValueBytes > redisLimit {
		f.add("MaxValueBytes", "is %d; give at most %d, which is all that Redis takes", o.MaxValueBytes, redisLimit)
	}
	if client := reflect.ValueOf(o.Redis); client.Kind() == reflect.Pointer && client.IsNil() {
		f.add("Redis", "is a nil %T; leave the field unset to cache in the process", o.Redis)
	}
	if o.Redis != nil && o.Prefix == "" {
		f.add("Prefix", "is required with Redis; use the name of your service")
	}
	if err := key.CheckPrefix(o.Prefix); err != nil {
		f.add("Prefix", "%v", err)
	}
	setAside := 0
	for _, name := range slices.Sorted(maps.Keys(o.Caches)) {
		if err := key.CheckName(name); err != nil {
			f.add("Caches", "has a bad key: %v", err)
		}
		override, field := o.Caches[name], fmt.Sprintf("Caches[%q].", name)
		config.Settings.Overrides[name] = override.settings()
		f = append(f, override.settings().Check("cachegen: Options."+field))
		if share := f.size(field+"LocalBytes", override.LocalBytes, local.MinBytes, 0); share > 0 {
			config.Local.Shares[name] = share
			setAside += min(share, config.Local.Bytes)
		}
	}
	if setAside > 0 && setAside > config.Local.Bytes-local.MinBytes {
		f.add("LocalBytes", "is %d, and the shares in Options.Caches leave under 1 MiB of it for other caches; raise it, or lower them", config.Local.Bytes)
	}
	if observe := o.Observer; observe != nil {
		config.Observer = func(ctx context.Context, cache string, e report.Event) {
			observe(ctx, Event{Cache: cache, Kind: EventKind(e.Kind.String()), Count: e.Count, Duration: e.Duration, Err: e.Err})
		}
	}
	return config, errors.Join(f...)
}
