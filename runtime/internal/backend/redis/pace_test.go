package redis

import (
	"testing"
	"time"
)

func TestThePauseGrowsWithTheFleet(t *testing.T) {
	now := time.Now()
	for followers, want := range map[int]time.Duration{
		0: time.Millisecond, 10: time.Millisecond, 50: 11 * time.Millisecond, 200: 48 * time.Millisecond, 1000: 48 * time.Millisecond,
	} {
		var p pace
		p.noteCount(followers, now)
		if got := p.pause(now); got != want {
			t.Errorf("%d followers pause for %v, want %v", followers, got, want)
		}
		if got := p.pause(now.Add(2 * countLife)); got != time.Millisecond {
			t.Errorf("long after %d were counted, the pause is %v", followers, got)
		}
	}
}

func TestFollowersAreCountedOnlyWhileTheLogIsBusy(t *testing.T) {
	for name, c := range map[string]struct {
		gap         time.Duration
		growing     bool
		least, most int // counts in 320 wakes
	}{
		"quiet":                      {gap: time.Second},
		"busy":                       {gap: time.Millisecond, least: 2, most: 2},
		"busy, while others come in": {gap: time.Millisecond, growing: true, least: 20, most: 20},
		"at the longest pause":       {gap: longestPause, least: 6, most: 9},
	} {
		var p pace
		counts, now := 0, time.Now()
		for i := range 320 {
			if now = now.Add(c.gap); p.woke(now) {
				if counts++; c.growing {
					p.noteCount(200+i, now)
				} else {
					p.noteCount(200, now)
				}
			}
			if counts > 0 && p.pause(now) != longestPause {
				t.Fatalf("%s: the count has lapsed at wake %d", name, i)
			}
		}
		if counts < c.least || counts > c.most {
			t.Errorf("%s: %d counts, want %d to %d", name, counts, c.least, c.most)
		}
	}
}
