package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// This file decides how much of users' data a log line gets.

const (
	keysLogged = 3
	// longestChain ends the walk over an error that wraps itself.
	longestChain = 16
	hiddenText   = " (set Options.LogKeys to log its text)"
)

// A subject is the keys that one cache's call is about.
type subject struct {
	cache *Cache
	first []string
	all   int
}

type subjectKey struct{}

// About returns a context under which the cache's log lines name the first of n keys.
// Without LogKeys it returns ctx.
func (c *Cache) About(ctx context.Context, n int, key func(i int) string) context.Context {
	if !c.reporter.LogKeys {
		return ctx
	}
	s := subject{cache: c, all: n}
	for i := range min(n, keysLogged) {
		s.first = append(s.first, key(i))
	}
	return context.WithValue(ctx, subjectKey{}, s)
}

// subjectOf returns what About put in ctx. That of an enclosing load of another cache does not count.
func (c *Cache) subjectOf(ctx context.Context) subject {
	if c.reporter.LogKeys {
		if s, _ := ctx.Value(subjectKey{}).(subject); s.cache == c {
			return s
		}
	}
	return subject{}
}

func (s subject) String() string {
	text := strings.Join(s.first, " ")
	if more := s.all - len(s.first); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

// errorText returns what may be logged of e's error, and the panic of a method of that.
func (c *Cache) errorText(e Event) (text string, panicked error) {
	p, isPanic := e.Err.(*Panic) //nolint:errorlint // a wrapper's text is foreign
	panicked = Guard(inError, func() {
		switch {
		case isPanic && c.reporter.LogKeys:
			text = fmt.Sprintf("%s panicked: %v", p.In, p.Value)
		case isPanic || c.reporter.LogKeys || !table[e.Kind].Foreign:
			text = e.Err.Error()
		default:
			text = describe(e.Err)
		}
	})
	if panicked != nil {
		text = fmt.Sprintf("%T, whose Error method panicked", e.Err)
	}
	return text, panicked
}

// describe puts the causes of a source's error into words.
func describe(err error) string {
	causes, whole := Causes(err)
	text := cmp.Or(strings.Join(causes, ": "), "an error from the source")
	if !whole {
		text += hiddenText
	}
	return text
}

// Causes returns all that can be said of an error without quoting users' data: for each error in its
// chain, a cause that is known to hold none, or else its type. whole says that nothing is left out.
func Causes(err error) (said []string, whole bool) {
	whole = true
	for todo, n := []error{err}, 0; len(todo) > 0 && n < longestChain; n++ {
		err, todo = todo[0], todo[1:]
		text, all := describeOne(err)
		if text != "" && !slices.Contains(said, text) {
			said = append(said, text)
		}
		whole = whole && all
		if inner := errors.Unwrap(err); inner != nil {
			todo = append(todo, inner)
		} else if joined, ok := err.(interface{ Unwrap() []error }); ok {
			todo = append(todo, joined.Unwrap()...)
		}
	}
	return said, whole
}

var (
	plainError = reflect.TypeOf(errors.New(""))
	sqlState   = regexp.MustCompile(`^[0-9A-Z]{5}$`)

	// fixedTexts are those of well-known errors. They are matched by text, so that a program which has
	// no database links none.
	fixedTexts = []string{
		"context canceled", "EOF", "unexpected EOF", "use of closed network connection",
		"sql: no rows in result set", "sql: database is closed", "sql: connection is already closed",
		"sql: transaction has already been committed or rolled back", "driver: bad connection",
		"no rows in result set", "record not found", "invalid connection",
		"cachegen: Redis is unavailable", "cachegen: busy: gave up waiting for a lock or a load",
	}
)

// describeOne looks at err alone, and not at what it wraps. whole says that text is all of its own.
func describeOne(err error) (text string, whole bool) {
	switch known := err.(type) { //nolint:errorlint // Causes unwraps
	case nil:
		return "", true
	case *Panic:
		return err.Error(), true
	case interface{ SQLState() string }:
		if state := known.SQLState(); sqlState.MatchString(state) {
			return fmt.Sprintf("%T with SQLSTATE %s", err, state), false
		}
	}
	switch name := fmt.Sprintf("%T", err); {
	case err == context.DeadlineExceeded, name == "syscall.Errno": //nolint:errorlint // as above
		return err.Error(), true
	case reflect.TypeOf(err) == plainError && slices.Contains(fixedTexts, err.Error()):
		return err.Error(), true
	case strings.HasPrefix(name, "*errors."), strings.HasPrefix(name, "*fmt."):
		return "", false // these types say nothing
	default:
		if timed, ok := err.(interface{ Timeout() bool }); ok && timed.Timeout() {
			name += " that timed out"
		}
		return name, false
	}
}
