package report

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
)

func TestRecentKeepsTheLastDifferentWarnings(t *testing.T) {
	c := New(slog.New(slog.DiscardHandler), nil).Cache("a")
	for i := range 2 * recentKept {
		c.Error(t.Context(), Fault, fmt.Errorf("fault %d", i))
		c.Report(t.Context(), Event{Kind: StaleHit, Count: 2, Err: errors.New("secret")})
		c.Count(t.Context(), Miss, 1)
	}
	got := c.Recent()
	if len(got) != recentKept {
		t.Fatalf("kept %d troubles: %+v", len(got), got)
	}
	if got[0].Kind != StaleHit || got[0].Count != 4*recentKept || strings.Contains(got[0].Error, "secret") {
		t.Errorf("the newest is %+v", got[0])
	}
	if want := fmt.Sprint("fault ", 2*recentKept-1); got[1].Error != want || got[1].Count != 1 || got[1].Time.IsZero() {
		t.Errorf("the next is %+v, want %s", got[1], want)
	}
}
