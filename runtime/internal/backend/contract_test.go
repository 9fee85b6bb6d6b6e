package backend_test

import (
	"log/slog"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/memory"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/policy"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

func TestMain(m *testing.M) { harness.Main(m, 8) }

// A subject is one backend, and one cache in it.
type subject struct {
	*harness.World
	backend.Backend
	cache *backend.Cache
}

type deaf struct{}

func (deaf) Written([]string)     {}
func (deaf) MissedWrites()        {}
func (deaf) Caches() []key.Target { return nil }

// onEach runs test on every backend, and on both forms of Redis's protocol.
func onEach(t *testing.T, test func(*subject)) {
	deployments := harness.Deployments{"memory": harness.NoRedis, "standalone": harness.Standalone, "cluster": harness.Cluster}
	deployments.Run(t, func(t *testing.T, d harness.Deployment) {
		w := harness.New(t, d)
		s := &subject{World: w, cache: &backend.Cache{
			Policy: policy.Policy{Name: "rows", TTL: time.Hour, Stale: time.Hour, LateTags: true, Shared: w.Redis != nil},
			Space:  key.NewSpace(w.Prefix), Fingerprint: 1, Job: 1,
		}}
		if w.Redis == nil {
			tier := harness.Must(local.New(local.Config{Bytes: 8 * local.MinBytes, Objects: 1}))
			t.Cleanup(tier.Close)
			s.Backend = memory.New(tier)
		} else {
			reports := report.New(slog.New(slog.DiscardHandler), nil).Manager
			shared := harness.Must(redis.New(w.Redis, redis.Config{Space: s.cache.Space, Timeout: harness.Patience, Report: reports}))
			shared.Start(deaf{})
			defer func() { w.Check(shared.Close(t.Context())) }()
			s.Backend = shared
		}
		test(s)
	})
}

func (s *subject) all() key.Target { return s.cache.Space.All(s.cache.Name, "") }

func (s *subject) tag(kind string, id int) key.Target {
	return key.Target{Name: s.cache.Space.TagHead(kind) + ":" + strconv.Itoa(id), Parent: s.cache.Space.Kind(kind).Name}
}

// key returns an entry whose arguments give the tag early(id). Its values give late(id).
func (s *subject) key(id int) key.Entry {
	b := key.Start(s.cache.Space.Head(s.cache.Name))
	defer b.Free()
	key.Part(b, id)
	k := s.cache.Space.NewEntry(s.cache.Name, s.all().Keys(), b)
	k.Fences, k.Index = k.AppendFences(k.Fences, []key.Target{s.tag("early", id)}), id
	return k
}

// waysToEvict returns each target that ends the entry.
func (s *subject) waysToEvict(id int) []key.Target {
	return []key.Target{
		{Name: s.key(id).Name, Parent: s.all().Name}, s.tag("early", id), s.tag("late", id),
		s.cache.Space.Kind("early"), s.cache.Space.Kind("late"), s.all(),
	}
}

func (s *subject) evict(own backend.Ticket, targets ...key.Target) backend.Ticket {
	s.Helper()
	own, err := s.Invalidate(s.Context(), targets, own)
	s.Check(err)
	return own
}

func (s *subject) claim(id int, intent backend.Intent) backend.Ticket {
	s.Helper()
	found := s.Claim(s.Context(), s.cache, []key.Entry{s.key(id)}, intent)[0]
	s.Check(found.Err)
	return found.Ticket
}

// missed returns the ticket of a read that missed: that of its lookup, where there is one.
func (s *subject) missed(id int) backend.Ticket {
	s.Helper()
	if ticket := s.lookup(id).Ticket; ticket != nil {
		return ticket
	}
	return s.claim(id, backend.Fill)
}

func (s *subject) loaded(id int, ticket backend.Ticket, value string, life time.Duration) backend.Loaded {
	k := s.key(id)
	return backend.Loaded{
		Key: k, Ticket: ticket, Content: entry.Content{Kind: entry.Value, Payload: value}, Life: life,
		Late: k.AppendFences(nil, []key.Target{s.tag("late", id)}), Args: "args",
	}
}

func (s *subject) commitFor(id int, ticket backend.Ticket, value string, life time.Duration) (stored bool) {
	s.Helper()
	outcome := s.Commit(s.Context(), s.cache, []backend.Loaded{s.loaded(id, ticket, value, life)})[0]
	s.Check(outcome.Err)
	return outcome.Stored
}

func (s *subject) commit(id int, ticket backend.Ticket, value string) (stored bool) {
	s.Helper()
	return s.commitFor(id, ticket, value, time.Hour)
}

func (s *subject) lookup(id int) backend.Found {
	s.Helper()
	found := s.Lookup(s.Context(), s.cache, []key.Entry{s.key(id)})[0]
	s.Check(found.Err)
	return found
}

// holds checks the entry's value, which is "" for a miss.
func (s *subject) holds(id int, want string) {
	s.Helper()
	var got string
	if found := s.lookup(id); found.Age.Hit() {
		got = found.Content.Payload
	}
	harness.Equal(s, "entry "+strconv.Itoa(id), got, want)
}

func (s *subject) fill(id int, value string) {
	s.Helper()
	harness.Equal(s, "stored", s.commit(id, s.claim(id, backend.Fill), value), true)
}

func TestWhatIsCommittedIsFoundByItsOwnReader(t *testing.T) {
	onEach(t, func(s *subject) {
		s.holds(1, "")
		s.fill(1, "one")
		s.holds(1, "one")
		s.holds(2, "")
		claimed := s.Claim(s.Context(), s.cache, []key.Entry{s.key(1)}, backend.Fill)[0]
		harness.Equal(s, "what a claim finds", claimed.Content.Payload, "one")

		other := *s.cache
		other.Fingerprint++
		s.cache = &other
		s.holds(1, "")
	})
}

func TestAWriteEndsJustWhatItNames(t *testing.T) {
	onEach(t, func(s *subject) {
		for i, target := range s.waysToEvict(1) {
			s.evict(nil, s.all())
			s.fill(1, "one")
			s.fill(2, "two")
			s.evict(nil, target)
			s.holds(1, "")
			s.holds(2, map[bool]string{true: "two"}[i < 3])
		}
	})
}

func TestAWriteVoidsEarlierTickets(t *testing.T) {
	onEach(t, func(s *subject) {
		for _, intent := range []backend.Intent{backend.Fill, backend.Replace, backend.Reload} {
			for _, target := range s.waysToEvict(1) {
				s.fill(1, "older")
				ticket := s.claim(1, intent)
				s.evict(nil, target)
				harness.Equal(s, "stored after a write to "+target.Name, s.commit(1, ticket, "old"), false)
				s.holds(1, "")
			}
			s.fill(1, "older")
			ticket := s.claim(1, intent)
			s.evict(nil, s.waysToEvict(2)[:3]...)
			harness.Equal(s, "stored after a write to another", s.commit(1, ticket, "new"), true)
		}
	})
}

func TestAWriteVoidsTheTicketOfAMiss(t *testing.T) {
	onEach(t, func(s *subject) {
		for _, target := range s.waysToEvict(1) {
			ticket := s.missed(1)
			s.evict(nil, target)
			harness.Equal(s, "stored after a write to "+target.Name, s.commit(1, ticket, "old"), false)
			s.holds(1, "")
		}
		ticket := s.missed(1)
		s.evict(nil, s.waysToEvict(2)[:3]...)
		harness.Equal(s, "stored after a write to another", s.commit(1, ticket, "new"), true)
		s.holds(1, "new")
	})
}

func TestAPutSurvivesItsOwnWriteAndNoOther(t *testing.T) {
	onEach(t, func(s *subject) {
		own := s.waysToEvict(1)[:3]
		begin := func() backend.Ticket { return harness.Must(s.ClaimAny(s.Context())) }
		for _, rival := range s.waysToEvict(1) {
			ticket := begin()
			s.evict(nil, rival)
			harness.Equal(s, "stored after an earlier rival", s.commit(1, s.evict(ticket, own...), "put"), false)
			ticket = s.evict(begin(), own...)
			s.evict(nil, rival)
			harness.Equal(s, "stored after a later rival", s.commit(1, ticket, "put"), false)
			s.holds(1, "")
		}
		load := s.claim(1, backend.Fill)
		harness.Equal(s, "stored with no rival", s.commit(1, s.evict(begin(), own...), "put"), true)
		s.commit(1, load, "old")
		s.holds(1, "put")
	})
}

func TestAReplacementWinsOverEarlierLoads(t *testing.T) {
	onEach(t, func(s *subject) {
		load := s.claim(1, backend.Fill)
		s.commit(1, s.claim(1, backend.Replace), "forced")
		harness.Equal(s, "the earlier load is stored", s.commit(1, load, "old"), false)
		s.holds(1, "forced")

		for id, life := range map[int]time.Duration{2: time.Hour, 3: 0} {
			load := s.missed(id)
			s.commitFor(id, s.claim(id, backend.Replace), "forced", life)
			harness.Equal(s, "the load of an earlier miss is stored", s.commit(id, load, "old"), false)
		}
	})
}

func TestAReloadReplacesOnlyTheEntryThatItFound(t *testing.T) {
	onEach(t, func(s *subject) {
		harness.Equal(s, "stored where nothing was", s.commit(1, s.claim(1, backend.Reload), "reloaded"), false)
		s.fill(1, "one")
		first, second := s.claim(1, backend.Reload), s.claim(1, backend.Reload)
		s.commit(1, second, "second")
		s.commit(1, first, "first")
		s.holds(1, "second")
	})
}

func TestAnAnswerThatIsNotStoredEndsAStaleValue(t *testing.T) {
	onEach(t, func(s *subject) {
		s.commitFor(1, s.claim(1, backend.Fill), "old", time.Millisecond)
		s.Eventually("it is stale", func() bool { return s.lookup(1).Age == entry.Stale })
		harness.Equal(s, "the stale value", s.lookup(1).Content.Payload, "old")
		harness.Equal(s, "stored", s.commitFor(1, s.claim(1, backend.Fill), "", 0), false)
		harness.Equal(s, "its age", s.lookup(1).Age, entry.Gone)
	})
}

func TestEachKeyOfALargeBatchHasItsOwnAnswer(t *testing.T) {
	onEach(t, func(s *subject) {
		keys := make([]key.Entry, 1100)
		for id := range keys {
			keys[id] = s.key(id)
		}
		var values []backend.Loaded
		for id, found := range s.Claim(s.Context(), s.cache, keys, backend.Fill) {
			values = append(values, s.loaded(id, found.Ticket, strconv.Itoa(id), time.Hour))
		}
		written := []int{7, 1050}
		s.evict(nil, s.tag("early", written[0]), s.tag("late", written[1]))
		outcomes := s.Commit(s.Context(), s.cache, values)
		for id, found := range s.Lookup(s.Context(), s.cache, keys) {
			want := !slices.Contains(written, id)
			if outcomes[id].Stored != want || found.Age.Hit() != want || want && found.Content.Payload != strconv.Itoa(id) {
				s.Fatalf("key %d: %+v, and then %+v", id, outcomes[id], found)
			}
		}
	})
}

func TestAValueWithThousandsOfTags(t *testing.T) {
	onEach(t, func(s *subject) {
		for id, raced := range []bool{false, true} {
			value := s.loaded(id, s.missed(id), "list", time.Hour)
			for tag := range 9000 {
				value.Late = append(value.Late, s.tag("late", 10+tag).Name)
			}
			if raced {
				s.evict(nil, s.tag("late", 8000))
			}
			harness.Equal(s, "the outcome", s.Commit(s.Context(), s.cache, []backend.Loaded{value})[0], backend.Outcome{Stored: !raced})
			harness.Equal(s, "a hit", s.lookup(id).Age.Hit(), !raced)
		}
	})
}

func TestAScheduleGivesEachDueEntryToOneTaker(t *testing.T) {
	onEach(t, func(s *subject) {
		s.cache.Idle = time.Hour
		schedule := s.Schedule(s.cache)
		schedule.Serve()
		add := func(id int, wait time.Duration) {
			s.fill(id, "value")
			s.Check(schedule.Add(s.Context(), []backend.Scheduled{{Name: s.key(id).Name, Args: "args"}}, wait))
		}
		take := func() ([]backend.Scheduled, time.Duration) {
			due, next, err := schedule.Take(s.Context(), 10, time.Minute)
			s.Check(err)
			return due, next
		}
		add(1, 0)
		add(2, 0)
		add(3, time.Hour)
		due, _ := take()
		if again, next := take(); len(due) != 2 || due[0].Args != "args" || len(again) != 0 || next <= 0 || next > time.Minute {
			s.Fatalf("took %v, and then %v with %v until the next", due, again, next)
		}

		add(1, 0) // after it was taken, so the drop spares it
		s.Check(schedule.Drop(s.Context(), due))
		if due, _ = take(); len(due) != 1 || due[0].Name != s.key(1).Name {
			s.Fatalf("took %v, want the entry that was added again", due)
		}
		s.Check(schedule.Drop(s.Context(), due))
		if _, next := take(); next <= time.Minute {
			s.Errorf("the next is due in %v, so a dropped entry is still there", next)
		}
	})
}
