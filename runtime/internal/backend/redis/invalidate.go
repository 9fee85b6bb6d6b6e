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
	// targetsShared is the most targets of a write that shares a record. It bounds the size of the log.
	targetsShared = 4
	// noMarkers stands for the markers of a record whose write moved none.
	noMarkers = "-"
)

func (s *store) Invalidate(ctx context.Context, targets []key.Target, own backend.Ticket) (backend.Ticket, error) {
	w := write{name: s.newWrite(), shares: own == nil}
	if own != nil {
		t := *own.(*ticket)
		t.write, own = w.name, &t
	}
	return own, s.sendOrQueue(targets, func() error { return s.send(ctx, w, targets) })
}

// A write is one eviction of some targets.
type write struct {
	name string
	// shares says that its record may hold the targets of other writes too, under any of their names.
	shares bool
}

// sendOrQueue queues the targets if send fails.
func (s *store) sendOrQueue(targets []key.Target, send func() error) error {
	// One cache may load from another. If an eviction from the inner one is still queued:
	//
	//	we:      evict outer, which Redis takes
	//	another: fills outer again, from the old inner
	//	we:      deliver the eviction of inner, and read the old value in outer
	//
	// So this write is delivered once more, with the queue.
	again := s.queue.holdsOtherCaches(s.Space, targets)
	err := send()
	switch {
	case err != nil:
		s.queue.add(targets)
	case again:
		s.queue.addAgain(targets)
	default:
		return nil
	}
	// Otherwise the closing of the breaker will start the delivery.
	if err != nil && !wire.Spared(err) || !s.wire.BreakerOpen() {
		wire.Signal(s.troubled)
	}
	return err
}

// send deletes the targets, and logs that as w. It does all that it can, even after an
// error, since other masters may work.
func (s *store) send(ctx context.Context, w write, targets []key.Target) error {
	if s.life.Err() != nil {
		var done func()
		ctx, done = s.wire.Reopen(ctx)
		defer done()
	}
	// Where a write is not atomic, one entry could be filled again from the old value of another that
	// it loads from. So whatever is not atomic is done twice. Even one tag needs that:
	//
	//	we:    log the write
	//	outer: notes its place in the log, and reads the old inner
	//	we:    delete the tag of both
	//	outer: installs a new token, finds no write in the log, and stores
	var err error
	switch {
	case len(targets) > targetsPerRecord: // logged twice too, since followers take the records one by one
		err = s.deleteAndLog(ctx, w, targets)
	case s.wire.Sharded() && !s.isOneEntry(targets):
		err = wire.FirstError(s.wire.Run(ctx, appendDeletes(nil, targets)...))
	}
	if err != nil && !s.wire.IsCluster() {
		return err
	}
	return wire.Graver(err, s.deleteAndLog(ctx, w, targets))
}

func (s *store) deleteAndLog(ctx context.Context, w write, targets []key.Target) (first error) {
	for some := range slices.Chunk(targets, targetsPerTrip) {
		step := s.deleteAndLogAtOnce
		if s.wire.Sharded() {
			step = s.deleteAndLogApart
		}
		if first = wire.Graver(first, step(ctx, w, some)); first != nil && !s.wire.IsCluster() {
			break
		}
	}
	return first
}

// deleteAndLogAtOnce runs one script for each record.
func (s *store) deleteAndLogAtOnce(ctx context.Context, w write, targets []key.Target) error {
	var scripts [][]wire.Op
	for some := range slices.Chunk(targets, targetsPerRecord) {
		scripts = append(scripts, s.appendWrite(make([]wire.Op, 0, len(some)+1), w, some))
	}
	return s.logged(s.wire.RunScripts(ctx, scripts))
}

// appendWrite appends the ops that delete and log the targets of one record, on one server.
func (s *store) appendWrite(ops []wire.Op, w write, targets []key.Target) []wire.Op {
	args := []any{"log", w.name, namesOf(targets), w.shares && len(targets) <= targetsShared}
	return append(appendDeletes(ops, targets), wire.Op{Key: s.late.logKey, More: s.late.endKey, Args: args})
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
func (s *store) deleteAndLogApart(ctx context.Context, w write, targets []key.Target) error {
	logErr := s.logged(s.wire.Run(ctx, s.appends(w.name, targets, "")...))
	if logErr != nil && !s.wire.IsCluster() {
		return logErr
	}
	markers, err := s.deleteAndMark(ctx, appendDeletes(nil, targets))
	if logErr == nil {
		logErr = s.logged(s.wire.Run(ctx, s.appends(w.name, targets, markers)...))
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
		ops = append(ops, wire.NewOp(s.Space.Log(), "append", write, namesOf(some), markers))
	}
	return ops
}

func namesOf(targets []key.Target) string {
	if len(targets) == 1 {
		return targets[0].Name
	}
	names := make([]string, len(targets))
	for i, target := range targets {
		names[i] = target.Name
	}
	return strings.Join(names, " ")
}

// logged notes how far the log has come, from replies that end with that of an append or a log.
func (s *store) logged(replies []wire.Reply) error {
	s.history.note(s.late.logKey, replies[len(replies)-1].Text())
	return wire.FirstError(replies)
}

var deleteArgs = []any{"delete"}

func appendDeletes(ops []wire.Op, targets []key.Target) []wire.Op {
	for _, target := range targets {
		for _, k := range target.Keys() {
			ops = append(ops, wire.Op{Key: k, Args: deleteArgs})
		}
	}
	return ops
}

func (s *store) isOneEntry(targets []key.Target) bool {
	return len(targets) == 1 && !targets[0].Wide && s.Space.FamilyOf(targets[0].Name) == ""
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
	return s.queue.deliver(func(targets []key.Target) error { return s.send(ctx, write{name: s.newWrite()}, targets) })
}
