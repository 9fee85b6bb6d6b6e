package decor_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/decor"
)

type login struct {
	Name  string
	Token string `cache:"-"`
}

func TestAReloadWhoseArgumentsGiveAnotherKeyStoresNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := manager(t, cache.Options{})
		owners := decorate(t, m, decor.Read[login, string]{
			Cache: decor.Cache{Name: "a", TTL: time.Minute, Refresh: 10 * time.Second},
			Key:   func(_ context.Context, k *decor.Key, l login) { decor.Part(k, l.Token) },
		}, func(_ context.Context, l login) (string, error) { return "owner of " + l.Token, nil })

		owners.value(t, login{Token: "t"})
		time.Sleep(11 * time.Second)
		owners.value(t, login{Token: "t"})
		synctest.Wait()
		if got := owners.value(t, login{Token: "t"}); got != "owner of t" || m.Stats()["a"].Faults == 0 {
			t.Errorf("got %q, and %+v", got, m.Stats()["a"])
		}
	})
}

func TestEvictBeforeEvictsItsKeyAgainThoughTheCallChangesIt(t *testing.T) {
	rows := map[login]string{{Name: "old"}: "row"}
	byName := decorate(t, manager(t, cache.Options{}), decor.Read[login, string]{Cache: decor.Cache{Name: "a"}},
		func(_ context.Context, l login) (string, error) { return rows[l], nil })

	old, arg := login{Name: "old"}, &login{Name: "old"}
	evict := func(w *decor.Writes) { w.Evict("a", func(k *decor.Key) { decor.Part(k, *arg) }) }
	err := byName.src.Write(t.Context(), decor.Write{
		Before: evict,
		Call: func(context.Context) error {
			byName.value(t, old)
			delete(rows, old)
			arg.Name = "new"
			return nil
		},
		After: func(w *decor.Writes, _ error) { evict(w) },
	})
	if got := byName.value(t, old); got != "" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnImmutablePutKeepsItsOwnCopy(t *testing.T) {
	logins := decorate(t, manager(t, cache.Options{}), decor.Read[int, *login]{Cache: decor.Cache{Name: "a", Immutable: true}},
		func(context.Context, int) (*login, error) { return &login{Name: "loaded"}, nil })

	arg := &login{Name: "saved"}
	err := logins.src.Write(t.Context(), decor.Write{
		Puts: true,
		Call: func(context.Context) error { return nil },
		After: func(w *decor.Writes, _ error) {
			logins.Put(w, decor.Put[int, *login]{Key: func(k *decor.Key) { decor.Part(k, 1) }, Value: func() *login { return arg }})
		},
	})
	arg.Name = "never saved"
	if got := logins.value(t, 1); got.Name != "saved" || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}
