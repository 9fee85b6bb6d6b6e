package read

import "sync/atomic"

// coldAfter is how many misses in a row make the next one likely.
const coldAfter = 8

// A streak counts a reader's last misses in Redis. A claim finds an entry as well as a fetch does,
// but costs Redis a script and shares no round trip. So it replaces the fetch only in a cold cache.
type streak struct{ misses atomic.Int32 }

func (s *streak) cold() bool { return s.misses.Load() >= coldAfter }

// note writes only on a change, so that hits on several cores share no memory that is written.
func (s *streak) note(missed bool) {
	switch n := s.misses.Load(); {
	case missed && n < coldAfter:
		s.misses.Store(n + 1)
	case !missed && n > 0:
		s.misses.Store(0)
	}
}
