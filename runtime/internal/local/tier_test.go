package local

import (
	"errors"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/policy"
)

// onBothTables runs test on encoded records and on objects, with time of its own.
func onBothTables(t *testing.T, test func(*testing.T, *Tier, *Table)) {
	for name, immutable := range map[string]bool{"bytes": false, "objects": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tier := newTier(t, Config{Bytes: 4 * MinBytes})
				test(t, tier, tier.Table(&policy.Policy{Name: "c", Immutable: immutable}, 1))
			})
		})
	}
}

func newTier(t *testing.T, config Config) *Tier {
	t.Helper()
	config.Objects = 10_000
	tier, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tier.Close)
	return tier
}

func tagged(name string) *key.Entry {
	return &key.Entry{Name: name, Fences: []string{"tag of " + name}}
}

func forAnHour(payload string) Record {
	return Record{Content: entry.Content{Kind: entry.Value, Payload: payload}, Until: time.Hour, End: time.Hour}
}

func set(t *testing.T, table *Table, name string) {
	t.Helper()
	if err := table.Set(tagged(name), nil, forAnHour("v"), table.tier.Stamp()); err != nil {
		t.Fatal(err)
	}
}

func has(table *Table, name string) bool { return table.Hit(name, new(entry.Content)) }

// fillPages evicts as many other targets as fill n pages of marks.
func fillPages(tier *Tier, n int) {
	for range n * tier.marks.pageSize / 2 {
		tier.Evict([]string{"other " + strconv.FormatUint(tier.marks.count.Load(), 10)}, Stamp{})
	}
}

func TestAWriteVoidsItsTargetsAndNoOthers(t *testing.T) {
	onBothTables(t, func(t *testing.T, tier *Tier, table *Table) {
		const n = 3000
		for i := range n {
			set(t, table, strconv.Itoa(i))
		}
		for i := 0; i < n; i += 3 {
			tier.Evict([]string{strconv.Itoa(i), "tag of " + strconv.Itoa(i+1)}, Stamp{})
		}
		check := func(when string) {
			for i := range n {
				if got := has(table, strconv.Itoa(i)); got != (i%3 == 2) {
					t.Fatalf("%s, record %d is there: %t", when, i, got)
				}
			}
		}
		check("at once")
		fillPages(tier, 10)
		synctest.Wait()
		if tier.marks.unswept.Load() != tier.marks.newest.Load() {
			t.Error("full pages were not swept")
		}
		check("after the marks are gone")

		if tier.EvictAll(); has(table, "2") {
			t.Error("a record outlived a write to everything")
		}
	})
}

func TestAReadInFlightIsJudgedByMarksThatWereSwept(t *testing.T) {
	onBothTables(t, func(t *testing.T, tier *Tier, table *Table) {
		began := tier.Stamp()
		tier.Evict([]string{"tag of written"}, Stamp{})
		fillPages(tier, 3)
		synctest.Wait()
		runtime.GC()
		if err := table.Set(tagged("written"), nil, forAnHour("v"), began); !errors.Is(err, ErrWritten) {
			t.Errorf("a value from before a write: %v", err)
		}
		if err := table.Set(tagged("spared"), nil, forAnHour("v"), began); err != nil || !has(table, "spared") {
			t.Errorf("a value that no write concerns: %v", err)
		}

		fillPages(tier, longestRead)
		synctest.Wait()
		if err := table.Set(tagged("spared"), nil, forAnHour("v"), began); !errors.Is(err, ErrWritten) {
			t.Errorf("a read that outlasts the marks that are kept: %v", err)
		}
	})
}

func TestASweepWaitsForARecordThatIsBeingStored(t *testing.T) {
	tier := newTier(t, Config{Bytes: MinBytes})
	table, first := tier.Table(&policy.Policy{Name: "c"}, 1), tier.marks.newest.Load()
	// The first half of Set: the stripe is held, and the record has passed its check.
	stripe := tier.stripeOf("a")
	stripe.Lock()
	rec := forAnHour("v")
	rec.Fingerprint, rec.targets = 1, tier.targetsOf(tagged("a"), nil)

	tier.Evict([]string{"a"}, Stamp{})
	fillPages(tier, 1)
	for began := time.Now(); tier.marks.unswept.Load() == first && time.Since(began) < 200*time.Millisecond; {
		runtime.Gosched() // a sweep that does not wait ends well within this
	}
	table.bytes.set("a", rec, table.account)
	stripe.Unlock()
	for tier.marks.unswept.Load() == first {
		runtime.Gosched()
	}
	if has(table, "a") {
		t.Error("an evicted record is a hit")
	}
}

func TestAStampIgnoresItsOwnWriteAndNoOther(t *testing.T) {
	tier := newTier(t, Config{Bytes: MinBytes})
	began := tier.Stamp()
	tier.Evict([]string{"before", "tag of tagged"}, Stamp{})
	own := tier.Evict([]string{"alone", "alone", "before", "after", "tagged"}, began)
	tier.Evict([]string{"after"}, Stamp{})
	for name, want := range map[string]bool{"alone": true, "before": false, "after": false, "tagged": false} {
		if got := tier.Untouched(tagged(name), nil, own); got != want {
			t.Errorf("%s is untouched: %t", name, got)
		}
	}
}

func TestDeadObjectsAreFreedWithNoFurtherUse(t *testing.T) {
	for name, end := range map[string]func(*Tier){
		"key":     func(tier *Tier) { tier.Evict([]string{"dead"}, Stamp{}) },
		"tag":     func(tier *Tier) { tier.Evict([]string{"tag of dead"}, Stamp{}) },
		"all":     (*Tier).EvictAll,
		"expired": func(*Tier) { time.Sleep(time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tier := newTier(t, Config{Bytes: MinBytes})
				table := tier.Table(&policy.Policy{Name: "c", Immutable: true}, 1)
				set(t, table, "alive")
				value := func() weak.Pointer[[1024]byte] {
					object := new([1024]byte)
					rec := Record{Content: entry.Content{Kind: entry.Value, Object: object}, Until: time.Minute, End: time.Minute}
					if err := table.Set(tagged("dead"), nil, rec, tier.Stamp()); err != nil {
						t.Fatal(err)
					}
					return weak.Make(object)
				}()
				time.Sleep(time.Second)
				if runtime.GC(); value.Value() == nil {
					t.Fatal("a live value was freed")
				}

				end(tier)
				time.Sleep(time.Second)
				synctest.Wait()
				if runtime.GC(); value.Value() != nil {
					t.Error("the value is still on the heap")
				}
				if !has(table, "alive") && name != "all" {
					t.Error("the sweep took a live value")
				}
			})
		})
	}
}

// bigcache's maps take up to 40 bytes for each record, and are not under its cap.
func TestTinyRecordsLeaveRoomForTheirMaps(t *testing.T) {
	const limit = 8 * MinBytes
	tier := newTier(t, Config{Bytes: limit})
	table := tier.Table(&policy.Policy{Name: "c"}, 1)
	for i := range 200_000 {
		set(t, table, strconv.Itoa(i))
	}
	allocated, _ := tier.Size()
	if records := tier.common.cache.Len(); allocated+40*records > limit*106/100 || records < limit/400 {
		t.Errorf("%d records in %d bytes, under a cap of %d", records, allocated, limit)
	}
}

func TestAShareIsNeitherExceededNorLost(t *testing.T) {
	const share = 4 * MinBytes
	tier := newTier(t, Config{Bytes: 3 * share, Shares: map[string]int{"kept": share, "capped": share}})
	fill := func(cache string, n, size int) (table *Table) {
		table = tier.Table(&policy.Policy{Name: cache}, 1)
		for i := range n {
			if err := table.Set(tagged(cache+strconv.Itoa(i)), nil, forAnHour(strings.Repeat("x", size)), tier.Stamp()); err != nil {
				t.Fatal(err)
			}
		}
		return table
	}
	kept, plain := fill("kept", 1000, 1000), fill("plain", 1000, 1000)
	fill("capped", 2000, 20_000)
	if !has(plain, "plain0") || tier.SizeOf("plain") < 1000*1000 || tier.SizeOf("plain") > 1200*1000 {
		t.Errorf("a cache with a share crowded out another, which has %d bytes", tier.SizeOf("plain"))
	}
	if size := tier.SizeOf("capped"); size > share || size < share/2 {
		t.Errorf("a cache with a share of %d has %d bytes", share, size)
	}
	fill("large", 2000, 20_000)
	if !has(kept, "kept0") || has(plain, "plain0") || tier.SizeOf("plain") != 0 {
		t.Errorf("after a flood, the cache with a share has %d bytes, and the one without %d", tier.SizeOf("kept"), tier.SizeOf("plain"))
	}
}
