package filters

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cachetest"
)

// A judged test keeps the failures that cachetest finds.
type judged struct {
	testing.TB
	failures strings.Builder
}

func (j *judged) Error(args ...any)                 { fmt.Fprintln(&j.failures, args...) }
func (j *judged) Errorf(format string, args ...any) { j.Error(fmt.Sprintf(format, args...)) }

func TestCachetestFindsTheEvictsThatFiltersAndListsLack(t *testing.T) {
	j := &judged{TB: t}
	store := harness.Must(NewCachedForgetful(newDatabase(), cachetest.New(j)))
	harness.Must(store.Save(bg, User{2, 10, "new"}))
	for _, want := range []string{
		"evict name=forgottenRow key=u.ID",
		"evict name=forgottenPair key=u.Org, u.Name",
		"evict tag=forgotten(u.ID)",
		"evict name=forgottenInOrder key=u.ID",
	} {
		if !strings.Contains(j.failures.String(), want) {
			t.Errorf("no advice to %s in:\n%s", want, &j.failures)
		}
	}
}

func TestCachetestAcceptsThoseThatAreEvicted(t *testing.T) {
	db, m := newDatabase(), cachetest.New(t)
	db.fail(8, ErrNone)
	db.fail(3, errDown)
	loaders, users := harness.Must(NewCachedLoaders(db, m)), harness.Must(NewCachedUsers(db, m))
	for range 2 {
		harness.Equal(t, "by position", each(loaders.Each, 1, 8, 9, 3, 1)(), "a, no such row, nil, down, a")
		harness.Equal(t, "by a field", call(users.List, byIDs(2, 1))(), "b a")
		harness.Equal(t, "with another field", call(users.Get, &Find{ID: new(int64(1)), Org: 20})(), ErrNone.Error())
		harness.Must(loaders.Save(bg, User{2, 10, "b"}))
	}
}
