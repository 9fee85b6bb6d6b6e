// Package journal follows the log of writes, so that this process drops the copies that others evict.
package journal

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/remote"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

const (
	// block bounds one read of the log, so that a silent connection or a flush is noticed.
	block     = 500 * time.Millisecond
	retry     = 100 * time.Millisecond
	keepAlive = 10 * time.Minute
)

// Follower counts the writes of other processes in Marks.
type Follower struct {
	Tail   remote.Tail
	Marks  *local.Marks
	Report *report.Cache
	// Origin starts the name of each of our own writes. Those are counted when they are made.
	Origin string
	// RolledBack is called when Redis has come back with older data.
	RolledBack func()

	mu sync.Mutex
	at remote.Position // zero until the first contact
}

// Run follows the log until ctx ends.
func (f *Follower) Run(ctx context.Context) {
	kept := time.Now() // finding the end of the log keeps it too
	for ctx.Err() == nil {
		_, err := f.advance(ctx, block)
		if err == nil && time.Since(kept) > keepAlive {
			kept, err = time.Now(), f.Tail.KeepAlive()
		}
		if err != nil && ctx.Err() == nil {
			f.Report.Error(ctx, report.RedisError, err)
			select {
			case <-ctx.Done():
			case <-time.After(retry):
			}
		}
	}
}

// CatchUp reads the log to its end. It may run beside Run.
func (f *Follower) CatchUp(ctx context.Context) error {
	for {
		if more, err := f.advance(ctx, 0); err != nil || !more {
			return err
		}
	}
}

func (f *Follower) advance(ctx context.Context, wait time.Duration) (more bool, err error) {
	f.mu.Lock()
	from := f.at
	f.mu.Unlock()
	if from == (remote.Position{}) {
		return false, f.restart(ctx, from)
	}
	records, err := f.Tail.Next(from, wait)
	if errors.Is(err, remote.ErrGap) {
		return false, f.restart(ctx, from)
	}
	if len(records) == 0 {
		return false, err
	}
	f.move(from, records[len(records)-1].Position, func() { f.count(records) })
	return len(records) == remote.RecordsPerRead, nil
}

func (f *Follower) count(records []remote.Record) {
	var names []string
	for _, record := range records {
		if record.Unknown {
			f.Marks.WriteAll()
		} else if !strings.HasPrefix(record.Write, f.Origin) {
			names = append(names, record.Names()...)
		}
	}
	if len(names) > 0 {
		f.Marks.Write(names, nil)
	}
}

// restart goes to the end of the log. Nothing is known of the writes before that, so every copy
// and every read in flight is void.
func (f *Follower) restart(ctx context.Context, lost remote.Position) (err error) {
	first, rolledBack := lost == remote.Position{}, false
	if !first {
		if rolledBack, err = f.Tail.HasOlder(lost); err != nil {
			return err
		}
	}
	end, err := f.Tail.End()
	if err != nil {
		return err
	}
	moved := f.move(lost, end, func() {
		if rolledBack {
			f.RolledBack()
		}
		f.Marks.WriteAll()
	})
	if moved && !first {
		f.Report.Count(ctx, report.LocalDrop, 1)
	}
	return nil
}

// move applies a step from one position to the next, unless another goroutine has already left from.
func (f *Follower) move(from, to remote.Position, apply func()) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.at != from {
		return false
	}
	apply()
	f.at = to
	return true
}
