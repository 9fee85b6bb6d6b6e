package history

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/history/tables"
	"github.com/cachegen/cachegen/runtime/cache"
)

// In these histories manager 0 writes version 1 of row 0, from 10 to 20.

func wrote(t *table, delivered moment) *call {
	return &call{table: t, start: 10, end: 20, delivered: delivered, write: true, reachedSource: true, wrote: []change{{version: 1}}}
}

func wroteRaw(t *table, delivered moment) *call {
	c := wrote(t, delivered)
	c.raw = true
	return c
}

func read(t *table, node int, start moment, version int) *call {
	return &call{table: t, node: node, start: start, end: start + 1, saw: []reading{{row: &tables.Row{Version: version, Owner: 1}}}}
}

func TestVerdicts(t *testing.T) {
	flush := []episode{{fault{losesLocks: true}, 11, 12}}
	// Redis dies at 25 with what it had at 5, and is healed at 40.
	lost := []rollback{{kept: 5, loss: span{25, 26}, healed: 40}}
	for _, test := range []struct {
		name       string
		calls      []*call
		sightings  []sighting // of manager 1
		drops      []moment   // of manager 1
		episodes   []episode
		lockLosses []span
		rollbacks  []rollback
		broken     []int
	}{
		{name: "old during the write", calls: []*call{wrote(direct, 20), read(direct, 0, 19, 0)}},
		{name: "old in the writer, though queued", calls: []*call{wrote(plain, 50), read(plain, 0, 30, 0)}, broken: []int{1}},
		{name: "old elsewhere with no copies", calls: []*call{wrote(direct, 20), read(direct, 1, 30, 0)}, broken: []int{1}},
		{name: "old elsewhere while queued", calls: []*call{wrote(direct, 50), read(direct, 1, 30, 0)}},
		{name: "old elsewhere after delivery", calls: []*call{wrote(direct, 50), read(direct, 1, 60, 0)}, broken: []int{1}},
		{name: "never committed", calls: []*call{read(plain, 0, 30, uncommitted)}, broken: []int{1}},
		{name: "not yet committed", calls: []*call{read(plain, 0, 5, 1)}, broken: []int{1}},
		{name: "null of a row that was always there", calls: []*call{{table: plain, end: 30, saw: []reading{{}}}}, broken: []int{1}},

		{name: "old copy after an earlier beacon", calls: []*call{wrote(plain, 20), read(plain, 1, 30, 0)}, sightings: []sighting{{19, 25}}},
		{name: "old copy after a later beacon", calls: []*call{wrote(plain, 20), read(plain, 1, 30, 0)}, sightings: []sighting{{21, 25}}, broken: []int{2}},
		{name: "old copy past its life", calls: []*call{wrote(plain, 20), read(plain, 1, time.Hour, 0)}, broken: []int{2}},

		{name: "old and then new", calls: []*call{wrote(strict, 20), read(strict, 1, 13, 0), read(strict, 1, 17, 1)}},
		{name: "new and then old", calls: []*call{wrote(strict, 20), read(strict, 1, 15, 1), read(strict, 1, 17, 0)}, broken: []int{3}},
		{name: "new and then old, lock lost", calls: []*call{wrote(strict, 20), read(strict, 1, 15, 1), read(strict, 1, 17, 0)}, episodes: flush},
		{name: "old while queued under rwlock", calls: []*call{wrote(strict, 50), read(strict, 1, 30, 0)}, broken: []int{3}},
		{name: "new and then old, master killed", calls: []*call{wrote(strict, 20), read(strict, 1, 15, 1), read(strict, 1, 17, 0)}, lockLosses: []span{{11, 12}}},
		{name: "refused", calls: []*call{{table: strict, write: true, err: cache.ErrBusy}}},
		{name: "refused too late", calls: []*call{{table: strict, write: true, reachedSource: true, err: cache.ErrBusy}}, broken: []int{3}},

		{name: "old after a rollback", calls: []*call{wrote(direct, 20), read(direct, 0, 30, 0), read(direct, 1, 30, 0)}, rollbacks: lost},
		{name: "old before the rollback", calls: []*call{wrote(direct, 20), read(direct, 1, 22, 0)}, rollbacks: lost, broken: []int{1}},
		{name: "old after the healing", calls: []*call{wrote(direct, 20), read(direct, 1, 41, 0)}, rollbacks: lost, broken: []int{1}},
		{name: "old in a manager that has noticed", calls: []*call{wrote(direct, 20), read(direct, 1, 30, 0)}, rollbacks: lost, drops: []moment{28}, broken: []int{1}},
		{name: "old after an earlier drop", calls: []*call{wrote(direct, 20), read(direct, 1, 30, 0)}, rollbacks: lost, drops: []moment{24}},
		{name: "old, though the write was kept", calls: []*call{wrote(direct, 20), read(direct, 1, 30, 0)}, rollbacks: []rollback{{21, span{25, 26}, 40}}, broken: []int{1}},
		{name: "old, though the write came later", calls: []*call{wrote(direct, 20), read(direct, 1, 30, 0)}, rollbacks: []rollback{{1, span{8, 9}, 40}}, broken: []int{1}},
		{name: "revived copy before the log is followed", calls: []*call{wrote(plain, 20), read(plain, 1, 50, 0)}, rollbacks: lost, sightings: []sighting{{39, 45}}},
		{name: "revived copy after the log is followed", calls: []*call{wrote(plain, 20), read(plain, 1, 50, 0)}, rollbacks: lost, sightings: []sighting{{41, 45}}, broken: []int{2}},
		{name: "revived copy past its life", calls: []*call{wrote(plain, 20), read(plain, 1, time.Hour, 0)}, rollbacks: lost, broken: []int{2}},
		{name: "revived under rwlock", calls: []*call{wrote(strict, 20), read(strict, 1, 30, 0)}, rollbacks: lost},
		{name: "revived under rwlock after the healing", calls: []*call{wrote(strict, 20), read(strict, 1, 41, 0)}, rollbacks: lost, broken: []int{1, 3}},

		{name: "old after rows", calls: []*call{wrote(fed, 50), read(fed, 0, 30, 0)}, broken: []int{1}},
		{name: "old while in the outbox", calls: []*call{wroteRaw(fedDirect, 50), read(fedDirect, 0, 30, 0)}},
		{name: "old after the outbox", calls: []*call{wroteRaw(fedDirect, 50), read(fedDirect, 1, 60, 0)}, broken: []int{5}},
		{name: "old copy after the outbox", calls: []*call{wroteRaw(fed, 50), read(fed, 1, 60, 0)}, sightings: []sighting{{49, 55}}},
		{name: "old copy after the outbox and a beacon", calls: []*call{wroteRaw(fed, 50), read(fed, 1, 60, 0)}, sightings: []sighting{{51, 55}}, broken: []int{5}},
		{name: "never out of the outbox", calls: []*call{wroteRaw(fed, never)}, broken: []int{5}},

		{name: "the source's error", calls: []*call{{table: plain, start: 5, err: failure{6}}}},
		{name: "an earlier load's error", calls: []*call{{table: plain, start: 5, err: failure{4}}}, broken: []int{4}},
		{name: "the cache's error", calls: []*call{{table: plain, write: true, err: cache.ErrUnavailable}}, broken: []int{4}},
		{name: "an unknown error", calls: []*call{{table: strict, err: errors.ErrUnsupported}}, broken: []int{4}},
	} {
		t.Run(test.name, func(t *testing.T) {
			db := &database{rows: [][]version{{{owner: 1}, {owner: 1, committed: 14}}}}
			r := run{
				databases: map[*table]*database{plain: db, direct: db, strict: db, fed: db, fedDirect: db},
				nodes:     []*node{{}, {sightings: test.sightings, drops: test.drops}},
				saboteur:  saboteur{episodes: test.episodes, lockLosses: test.lockLosses, rollbacks: test.rollbacks},
				calls:     test.calls,
			}
			r.checkOrder()
			r.checkLinearizable()
			r.checkErrors()
			r.checkOutbox()
			var broken []int
			for _, v := range r.result.Violations {
				broken = append(broken, v.Promise)
			}
			if !slices.Equal(broken, test.broken) {
				t.Errorf("broken promises are %v, want %v\n%v", broken, test.broken, r.result)
			}
		})
	}
}
