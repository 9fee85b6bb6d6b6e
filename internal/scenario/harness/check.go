package harness

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

// Must returns v, or panics with err.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// ErrorOf drops a call's value.
func ErrorOf[T any](_ T, err error) error { return err }

// Recovered returns what f panics with, or nil.
func Recovered(f func()) (v any) {
	defer func() { v = recover() }()
	f()
	return nil
}

// Equal fails the test, and goes on, unless got deeply equals want.
func Equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Errorf("%s: got %.300s, want %.300s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

// Check ends the test if there is an error. Call it on the test's own goroutine.
func (w *World) Check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// Is fails the test, and goes on, unless err is or wraps want.
func (w *World) Is(err, want error) {
	w.Helper()
	if !errors.Is(err, want) {
		w.Errorf("got the error %v, want %v", err, want)
	}
}

// Mentions fails the test, and goes on, unless the text of err has all the words.
func (w *World) Mentions(err error, words ...string) {
	w.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			w.Errorf("got the error %v, want one that mentions %q", err, word)
		}
	}
}

// Within fails the test, and goes on, if f takes longer than limit. It is for telling a call that
// waits from one that does not, so leave room for a busy machine.
func (w *World) Within(limit time.Duration, what string, f func()) {
	w.Helper()
	began := time.Now()
	f()
	if took := time.Since(began); took > limit {
		w.Errorf("%s took %v, want at most %v", what, took, limit)
	}
}
