package gate

import (
	"sync"
	"time"
)

// Every calls renew at each interval, until that returns false or stop is called. No call is
// running once stop returns. It costs no goroutine unless the interval passes.
func Every(interval time.Duration, renew func() bool) (stop func()) {
	var (
		mu      sync.Mutex
		timer   *time.Timer
		stopped bool
	)
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(interval, func() {
		mu.Lock()
		defer mu.Unlock()
		if !stopped && renew() {
			timer.Reset(interval)
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
		timer.Stop()
	}
}
