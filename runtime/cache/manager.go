// Package cache is the runtime that applications wire up for the decorators that cachegen writes.
//
// Make one Manager for the process, and pass it to each generated constructor:
//
//	m, err := cache.New(cache.Options{Redis: rdb, Prefix: "shop"})
//	…
//	defer m.Close()
//	repo, err := NewCachedUserRepo(sqlRepo, m)
//
// The zero Options caches in the process, with no server.
package cache

import (
	"cmp"
	"fmt"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis"
	"github.com/cachegen/cachegen/runtime/internal/codec"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// A decorator returns these only under busy=fail or sync=rwlock. Test for them with errors.Is.
var (
	// ErrBusy says that the wait for a lock, for a load or for room under MaxLoads ran out.
	ErrBusy = gate.ErrBusy
	// ErrUnavailable says that Redis did not take a command.
	ErrUnavailable = backend.ErrUnavailable
)

// A Manager holds the tiers that decorators share. It is safe for concurrent use. Make one with New.
type Manager engine.Engine

// New returns a Manager, which has read the live overrides. It fails only if an option makes no sense.
// While Redis is down it succeeds, after at most Options.Timeout, and reads them when Redis is back.
func New(opts Options) (*Manager, error) {
	config, err := opts.resolve()
	if err != nil {
		return nil, err
	}
	var connect func(*report.Cache) (backend.Shared, error)
	if opts.Redis != nil {
		connect = func(reports *report.Cache) (backend.Shared, error) {
			shared, err := redis.New(opts.Redis, redis.Config{
				Space: key.NewSpace(opts.Prefix), Timeout: cmp.Or(opts.Timeout, defaultTimeout), Sharded: opts.Sharded, Report: reports,
			})
			if err != nil {
				return nil, fmt.Errorf("cachegen: Options.Redis %w", err)
			}
			return shared, nil
		}
	}
	e, err := engine.New(config, connect)
	return (*Manager)(e), err
}

// Close sends the queued evictions, cancels reloads and stops the manager's goroutines, within a
// second. It returns ErrUnavailable if evictions or overrides are left. The Redis client stays open.
//
// Afterwards reads call straight through, and each write tries once to evict.
func (m *Manager) Close() error { return m.engine().Close() }

func (m *Manager) engine() *engine.Engine { return (*engine.Engine)(m) }

// Codec is a stored form of the user's own, for the codec option. Unmarshal is given a pointer.
type Codec interface {
	Marshal(v any) ([]byte, error)
	Unmarshal(data []byte, v any) error
}

// Register lets values of type T be cached inside an interface. The name is stored with them, so
// keep it the same in every process and release. Register panics if the name or the type is
// already registered otherwise.
func Register[T any](name string) { codec.Register[T](name) }
