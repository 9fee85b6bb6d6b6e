package cachetest_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachetest"
	"github.com/cachegen/cachegen/runtime/decor"
)

func withAnn(t *testing.T, opts ...cachetest.Option) *subject {
	s := start(t, newDatabase(), opts...)
	check(s.Create(ctx, ann))
	return s
}

func TestAForgottenEvictIsNamedWithItsCure(t *testing.T) {
	s := withAnn(t)
	_, _, line, _ := runtime.Caller(0)
	check(s.Rename(ctx, 7, "bo"))
	s.expect(fmt.Sprintf(`cachetest_test.go:%d: cachetest: UserRepo.Rename(7, "bo") changed the answer of UserRepo.GetByEmail("a@x.test"), and did not evict it
    field Name: cached "ann", source "bo"
    add above Rename: //cache:evict tag=user(id)`, line+1))
}

func TestMistakes(t *testing.T) {
	for name, c := range map[string]struct {
		test func(*subject)
		want []string
	}{
		"a null": {
			func(s *subject) { check(s.SetEmail(ctx, 7, "b@x.test")) },
			[]string{`GetByEmail("b@x.test")`, "cached not found, source &User{ID: 7", "//cache:evict name=byEmail key=email"},
		},
		"a list of keys": {
			func(s *subject) { check(s.TurnOff(ctx, []int64{7})) },
			[]string{"field Off: cached false, source true", "//cache:evict each=ids tag=user(it)"},
		},
		"a partial row": {
			func(s *subject) { check(s.Patch(ctx, &User{ID: 7, Name: "bo"})) },
			[]string{`UserRepo.Patch(&User{ID: 7, Name: "bo"}) put a value that is not the answer of UserRepo.Get(7)`, "field OrgID: cached 0, source 3"},
		},
		"another decorator's list, by a filter": {
			func(s *subject) {
				must(NewCachedSearch(s.db, s.m))
				check(s.Create(ctx, User{ID: 8, OrgID: 3, Email: "c@x.test"}))
			},
			[]string{"UserRepo.Create(", "changed the answer of Search.Find(&Filter{OrgID: &3})"},
		},
		"each reader of one method": {
			func(s *subject) {
				must(NewCachedFinder(s.db, s.m))
				check(s.SetName(ctx, 7, "bo"))
			},
			[]string{`Finder.Lookup(&Lookup{Email: "a@x.test"})`, "Finder.Lookup(&Lookup{IDs: "},
		},
		"a callback transaction": {
			func(s *subject) {
				check(s.InTx(ctx, func(ctx context.Context) error { return s.Rename(ctx, 7, "bo") }))
			},
			[]string{`cachetest: UserRepo.Rename(7, "bo") changed`},
		},
		"a scoped entry": {
			func(s *subject) {
				settings, a := must(NewCachedSettings(s.db, s.m)), context.WithValue(ctx, tenantKey{}, "a")
				check(settings.Set(a, "colour", "red"))
				check(settings.Reset(a, "colour"))
			},
			[]string{`Settings.Reset("colour") changed the answer of Settings.Scoped("colour")`, "//cache:evict name=scoped key=name"},
		},
		"a forgotten scope": {
			func(s *subject) {
				settings := must(NewCachedSettings(s.db, s.m))
				check(settings.Set(context.WithValue(ctx, tenantKey{}, "a"), "colour", "red"))
				check(settings.Set(context.WithValue(ctx, tenantKey{}, "b"), "colour", "blue"))
			},
			[]string{`Settings.Unscoped("colour") has different answers in two contexts`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := withAnn(t)
			c.test(s)
			s.expect(c.want...)
		})
	}
}

// The source lists in the order of a map, and has a volatile field and an eventual reader.
func TestRightCodeRaisesNoAlarm(t *testing.T) {
	s := withAnn(t)
	for id := range int64(12) {
		check(s.Create(ctx, User{ID: 10 + id, Email: fmt.Sprint(id, "@x.test")}))
		check(s.SetName(ctx, 7, fmt.Sprint("ann", id)))
		must(s.IDs(ctx))
		must(s.GetMany(ctx, []int64{7, 10, 99}))
		if total := must(s.Total(ctx)); total != int(id)+2 {
			t.Errorf("the total is %d after %d more users", total, id+1)
		}
	}
	s.expect()
}

func TestAChangeBehindTheDecorators(t *testing.T) {
	t.Run("to an entry that only priming made", func(t *testing.T) {
		s := withAnn(t)
		check(s.db.SetName(ctx, 7, "raw"))
		check(s.Create(ctx, User{ID: 8, Email: "c@x.test"}))
		check(s.db.SetName(ctx, 7, "raw again"))
		if u := must(s.Get(ctx, 7)); u.Name != "raw again" {
			t.Errorf("got %v", u)
		}
		s.expect()
	})
	t.Run("to one that is never read again", func(t *testing.T) {
		s := withAnn(t)
		must(s.Get(ctx, 7))
		check(s.db.SetName(ctx, 7, "raw"))
		check(s.Create(ctx, User{ID: 8, Email: "c@x.test"}))
		s.expect()
	})
	t.Run("before a transaction", func(t *testing.T) {
		s := withAnn(t)
		check(s.db.SetName(ctx, 7, "raw"))
		tx, done := cache.WithTx(ctx)
		check(s.Create(tx, User{ID: 8, Email: "c@x.test"}))
		done()
		s.expect()
	})
	t.Run("to one that the test reads again", func(t *testing.T) {
		s := withAnn(t)
		must(s.Get(ctx, 7))
		check(s.db.SetName(ctx, 7, "raw"))
		check(s.Create(ctx, User{ID: 8, Email: "c@x.test"}))
		if u := must(s.GetMany(ctx, []int64{7}))[0]; u.Name != "raw" {
			t.Errorf("got %v", u)
		}
		s.expect("UserRepo.GetMany([7]) would have got an old value", `cached "ann", source "raw"`)
	})
}

func TestNothingIsCalledInATransaction(t *testing.T) {
	s := withAnn(t)
	before := s.db.reads
	tx, done := cache.WithTx(ctx)
	check(s.Rename(tx, 7, "bo"))
	check(s.SetName(ctx, 99, "outside"))
	if s.db.reads != before || len(s.failures) > 0 {
		t.Errorf("%d reads, and failures %q", s.db.reads-before, s.failures)
	}
	done()
	s.expect(`cachetest: UserRepo.Rename(7, "bo") changed`)
}

func TestATransactionThatNeverEndsFailsTheTest(t *testing.T) {
	s := withAnn(t)
	tx, done := cache.WithTx(ctx)
	defer done() // after the subject has ended
	check(s.Rename(tx, 7, "bo"))
	s.expect("a transaction is still open", "cache.WithTx")
}

func TestNoPriming(t *testing.T) {
	s := withAnn(t, cachetest.NoPriming())
	must(s.Get(ctx, 7))
	check(s.Rename(ctx, 7, "bo"))
	if u := must(s.Get(ctx, 7)); u.Name != "bo" || s.db.reads != 2 {
		t.Errorf("got %v, with %d calls of the source for 2 reads", u, s.db.reads)
	}
	s.expect("UserRepo.Get(7) would have got an old value", `since UserRepo.Rename(7, "bo")`)

	s = withAnn(t, cachetest.NoPriming("byEmail"))
	if stats := s.m.Stats(); stats["byEmail"].Loads > 0 || stats["users"].Loads == 0 {
		t.Errorf("%+v", stats)
	}
	s.expect()
}

func TestAReaderThatWritesIsLeftAlone(t *testing.T) {
	s := withAnn(t)
	must(s.Visit(ctx, 7))
	check(s.SetName(ctx, 7, "bo"))
	if must(s.Visit(ctx, 7)); s.db.visits != 1 {
		t.Errorf("%d visits", s.db.visits)
	}
	s.expect()
}

// The first release named no parameters, and announced no calls.
func TestAnEarlierFileHasItsHitsCompared(t *testing.T) {
	s := start(t, newDatabase())
	check(s.db.Create(ctx, ann))
	src, get, err := decor.Bind(s.m, s.db, nil, func(p *decor.Plan) *decor.Reader[*database, int64, *User] {
		return decor.NewReader(p, decor.Read[int64, *User]{
			Cache: decor.Cache{Name: "earlier"}, Method: "Earlier.Get",
			Key: func(_ context.Context, k *decor.Key, id int64) { decor.Part(k, id) },
		}, func(ctx context.Context, src *decor.Source[*database], id int64) (*User, error) {
			return src.Next.Get(ctx, id)
		})
	})
	check(err)
	must(get.Get(ctx, src, 7))
	check(s.db.SetName(ctx, 7, "bo"))
	must(get.Get(ctx, src, 7))
	s.expect("Earlier.Get(7) would have got an old value")
}

func TestPrimedCallsMayHangOrExit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		for _, onRead := range []func(context.Context){
			func(context.Context) { <-release }, func(context.Context) { runtime.Goexit() }, func(context.Context) { panic("no") },
		} {
			db := newDatabase()
			db.onRead = onRead
			s := start(t, db)
			check(s.Create(ctx, ann))
			s.expect()
		}
	})
}

func TestConcurrentCalls(t *testing.T) {
	s := withAnn(t)
	var callers sync.WaitGroup
	for i := range 4 {
		callers.Go(func() {
			for n := range 15 {
				check(s.SetName(ctx, 7, fmt.Sprint(i, n)))
				must(s.Get(ctx, 7))
				must(s.GetByEmail(ctx, ann.Email))
			}
		})
	}
	callers.Wait()
	s.expect()
}

// Each test's manager hears nothing of the other's evictions.
func TestTwoTestsShareADatabase(t *testing.T) {
	ours := withAnn(t)
	theirs := start(t, ours.db, cachetest.NoPriming())
	must(ours.IDs(ctx))
	check(theirs.Create(ctx, User{ID: 8, Email: "c@x.test"}))
	must(ours.IDs(ctx))

	// Their write has committed, and not evicted yet.
	must(ours.Get(ctx, 7))
	tx, done := cache.WithTx(ctx)
	check(theirs.SetName(tx, 7, "bo"))
	must(ours.Get(ctx, 7))
	done()

	// Their fixture adds a row at any moment of our call.
	var id atomic.Int64
	ours.db.onRead = func(context.Context) {
		if n := id.Add(1); n%25 == 0 {
			check(ours.db.Create(ctx, User{ID: 1000 + n, Email: fmt.Sprint(n)}))
		}
	}
	check(ours.SetName(ctx, 7, "cy"))
	ours.expect()
	theirs.expect()
}

func TestAMistakeIsFoundBesideAnotherTest(t *testing.T) {
	other, s := withAnn(t), withAnn(t)
	check(s.TurnOff(ctx, []int64{7}))
	s.expect("UserRepo.TurnOff([7]) changed")
	other.expect()
}
