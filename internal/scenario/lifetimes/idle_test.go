package lifetimes

import (
	"testing"
	"time"
)

func TestIdleCountsFromTheLastRead(t *testing.T) {
	inProcess(t, func(w *world) {
		repo := open(w, NewCachedAssorted, w.peer())
		// The short gaps are reads that need no record of their own.
		for _, gap := range []time.Duration{0, idle - 1, idle / 10, idle - 1, 1, idle / 8, idle - 1} {
			time.Sleep(gap)
			w.read(repo.Idle, 1)
		}
		w.expectLoads(1, 1)
		time.Sleep(idle + idle/8)
		w.read(repo.Idle, 1)
		w.expectLoads(1, 2)
	})
}

func TestReadsDoNotLengthenTTL(t *testing.T) {
	inProcess(t, func(w *world) {
		repo := open(w, NewCachedAssorted, w.peer())
		for range 3601 {
			w.read(repo.Idle, 1)
			time.Sleep(time.Second)
		}
		w.expectLoads(1, 2)
	})
}

func TestLocalHitsOfAnyProcessKeepAnEntry(t *testing.T) {
	onRedis(t, func(w *world) {
		m := w.peer()
		maker, reader := open(w, NewCachedAssorted, w.peer()), open(w, NewCachedAssorted, m)
		began := time.Now()
		w.read(maker.Idle, 1)
		for time.Since(began) < 2*idle {
			w.read(reader.Idle, 1)
			time.Sleep(5 * time.Millisecond)
		}
		w.read(maker.Idle, 1)
		w.expectLoads(1, 1)
		if s, most := m.Stats()["idle"], uint64(time.Since(began)/(idle/8))+2; s.RemoteHits > most {
			w.Errorf("%d of %d reads went to Redis, want at most %d", s.RemoteHits, s.RemoteHits+s.LocalHits, most)
		}

		w.awaitNoKeys("idle:*")
		w.read(reader.Idle, 1)
		w.expectLoads(1, 2)
	})
}

func TestReloadIsNotARead(t *testing.T) {
	everywhere(t, func(w *world) {
		m := w.peer()
		repo := open(w, NewCachedUnattended, m)
		w.read(repo.Fading, 1)
		w.awaitLoads(w.src, 1, 2)
		w.awaitNoKeys("fading:*")
		w.awaitQuiet(1)
		if n, most := w.src.LoadsOf(1), int((idle+period)/period)+1; n > most {
			w.Errorf("%d loads for one read, want at most %d", n, most)
		}
		w.awaitNoKeys("#due:*")
		w.read(repo.Fading, 1)
		w.expectMisses(m, "fading", 2)
	})
}

func TestReloadNeverRevivesAnIdleEntry(t *testing.T) {
	everywhere(t, func(w *world) {
		m := w.peer()
		repo := open(w, NewCachedUnattended, m)
		w.read(repo.Fading, 1)
		held := w.Hold(&w.src.AfterLoad, 1)
		w.Await("a reload", held.Reached)
		time.Sleep(idle + period)
		w.awaitNoKeys("fading:*")
		ended := m.Stats()["fading"].Refreshes
		held.Release()
		awaitRefreshes(w, m, "fading", ended+1)
		w.read(repo.Fading, 1)
		w.expectMisses(m, "fading", 2)
	})
}

func TestScheduleEndsWhenNoProcessIsLeft(t *testing.T) {
	onRedis(t, func(w *world) {
		m := w.peer()
		w.read(open(w, NewCachedUnattended, m).Fading, 1)
		w.Check(m.Close())
		if len(w.keys("#due:*")) != 1 {
			w.Fatalf("no schedule among %q", w.keys("*"))
		}
		w.awaitNoKeys("#due:*")
		w.awaitNoKeys("fading:*")
		w.ExpectKeysToExpire()
	})
}
