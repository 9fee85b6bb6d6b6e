package gate

import "testing"

func TestAFlightLeavesTheTableBeforeItsWaitersWake(t *testing.T) {
	var flights Flights[int]
	flight, _ := flights.Join("key", 1, Caller{})
	// Waking the waiters now panics, which stops Finish at just that step.
	close(flight.Done)
	defer func() {
		if recover() == nil {
			t.Error("Finish did not wake the waiters")
		}
		if _, leads := flights.Join("key", 1, Caller{}); !leads {
			t.Error("a waiter that tried again met the same flight")
		}
	}()
	flights.Finish(flight, 0)
}

func TestAFlightIsOfOneKeyAndFingerprint(t *testing.T) {
	var flights Flights[int]
	first, _ := flights.Join("key", 1, Caller{})
	if again, leads := flights.Join("key", 1, Caller{}); leads || again != first {
		t.Error("an equal call did not join")
	}
	_, otherKey := flights.Join("other", 1, Caller{})
	_, otherType := flights.Join("key", 2, Caller{})
	if !otherKey || !otherType {
		t.Error("a different call joined")
	}
}

func TestOnlyAWaitThatClosesACycleIsRefused(t *testing.T) {
	var flights Flights[int]
	a, _ := flights.Join("a", 1, Caller{})
	inner, _ := flights.Join("inner", 1, Caller{Inside: &a.Load})
	b, _ := flights.Join("b", 1, Caller{Goroutine: "second"})
	c, _ := flights.Join("c", 1, Caller{})
	defer flights.Finish(b, 0)

	stop, first := Caller{Inside: &inner.Load}.Await(&b.Load)
	_, second := Caller{Goroutine: "second"}.Await(&c.Load)
	_, outsider := Caller{}.Await(&a.Load)
	if !first || !second || !outsider {
		t.Fatal("a wait that can end was refused")
	}
	if _, ok := (Caller{Inside: &c.Load}).Await(&a.Load); ok {
		t.Error("c may wait for a, which waits for b, which waits for c")
	}
	stop()
	if _, ok := (Caller{Inside: &c.Load}).Await(&a.Load); !ok {
		t.Error("a wait that has ended still counts")
	}
}
