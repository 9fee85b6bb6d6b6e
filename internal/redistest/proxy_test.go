package redistest_test

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
)

// proxied returns a proxy, a client behind it, and a client that goes around it.
func proxied(t *testing.T) (proxy *redistest.Proxy, client, direct *redis.Client) {
	t.Helper()
	server := redistest.Start(t)
	proxy = redistest.StartProxy(t, server.Addr)
	return proxy, impatient(t, proxy.Addr), server.Client()
}

func TestHoldsStopOneConnection(t *testing.T) {
	proxy, client, _ := proxied(t)
	for _, tt := range []struct {
		key       string
		hold      func(func([]byte) bool) *redistest.Hold
		whileHeld string
	}{
		{"command", proxy.Hold, ""},
		{"reply", proxy.HoldReply, "v"},
	} {
		hold := tt.hold(redistest.Containing("set", tt.key))
		done := make(chan error, 1)
		go func() { done <- client.Set(t.Context(), tt.key, "v", 0).Err() }()
		<-hold.Reached
		wantValue(t, client, tt.key, tt.whileHeld)
		if len(done) > 0 {
			t.Fatalf("SET returned while its %s was held", tt.key)
		}
		hold.Release()
		must(t, <-done)
		wantValue(t, client, tt.key, "v")
	}
}

func TestCutAfterNextCommandLosesOnlyTheReply(t *testing.T) {
	proxy, _, direct := proxied(t)
	proxy.CutAfterNextCommand()
	// A default client shakes hands, which is spared, and repeats the INCR.
	must(t, proxy.Client().Incr(t.Context(), "n").Err())
	wantValue(t, direct, "n", "2")
}

// answered pushes to a list after the fault, waits a moment for the reply, and hangs up. A client
// with a short deadline would not do: on a busy machine it may give up before it has sent.
func answered(t *testing.T, addr string, fault func()) bool {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	must(t, err)
	defer conn.Close()
	push := func(list string, wait time.Duration) error {
		_, err := io.WriteString(conn, "*3\r\n$5\r\nRPUSH\r\n$4\r\n"+list+"\r\n$1\r\nv\r\n")
		must(t, err)
		must(t, conn.SetReadDeadline(time.Now().Add(wait)))
		_, err = conn.Read(make([]byte, 16))
		return err
	}
	must(t, push("warm", time.Minute))
	fault()
	return push("list", 200*time.Millisecond) == nil
}

func TestThawDeliversAnAbandonedCommand(t *testing.T) {
	proxy, _, direct := proxied(t)
	if answered(t, proxy.Addr, proxy.Freeze) || direct.Exists(t.Context(), "list").Val() != 0 {
		t.Fatal("a command passed a frozen proxy")
	}
	proxy.Thaw()
	must(t, direct.BLPop(t.Context(), 10*time.Second, "list").Err())
}

func TestFreezeRepliesLetsCommandsRun(t *testing.T) {
	proxy, _, direct := proxied(t)
	if answered(t, proxy.Addr, proxy.FreezeReplies) {
		t.Fatal("a reply passed")
	}
	must(t, direct.BLPop(t.Context(), 10*time.Second, "list").Err())
}

func TestRefuseSparesWhatCutCloses(t *testing.T) {
	proxy, client, _ := proxied(t)
	proxy.Refuse(true)
	must(t, client.Ping(t.Context()).Err())
	proxy.Cut()
	for range 2 {
		if client.Ping(t.Context()).Err() == nil {
			t.Fatal("a command passed")
		}
	}
	proxy.Refuse(false)
	must(t, proxy.Client().Ping(t.Context()).Err())
}

func TestSlowProxyMissesADeadline(t *testing.T) {
	for name, slow := range map[string]func(*redistest.Proxy){
		"delay":    func(p *redistest.Proxy) { p.SetDelay(time.Hour, 1) },
		"throttle": func(p *redistest.Proxy) { p.Throttle(1) },
	} {
		proxy, client, _ := proxied(t)
		slow(proxy)
		if client.Ping(briefly(t)).Err() == nil {
			t.Errorf("%s: answered in time", name)
		}
		proxy.SetDelay(time.Millisecond, 1)
		proxy.Throttle(1 << 20)
		must(t, client.Ping(t.Context()).Err())
	}
}

func TestRoundTrips(t *testing.T) {
	proxy, _, _ := proxied(t)
	client, ctx := proxy.Client(), t.Context()
	check := func(what string, want int64, run func() error) {
		t.Helper()
		before := proxy.RoundTrips()
		must(t, run())
		if got := proxy.RoundTrips() - before; got != want {
			t.Errorf("%s: %d round trips, want %d", what, got, want)
		}
	}
	check("a command on a new connection", 1, func() error {
		return client.XAdd(ctx, &redis.XAddArgs{Stream: "log", Values: []string{"a", "b"}}).Err()
	})
	check("a blocking XREAD", 0, func() error {
		return client.XRead(ctx, &redis.XReadArgs{Streams: []string{"log", "0"}, Count: 1, Block: time.Second}).Err()
	})
	check("a large value", 1, func() error { return client.Set(ctx, "big", strings.Repeat("x", 1<<20), 0).Err() })
	check("a large reply", 1, func() error { return client.Get(ctx, "big").Err() })
	check("a long pipeline", 1, func() error {
		pipeline := client.Pipeline()
		for range 500 {
			pipeline.Set(ctx, "k", strings.Repeat("x", 1001), 0)
		}
		_, err := pipeline.Exec(ctx)
		return err
	})
}
