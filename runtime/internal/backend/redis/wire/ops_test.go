package wire

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// The places of some arguments of a settle.
const ruleArg, expectedArg, guessArg, keepArg, idleArg, fenceLifeArg = 2, 3, 4, 7, 8, 9

func (b *bench) get(key string) string { return b.redis.Get(b.Context(), key).Val() }

func TestASettleNeedsTheRecordFromWhichItStarts(t *testing.T) {
	for name, lose := range map[string]func(b *bench, id string){
		"trimmed": func(b *bench, _ string) {
			b.trip(evict("a"))
			b.trip(evict("b"))
			b.check(b.redis.XTrimMaxLen(b.Context(), space.Log(), 1).Err())
		},
		"flushed": func(b *bench, _ string) { b.check(b.redis.FlushAll(b.Context()).Err()) },
		"begun again with the same id": func(b *bench, id string) {
			b.check(b.redis.FlushAll(b.Context()).Err())
			record := []string{"v", "1", "w", "another", "t", "a"}
			b.check(b.redis.XAdd(b.Context(), &redis.XAddArgs{Stream: space.Log(), ID: id, Values: record}).Err())
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			load := b.load("a")
			lose(b, load[0].Args[1].(string))
			if reach := b.trip(load)[0][0].Text(); reach != "lost" || b.exists("a") {
				t.Errorf("got %q, and the entry holds %q", reach, b.get("a"))
			}
			if !b.exists(space.End()) {
				t.Error("the next load has no end to go by")
			}
		})
	}
}

func TestASettleGivesWayToWhateverCameFirst(t *testing.T) {
	seize := []Op{NewOp("a", "seize", 30_000)}
	for name, first := range map[string]func(*bench){
		"a claim":      func(b *bench) { b.trip(claim("a")) },
		"another load": func(b *bench) { b.trip(b.load("a")) },
		"a forced read that stored nothing": func(b *bench) {
			token := b.trip(seize)[0][0].Field(0).Text()[3:19]
			b.trip([]Op{NewOp("a", "commit", token, "", 30_000, 0, false)})
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			load := b.load("a")
			first(b)
			if was := b.get("a"); b.trip(load)[0][1].True() || b.get("a") != was {
				t.Errorf("%q became %q", was, b.get("a"))
			}
		})
	}
}

func TestOnlyAnOpenTicketSettlesOnAMissingEntry(t *testing.T) {
	b := newBench(t)
	for _, rule := range []string{"open", "held", "reload"} {
		load := b.load(rule)
		load[1].Args[ruleArg], load[1].Args[expectedArg] = rule, Token()
		if b.trip(load); b.exists(rule) != (rule == "open") {
			t.Errorf("%s: the entry holds %q", rule, b.get(rule))
		}
	}
}

func TestASettleSeesARecordThatAnEarlierPartAppended(t *testing.T) {
	b := newBench(t)
	b.trip(b.load("first"), []Op{NewOp(space.Log(), "append", "w", "a", "-")}, b.load("a"))
	if b.exists("a") {
		t.Error("the load was stored")
	}
}

func TestASettleMakesItsFencesLast(t *testing.T) {
	b := newBench(t)
	token := Token()
	b.check(b.redis.Set(b.Context(), "fence", token, time.Minute).Err())
	load := b.load("a")
	settle := &load[1]
	settle.More, settle.Args[1], settle.Args[guessArg], settle.Args[fenceLifeArg] = []string{"fence"}, 1, token, Millis(time.Hour)
	if stored := b.trip(load)[0][1].True(); !stored || b.redis.TTL(b.Context(), "fence").Val() <= time.Minute {
		t.Errorf("stored %t, and the fence lasts for %v", stored, b.redis.TTL(b.Context(), "fence").Val())
	}
}

func TestASettledReloadIsNoRead(t *testing.T) {
	b := newBench(t)
	settle := func(rule, expected string, idle time.Duration) {
		load := b.load("a")
		args := load[1].Args
		args[ruleArg], args[expectedArg], args[keepArg], args[idleArg] = rule, expected, Millis(24*time.Hour), Millis(idle)
		if !b.trip(load)[0][1].True() {
			t.Fatalf("%s: nothing was stored", rule)
		}
	}
	settle("open", "", time.Minute)
	settle("reload", b.get("a")[3:19], time.Hour)
	if left := b.redis.TTL(b.Context(), "a").Val(); left > time.Minute {
		t.Errorf("the entry may be idle for %v", left)
	}
}

func TestALockAnswersToItsOwnerAlone(t *testing.T) {
	for name, take := range map[string]func(b *bench, owner string) bool{
		"lock": func(b *bench, owner string) bool {
			return b.trip([]Op{{Key: "lock", More: []string{"line"}, Args: []any{"lock", owner, 30_000, "process", 0}}})[0][0].True()
		},
		"look": func(b *bench, owner string) bool {
			more := []string{space.End(), "lock", "line"}
			return b.trip([]Op{{Key: "a", More: more, Args: []any{"look", len(more), false, owner, 30_000}}})[0][0].Field(len(more)).True()
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			if first, resent, rival := take(b, "us"), take(b, "us"), take(b, "rival"); !first || !resent || rival {
				t.Errorf("taken: at first %t, when resent %t, by a rival %t", first, resent, rival)
			}
			// As when an earlier holder's unlock is resent.
			if b.trip([]Op{NewOp("lock", "unlock", "earlier")}); b.get("lock") != "us" {
				t.Errorf("the lock holds %q", b.get("lock"))
			}
		})
	}
}
