package redis

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// markerInterval is how often each master is checked for older data, besides at each new connection.
const markerInterval = time.Second

// mostHeard is more records than a marker holds.
const mostHeard = 256

// A history is how far some streams are known to have come: the log and, where keys are on several
// servers, a marker on each. A stream loses its oldest records first. So if the last one that we know
// of is gone and an earlier one is not, its server has come back with older data.
type history struct {
	// unmarked says that a write may have moved no markers: one by an earlier release, or through a proxy.
	unmarked atomic.Bool

	mu   sync.Mutex
	seen map[string]string // the last id, by stream
	// repaired holds, by stream, an id up to which any loss has been made up for.
	repaired map[string]string
	// earlier holds, by marker, the last ids that news from the log has replaced in seen. Without it:
	//
	//	master:  comes back without the id that we know
	//	another: reaches it first, moves its marker, and logs the new id
	//	we:      reach it, and find the new id there
	earlier map[string][]string
}

func newHistory() *history {
	return &history{seen: map[string]string{}, repaired: map[string]string{}, earlier: map[string][]string{}}
}

// compareIDs orders the ids of a stream's records, which are two numbers. "" comes first.
func compareIDs(a, b string) int {
	aTime, aCount, _ := strings.Cut(a, "-")
	bTime, bCount, _ := strings.Cut(b, "-")
	return cmp.Or(len(aTime)-len(bTime), strings.Compare(aTime, bTime), len(aCount)-len(bCount), strings.Compare(aCount, bCount))
}

func (h *history) note(stream, id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.isNews(stream, id) {
		h.seen[stream] = id
	}
}

// isNews needs its caller to hold h.mu.
func (h *history) isNews(stream, id string) bool {
	return compareIDs(id, h.seen[stream]) > 0 && compareIDs(id, h.repaired[stream]) > 0
}

// noteRecord learns of the markers that another process moved, since that may end before it could
// notice their loss.
func (h *history) noteRecord(r *record) {
	if !r.marked && r.targets != "" {
		h.unmarked.Store(true)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for words := strings.Fields(r.markers); len(words) >= 2; words = words[2:] {
		if marker, id := words[0], words[1]; h.isNews(marker, id) {
			if ids := h.earlier[marker]; h.seen[marker] != "" {
				h.earlier[marker] = append(ids[max(len(ids)-mostHeard, 0):], h.seen[marker])
			}
			h.seen[marker] = id
		}
	}
}

func (h *history) earlierIDs(marker string) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.earlier[marker])
}

func (h *history) last(stream string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.seen[stream]
}

// forget is for a record that has gone with all before it, to trimming or to a flush.
func (h *history) forget(stream, id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.seen[stream] == id {
		delete(h.seen, stream)
	}
}

func (h *history) all() map[string]string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.seen)
}

// repair makes up for the loss of a record: any evicted entry may be back, so every cache that is
// used here is evicted. Whoever else finds the same loss returns only once that is queued.
func (s *store) repair(stream, lost string) {
	h := s.history
	h.mu.Lock()
	news := compareIDs(lost, h.repaired[stream]) > 0
	if news {
		if h.repaired[stream] = lost; compareIDs(h.seen[stream], lost) > 0 {
			h.repaired[stream] = h.seen[stream]
		}
		delete(h.seen, stream)
		delete(h.earlier, stream)
		s.queue.add(s.listener.Caches())
		s.listener.MissedWrites()
	}
	h.mu.Unlock()
	if news {
		wire.Signal(s.recovered)
		s.Report.Count(s.life, report.LocalDrop, 1)
	}
}

// checkStream looks for the record with the given id, if that is not "".
func (s *store) checkStream(ctx context.Context, via wire.Sender, stream, id string) (found bool, _ error) {
	if id == "" {
		return false, nil
	}
	newest := goredis.NewXMessageSliceCmd(ctx, "xrevrange", stream, id, "-", "count", 1)
	if err := via.Do(ctx, stream, newest); err != nil {
		return false, err
	}
	switch records := newest.Val(); {
	case len(records) == 0:
		s.history.forget(stream, id)
	case records[0].ID != id:
		s.repair(stream, id)
	default:
		found = true
	}
	return found, nil
}

// checkEarlier looks for the ids that a marker had before the last one that we know of.
func (s *store) checkEarlier(ctx context.Context, conn *wire.Conn, marker string) error {
	ids := s.history.earlierIDs(marker)
	if len(ids) == 0 {
		return nil
	}
	all := goredis.NewXMessageSliceCmd(ctx, "xrange", marker, "-", "+")
	if err := conn.Do(ctx, marker, all); err != nil {
		return err
	}
	for _, id := range ids {
		before, found := slices.BinarySearchFunc(all.Val(), id, func(m goredis.XMessage, id string) int { return compareIDs(m.ID, id) })
		if !found && before > 0 {
			s.repair(marker, id)
		}
	}
	return nil
}

// checkHistory is a step of greet.
func (s *store) checkHistory(ctx context.Context, conn *wire.Conn) error {
	for stream, id := range s.history.all() {
		if conn.Has(stream) {
			if _, err := s.checkStream(ctx, conn, stream, id); err != nil {
				return err
			}
			if err := s.checkEarlier(ctx, conn, stream); err != nil {
				return err
			}
		}
	}
	// A marker must be there before any entry, or a snapshot could have entries and look like a flush.
	var scripts [][]wire.Op
	for _, marker := range s.markers() {
		if conn.Has(marker) && s.history.last(marker) == "" {
			scripts = append(scripts, []wire.Op{s.markOp(marker)})
		}
	}
	_, err := s.mark(ctx, conn, scripts)
	return err
}

// markers returns one for each master. Behind one address the masters cannot be told apart, so there
// it returns some that lie evenly over the slots.
func (s *store) markers() (markers []string) {
	if s.wire.IsCluster() {
		return s.wire.Markers()
	}
	if s.wire.Sharded() && s.layoutKnown.Load() {
		for _, tag := range key.SpreadTags() {
			markers = append(markers, s.Space.Marker(tag))
		}
	}
	return markers
}

// markOp checks a marker and then moves it, which would hide an earlier loss.
func (s *store) markOp(marker string) wire.Op {
	return wire.NewOp(marker, "mark", s.history.last(marker))
}

// marked takes the reply to a markOp, and returns the marker's new id.
func (s *store) marked(op wire.Op, reply wire.Reply) string {
	if reply.Field(1).True() {
		s.repair(op.Key, op.Args[1].(string))
	}
	s.history.note(op.Key, reply.Field(0).Text())
	return reply.Field(0).Text()
}

// mark runs scripts of one markOp each, and returns the markers that may not have moved.
func (s *store) mark(ctx context.Context, via wire.Sender, scripts [][]wire.Op) (failed []string, _ error) {
	if len(scripts) == 0 {
		return nil, nil
	}
	replies := via.RunScripts(ctx, scripts)
	for i, reply := range replies {
		if op := scripts[i][0]; s.marked(op, reply) == "" {
			failed = append(failed, op.Key)
		}
	}
	return failed, wire.FirstError(replies)
}

// watchMarkers moves the markers after writes that moved none, and otherwise checks them: behind a
// proxy, a server can be replaced while our connections stay open.
func (s *store) watchMarkers() {
	var failed []string // the markers whose move is still owed
	for moved := time.Now(); wire.Sleep(s.life, markerInterval, nil); {
		all := s.history.unmarked.Swap(false) || time.Since(moved) > keepAlive
		if all {
			moved = time.Now()
		}
		var scripts [][]wire.Op
		for _, marker := range s.markers() {
			// A failure shows in the breaker, or in greet.
			switch last := s.history.last(marker); {
			case all || last == "" || slices.Contains(failed, marker):
				scripts = append(scripts, []wire.Op{s.markOp(marker)})
			case s.follower.following.Load():
				_, _ = s.checkStream(s.life, s.wire, marker, last)
			default:
				_ = s.glanceAtMarker(s.life, marker)
			}
		}
		failed, _ = s.mark(s.life, s.wire, scripts)
	}
}
