package cachesql

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/key"
)

const (
	pollEvery  = 40 * time.Millisecond
	retryEvery = 250 * time.Millisecond

	// longestValue is the most bytes of a value that the triggers are sure to keep whole.
	longestValue = 2048

	// termsPerDelete is below the 1,000 from which MariaDB turns a list into a join, and SQLite refuses an expression.
	termsPerDelete = 500
	shortestRange  = 32
)

// outbox is how far this process has come with the outbox. A pass reads it from its first row to its last.
type outbox struct {
	// turn is held during a pass.
	turn chan struct{}
	// begun counts the passes, and finished is the number of the last that succeeded.
	begun    atomic.Uint64
	finished uint64
	// undeleted has the ids of a page that was evicted and could not be deleted.
	undeleted []int64

	// cleared is when the last pass that succeeded began, and moved when a page was last evicted.
	cleared, moved atomic.Pointer[time.Time]
}

// poll drains the outbox whenever this process has the lease.
func (f *follower) poll(life context.Context) {
	for wait := pollEvery; pause(life, wait); {
		wait = pollEvery
		if !f.lease.held.Load() {
			continue
		}
		began := time.Now()
		if err := f.Drain(life); err != nil {
			f.report(life, err)
			wait = retryEvery
		} else {
			wait = max(time.Millisecond, pollEvery-time.Since(began))
		}
	}
}

// Drain implements engine.Feed. Callers that wait at the same time share the next pass. They cannot
// share the one that is running:
//
//	pass:   reads the outbox
//	caller: commits, and calls Drain
//	pass:   ends, without the caller's row
func (f *follower) Drain(ctx context.Context) error {
	o := &f.outbox
	before := o.begun.Load()
	select {
	case o.turn <- struct{}{}:
		defer func() { <-o.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if o.finished > before {
		return nil
	}
	if why := f.lease.refused.Load(); why != nil {
		return *why
	}
	number, began := o.begun.Add(1), time.Now()
	if err := f.pass(ctx); err != nil {
		return err
	}
	o.finished = number
	o.cleared.Store(&began)
	return nil
}

// A page is some rows of the outbox, in the order of their ids, and what they evict.
type page struct {
	ids     []int64
	targets map[key.Target]bool
}

// pass starts from the lowest id each time. Ids are given out before the commit, so a slow
// transaction's rows turn up behind those that were handled already.
//
// It evicts by value only if one query has read the whole outbox. A page could end between two rows of one change:
//
//	we:     evict outer, for the last row of a page
//	reader: fills outer again, from the old inner
//	we:     evict inner, for the first row of the next
func (f *follower) pass(ctx context.Context) error {
	p, err := f.readRows(ctx)
	switch {
	case err != nil:
		return err
	case len(p.ids) > backlogRows:
		return f.clearBacklog(ctx, p)
	}
	return f.take(ctx, p)
}

// take evicts a page, and then deletes it.
func (f *follower) take(ctx context.Context, p page) error {
	if err := f.evict(ctx, slices.Collect(maps.Keys(p.targets))); err != nil {
		return err
	}
	f.outbox.moved.Store(new(time.Now()))
	f.forget(ctx, p.ids)
	return nil
}

// readRows reads the outbox, to evict by value. It stops at the row that shows a backlog.
func (f *follower) readRows(ctx context.Context) (page, error) {
	var (
		p        = page{targets: map[key.Target]bool{}}
		id       int64
		table    string
		col, val sql.NullString
		exact    sql.NullInt64
		cascades sql.NullString
	)
	query := fmt.Sprintf("SELECT o.id, o.tbl, o.col, o.val, r.exact, r.cascades FROM (SELECT * FROM %s ORDER BY id LIMIT %d) o "+
		"LEFT JOIN %s r ON r.tbl = o.tbl AND r.col = o.col ORDER BY o.id", f.db.outbox, backlogRows+1, f.db.reads)
	err := f.db.each(ctx, query, []any{&id, &table, &col, &val, &exact, &cascades}, func() {
		p.ids = append(p.ids, id)
		if _, done := slices.BinarySearch(f.outbox.undeleted, id); done {
			return
		}
		switch {
		case col.Valid && col.String == "":
			if val.String == "delete" {
				f.addCascades(p, cascades.String)
			}
		case exact.Int64 != 1 || len(val.String) > longestValue:
			p.targets[f.space.Table(table)] = true
			return
		case val.Valid:
			p.targets[f.space.Row(key.Column{Table: table, Name: col.String}, &val.String)] = true
		default:
			p.targets[f.space.Row(key.Column{Table: table, Name: col.String}, nil)] = true
		}
		p.targets[f.space.AnyRow(table)] = true
	})
	return p, err
}

func (f *follower) addCascades(p page, list string) {
	var tables []string
	_ = json.Unmarshal([]byte(list), &tables) // empty if there are none, and the poller mends any other text
	for _, table := range tables {
		p.targets[f.space.Table(table)] = true
	}
}

// forget deletes rows that have been evicted. If that fails, they only stay for the next pass.
func (f *follower) forget(ctx context.Context, ids []int64) {
	f.outbox.undeleted = nil
	for _, rows := range conditionsFor(ids) {
		// The feed may have changed hands while this process was held up.
		_, err := f.db.write(ctx, "%s WHERE (%s) AND EXISTS (SELECT 1 FROM %s WHERE owner = %s)",
			f.db.deleteFrom(f.db.outbox), rows, f.db.state, f.db.text(f.lease.owner))
		if err != nil {
			if isBusy(err) {
				f.outbox.undeleted = ids
			} else {
				f.report(ctx, fmt.Errorf("cannot delete the rows that were evicted: %w", err))
			}
			return
		}
	}
}

// conditionsFor returns conditions that together choose exactly ids, which are sorted. A gap between
// two of them may be a row that is not committed yet.
func conditionsFor(ids []int64) (conditions []string) {
	var ranges, singles []string
	for len(ids) > 0 {
		n := 1
		for n < len(ids) && ids[n] == ids[n-1]+1 {
			n++
		}
		run := ids[:n]
		if ids = ids[n:]; n >= shortestRange {
			// InnoDB locks the row after a range too. If that were an open transaction's, we would wait for it.
			ranges = append(ranges, fmt.Sprintf("id BETWEEN %d AND %d", run[0], run[n-2]))
			run = run[n-1:]
		}
		for _, id := range run {
			singles = append(singles, strconv.FormatInt(id, 10))
		}
	}
	for some := range slices.Chunk(ranges, termsPerDelete) {
		conditions = append(conditions, strings.Join(some, " OR "))
	}
	for some := range slices.Chunk(singles, termsPerDelete) {
		conditions = append(conditions, "id IN ("+strings.Join(some, ", ")+")")
	}
	return conditions
}
