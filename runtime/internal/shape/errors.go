package shape

import (
	"errors"
	"fmt"
)

// ErrTooLarge says that a value passes its size limit.
var ErrTooLarge = errors.New("the value is too large")

// Conceal returns an error that unwraps to cause but leaves it out of its text.
// Errors are logged, and one from users' code may quote a value.
func Conceal(cause error, format string, args ...any) error {
	return &concealed{text: fmt.Sprintf(format, args...), cause: cause}
}

type concealed struct {
	text  string
	cause error
}

func (e *concealed) Error() string { return e.text }
func (e *concealed) Unwrap() error { return e.cause }

type failure struct{ err error }

// Fail ends a walk over a value by a panic, which Recovered turns back into err.
// A walk has to recover from users' marshalers anyway, and its inner loop is spared the checks.
func Fail(err error) {
	panic(failure{err})
}

// Recovered returns the error for a result of recover that is not nil.
func Recovered(r any) error {
	switch r := r.(type) {
	case failure:
		return r.err
	case error:
		return Conceal(r, "panic with a %T", r)
	default:
		return Conceal(fmt.Errorf("panic: %v", r), "panic with a %T", r)
	}
}
