package decor_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/decor"
)

// A trap panics once it is armed.
type trap struct{ armed, sprung atomic.Bool }

func (p *trap) spring() {
	if p != nil && p.armed.Load() {
		p.sprung.Store(true)
		panic("secret")
	}
}

func (p *trap) observe(context.Context, cache.Event) { p.spring() }

func armedTrap() *trap {
	p := new(trap)
	p.armed.Store(true)
	return p
}

// trappedHandler takes every level. A nil trap does nothing.
type trappedHandler struct {
	slog.Handler
	enabled, handle *trap
}

func (h trappedHandler) Enabled(context.Context, slog.Level) bool  { h.enabled.spring(); return true }
func (h trappedHandler) Handle(context.Context, slog.Record) error { h.handle.spring(); return nil }

// trappedCodec stores an int64.
type trappedCodec struct{ marshal, unmarshal *trap }

func (c trappedCodec) Marshal(v any) ([]byte, error) {
	c.marshal.spring()
	return fmt.Append(nil, v), nil
}

func (c trappedCodec) Unmarshal(data []byte, v any) error {
	c.unmarshal.spring()
	_, err := fmt.Sscan(string(data), v)
	return err
}

// A row is one cached number, under key 1 of the cache "rows".
type row struct {
	decorated[int, int64]
	m       *cache.Manager
	version atomic.Int64
}

func newRow(t *testing.T, opts cache.Options, codec cache.Codec) *row {
	r := &row{m: manager(t, opts)}
	read := decor.Read[int, int64]{Cache: decor.Cache{Name: "rows", Parts: []any{nil}, TTL: time.Hour, Codec: codec}}
	r.decorated = decorate(t, r.m, read, func(context.Context, int) (int64, error) { return r.version.Load(), nil })
	return r
}

func rowKey(k *decor.Key) { decor.Part(k, 1) }

func (r *row) update(context.Context) error {
	r.version.Add(1)
	return nil
}

func (r *row) evict(ctx context.Context) error {
	return r.src.Write(ctx, decor.Write{Call: r.update, After: func(w *decor.Writes, _ error) { w.Evict("rows", rowKey) }})
}

func (r *row) put(ctx context.Context) error {
	return r.src.Write(ctx, decor.Write{Call: r.update, Puts: true, After: func(w *decor.Writes, _ error) {
		r.Put(w, decor.Put[int, int64]{Key: rowKey, Value: r.version.Load})
	}})
}

func (r *row) evictInTx(ctx context.Context) error {
	ctx, end := cache.WithTx(ctx)
	defer end()
	return r.evict(ctx)
}

func (r *row) evictByHand(ctx context.Context) error {
	return errors.Join(r.update(ctx), r.m.Evict(ctx, cache.Key("rows", 1)))
}

func TestAHookThatPanicsLosesNoEviction(t *testing.T) {
	type hooks struct{ observer, enabled, handle, marshal, unmarshal *trap }
	broken := map[string]func(*trap) hooks{
		"observer":  func(p *trap) hooks { return hooks{observer: p} },
		"Enabled":   func(p *trap) hooks { return hooks{enabled: p} },
		"Handle":    func(p *trap) hooks { return hooks{handle: p} },
		"Marshal":   func(p *trap) hooks { return hooks{marshal: p} },
		"Unmarshal": func(p *trap) hooks { return hooks{unmarshal: p} },
		"all":       func(p *trap) hooks { return hooks{p, nil, p, p, p} },
	}
	writes := map[string]func(*row, context.Context) error{
		"evict": (*row).evict, "put": (*row).put, "transaction": (*row).evictInTx, "Manager.Evict": (*row).evictByHand,
	}
	run := func(t *testing.T, opts cache.Options) {
		for hook, trapped := range broken {
			for name, write := range writes {
				t.Run(hook+"/"+name, func(t *testing.T) {
					var p trap
					h := trapped(&p)
					opts.Prefix += "p"
					opts.Observer = h.observer.observe
					opts.Logger = slog.New(trappedHandler{enabled: h.enabled, handle: h.handle})
					r := newRow(t, opts, trappedCodec{h.marshal, h.unmarshal})
					r.value(t, 1)
					r.value(t, 1)
					if s := r.m.Stats()["rows"]; s.Loads != 1 {
						t.Fatalf("the row was not cached: %+v", s)
					}

					p.armed.Store(true)
					if err := write(r, t.Context()); err != nil {
						t.Fatal(err)
					}
					// A codec that still panicked would turn a hit on the old value into a miss.
					p.armed.Store(false)
					if got := r.value(t, 1); got != 1 {
						t.Errorf("after the write the version is %d", got)
					}

					// Only a put calls the codec, so it meets the other writes as the row is read again.
					if !p.sprung.Load() && (h.marshal != nil || h.unmarshal != nil) {
						p.armed.Store(true)
						if err := write(r, t.Context()); err != nil {
							t.Fatal(err)
						}
						if a, b := r.value(t, 1), r.value(t, 1); a != 2 || b != 2 {
							t.Errorf("after a second write the versions are %d and %d", a, b)
						}
					}
					if s := r.m.Stats()["rows"]; !p.sprung.Load() || s.Faults+s.Unencodable+s.BadEntries == 0 {
						t.Errorf("panicked: %t; counted: %+v", p.sprung.Load(), s)
					}
				})
			}
		}
	}
	t.Run("memory", func(t *testing.T) { run(t, cache.Options{}) })
	t.Run("Redis", func(t *testing.T) {
		run(t, cache.Options{Redis: redistest.Start(t).Client(), Timeout: 10 * time.Second})
	})
}

func TestAnObserversPanicIsCountedAndLoggedWithinTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logged strings.Builder
		logger := slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug}))
		r := newRow(t, cache.Options{Logger: logger, Observer: armedTrap().observe}, nil)
		for range 3 { // at 0s, 6s and 12s
			if err := r.evict(t.Context()); err != nil {
				t.Fatal(err)
			}
			time.Sleep(6 * time.Second)
		}
		text := logged.String()
		if strings.Count(text, "Options.Observer panicked") != 2 || strings.Count(text, "event=evict") != 2 || strings.Contains(text, "secret") {
			t.Errorf("logged:\n%s", text)
		}
		if s := r.m.Stats()["rows"]; s.Faults != 3 {
			t.Errorf("counted %d faults", s.Faults)
		}
	})
}

func TestALoggersPanicIsToldToTheObserver(t *testing.T) {
	const fault = "fault: the handler of Options.Logger panicked with a value of type string"
	for name, test := range map[string]struct {
		handler trappedHandler
		want    []string
	}{
		"Handle":          {trappedHandler{handle: armedTrap()}, []string{"evict: <nil>", fault}},
		"Enabled, in New": {trappedHandler{enabled: armedTrap()}, []string{fault, "evict: <nil>"}},
	} {
		var told []string
		r := newRow(t, cache.Options{Logger: slog.New(test.handler), Observer: func(_ context.Context, e cache.Event) {
			told = append(told, fmt.Sprintf("%s: %v", e.Kind, e.Err))
		}}, nil)
		if err := r.evict(t.Context()); err != nil {
			t.Fatal(err)
		}
		if faults := r.m.Stats()["rows"].Faults + r.m.Health().TagFaults; faults != 1 || !slices.Equal(told, test.want) {
			t.Errorf("%s: counted %d faults, and told %q", name, faults, told)
		}
	}
}

func TestHooksThatPanicDoNotStopAReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := armedTrap()
		m := manager(t, cache.Options{Observer: p.observe, Logger: slog.New(trappedHandler{handle: p})})
		var version atomic.Int64
		read := decor.Read[int, int64]{Cache: decor.Cache{Name: "a", TTL: time.Minute, Refresh: 10 * time.Second}}
		d := decorate(t, m, read, func(context.Context, int) (int64, error) { return version.Add(1), nil })

		d.value(t, 1)
		time.Sleep(11 * time.Second)
		d.value(t, 1)
		synctest.Wait()
		if got, s := d.value(t, 1), m.Stats()["a"]; got != 2 || s.Refreshes != 1 || s.RefreshErrors != 0 {
			t.Errorf("after a reload the version is %d, with %+v", got, s)
		}
	})
}

// The end of a transaction has something to report only when Redis fails.
func TestHooksThatPanicInAnOutageLoseNoEviction(t *testing.T) {
	server := redistest.Start(t)
	var p trap
	r := newRow(t, cache.Options{
		Redis: server.Client(), Prefix: "p", Timeout: 10 * time.Second,
		Observer: p.observe, Logger: slog.New(trappedHandler{handle: &p}),
	}, nil)
	r.value(t, 1)
	ctx, end := cache.WithTx(t.Context())
	if err := r.evict(ctx); err != nil {
		t.Fatal(err)
	}

	p.armed.Store(true)
	server.Stop()
	end()
	if h := r.m.Health(); h.QueuedEvictions != 1 || h.TagFaults == 0 {
		t.Errorf("after the transaction: %+v", h)
	}
	if got := r.value(t, 1); got != 1 {
		t.Errorf("after the transaction the version is %d", got)
	}
}
