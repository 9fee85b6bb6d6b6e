package local

import (
	"strconv"
	"sync"
	"testing"
)

func targetsOf(m *Marks, names ...string) Targets {
	var hashes []byte
	for _, name := range names {
		hashes = m.Hash(hashes, name)
	}
	return Targets(hashes)
}

func TestAWriteVoidsEarlierStampsOfItsTargets(t *testing.T) {
	m := NewMarks()
	before := m.Stamp()
	after := m.Write([]string{"tag"}, nil)
	m.Write([]string{"unrelated"}, nil)
	if m.Untouched(targetsOf(m, "key", "tag"), before) {
		t.Error("a copy from before the write is valid")
	}
	if !m.Untouched(targetsOf(m, "key", "tag"), after) || !m.Untouched(targetsOf(m, "key"), before) {
		t.Error("a copy that the write does not concern is void")
	}
	m.WriteAll()
	if m.Untouched(targetsOf(m, "key"), after) || !m.Untouched(targetsOf(m, "key"), m.Stamp()) {
		t.Error("WriteAll must void all earlier stamps, and no later one")
	}
}

// A put looks for rivals in before. A write between that look and its own count would go unseen.
func TestNoWriteComesBetweenBeforeAndTheCount(t *testing.T) {
	m := NewMarks()
	var rivals sync.WaitGroup
	defer rivals.Wait()
	for range 100 {
		var seen Stamp
		count := m.Write([]string{"key"}, func() {
			seen = m.Stamp()
			if m.mu.TryLock() {
				m.mu.Unlock()
				m.Write([]string{"key"}, nil)
			}
			rivals.Go(func() { m.Write([]string{"key"}, nil) })
		})
		if count != seen+1 {
			t.Fatalf("before saw the count %d, and the write has %d", seen, count)
		}
	}
}

func TestWritesSeldomVoidOtherTargets(t *testing.T) {
	const writes, others = 10_000, 10_000
	m := NewMarks()
	before := m.Stamp()
	for i := range writes {
		m.Write([]string{"written" + strconv.Itoa(i)}, nil)
	}
	void := 0
	for i := range others {
		if !m.Untouched(targetsOf(m, "other"+strconv.Itoa(i)), before) {
			void++
		}
	}
	if void > others/50 { // about 54 are expected
		t.Errorf("%d of %d other targets are void", void, others)
	}
}
