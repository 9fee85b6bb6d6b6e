package rows

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachetest"
)

func TestWhichCallsReadTheOutbox(t *testing.T) {
	errLost := errors.New("the reply was lost")
	for name, c := range map[string]struct {
		call func(Users)
		want string
	}{
		"one with no directive":  {func(s Users) { _ = s.Save(bg, renamed) }, "anna"},
		"one with no context":    {func(s Users) { s.Delete(1) }, text((*User)(nil), nil)},
		"one that fails":         {func(s Users) { _ = s.Save(harness.Failing(bg, errLost), renamed) }, "anna"},
		"a condition that holds": {func(s Users) { _ = s.Import(bg, renamed, true) }, "anna"},
		"not one that does not":  {func(s Users) { _ = s.Import(bg, renamed, false) }, "ann"},
		"not one with none":      {func(s Users) { _ = s.SaveUnseen(bg, renamed) }, "ann"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				s := w.service()
				get(1)(s)
				c.call(s)
				harness.Equal(w, "the user", get(1)(s), c.want)
			})
		})
	}
}

func TestATransactionReadsTheOutboxWhenItEnds(t *testing.T) {
	for name, transact := range map[string]func(*world, *service){
		"by its store": func(w *world, s *service) {
			w.Check(s.InTx(bg, func(tx Users) error {
				err := tx.Save(bg, renamed)
				w.expect("before the commit", s, get(1), false)
				return err
			}))
		},
		"with SQL that no decorator sees": func(w *world, s *service) {
			w.Check(s.InTx(bg, func(Users) error { return w.db.Save(bg, renamed) }))
		},
		"by its context": func(w *world, s *service) {
			ctx, end := cache.WithTx(bg)
			defer end()
			w.Check(s.Save(ctx, unrelated))
			w.Check(w.db.Save(bg, renamed))
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				s := w.service()
				get(1)(s)
				transact(w, s)
				harness.Equal(w, "after the commit", get(1)(s), "anna")
			})
		})
	}
}

// A judged test keeps what cachetest says.
type judged struct {
	testing.TB
	said strings.Builder
}

func (j *judged) Errorf(format string, args ...any) { fmt.Fprintf(&j.said, format+"\n", args...) }
func (j *judged) Logf(format string, args ...any)   { j.Errorf(format, args...) }

func TestCachetestNeedsNoFeed(t *testing.T) {
	j := &judged{TB: t}
	s := harness.Must(NewCachedUsers(newDatabase(), cachetest.New(j)))
	for _, u := range []User{renamed, moved, inserted} {
		get(u.ID)(s)
		harness.Must(s.ByEmail(bg, u.Email))
		harness.Equal(t, "the error", s.Save(bg, u), nil)
		harness.Equal(t, "the error", s.InTx(bg, func(tx Users) error { return tx.Save(bg, unrelated) }), nil)
		get(u.ID)(s)
	}
	harness.Equal(t, "what it said", j.said.String(), "")
}

func TestCachetestAdvisesRows(t *testing.T) {
	j, db := &judged{TB: t}, newDatabase()
	s := harness.Must(NewCachedUsers(db, cachetest.New(j)))
	get(1)(s)
	harness.Equal(t, "the error", s.SaveUnseen(bg, renamed), nil)
	get(2)(s)
	harness.Equal(t, "the error", db.Save(bg, unrelated), nil)
	get(2)(s)
	for _, want := range []string{"changed the answer of Users.Get(1)", "add above SaveUnseen: //cache:evict rows", "a write lacks an evict rows"} {
		if !strings.Contains(j.said.String(), want) {
			t.Errorf("no %q in:\n%s", want, &j.said)
		}
	}
}
