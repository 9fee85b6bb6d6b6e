package gate

import "testing"

func TestAFlightLeavesTheTableBeforeItsWaitersWake(t *testing.T) {
	var flights Flights[int]
	flight, _ := flights.Join("key", 1, "")
	// Waking the waiters now panics, which stops Land at just that step.
	close(flight.Done)
	defer func() {
		if recover() == nil {
			t.Error("Land did not wake the waiters")
		}
		if _, leads := flights.Join("key", 1, ""); !leads {
			t.Error("a waiter that went round again met the same flight")
		}
	}()
	flights.Land(flight)
}

func TestAFlightIsOfOneKeyAndFingerprint(t *testing.T) {
	var flights Flights[int]
	first, _ := flights.Join("key", 1, "")
	if again, leads := flights.Join("key", 1, ""); leads || again != first {
		t.Error("an equal call did not join")
	}
	_, otherKey := flights.Join("other", 1, "")
	_, otherType := flights.Join("key", 2, "")
	if !otherKey || !otherType {
		t.Error("a different call joined")
	}
}
