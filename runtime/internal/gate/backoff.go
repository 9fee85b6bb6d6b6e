package gate

import (
	"sync"
	"time"
)

const (
	firstBackoff = 50 * time.Millisecond
	mostFailures = 100_000 // keys remembered
)

// Backoff spaces out the loads of keys whose source keeps failing while there is an old value to serve.
type Backoff struct {
	mu       sync.RWMutex
	failures map[string]failure
}

type failure struct {
	err   error
	next  time.Duration
	until time.Time
}

// Failed notes a failed load, and returns how long to leave the key alone. One failure costs no
// wait; each further one doubles it, up to longest.
func (b *Backoff) Failed(key string, err error, longest time.Duration) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failures == nil || len(b.failures) >= mostFailures {
		b.failures = map[string]failure{}
	}
	wait := b.failures[key].next
	b.failures[key] = failure{err, min(max(2*wait, firstBackoff), longest), time.Now().Add(wait)}
	return wait
}

// Succeeded forgets the key's failures.
func (b *Backoff) Succeeded(key string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.failures, key)
}

// Active returns the key's last error if it is still to be left alone.
func (b *Backoff) Active(key string) error {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if f, ok := b.failures[key]; ok && time.Now().Before(f.until) {
		return f.err
	}
	return nil
}
