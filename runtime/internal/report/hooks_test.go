package report

import (
	"context"
	"log/slog"
	"strings"
	"testing"
)

type brokenError struct{}

func (brokenError) Error() string { panic("secret") }

func TestAnErrorThatPanicsIsLoggedByItsType(t *testing.T) {
	for _, test := range []struct {
		kind   Kind
		want   string
		faults uint64
	}{
		{Unencodable, `error="report.brokenError, whose Error method panicked"`, 1},
		{StaleHit, `error="report.brokenError (`, 0}, // the text of a source's error is never asked for
	} {
		var logged strings.Builder
		var told uint64
		c := New(slog.New(slog.NewTextHandler(&logged, nil)), func(_ context.Context, _ string, e Event) {
			if e.Kind == Fault {
				told++
			}
		}).Cache("a")
		c.Error(t.Context(), test.kind, brokenError{})
		if !strings.Contains(logged.String(), test.want) || c.Total(Fault) != test.faults || told != test.faults {
			t.Errorf("%v: counted %d faults, told %d, and logged %s", test.kind, c.Total(Fault), told, &logged)
		}
	}
}
