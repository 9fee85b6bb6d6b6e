package hosted

import (
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cachegen/cachegen/internal/scenario/harness"
)

// printed keeps what go-redis would write to stderr.
var printed printout

type printout struct {
	mu    sync.Mutex
	lines []string
}

func (p *printout) Printf(_ context.Context, format string, _ ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lines = append(p.lines, format)
}

func (p *printout) take() (lines []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	lines, p.lines = p.lines, nil
	return lines
}

// It is not parallel, since go-redis has one logger.
func TestClosePrintsNothingAndLeavesNoConnection(t *testing.T) {
	for name, find := range (harness.Deployments{"standalone": harness.Standalone, "cluster": harness.Cluster, "sentinel": harness.Sentinel}) {
		t.Run(name, func(t *testing.T) {
			w, link := newWorld(t, find(t)), new(tap)
			client := w.Client(func(ctx context.Context, network, addr string) (net.Conn, error) {
				if !slices.Contains(w.Addrs, addr) {
					return dial(ctx, network, addr) // to a Sentinel, which is the client's own
				}
				return link.Dial(ctx, network, addr)
			})
			if name == "sentinel" {
				w.Check(client.Ping(bg).Err()) // it prints which Sentinel it chose
			}
			theirs := link.open.Load()
			printed.take()
			for i := range 12 {
				n := w.node(harness.Using(client))
				w.update(n, upTo(i%3)...)
				w.Check(n.Close())
			}
			w.Eventually("our connections are closed", func() bool { return link.open.Load() <= theirs })
			harness.Equal(t, "printed", printed.take(), nil)
		})
	}
}

func TestTheStepsOfAWriteAfterCloseShareAConnection(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	var dials atomic.Int64
	link := &tap{dialing: func() error { dials.Add(1); return nil }}
	n := w.node(sharded, harness.Using(w.Client(link.Dial)))
	w.Check(n.Close())
	w.Eventually("a write dials once", func() bool { // a dial from before Close may come late
		before := dials.Load()
		w.update(n, 1)
		return dials.Load() == before+1
	})
}
