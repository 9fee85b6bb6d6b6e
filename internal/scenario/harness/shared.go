package harness

import (
	"flag"
	"os/exec"
	"strconv"
	"sync"
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
)

var (
	server            = shared[*redistest.Server]{launch: redistest.Launch}
	cluster           = shared[*redistest.Cluster]{launch: redistest.LaunchCluster}
	replicatedCluster = shared[*redistest.Cluster]{launch: redistest.LaunchReplicatedCluster}
	sentinel          = shared[*redistest.Sentinel]{launch: redistest.LaunchSentinel}
)

// Main runs a package's tests, and then stops the shared servers. Tests that mostly wait can run
// more of them in parallel than there are cores. Zero keeps the default, and -parallel still wins.
func Main(m *testing.M, parallel int) {
	if parallel > 0 {
		_ = flag.Set("test.parallel", strconv.Itoa(parallel))
	}
	defer server.close()
	defer cluster.close()
	defer replicatedCluster.close()
	defer sentinel.close()
	m.Run()
}

// shared is servers that are launched on first use, for tests that do not break them.
type shared[T interface{ Close() }] struct {
	launch func(...string) (T, error)

	once     sync.Once
	launched T
	running  bool
	err      error
}

func (s *shared[T]) get(tb testing.TB) T {
	tb.Helper()
	if _, err := exec.LookPath("redis-server"); err != nil {
		redistest.Start(tb) // skips or fails, and says why
	}
	s.once.Do(func() {
		s.launched, s.err = s.launch()
		s.running = s.err == nil
	})
	if s.err != nil {
		tb.Fatal(s.err)
	}
	return s.launched
}

func (s *shared[T]) close() {
	if s.running {
		s.launched.Close()
	}
}
