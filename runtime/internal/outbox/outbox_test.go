package outbox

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
func deliver(t *testing.T, o *Outbox, meanwhile func()) (sent []key.Target) {
	t.Helper()
	if err := o.Deliver(func(targets []key.Target) error {
		sent = targets
		meanwhile()
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return sent
}

func holds(t *testing.T, o *Outbox, want ...key.Target) {
	t.Helper()
	if o.Len() != len(want) {
		t.Fatalf("%d targets are queued, want %d", o.Len(), len(want))
	}
	if got := deliver(t, o, func() {}); !slices.Equal(got, want) || o.Len() != 0 {
		t.Fatalf("sent %v and kept %d, want %v and none", got, o.Len(), want)
	}
}

func TestATargetStaysUntilItIsAcknowledged(t *testing.T) {
	o, lost := New(), errors.New("lost")
	o.Add(user(1))
	o.Add(user(1))
	err := o.Deliver(func([]key.Target) error {
		if o.Len() != 1 {
			t.Errorf("%d targets are queued during the delivery, want 1", o.Len())
		}
		return lost
	})
	if !errors.Is(err, lost) {
		t.Fatalf("got %v, want the sender's error", err)
	}
	holds(t, o, user(1)...)
}

func TestAnAcknowledgementSparesWhatWasQueuedSince(t *testing.T) {
	o := New()
	o.Add(user(1))
	o.Add(user(2))
	deliver(t, o, func() { o.Add(user(1)) })
	holds(t, o, user(1)...)

	o.Add([]key.Target{users})
	deliver(t, o, func() { o.Add(user(1)) })
	holds(t, o, users)
}

func TestAnOverflowCollapses(t *testing.T) {
	o := New()
	overflow := func() {
		for id := range 2 * Limit {
			if o.Add(user(id)); o.Len() > Limit {
				t.Fatalf("%d targets are queued", o.Len())
			}
		}
	}
	overflow()
	holds(t, o, users)

	o.Add(user(1))
	deliver(t, o, overflow)
	holds(t, o, users)
}
