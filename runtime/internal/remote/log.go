package remote

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/runtime/internal/key"
)

const (
	targetsPerRecord = 64
	// RecordsPerRead is the most records that one read of the log returns.
	RecordsPerRead = 1024
)

// ErrGap says that the log no longer holds a position, so writes since then may be missing.
var ErrGap = errors.New("the log is broken")

// Position is a record of the log. Its write is kept as well as its id, because a log that is
// flushed and begun again within a millisecond repeats an id.
type Position struct{ ID, Write string }

// Record names the targets of one write, or some of them. It is stored as the fields
// v (the version, 1), w (the write) and t (the names, with spaces between).
type Record struct {
	Position
	names string
	// Unknown marks a record of another version, which must be taken as a write to everything.
	Unknown bool
}

// Names returns the names of the record's targets.
func (r Record) Names() []string { return strings.Fields(r.names) }

func parseRecord(m redis.XMessage) Record {
	return Record{Position{m.ID, text(m.Values["w"])}, text(m.Values["t"]), m.Values["v"] != "1"}
}

func (c *connection) Invalidate(write string, targets []key.Target) error {
	// One cache may load from another. Where a write is not atomic, the first could be filled
	// again from the old value of the second, so whatever is not atomic is done twice.
	var err error
	switch {
	case !spanCaches(targets):
	case len(targets) > targetsPerRecord: // followers count the records one by one
		err = c.deleteAndLog(write, targets)
	case c.cluster:
		_, err = c.run(deletes(targets))
	}
	if err != nil {
		return err
	}
	return c.deleteAndLog(write, targets)
}

func (c *connection) deleteAndLog(write string, targets []key.Target) error {
	for trip := range slices.Chunk(targets, 16*targetsPerRecord) {
		var appends []op
		var atomically [][]op
		for some := range slices.Chunk(trip, targetsPerRecord) {
			names := make([]string, len(some))
			for i, target := range some {
				names[i] = target.Name
			}
			record := newOp(c.space.Log(), "append", write, strings.Join(names, " "))
			appends, atomically = append(appends, record), append(atomically, append(deletes(some), record))
		}
		steps := [][][]op{atomically}
		if c.cluster {
			// A put that takes its token after our delete must find us in the log. And a copy made
			// between that record and our delete needs a later record to drop it.
			steps = [][][]op{{appends}, c.split(deletes(trip)), {appends}}
		}
		for _, scripts := range steps {
			if _, err := c.send(call{}, scripts); err != nil {
				return err
			}
		}
	}
	return nil
}

func deletes(targets []key.Target) (ops []op) {
	for _, target := range targets {
		for _, k := range target.Keys() {
			ops = append(ops, newOp(k, "delete"))
		}
	}
	return ops
}

func spanCaches(targets []key.Target) bool {
	return slices.ContainsFunc(targets, func(t key.Target) bool { return t.Widen() != targets[0].Widen() })
}

func (c *connection) Position() (Position, error) { return c.position(call{}) }

func (c *connection) position(how call, then ...op) (Position, error) {
	results, err := c.send(how, [][]op{append([]op{newOp(c.space.Log(), "position", Nonce())}, then...)})
	if err != nil {
		return Position{}, err
	}
	return Position{text(field(results[0], 0)), text(field(results[0], 1))}, nil
}

func (c *connection) Since(from Position) ([]Record, error) {
	var all []Record
	for {
		var page []redis.XMessage
		err := c.do(call{command: "XRANGE"}, func(ctx context.Context, client redis.UniversalClient) (err error) {
			page, err = client.XRangeN(ctx, c.space.Log(), from.ID, "+", RecordsPerRead).Result()
			return err
		})
		if err != nil {
			return nil, err
		}
		if !startsAt(page, from) {
			return nil, ErrGap
		}
		for _, m := range page[1:] {
			all = append(all, parseRecord(m))
		}
		if len(page) < RecordsPerRead {
			return all, nil
		}
		from = all[len(all)-1].Position
	}
}

func startsAt(page []redis.XMessage, at Position) bool {
	return len(page) > 0 && parseRecord(page[0]).Position == at
}

type tail struct {
	conn *connection
	how  call
}

func (c *connection) Tail(ctx context.Context) Tail {
	return tail{c, call{despiteBreaker: true, owner: ctx}}
}

func (t tail) End() (Position, error) {
	return t.conn.position(t.how, newOp(t.conn.space.Log(), "keeplog"))
}

func (t tail) KeepAlive() error {
	_, err := t.conn.send(t.how, [][]op{{newOp(t.conn.space.Log(), "keeplog")}})
	return err
}

func (t tail) Next(from Position, wait time.Duration) ([]Record, error) {
	log, how := t.conn.space.Log(), t.how
	how.command, how.wait = "XREAD", wait
	var read *redis.XStreamSliceCmd
	var check *redis.XMessageSliceCmd
	err := t.conn.do(how, func(ctx context.Context, client redis.UniversalClient) error {
		// Not a pipeline: there a Cluster client would cut the wait short at its read timeout.
		read = client.XRead(ctx, &redis.XReadArgs{Streams: []string{log, from.ID}, Count: RecordsPerRead, Block: cmp.Or(wait, -1)})
		if err := read.Err(); err != nil && !errors.Is(err, redis.Nil) {
			return err
		}
		// XREAD skips a gap in silence. The log loses its oldest records first, so if from is
		// still there now, nothing after it was lost.
		check = client.XRangeN(ctx, log, from.ID, from.ID, 1)
		return check.Err()
	})
	if err != nil {
		return nil, err
	}
	if !startsAt(check.Val(), from) {
		return nil, ErrGap
	}
	var records []Record
	for _, stream := range read.Val() {
		for _, m := range stream.Messages {
			records = append(records, parseRecord(m))
		}
	}
	return records, nil
}

func (t tail) HasOlder(at Position) (older bool, err error) {
	how := t.how
	how.command = "XRANGE"
	err = t.conn.do(how, func(ctx context.Context, client redis.UniversalClient) error {
		page, err := client.XRangeN(ctx, t.conn.space.Log(), "-", at.ID, 1).Result()
		older = len(page) > 0 && page[0].ID != at.ID
		return err
	})
	return older, err
}
