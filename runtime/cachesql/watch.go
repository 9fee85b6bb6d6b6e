package cachesql

import (
	"context"
	"errors"
	"fmt"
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
)

// watch is what the poller knows of the triggers.
type watch struct {
	tables          []*table
	checked, posted time.Time
	// remarks are those that were reported last.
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

// inspect reads how the feed's tables are, and reports what is new of their gaps. It is one report,
// since the logger is given only one in a while.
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
	news := slices.DeleteFunc(slices.Clone(remarks), func(r string) bool { return slices.Contains(f.watch.remarks, r) })
	if f.watch.remarks = remarks; len(news) > 0 {
		f.report(ctx, errors.New(strings.Join(news, ". ")))
	}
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
	f.watch.tables, f.watch.checked = tables, time.Now()
	if seen.String() != before {
		_, err = f.db.write(ctx, "UPDATE %s SET seen = '%s' WHERE owner = %s", f.db.state, seen.String(), f.db.text(f.lease.owner))
	}
	return err
}

// post tells the readers of every process that the feed serves them, if it does.
func (f *follower) post(ctx context.Context) error {
	moved := f.outbox.moved.Load()
	if moved == nil || time.Since(*moved) > stalled || time.Since(f.watch.checked) > stalled {
		return nil
	}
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
		if err := f.db.one(ctx, "SELECT COUNT(*) FROM "+f.db.outbox, &status.Backlog); err != nil {
			return err
		}
		if status.Backlog > 0 {
			status.DelayMillis = delay.Milliseconds()
		}
	}
	if err := f.engine.PostFeed(ctx, f.space, status); err != nil {
		return fmt.Errorf("%w: %w", errRedis, err)
	}
	return nil
}
