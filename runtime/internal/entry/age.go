package entry

import "time"

// Age is what an entry is still good for.
type Age uint8

// The ages, oldest first.
const (
	Gone  Age = iota
	Stale     // only as the answer to a failed load
	Due       // a hit, which should be reloaded
	Fresh
)

// Judge places an entry that was stored age ago, and says how long that verdict holds.
// refresh is 0 if the cache has none.
func Judge(age, life, keep, refresh time.Duration) (verdict Age, holds time.Duration) {
	switch {
	case age >= keep:
		return Gone, 0
	case age >= life:
		return Stale, keep - age
	case refresh == 0:
		return Fresh, life - age
	case age >= refresh:
		return Due, life - age
	default:
		return Fresh, min(life, refresh) - age
	}
}

// Hit reports whether an entry of this age answers a read with no load.
func (a Age) Hit() bool { return a >= Due }
