package redistest

import (
	"errors"
	"os"
	"os/exec"
	"testing"
)

const requireEnv = "CACHEGEN_REQUIRE_REDIS"

// Start is [Launch] for a test.
func Start(tb testing.TB, args ...string) *Server {
	tb.Helper()
	s, err := Launch(args...)
	return adopt(tb, s, err)
}

// StartCluster is [LaunchCluster] for a test.
func StartCluster(tb testing.TB, args ...string) *Cluster {
	tb.Helper()
	c, err := LaunchCluster(args...)
	return adopt(tb, c, err)
}

// StartReplicatedCluster is [LaunchReplicatedCluster] for a test.
func StartReplicatedCluster(tb testing.TB, args ...string) *Cluster {
	tb.Helper()
	c, err := LaunchReplicatedCluster(args...)
	return adopt(tb, c, err)
}

// StartSentinel is [LaunchSentinel] for a test.
func StartSentinel(tb testing.TB, args ...string) *Sentinel {
	tb.Helper()
	s, err := LaunchSentinel(args...)
	return adopt(tb, s, err)
}

// StartProxy is [NewProxy] for a test.
func StartProxy(tb testing.TB, targets ...string) *Proxy {
	tb.Helper()
	p, err := NewProxy(targets...)
	return adopt(tb, p, err)
}

// StartTolerantCluster is [LaunchTolerantCluster] for a test.
func StartTolerantCluster(tb testing.TB, args ...string) *Cluster {
	tb.Helper()
	c, err := LaunchTolerantCluster(args...)
	return adopt(tb, c, err)
}

// StartOneMaster is [LaunchOneMaster] for a test.
func StartOneMaster(tb testing.TB, args ...string) *Server {
	tb.Helper()
	s, err := LaunchOneMaster(args...)
	return adopt(tb, s, err)
}

// StartThreeSentinels is [LaunchThreeSentinels] for a test.
func StartThreeSentinels(tb testing.TB, args ...string) *Sentinel {
	tb.Helper()
	s, err := LaunchThreeSentinels(args...)
	return adopt(tb, s, err)
}

// StartShards is [LaunchShards] for a test.
func StartShards(tb testing.TB, args ...string) *Shards {
	tb.Helper()
	s, err := LaunchShards(args...)
	return adopt(tb, s, err)
}

// StartSlowLink is [NewSlowLink] for a test.
func StartSlowLink(tb testing.TB, targets ...string) *SlowLink {
	tb.Helper()
	l, err := NewSlowLink(targets...)
	return adopt(tb, l, err)
}

// StartTLSFront is [NewTLSFront] for a test.
func StartTLSFront(tb testing.TB, targets ...string) *TLSFront {
	tb.Helper()
	f, err := NewTLSFront(targets...)
	return adopt(tb, f, err)
}

// adopt ties what was launched to the test's lifetime.
func adopt[T interface{ Close() }](tb testing.TB, launched T, err error) T {
	tb.Helper()
	if errors.Is(err, exec.ErrNotFound) && os.Getenv(requireEnv) == "" {
		tb.Skipf("%v (set %s=1 to fail instead of skipping)", err, requireEnv)
	}
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(launched.Close)
	return launched
}
