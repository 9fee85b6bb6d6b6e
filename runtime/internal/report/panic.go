package report

import (
	"fmt"
	"runtime"
	"strings"
)

// Panic is a recovered panic of users' code. Its text leaves out whatever could quote their data.
type Panic struct {
	In    string // what was running
	Value any
}

func (p *Panic) Error() string {
	if err, ok := p.Value.(runtime.Error); ok {
		cause, _, _ := strings.Cut(err.Error(), " [") // an index may be part of a key
		return p.In + " panicked: " + cause
	}
	return fmt.Sprintf("%s panicked with a value of type %T", p.In, p.Value)
}

// Unwrap returns the panic's value, if that is an error.
func (p *Panic) Unwrap() error {
	err, _ := p.Value.(error)
	return err
}

// Guard runs users' code, and returns its panic as an error.
func Guard(in string, f func()) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = &Panic{In: in, Value: v}
		}
	}()
	f()
	return nil
}
