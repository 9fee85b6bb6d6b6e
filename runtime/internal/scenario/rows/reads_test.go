package rows

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"testing"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

var (
	renamed  = User{1, new(int64(10)), "a@x.test", "anna"}
	moved    = User{1, new(int64(30)), "a@x.test", "ann"}
	inserted = User{3, nil, "c@x.test", "cy"}
	// No read but one of any row depends on this.
	unrelated = User{2, new(int64(20)), "b@x.test", "bob"}
)

func TestAChangeEvictsWhatReadsItsRow(t *testing.T) {
	byEmail := func(email string) read { return func(s Users) string { return text(s.ByEmail(bg, email)) } }
	members := func(org *OrgID) read { return func(s Users) string { return text(s.Members(bg, org)) } }
	named := func(name string) read { return func(s Users) string { return text(s.Named(bg, name)) } }
	some := func(ids ...int64) read { return func(s Users) string { return text(s.Some(bg, ids)) } }
	many := []int64{1}
	for id := range int64(1500) {
		many = append(many, 100+id)
	}
	cases := map[string]struct {
		read   read
		change User
		anyRow bool
	}{
		"a row":                  {read: get(1), change: renamed},
		"a null":                 {read: get(3), change: inserted},
		"a copy in the process":  {read: func(s Users) string { return text(s.Kept(bg, 1)) }, change: renamed},
		"an element of a batch":  {read: func(s Users) string { return text(s.GetMany(bg, []int64{1, 9})) }, change: renamed},
		"an absent element":      {read: func(s Users) string { return text(s.GetMany(bg, []int64{1, 3})) }, change: inserted},
		"the list that it left":  {read: members(new(OrgID(10))), change: moved},
		"the list that it joins": {read: members(new(OrgID(30))), change: moved},
		"a nil pointer":          {read: members(nil), change: inserted},
		"an invalid NullInt64":   {read: func(s Users) string { return text(s.Nullable(bg, sql.NullInt64{Int64: 7})) }, change: inserted},
		"a valid NullInt64":      {read: func(s Users) string { return text(s.Nullable(bg, sql.NullInt64{Int64: 10, Valid: true})) }, change: moved},
		"a list of arguments":    {read: some(1, 3), change: inserted},
		"the row of a result":    {read: byEmail("a@x.test"), change: renamed},
		"a row of a list":        {read: named("ann"), change: renamed},
		"a result of a batch":    {read: func(s Users) string { return text(s.ByEmails(bg, []string{"a@x.test"})) }, change: renamed},

		"any row":            {read: func(s Users) string { return text(s.Count(bg)) }, change: inserted, anyRow: true},
		"no arguments":       {read: some(), change: inserted, anyRow: true},
		"too many arguments": {read: some(many...), change: renamed, anyRow: true},
		"a nil result":       {read: byEmail("c@x.test"), change: inserted, anyRow: true},
		"an empty list":      {read: named("cy"), change: inserted, anyRow: true},
		"a notfound error":   {read: func(s Users) string { return text(s.Find(bg, "c@x.test")) }, change: inserted, anyRow: true},
		"an absent result":   {read: func(s Users) string { return text(s.ByEmails(bg, []string{"a@x.test", "c@x.test"})) }, change: inserted, anyRow: true},
		"a zero result": {read: func(s Users) string {
			u, _ := s.LookUp(bg, "c@x.test")
			return u.Name
		}, change: inserted, anyRow: true},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				s := w.service()
				w.expect("the first read", s, c.read, true)
				w.expect("the second", s, c.read, false)
				w.Check(s.Save(bg, unrelated))
				w.expect("after a change of another row", s, c.read, c.anyRow)
				before := c.read(s)
				w.Check(s.Save(bg, c.change))
				w.expect("after the change", s, c.read, true)
				if c.read(s) == before {
					w.Errorf("the change left the answer %q", before)
				}
			})
		})
	}
}

func TestAnotherProcessSharesTheEntryAndItsEviction(t *testing.T) {
	run(t, func(w *world) {
		if w.Redis == nil {
			return
		}
		a, b := w.service(), w.service()
		null := func(s Users) string { return text(s.ByEmail(bg, "c@x.test")) }
		for _, r := range []read{get(3), null} {
			w.expect("in one", a, r, true)
			w.expect("in the other", b, r, false)
		}
		w.Check(a.Save(bg, inserted))
		w.Eventually("the other has the row", func() bool { return get(3)(b) == "cy" && null(b) == "cy" })
	})
}

func TestAChangeDuringALoadIsNotLost(t *testing.T) {
	run(t, func(w *world) {
		s := w.service()
		for email, change := range map[string]User{"a@x.test": renamed, "c@x.test": inserted} {
			harness.Must(s.ByEmail(harness.Meanwhile(func() { w.Check(s.Save(bg, change)) }), email))
			harness.Equal(w, email, text(s.ByEmail(bg, email)), change.Name)
		}
	})
}

func TestAChangeEvictsInEveryScope(t *testing.T) {
	run(t, func(w *world) {
		s := w.service()
		in := func(tenant string) read {
			return func(s Users) string { return text(s.Scoped(context.WithValue(bg, tenantKey{}, tenant), 1)) }
		}
		for _, tenant := range []string{"a", "b"} {
			w.expect(tenant, s, in(tenant), true)
			w.expect(tenant, s, in(tenant), false)
		}
		w.Check(s.Save(context.WithValue(bg, tenantKey{}, "a"), renamed))
		w.expect("the writer's scope", s, in("a"), true)
		w.expect("another scope", s, in("b"), true)
	})
}

func TestEachSourceHasItsOwnRows(t *testing.T) {
	run(t, func(w *world) {
		s, east := w.service(), &world{w.World, newDatabase()}
		w.follow(s.Node, east.db, "east")
		inEast := harness.Must(NewCachedUsers(east.db, s.Manager, cache.ForSource("east")))
		w.expect("the default source", s, get(1), true)
		east.expect("the other", inEast, get(1), true)
		w.Check(inEast.Save(bg, renamed))
		w.expect("the default source", s, get(1), false)
		east.expect("the other", inEast, get(1), true)
	})
}

func TestInstantiationsAndStructsShareTheirRows(t *testing.T) {
	run(t, func(w *world) {
		s, store := w.service(), &Store{db: w.db}
		store.caches = harness.Must(newStoreCaches(store, s.Manager))
		byNumber := harness.Must(NewCachedTable[int64](table[int64]{w.db}, s.Manager, "numbers"))
		byText := harness.Must(NewCachedTable[string](table[string]{w.db}, s.Manager, "texts"))
		names := func() []string {
			return []string{harness.Must(byNumber.NameOf(bg, 1)), harness.Must(byText.NameOf(bg, "1")), text(store.Get(bg, 1)), get(1)(s)}
		}
		names()
		w.Check(w.db.Save(bg, renamed))
		harness.Equal(w, "before the outbox is read", names(), []string{"ann", "ann", "ann", "ann"})
		w.Check(store.Save(bg, unrelated))
		harness.Equal(w, "after", names(), []string{"anna", "anna", "anna", "anna"})
	})
}

type disguised int64

func (disguised) Value() (driver.Value, error) { return "other", nil }

func TestATypeArgumentWithItsOwnValueIsReportedAndNotCached(t *testing.T) {
	w := &world{harness.New(t, harness.NoRedis(t)), newDatabase()}
	n := w.Start()
	rows := harness.Must(NewCachedTable[disguised](table[disguised]{w.db}, n.Manager, "disguised"))
	for range 2 {
		harness.Equal(w, "the name", harness.Must(rows.NameOf(bg, 1)), "ann")
	}
	harness.Equal(w, "loads", w.db.Loads(), 2)
	harness.Equal(w, "faults", n.Errors(cache.EventFault),
		[]string{"a value of reads is rows.disguised, which chooses for itself what the database gets; convert it to what the column holds"})
}
