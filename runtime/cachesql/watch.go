package cachesql

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

const (
	// These are short of a second, so that each falls on every other renewal of the lease.
	checkEvery = 750 * time.Millisecond
	postEvery  = 750 * time.Millisecond
	// stalled is the time without a check, or without a page, after which the poller no longer vouches for the feed.
	stalled = 2 * time.Second
	// behind is the delay from which the outbox is worth counting.
	behind = 250 * time.Millisecond
	// mostCounted is the most rows that are counted one by one.
	mostCounted = 100_000
)

// watch is what the poller knows of the triggers.
type watch struct {
	tables          []*table
	checked, posted time.Time
	// remarks are those that the last check made.
	remarks []string
}

// oversee does what is due of the poller's slower work.
func (f *follower) oversee(life context.Context) {
	if time.Since(f.watch.checked) >= checkEvery {
		if err := f.check(life); !isBusy(err) {
			f.report(life, err)
		}
	}
	if time.Since(f.watch.posted) >= postEvery {
		f.report(life, f.post(life))
	}
}

// inspect reads how the feed's tables are, and warns of what is new of their gaps. That is no event,
// since a feed that works may have gaps. The readers report a table whose triggers do not work.
func (f *follower) inspect(ctx context.Context) ([]*table, error) {
	tables, err := f.db.readTables(ctx)
	if err != nil {
		return nil, err
	}
	remarks, err := f.db.inspect(ctx, f.db, tables)
	if err != nil {
		return nil, fmt.Errorf("cannot check the triggers: %w", err)
	}
	for _, t := range tables {
		remarks = append(remarks, t.remarks(f.db)...)
	}
	for _, remark := range remarks {
		if !slices.Contains(f.watch.remarks, remark) {
			f.engine.Reporter().Warn(ctx, "a warning about the feed", slog.String("outbox", f.db.outboxName), slog.String("warning", remark))
		}
	}
	f.watch.remarks = remarks
	return tables, nil
}

// check evicts each table that may have changed unseen. What the last check saw is kept in the
// database, so that it does not matter which process made it.
func (f *follower) check(ctx context.Context) error {
	tables, err := f.inspect(ctx)
	if err != nil {
		return err
	}
	var before string
	if err := f.db.one(ctx, "SELECT COALESCE(seen, '') FROM "+f.db.state, &before); err != nil {
		return err
	}
	var seen strings.Builder
	var changed []key.Target
	for _, t := range tables {
		// This comes before the eviction, which then covers the rows that were read under the old verdicts.
		if err := f.db.storeVerdicts(ctx, t); err != nil {
			return err
		}
		mark := t.mark()
		if seen.WriteString(mark); !strings.Contains(before, mark) {
			changed = append(changed, f.space.Table(t.spelling))
		}
	}
	if err := f.evict(ctx, changed); err != nil {
		return err
	}
	f.logMended(ctx, tables)
	f.watch.tables, f.watch.checked = tables, time.Now()
	if seen.String() != before {
		_, err = f.db.write(ctx, "UPDATE %s SET seen = '%s' WHERE owner = %s", f.db.state, seen.String(), f.db.text(f.lease.owner))
	}
	return err
}

// logMended ends the warning of each table whose triggers did not work at the last check.
func (f *follower) logMended(ctx context.Context, tables []*table) {
	for _, was := range f.watch.tables {
		if was.broken != "" && slices.ContainsFunc(tables, func(t *table) bool { return t.spelling == was.spelling && t.broken == "" }) {
			f.engine.Reporter().Log(ctx, slog.LevelInfo, "the triggers of a table work again",
				slog.String("outbox", f.db.outboxName), slog.String("table", was.spelling))
		}
	}
}

// post tells the readers of every process that the feed serves them, if it does.
func (f *follower) post(ctx context.Context) error {
	f.watch.posted = time.Now()
	status := engine.FeedStatus{Name: f.db.outboxName, Watched: map[string][]string{}, Broken: map[string]string{}}
	for _, t := range f.watch.tables {
		if t.broken != "" {
			status.Broken[t.spelling] = t.fault(f.db)
			continue
		}
		status.Watched[t.spelling] = []string{""}
		for _, c := range t.columns {
			status.Watched[t.spelling] = append(status.Watched[t.spelling], c.name)
		}
	}
	// A row's own time would be that of its statement, which may be long before its commit.
	if delay := time.Since(*f.outbox.cleared.Load()); delay > behind {
		var err error
		if status.Backlog, err = f.db.countOutbox(ctx); err != nil {
			return err
		}
		if status.Backlog > 0 {
			status.DelayMillis = delay.Milliseconds()
		}
	}
	f.engine.MeasuredFeed(f.space, status)
	if moved := f.outbox.moved.Load(); moved == nil || time.Since(*moved) > stalled || time.Since(f.watch.checked) > stalled {
		return nil
	}
	if err := f.engine.PostFeed(ctx, f.space, status); err != nil {
		return fmt.Errorf("%w: %w", errRedis, err)
	}
	return nil
}

// countOutbox judges a long backlog by its ids. To count it each second would slow down its clearing.
func (db database) countOutbox(ctx context.Context) (n int, _ error) {
	err := db.one(ctx, fmt.Sprintf("SELECT COUNT(*) FROM (SELECT id FROM %s LIMIT %d) o", db.outbox, mostCounted), &n)
	if err == nil && n == mostCounted {
		err = db.one(ctx, fmt.Sprintf("SELECT COALESCE((SELECT MAX(id) FROM %[1]s) - (SELECT MIN(id) FROM %[1]s) + 1, 0)", db.outbox), &n)
	}
	return n, err
}
