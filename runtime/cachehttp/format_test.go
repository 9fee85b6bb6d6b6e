package cachehttp

import (
	"math/big"
	"testing"
	"time"
)

func TestFiguresForPeople(t *testing.T) {
	for _, c := range [][2]string{
		{span(1240 * time.Microsecond).String(), "1.2 ms"},
		{span(59700 * time.Millisecond).String(), "1 min"},
		{span(90 * time.Minute).String(), "1 h 30 min"},
		{span(49 * time.Hour).String(), "2 d 1 h"},
		{percent(0.99999), "99.9%"},
		{percent(0.00001), "<0.1%"},
		{percent(1), "100%"},
		{size(1536), "1.5 KiB"},
		{count(1234567), "1,234,567"},
		{series{0, 1, 1000}.Area(1000), "0,60 0,60 120,59 240,0 240,60 "},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestValuesShowWhatTheCacheKeeps(t *testing.T) {
	type value struct {
		at    time.Time
		n     *big.Int
		byKey map[string]any
		raw   []byte
		none  []int
	}
	const want = `value{
  at: 2026-03-01T00:00:00Z
  n: 12
  byKey: {
    "a": nil
    "b": 1m0s
  }
  raw: 0xff00
  none: nil
}`
	got := showValue(value{time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), big.NewInt(12), map[string]any{"b": time.Minute, "a": nil}, []byte{255, 0}, nil})
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
