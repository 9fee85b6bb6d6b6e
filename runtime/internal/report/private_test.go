package report

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
)

type sqlError string

func (sqlError) Error() string      { return "secret" }
func (e sqlError) SQLState() string { return string(e) }

type loop struct{}

func (loop) Error() string   { return "secret" }
func (e loop) Unwrap() error { return e }

func TestDescribeQuotesNoData(t *testing.T) {
	for want, err := range map[string]error{
		"an error from the source" + hiddenText:            errors.New("secret"),
		"context deadline exceeded":                        context.DeadlineExceeded,
		"sql: connection is already closed" + hiddenText:   fmt.Errorf("secret: %w", sql.ErrConnDone),
		"report.sqlError with SQLSTATE 57014" + hiddenText: sqlError("57014"),
		"report.sqlError" + hiddenText:                     sqlError("secret"),
		"report.loop" + hiddenText:                         loop{},
		"context canceled" + hiddenText:                    errors.Join(errors.New("secret"), context.Canceled),
		"*net.OpError: *os.SyscallError: " + syscall.ECONNRESET.Error() + hiddenText: &net.OpError{
			Op: "secret", Err: os.NewSyscallError("secret", syscall.ECONNRESET),
		},
	} {
		if got := describe(err); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestALineNamesOnlyTheKeysOfItsOwnCache(t *testing.T) {
	var logged strings.Builder
	r := New(slog.New(slog.NewTextHandler(&logged, nil)), nil)
	r.LogKeys = true
	ctx := r.Cache("outer").About(t.Context(), 5, func(i int) string { return fmt.Sprint("k", i) })
	r.Cache("inner").Error(ctx, Fault, &Panic{In: "an expression", Value: "its text"})
	r.Cache("outer").Count(ctx, Busy, 1)
	for _, want := range []string{`cache=inner total=1 error="an expression panicked: its text"`, `cache=outer key="k0 k1 k2 and 2 more"`} {
		if !strings.Contains(logged.String(), want) {
			t.Errorf("the log lacks %s:\n%s", want, &logged)
		}
	}
}
