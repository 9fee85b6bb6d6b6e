package redistest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
)

const setBoth = `redis.call('SET', KEYS[1], 'v') return redis.call('SET', KEYS[2], 'v')`

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

// keyOn returns a key that the locator gives to a server.
func keyOn(server *redistest.Server, locate func(string) *redistest.Server) string {
	for i := 0; ; i++ {
		if key := fmt.Sprint("key", i); locate(key) == server {
			return key
		}
	}
}

func TestOneMasterRefusesKeysOfSeveralSlots(t *testing.T) {
	t.Parallel()
	server := redistest.StartOneMaster(t)
	client := server.Client()
	must(t, client.Eval(t.Context(), setBoth, []string{"{a}1", "{a}2"}).Err())
	must(t, client.Set(t.Context(), "b", "v", 0).Err())
	wantError(t, client.Eval(t.Context(), setBoth, []string{"a", "b"}).Err(), "CROSSSLOT")

	aware := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{server.Addr}})
	defer aware.Close()
	wantValue(t, aware, "b", "v")
}

func TestShardsRouteByTheFirstKey(t *testing.T) {
	shards := redistest.StartShards(t)
	client, ctx := shards.Client(), t.Context()
	for _, server := range shards.Servers {
		key := keyOn(server, shards.ServerOf)
		must(t, client.Set(ctx, key, key, 0).Err())
		wantValue(t, server.Client(), key, key)
	}

	a, b := keyOn(shards.Servers[0], shards.ServerOf), keyOn(shards.Servers[1], shards.ServerOf)
	must(t, client.Del(ctx, b).Err())
	must(t, redis.NewScript(setBoth).Run(ctx, client, []string{a, b}).Err())
	wantValue(t, client, a, "v")
	wantValue(t, client, b, "")
	wantValue(t, shards.ServerOf(a).Client(), b, "v")

	for i := range 20 {
		tagged := fmt.Sprint(i, "{", a, "}")
		must(t, client.Eval(ctx, setBoth, []string{a, tagged}).Err())
		wantValue(t, client, tagged, "v")
	}
}

func TestShardsCarryPipelinesAndStreams(t *testing.T) {
	client, ctx := redistest.StartShards(t).Client(), t.Context()
	pipeline := client.Pipeline()
	var reads []*redis.XStreamSliceCmd
	for i := range 100 {
		stream := fmt.Sprint("log", i)
		pipeline.XAdd(ctx, &redis.XAddArgs{Stream: stream, Values: []string{"text", stream + "\r\n*2"}})
		reads = append(reads, pipeline.XRead(ctx, &redis.XReadArgs{Streams: []string{stream, "0"}, Count: 1, Block: time.Second}))
	}
	_, err := pipeline.Exec(ctx)
	must(t, err)
	for i, read := range reads {
		if got := read.Val()[0].Messages[0].Values["text"]; got != fmt.Sprint("log", i, "\r\n*2") {
			t.Errorf("stream %d holds %q", i, got)
		}
	}
}

func TestShardsRefuseCommandsWithNoKey(t *testing.T) {
	client := redistest.StartShards(t).Client()
	for _, command := range [][]any{{"info"}, {"time"}, {"cluster", "shards"}, {"script", "load", "return 1"}, {"eval", "return 1", 0, "arg"}, {"get"}} {
		wantError(t, client.Do(t.Context(), command...).Err(), "unsupported command")
	}
	must(t, client.Ping(t.Context()).Err())
}
