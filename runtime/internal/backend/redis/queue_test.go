package redis

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/cachegen/cachegen/runtime/internal/key"
)

var users = key.NewSpace("p").All("users", "")

func user(id int) []key.Target {
	return []key.Target{{Name: "p:users:" + strconv.Itoa(id), Parent: users.Name}}
}

// deliver returns what was sent. meanwhile runs before the acknowledgement.
func deliver(t *testing.T, q *queue, meanwhile func()) (sent []key.Target) {
	t.Helper()
	if err := q.deliver(func(targets []key.Target) error {
		sent = targets
		meanwhile()
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return sent
}

func holds(t *testing.T, q *queue, want ...key.Target) {
	t.Helper()
	if q.len() != len(want) {
		t.Fatalf("%d targets are queued, want %d", q.len(), len(want))
	}
	if got := deliver(t, q, func() {}); !slices.Equal(got, want) || q.len() != 0 {
		t.Fatalf("sent %v and kept %d, want %v and none", got, q.len(), want)
	}
}

func TestATargetStaysUntilItIsAcknowledged(t *testing.T) {
	q, lost := new(queue), errors.New("lost")
	q.add(user(1))
	q.add(user(1))
	err := q.deliver(func([]key.Target) error {
		if q.len() != 1 {
			t.Errorf("%d targets are queued during the delivery, want 1", q.len())
		}
		return lost
	})
	if !errors.Is(err, lost) {
		t.Fatalf("got %v, want the sender's error", err)
	}
	holds(t, q, user(1)...)
}

func TestAnAcknowledgementSparesWhatWasQueuedSince(t *testing.T) {
	q := new(queue)
	q.add(user(1))
	q.add(user(2))
	deliver(t, q, func() { q.add(user(1)) })
	holds(t, q, user(1)...)

	q.add([]key.Target{users})
	deliver(t, q, func() { q.add(user(1)) })
	holds(t, q, users)
}

func TestAnOverflowCollapses(t *testing.T) {
	q := new(queue)
	overflow := func() {
		for id := range 2 * queueLimit {
			if q.add(user(id)); q.len() > queueLimit {
				t.Fatalf("%d targets are queued", q.len())
			}
		}
	}
	overflow()
	holds(t, q, users)

	q.add(user(1))
	deliver(t, q, overflow)
	holds(t, q, users)
}

func TestTwoTagsOfOneKindMayBeOfTwoCaches(t *testing.T) {
	space := key.NewSpace("p")
	tag := func(id int) []key.Target {
		return []key.Target{{Name: space.TagHead("org") + ":" + strconv.Itoa(id), Parent: space.Kind("org").Name}}
	}
	for _, c := range []struct {
		queued, next []key.Target
		want         bool
	}{{nil, tag(1), false}, {user(1), user(2), false}, {user(1), tag(1), true}, {tag(1), user(1), true}, {tag(1), tag(2), true}} {
		q := new(queue)
		if q.add(c.queued); q.holdsOtherCaches(space, c.next) != c.want {
			t.Errorf("%v after %v: want %v", c.next, c.queued, c.want)
		}
	}
}

func TestTheQueueOfABusyProcessEmpties(t *testing.T) {
	space, q := key.NewSpace("p"), new(queue)
	pages := []key.Target{space.All("pages", "")}
	for range 2 { // each failure starts the count again
		q.add(user(1))
		rounds := 0
		for ; q.len() > 0 && rounds < 100; rounds++ {
			deliver(t, q, func() {
				if q.holdsOtherCaches(space, pages) {
					q.addAgain(pages)
				}
			})
		}
		if rounds != mostRepeats+1 {
			t.Errorf("it took %d deliveries, want %d", rounds, mostRepeats+1)
		}
	}
}
