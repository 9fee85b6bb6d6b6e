package engine_test

import (
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/policy"
)

func startLive(t *testing.T, opts cache.Options) *engine.Engine {
	opts.Prefix, opts.Timeout, opts.Logger = "p", 30*time.Second, slog.New(slog.DiscardHandler)
	m, err := cache.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	return (*engine.Engine)(m)
}

func TestChangesToDifferentFieldsAtOnceBothHold(t *testing.T) {
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server.Addr)
	a, b := startLive(t, cache.Options{Redis: proxy.Client()}), startLive(t, cache.Options{Redis: server.Client()})
	if err := b.Override(t.Context(), "users", policy.Override{TTL: time.Minute}); err != nil {
		t.Fatal(err)
	}

	post, done := proxy.Hold(redistest.Containing("#overrides", `"fields"`)), make(chan error, 1)
	go func() {
		done <- a.OverrideFields(t.Context(), "users", policy.Override{Disabled: true}, engine.SwitchField)
	}()
	<-post.Reached
	if got := a.Undelivered(); !slices.Equal(got, []string{"users"}) {
		t.Errorf("undelivered: %q", got)
	}
	if err := b.OverrideFields(t.Context(), "users", policy.Override{Verify: 0.5}, engine.VerifyField); err != nil {
		t.Fatal(err)
	}
	post.Release()
	if err := <-done; err != nil {
		t.Fatal(err)
	}

	want := map[string]policy.Override{"users": {Disabled: true, TTL: time.Minute, Verify: 0.5}}
	if got := startLive(t, cache.Options{Redis: server.Client()}).Overrides(); !maps.Equal(got, want) {
		t.Errorf("a new process has %+v, want %+v", got, want)
	}
}

func TestEachSettingSaysWhereItComesFrom(t *testing.T) {
	e := startLive(t, cache.Options{Caches: map[string]cache.Override{"users": {MaxLoads: 4, Disabled: true}}})
	var c *engine.Cache
	if _, err := e.Bind(reflect.TypeFor[int](), e.Space(), func(p *engine.Plan) any {
		c = p.Declare(engine.Reader{Policy: policy.Policy{Name: "users", TTL: time.Hour, Local: -1}})
		return c
	}); err != nil {
		t.Fatal(err)
	}
	expect := func(want ...engine.Setting) {
		t.Helper()
		for _, setting := range want {
			if got := c.InForce(); !slices.Contains(got, setting) {
				t.Errorf("%v is not among %v", setting, got)
			}
		}
	}
	expect(
		engine.Setting{Name: "enabled", Value: "false", From: engine.FromCaches},
		engine.Setting{Name: "ttl", Value: "1h0m0s", From: engine.FromDirective},
		engine.Setting{Name: "null", Value: "30s", From: engine.FromOptions},
		engine.Setting{Name: "sync", Value: "singleflight", From: engine.FromDefault},
		engine.Setting{Name: "jitter", Value: "10%", From: engine.FromDefault},
	)

	for name, o := range map[string]policy.Override{"": {Enabled: true, TTL: time.Minute, Local: time.Second}, "users": {TTL: time.Second}} {
		if err := e.Override(t.Context(), name, o); err != nil {
			t.Fatal(err)
		}
	}
	expect(
		engine.Setting{Name: "enabled", Value: "true", From: engine.FromLiveAll},
		engine.Setting{Name: "ttl", Value: "1s", From: engine.FromLive},
		engine.Setting{Name: "null", Value: "1s", From: engine.FromLive},
		engine.Setting{Name: "local", Value: "off", From: engine.FromDirective},
		engine.Setting{Name: "MaxLoads", Value: "4", From: engine.FromCaches},
	)
}
