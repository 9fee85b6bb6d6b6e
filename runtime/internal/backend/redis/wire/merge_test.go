package wire

import (
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

// A bench is one server, and a client that takes it for the only one.
type bench struct {
	*testing.T
	server *redistest.Server
	redis  *redis.Client
	client *Client
}

var space = key.NewSpace("app")

func newBench(t *testing.T) *bench {
	t.Parallel()
	b := &bench{T: t, server: redistest.Start(t)}
	b.redis = b.server.Client()
	var err error
	b.client, err = New(b.redis, Config{Space: space, Timeout: time.Minute})
	b.check(err)
	b.client.SetOneServer()
	return b
}

func (b *bench) check(err error) {
	if b.Helper(); err != nil {
		b.Fatal(err)
	}
}

// trip sends the scripts as the requests of one trip.
func (b *bench) trip(scripts ...[]Op) (replies [][]Reply) {
	b.Helper()
	var requests []*request
	for _, ops := range scripts {
		requests = append(requests, &request{scripts: [][]Op{ops}})
	}
	if trouble := b.client.exchange(b.Context(), b.redis, requests); trouble != nil {
		b.Fatal(trouble)
	}
	for i, r := range requests {
		r.outcome = r.refusal
		replies = append(replies, r.repliesTo(0, len(scripts[i])))
	}
	return replies
}

func (b *bench) exists(key string) bool { return b.redis.Exists(b.Context(), key).Val() == 1 }

func onLog(args ...any) Op { return Op{Key: space.Log(), More: []string{space.End()}, Args: args} }

func claim(key string) []Op { return []Op{NewOp(key, "claim", 30_000, 0)} }

func evict(key string) []Op { return []Op{NewOp(key, "delete"), onLog("log", "w"+key, key, true)} }

// load is the commit of a load that began at the log's present end.
func (b *bench) load(key string) []Op {
	end := b.trip([]Op{NewOp(space.Log(), "position")})[0][0]
	return []Op{
		onLog("since", end.Field(0).Text(), end.Field(1).Text()),
		NewOp(key, "settle", 0, "open", "", "", Token(), " body", 30_000, 0, 30_000, 30_000),
	}
}

func TestTheWritesOfATripShareAScriptAndARecord(t *testing.T) {
	b := newBench(t)
	replies := b.trip(evict("a"), evict("b"), evict("c"))
	records := b.redis.XRange(b.Context(), space.Log(), "-", "+").Val()
	if len(records) != 1 || records[0].Values["t"] != "a b c" {
		t.Fatalf("the log holds %v", records)
	}
	for _, r := range replies {
		if id := r[1].Text(); id != records[0].ID {
			t.Errorf("a write got the id %q, want %q", id, records[0].ID)
		}
	}
	if got, want := b.redis.Get(b.Context(), space.End()).Val(), "1 "+records[0].ID+" wa+"; got != want {
		t.Errorf("the end key holds %q, want %q", got, want)
	}
}

func TestCallersInATripShareThePosition(t *testing.T) {
	b := newBench(t)
	position := []Op{{Key: space.Log(), Args: []any{"position"}, Common: true}}
	replies := b.trip(position, claim("a"), position)
	counts, err := b.server.CommandCounts()
	b.check(err)
	if first, second := replies[0][0].Field(0).Text(), replies[2][0].Field(0).Text(); first == "" || first != second || counts["xrevrange"] != 1 {
		t.Errorf("got %q and %q from %d reads of the log", first, second, counts["xrevrange"])
	}
}

func TestEachPartHasATokenOfItsOwn(t *testing.T) {
	b := newBench(t)
	replies := b.trip(claim("a"), evict("a"), claim("a"))
	if first, second := replies[0][0].Field(0).Text(), replies[2][0].Field(0).Text(); first == second || len(first) != 20 {
		t.Errorf("the claims before and after a write got %q and %q", first, second)
	}
}

func TestASettleSeesTheWritesOfEarlierParts(t *testing.T) {
	b := newBench(t)
	b.trip(b.load("first"), evict("a"), b.load("a"), b.load("b"))
	if b.exists("a") || !b.exists("b") {
		t.Errorf("stored: the key that was written %t, the other %t", b.exists("a"), b.exists("b"))
	}
}

func TestEachPartReadsTheLogFromItsOwnStart(t *testing.T) {
	b := newBench(t)
	before := b.load("a")
	b.trip(evict("a"), evict("b"))
	after := b.load("b")
	for _, parts := range [][][]Op{{before, after}, {after, before}} {
		b.check(b.redis.Del(b.Context(), "b").Err())
		if b.trip(parts...); b.exists("a") || !b.exists("b") {
			t.Errorf("stored: the load from before the write %t, the one from after %t", b.exists("a"), b.exists("b"))
		}
	}
}

func TestAPartThatFailsLeavesTheOthersWhole(t *testing.T) {
	b := newBench(t)
	b.check(b.redis.MSet(b.Context(), "a", "", "b", "", "string", "").Err())
	failing := append([]Op{NewOp("string", "schedule", "member", 0, 1000)}, claim("unreached")...)
	replies := b.trip(evict("a"), failing, evict("b"), claim("c"))
	for i, r := range replies {
		if err := FirstError(r); Refused(err) != (i == 1) {
			t.Errorf("part %d: %v", i, err)
		}
	}
	if b.exists("a") || b.exists("b") || !b.exists("c") || b.exists("unreached") {
		t.Errorf("the keys are %v", b.redis.Keys(b.Context(), "*").Val())
	}
}

func TestARecordThatIsRefusedFailsEachOfItsWrites(t *testing.T) {
	b := newBench(t)
	b.check(b.redis.MSet(b.Context(), space.Log(), "no stream", space.End(), "1 1-1 w").Err())
	for i, r := range b.trip(evict("a"), claim("c"), evict("b")) {
		if err := FirstError(r); Refused(err) != (i != 1) {
			t.Errorf("part %d: %v", i, err)
		}
	}
	if b.exists(space.End()) {
		t.Error("loads still go by a log that lacks writes")
	}
}

func TestOutOfMemoryAnEvictionLetsNoOtherPartStore(t *testing.T) {
	b := newBench(t)
	b.check(b.redis.Set(b.Context(), "a", "", 0).Err())
	load := b.load("c")
	b.check(b.redis.ConfigSet(b.Context(), "maxmemory", "1").Err())
	replies := b.trip(evict("a"), claim("b"), load)
	b.check(FirstError(replies[0]))
	for _, r := range replies[1:] {
		if err := FirstError(r); !Refused(err) || !strings.Contains(err.Error(), "OOM") {
			t.Errorf("got %v, want a refusal for lack of memory", err)
		}
	}
	if b.exists("a") || b.exists("b") || b.exists("c") {
		t.Errorf("the keys are %v", b.redis.Keys(b.Context(), "*").Val())
	}
}

func TestEachPostOfAScriptHasAnEditionOfItsOwn(t *testing.T) {
	b := newBench(t)
	post := func(text string) []Op { return []Op{NewOp("board", "publish", 1, text, 30_000)} }
	read := []Op{NewOp("board", "published", "")}
	replies := b.trip(post("a"), read, post("b"), read)
	if first, second := replies[1][0].Field(0).Text(), replies[3][0].Field(0).Text(); first == second {
		t.Errorf("one notice and two both have the edition %q", first)
	}
}

func TestAPartLeavesNoStateToTheNext(t *testing.T) {
	b := newBench(t)
	b.check(b.redis.MSet(b.Context(), "held", "another", "ours", "us", "a", "", "b", "").Err())
	lockedOut := append([]Op{{Key: "held", More: []string{"line"}, Args: []any{"lock", "us", 30_000, "process", 0}}}, evict("a")...)
	wrongGuess := b.load("c")
	wrongGuess[1].Args[guessArg] = "guess"
	b.trip(lockedOut, evict("b"), wrongGuess, []Op{NewOp("ours", "unlock", "us")})
	if !b.exists("a") || b.exists("b") || b.exists("ours") {
		t.Errorf("the keys are %v", b.redis.Keys(b.Context(), "*").Val())
	}
}

func TestCallersWhoShareThePositionShareItsRefusal(t *testing.T) {
	b := newBench(t)
	b.check(b.redis.Set(b.Context(), space.Log(), "no stream", 0).Err())
	position := []Op{{Key: space.Log(), Args: []any{"position"}, Common: true}}
	for i, r := range b.trip(position, claim("a"), position) {
		if err := FirstError(r); Refused(err) != (i != 1) {
			t.Errorf("part %d: %v", i, err)
		}
	}
}

func TestALoneEvictionDoesAllThatOthersDo(t *testing.T) {
	for name, maxmemory := range map[string]string{"with room": "0", "out of memory": "1"} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.check(b.redis.Set(b.Context(), "a", "", 0).Err())
			b.check(b.redis.ConfigSet(b.Context(), "maxmemory", maxmemory).Err())
			for i, key := range []string{"missing", "a"} {
				id := b.trip(evict(key))[0][1]
				b.check(id.Err)
				records := b.redis.XRange(b.Context(), space.Log(), "-", "+").Val()
				if len(records) != i+1 || records[i].ID != id.Text() || records[i].Values["t"] != key || b.exists(key) {
					t.Fatalf("got the id %q, and the log holds %v", id.Text(), records)
				}
				if got, want := b.redis.Get(b.Context(), space.End()).Val(), "1 "+id.Text()+" w"+key; got != want {
					t.Errorf("the end key holds %q, want %q", got, want)
				}
				if b.redis.TTL(b.Context(), space.Log()).Val() <= 0 || b.redis.TTL(b.Context(), space.End()).Val() <= 0 {
					t.Error("the log or its end key never expires")
				}
			}
		})
	}
}

func TestALoneEvictionFailsIfAStepIsDenied(t *testing.T) {
	for _, command := range []string{"del", "xadd", "pexpire"} {
		t.Run(command, func(t *testing.T) {
			b := newBench(t)
			b.check(b.redis.Do(b.Context(), "acl", "setuser", "default", "-"+command).Err())
			if err := FirstError(b.trip(evict("a"))[0]); !Refused(err) || !strings.Contains(err.Error(), strings.ToUpper(command)) {
				t.Errorf("got %v, want a refusal that names the command", err)
			}
		})
	}
}

func TestTripsInFlightFollowTheLinksDelay(t *testing.T) {
	var d delay
	now := time.Duration(0)
	after := func(took ...time.Duration) int {
		for _, took := range took {
			now += delayPeriod / 2
			d.note(took, now)
		}
		return d.moreTrips()
	}
	near := after(40*time.Microsecond, 5*time.Millisecond) // the second waited for a processor
	far := after(time.Millisecond, time.Millisecond, time.Millisecond, time.Millisecond, time.Millisecond)
	if near != 0 || far <= near || after(40*time.Microsecond) != near {
		t.Errorf("%d more trips on a near link, and %d on a far one", near, far)
	}
}
