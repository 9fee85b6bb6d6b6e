package history

import (
	"sync"

	"github.com/cachegen/cachegen/internal/redistest"
)

// A seat is the place of one process. When its node is killed, a new one takes it.
type seat struct {
	proxies []*redistest.Proxy
	// mu is held for reading during a call. Only the saboteur changes node.
	mu   sync.RWMutex
	node *node
}

// refuse cuts the seat off from Redis, or lets it connect again.
func (s *seat) refuse(on bool) {
	for _, p := range s.proxies {
		if p.Refuse(on); on {
			p.Cut()
		}
	}
}
