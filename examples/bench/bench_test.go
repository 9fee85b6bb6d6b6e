package main

import (
	"context"
	"encoding/xml"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
)

var tinyScale = scale{
	rounds: 1, slice: time.Millisecond,
	users: 64, lists: 2, manyUsers: 500,
	localBytes: 1 << 20, overfills: 1,
	zipfKeys: 100, zipfCalls: 1000,
	fleets: []int{1, smallFleet + 1},
}

func needRedis(t *testing.T) { redistest.Start(t) }

// The rows run one at a time, because some read the heap or set GOMAXPROCS.
func TestEveryRowPassesItsChecks(t *testing.T) {
	needRedis(t)
	for _, r := range rows {
		if r.id == "generator" { // downloads and builds moq
			continue
		}
		t.Run(r.id, func(t *testing.T) {
			res, err := r.measure(t.Context(), tinyScale)
			if err != nil {
				t.Fatal(err)
			}
			if len(res.findings) == 0 {
				t.Error("no findings")
			}
			for _, f := range res.findings {
				if math.IsNaN(f.value) || math.IsInf(f.value, 0) {
					t.Errorf("%s is %v", f.what, f.value)
				}
			}
		})
	}
}

// lossy drops a field that the timed calls do not look at.
type lossy struct{ reader }

func (r lossy) Get(ctx context.Context, id int64) (*User, error) {
	u, err := r.reader.Get(ctx, id)
	u.Tags = nil
	return u, err
}

func TestChecksCatchACheat(t *testing.T) {
	needRedis(t)
	for name, test := range map[string]struct {
		side func(l *lab) side
		want error
	}{
		"our Redis hit as local":      {func(l *lab) side { return l.oneUser(l.redisOnly(), fromLocal) }, errWrongTier},
		"our local hit as Redis":      {func(l *lab) side { return l.oneUser(l.twoTier(), fromRedis) }, errWrongTier},
		"our hit as a miss":           {func(l *lab) side { return l.oneUser(l.twoTier(), fromSource) }, errWrongTier},
		"a peer's Redis hit as local": {func(l *lab) side { return l.oneUser(l.rueidisAside(false), fromLocal) }, errWrongTier},
		"a peer's local hit as Redis": {func(l *lab) side { return l.oneUser(l.goRedisCache(true), fromRedis) }, errWrongTier},
		"a value with a field missing": {func(l *lab) side {
			c := l.twoTier()
			c.reader = lossy{c.reader}
			return l.oneUser(c, fromLocal)
		}, errWrongResult},
	} {
		cheat := row{run: func(l *lab) (result, error) {
			_, err := l.race(test.side(l))
			return result{}, err
		}}
		if _, err := cheat.measure(t.Context(), tinyScale); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

func TestChecksCatchAWriteThatDoesNothing(t *testing.T) {
	needRedis(t)
	cheat := row{run: func(l *lab) (result, error) {
		team := &team{lab: l, puts: true, source: new(source)}
		honest := team.joinOurs(l.server.Addr)
		team.processes = [2]process{{honest.read, func(int64) error { return nil }}, honest}
		return result{}, team.checkWrites()
	}}
	if _, err := cheat.measure(t.Context(), tinyScale); !errors.Is(err, errWrongTier) {
		t.Errorf("got %v, want %v", err, errWrongTier)
	}
}

func TestReportAndChart(t *testing.T) {
	ts := timings{
		{name: ours, nanos: samples{600, 400, 500}, allocs: samples{4.001}, bytes: samples{1234}},
		{name: "a<b", nanos: samples{1500}},
		{name: "floor", nanos: samples{100}, reference: true},
	}
	var cells []cell
	for _, writes := range writeShares {
		for team, rates := range map[string][]float64{oursPut: {100, 900}, "a<b": {100, 100}} {
			for i, rate := range rates {
				cells = append(cells, cell{team, writes, crowds[i], samples{rate}, samples{2e6}, samples{7}, samples{1500}})
			}
		}
	}
	results := []result{
		{row: row{title: "Hit"}, timings: ts, findings: []finding{ts.speedup("a<b", atLeast(4)), ts.allocations(4)}},
		{row: row{title: "Mixed"}, cells: cells, table: mixedTable(cells)},
	}
	var tables strings.Builder
	report(&tables, results)
	for _, line := range []string{
		"| 10% | 256 | cachegen put | 900 | 0% | 2 ms | 1.5 µs | 7 |",
		"| Hit | cachegen | 500 ns | 20% | 4 | 1,234 |",
		"| Hit | Speed over a<b | 3× | ≥ 4× | **missed** |",
		"|  | Allocations | 4 | ≤ 4 | met |",
	} {
		if !strings.Contains(tables.String(), line) {
			t.Errorf("no line %q in:\n%s", line, &tables)
		}
	}

	var svg struct {
		Bars []struct {
			Width float64 `xml:"width,attr"`
		} `xml:"g>rect"`
	}
	if err := xml.Unmarshal(chart(results), &svg); err != nil {
		t.Fatal(err)
	}
	if bars := svg.Bars; len(bars) != 6 || math.Round(10*max(bars[0].Width, bars[1].Width)/min(bars[0].Width, bars[1].Width)) != 30 {
		t.Errorf("bars are %v; want three pairs, one three times the other", svg.Bars)
	}
}
