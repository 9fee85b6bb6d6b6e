package local

import "sync"

const segments = 64

// usage estimates how much of a bigcache each cache takes up. bigcache frees the oldest bytes first,
// and nothing else. So it holds just the last bytes that were written, whether replaced since or not.
type usage struct {
	segmentLen int64

	mu       sync.Mutex
	written  int64
	accounts map[string]*account
}

// An account holds what one cache wrote in each of the last segments.
type account [segments]struct{ segment, bytes int64 }

func (u *usage) open(cache string) *account {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.accounts == nil {
		u.accounts = map[string]*account{}
	}
	if u.accounts[cache] == nil {
		u.accounts[cache] = new(account)
	}
	return u.accounts[cache]
}

func (u *usage) add(owner *account, n int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	segment := u.written / u.segmentLen
	line := &owner[segment%segments]
	if line.segment != segment {
		line.segment, line.bytes = segment, 0
	}
	line.bytes += int64(n)
	u.written += int64(n)
}

func (u *usage) of(cache string) (total int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if owner := u.accounts[cache]; owner != nil {
		for _, line := range owner {
			if line.segment > u.written/u.segmentLen-segments {
				total += int(line.bytes)
			}
		}
	}
	return total
}
