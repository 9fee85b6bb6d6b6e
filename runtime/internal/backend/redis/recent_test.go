package redis

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestTheIndexAgreesWithTheLog(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Names are long, so that generations are forgotten.
	target := func() string { return strings.Repeat("k", 20_000) + strconv.Itoa(random.IntN(20)) }
	write := func() string { return strconv.Itoa(random.IntN(3)) }
	log := []record{{position: position{id: "0"}}}
	var index recent
	index.reset(log[0].position)
	var answers [2]int
	forgotten := 0
	for i := 1; i < 1000; i++ {
		log = append(log, record{position: position{strconv.Itoa(i), write()}, targets: target(), unknown: i%400 == 0})
		index.add(&log[i])

		since, name, own := max(i-random.IntN([]int{30, 300}[i%2]), 0), target(), write()
		got := false
		if _, found := index.pass(log[since].position, own, func(touched func(string) bool) { got = touched(name) }); !found {
			forgotten++
			continue
		}
		want := slices.ContainsFunc(log[since+1:], func(r record) bool { return r.unknown || r.targets == name && r.write != own })
		if got != want {
			t.Fatalf("with %d records, after record %d: got %t, want %t", i, since, got, want)
		}
		if got {
			answers[1]++
		} else {
			answers[0]++
		}
	}
	if min(answers[0], answers[1], forgotten) < 50 {
		t.Errorf("too few of a kind: %v answers, and %d records forgotten", answers, forgotten)
	}

	index.reset(position{id: "new"})
	if _, found := index.pass(log[len(log)-1].position, "", nil); found {
		t.Error("a record from before a gap is still in the index")
	}
}

func TestACallerJoinsNoRoundThatHasStarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rs rounds
		var runs atomic.Int64
		early, released := errors.New("an early run"), make(chan struct{})
		task := func() error {
			if runs.Add(1) > mostRounds {
				return nil
			}
			<-released
			return early
		}
		for i := range mostRounds + 100 {
			go func() {
				if err := rs.join(context.Background(), task); errors.Is(err, early) != (i < mostRounds) {
					t.Errorf("caller %d got %v", i, err)
				}
			}()
			synctest.Wait()
		}
		close(released)
		if synctest.Wait(); runs.Load() != mostRounds+1 {
			t.Errorf("got %d runs, want %d", runs.Load(), mostRounds+1)
		}
	})
}
