package redistest

import (
	"io"
	"sync"
)

// closers are the clients to close along with their servers.
type closers struct {
	mu   sync.Mutex
	list []io.Closer
}

func (c *closers) add(client io.Closer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.list = append(c.list, client)
}

func (c *closers) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, client := range c.list {
		_ = client.Close() // Its user may have closed it already.
	}
	c.list = nil
}
