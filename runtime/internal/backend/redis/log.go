package redis

import (
	"context"
	"errors"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
)

// recordsPerRead is the most records that one read of the log returns.
const recordsPerRead = 1024

// errGap says that the log no longer holds a position, so writes since then may be missing.
var errGap = errors.New("the log is broken")

// A position is a record of the log. Its write is kept as well as its id, because a log that is
// flushed and begun again within a millisecond repeats an id.
type position struct{ id, write string }

// A record names the targets of one write, or some of them. It is stored as the fields v (the version,
// 1), w (the write), t (the names) and perhaps m (markers and their ids), with spaces between words.
type record struct {
	position
	targets, markers string
	// marked says that the write moves the markers of the masters that it deletes from.
	marked bool
	// unknown marks a record of another version, which must be taken as a write to everything.
	unknown bool
}

func (r *record) names() []string { return strings.Fields(r.targets) }

func parseRecord(m goredis.XMessage) record {
	r := record{position: position{id: m.ID}, unknown: m.Values["v"] != "1"}
	r.write, _ = m.Values["w"].(string)
	r.targets, _ = m.Values["t"].(string)
	r.markers, r.marked = m.Values["m"].(string)
	return r
}

// endOfLog returns the last record's position, after running the given ops on the log.
func (s *store) endOfLog(ctx context.Context, via wire.Sender, also ...wire.Op) (position, error) {
	reply := via.RunScripts(ctx, [][]wire.Op{append([]wire.Op{s.positionOp()}, also...)})[0]
	return positionOf(reply), reply.Err
}

var positionArgs, endArgs = []any{"position"}, []any{"end"}

func (s *store) positionOp() wire.Op {
	return wire.Op{Key: s.late.logKey, Args: positionArgs, Common: true}
}

func positionOf(reply wire.Reply) position {
	return position{reply.Field(0).Text(), reply.Field(1).Text()}
}

// endOp makes the end key name the log's last record. Each write on one server does that too.
func (s *store) endOp() wire.Op {
	return wire.Op{Key: s.late.logKey, More: s.late.endKey, Args: endArgs}
}

// parseEnd reads the end key, which holds the version, 1, and a record's id and write, with spaces between.
func parseEnd(text string) (at position, ok bool) {
	if text, ok = strings.CutPrefix(text, "1 "); ok {
		at.id, at.write, ok = strings.Cut(text, " ")
	}
	return at, ok
}

// parseTail reads what the operation since returns: a line for each record, with its id, its write
// and its names. It leaves out the first, which is the one that was asked for.
func parseTail(tail string) []record {
	_, tail, _ = strings.Cut(strings.TrimPrefix(tail, "\n"), "\n")
	var records []record
	for line := range strings.Lines(tail) {
		var r record
		r.id, line, _ = strings.Cut(line, " ")
		r.write, r.targets, _ = strings.Cut(line, " ")
		records = append(records, r)
	}
	return records
}

// keepLog puts off the log's expiry.
func (s *store) keepLog(ctx context.Context, via wire.Sender) error {
	return wire.FirstError(via.RunScripts(ctx, [][]wire.Op{{wire.NewOp(s.Space.Log(), "keeplog")}}))
}

// readLog returns every record after from, or errGap. The log loses its oldest records first, so if
// from is still there, nothing after it was lost.
func (s *store) readLog(ctx context.Context, via wire.Sender, from position) (all []record, err error) {
	for {
		page := goredis.NewXMessageSliceCmd(ctx, "xrange", s.Space.Log(), from.id, "+", "count", recordsPerRead)
		if err := via.Do(ctx, s.Space.Log(), page); err != nil {
			return nil, err
		}
		messages := page.Val()
		if len(messages) == 0 || parseRecord(messages[0]).position != from {
			return nil, errGap
		}
		for _, m := range messages[1:] {
			all = append(all, parseRecord(m))
		}
		if len(messages) < recordsPerRead {
			return all, nil
		}
		from = all[len(all)-1].position
	}
}
