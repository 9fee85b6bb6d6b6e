package redis

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

const (
	targetsPerRecord = 64
	targetsPerTrip   = 16 * targetsPerRecord
	// noMarkers stands for the markers of a record whose write moved none.
	noMarkers = "-"
)

func (s *store) Invalidate(ctx context.Context, targets []key.Target, own backend.Ticket) (backend.Ticket, error) {
	write := s.newWrite()
	if own != nil {
		t := *own.(*ticket)
		t.write, own = write, &t
	}
	// One cache may load from another. If an eviction from the inner one is still queued:
	//
	//	we:      evict outer, which Redis takes
	//	another: fills outer again, from the old inner
	//	we:      deliver the eviction of inner, and read the old value in outer
	//
	// So this write is delivered once more, with the queue.
	again := s.queue.holdsOtherCaches(targets)
	err := s.send(ctx, write, targets)
	if err != nil || again {
		s.queue.add(targets)
		// Otherwise the closing of the breaker will start the delivery.
		if err != nil && !wire.Spared(err) || !s.wire.BreakerOpen() {
			wire.Signal(s.troubled)
		}
	}
	return own, err
}

// send deletes the targets, and logs that as the named write. It does all that it can, even after an
// error, since other masters may work.
func (s *store) send(ctx context.Context, write string, targets []key.Target) error {
	// Where a write is not atomic, one cache could be filled again from the old value of another that
	// it loads from. So whatever is not atomic is done twice.
	var err error
	switch {
	case !spanCaches(targets):
	case len(targets) > targetsPerRecord: // followers count the records one by one
		err = s.deleteAndLog(ctx, write, targets)
	case s.wire.Sharded():
		err = wire.FirstError(s.wire.Run(ctx, deletes(targets)...))
	}
	if err != nil && !s.wire.IsCluster() {
		return err
	}
	return wire.Graver(err, s.deleteAndLog(ctx, write, targets))
}

func (s *store) deleteAndLog(ctx context.Context, write string, targets []key.Target) (first error) {
	for some := range slices.Chunk(targets, targetsPerTrip) {
		step := s.deleteAndLogAtOnce
		if s.wire.Sharded() {
			step = s.deleteAndLogApart
		}
		if first = wire.Graver(first, step(ctx, write, some)); first != nil && !s.wire.IsCluster() {
			break
		}
	}
	return first
}

// deleteAndLogAtOnce runs one script for each record.
func (s *store) deleteAndLogAtOnce(ctx context.Context, write string, targets []key.Target) error {
	var scripts [][]wire.Op
	for some := range slices.Chunk(targets, targetsPerRecord) {
		scripts = append(scripts, append(deletes(some), s.appends(write, some, noMarkers)...))
	}
	return s.logged(s.wire.RunScripts(ctx, scripts))
}

// deleteAndLogApart is for keys on several servers. It logs, deletes, and logs again.
//
// Without the first record:
//
//	we:  delete the entry
//	put: takes its token, finds no write in the log, and stores a value from before ours
//
// Without the second:
//
//	follower: drops its copy for the first record
//	reader:   copies the old value from Redis again
//	we:       delete the entry, and the copy stays
func (s *store) deleteAndLogApart(ctx context.Context, write string, targets []key.Target) error {
	logErr := s.logged(s.wire.Run(ctx, s.appends(write, targets, "")...))
	if logErr != nil && !s.wire.IsCluster() {
		return logErr
	}
	markers, err := s.deleteAndMark(ctx, deletes(targets))
	if logErr == nil {
		logErr = s.logged(s.wire.Run(ctx, s.appends(write, targets, markers)...))
	}
	return wire.Graver(err, logErr)
}

// deleteAndMark moves the marker of each master after its deletes, so that a master which loses one of
// those loses that move too. It returns the markers and their new ids, for the log.
func (s *store) deleteAndMark(ctx context.Context, ops []wire.Op) (moved string, err error) {
	var markers []string
	complete := true
	for _, op := range ops {
		if marker := s.wire.MarkerOf(ctx, op.Key); marker == "" {
			complete = false
		} else if !slices.Contains(markers, marker) {
			markers = append(markers, marker)
		}
	}
	n := len(ops)
	for _, marker := range markers {
		ops = append(ops, s.markOp(marker))
	}
	replies := s.wire.Run(ctx, ops...)
	var words []string
	for i, reply := range replies[n:] {
		if id := s.marked(ops[n+i], reply); id != "" {
			words = append(words, markers[i], id)
		}
	}
	if err = wire.FirstError(replies); !complete {
		return noMarkers, err
	}
	return strings.Join(words, " "), err
}

func (s *store) appends(write string, targets []key.Target, markers string) (ops []wire.Op) {
	for some := range slices.Chunk(targets, targetsPerRecord) {
		names := make([]string, len(some))
		for i, target := range some {
			names[i] = target.Name
		}
		ops = append(ops, wire.NewOp(s.Space.Log(), "append", write, strings.Join(names, " "), markers))
	}
	return ops
}

// logged notes how far the log has come, from replies that end with that of an append.
func (s *store) logged(replies []wire.Reply) error {
	s.history.note(s.Space.Log(), replies[len(replies)-1].Text())
	return wire.FirstError(replies)
}

func deletes(targets []key.Target) (ops []wire.Op) {
	for _, target := range targets {
		for _, k := range target.Keys() {
			ops = append(ops, wire.NewOp(k, "delete"))
		}
	}
	return ops
}

func spanCaches(targets []key.Target) bool {
	return slices.ContainsFunc(targets, func(t key.Target) bool { return t.Widen() != targets[0].Widen() })
}

// deliverQueue sends the queued evictions and releases of locks, when Redis can take them.
func (s *store) deliverQueue() {
	const never = 24 * time.Hour
	pause := never
	for {
		timer := time.NewTimer(pause)
		troubled := s.troubled
		if pause != never {
			troubled = nil // it was tried a moment ago
		}
		select {
		case <-s.life.Done():
		case <-s.recovered:
		case <-troubled:
		case <-timer.C:
		}
		if timer.Stop(); s.life.Err() != nil {
			return
		}
		s.releaseOrphans(s.life)
		// While a breaker is open, another try would only evict the same again on the other masters.
		if err := s.deliver(s.life); err == nil && s.queue.len() == 0 || wire.Spared(err) && s.wire.BreakerOpen() {
			pause = never
		} else {
			pause = wire.RetryInterval
		}
	}
}

func (s *store) deliver(ctx context.Context) error {
	return s.queue.deliver(func(targets []key.Target) error { return s.send(ctx, s.newWrite(), targets) })
}
