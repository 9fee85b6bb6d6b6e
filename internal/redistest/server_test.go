package redistest_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/cachegen/cachegen/internal/redistest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantValue checks the value of a key, where "" stands for none.
func wantValue(t *testing.T, client redis.Cmdable, key, want string) {
	t.Helper()
	got, err := client.Get(t.Context(), key).Result()
	if got != want || err != nil && !errors.Is(err, redis.Nil) {
		t.Fatalf("GET %s = %q, %v; want %q", key, got, err, want)
	}
}

// impatient returns a client that obeys deadlines and sends nothing twice.
func impatient(t *testing.T, addr string) *redis.Client {
	t.Helper()
	client := redis.NewClient(&redis.Options{Addr: addr, MaxRetries: -1, DialerRetries: 1, ContextTimeoutEnabled: true})
	t.Cleanup(func() { client.Close() })
	must(t, client.Ping(t.Context()).Err())
	return client
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestRestartKeepsOnlyWhatWasSaved(t *testing.T) {
	server := redistest.Start(t)
	client := server.Client()
	must(t, client.Set(t.Context(), "k", "unsaved", 0).Err())
	must(t, server.Restart())
	wantValue(t, client, "k", "")

	must(t, client.Set(t.Context(), "k", "saved", 0).Err())
	must(t, client.Save(t.Context()).Err())
	must(t, client.Set(t.Context(), "k", "newer", 0).Err())
	server.Stop()
	must(t, server.Restart())
	wantValue(t, client, "k", "saved")
}

func TestTakenPortIsNotMistakenForTheServer(t *testing.T) {
	server := redistest.Start(t)
	server.Stop()
	rival, err := net.Listen("tcp", server.Addr)
	must(t, err)
	defer rival.Close()
	if err := server.Restart(); err == nil || !strings.Contains(err.Error(), "the port is taken") {
		t.Fatalf("Restart on a taken port: %v", err)
	}
}

func TestFrozenServerAnswersAfterThaw(t *testing.T) {
	server := redistest.Start(t)
	client := impatient(t, server.Addr)
	must(t, server.Freeze())
	if client.Ping(briefly(t)).Err() == nil {
		t.Fatal("a frozen server answered")
	}
	must(t, server.Thaw())
	must(t, client.Ping(t.Context()).Err())
}

func TestArgumentsReachTheServer(t *testing.T) {
	client := redistest.Start(t, "--maxmemory", "3mb").Client()
	if got := client.ConfigGet(t.Context(), "maxmemory").Val()["maxmemory"]; got != "3145728" {
		t.Errorf("maxmemory = %q", got)
	}
	if _, err := redistest.Launch("--maxmemory", "plenty"); err == nil || !strings.Contains(err.Error(), "plenty") {
		t.Errorf("Launch with a bad argument: %v", err)
	}
}

// verdict records how a test would have ended.
type verdict struct {
	testing.TB
	text string
}

func (v *verdict) Skipf(format string, args ...any) {
	v.text = "skip: " + fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func (v *verdict) Fatal(args ...any) {
	v.text = "fail: " + fmt.Sprint(args...)
	runtime.Goexit()
}

func TestMissingServerSkipsUnlessRequired(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for required, want := range map[string]string{"": "skip", "1": "fail"} {
		t.Setenv("CACHEGEN_REQUIRE_REDIS", required)
		v, ended := &verdict{TB: t}, make(chan struct{})
		go func() {
			defer close(ended)
			redistest.Start(v)
		}()
		<-ended
		if !strings.HasPrefix(v.text, want) || !strings.Contains(v.text, "redis-server") {
			t.Errorf("with CACHEGEN_REQUIRE_REDIS=%q: %q, want a %s that names redis-server", required, v.text, want)
		}
	}
}

func TestRestartFromAnySnapshot(t *testing.T) {
	server := redistest.Start(t)
	client := server.Client()
	snapshots := map[string]redistest.Snapshot{}
	for _, value := range []string{"older", "newer"} {
		must(t, client.Set(t.Context(), "k", value, 0).Err())
		snapshot, err := server.Snapshot()
		must(t, err)
		snapshots[value] = snapshot
	}
	for value, snapshot := range snapshots {
		must(t, client.Del(t.Context(), "k").Err())
		must(t, server.RestartFrom(snapshot))
		wantValue(t, client, "k", value)
	}
	must(t, server.Restart())
	wantValue(t, client, "k", "")
}
