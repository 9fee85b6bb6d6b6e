// Package diag holds the generator's messages about a place in the source.
package diag

import (
	"fmt"
	"go/token"
)

// Fault is something wrong at a position. Its message reads "what is wrong; what to do".
type Fault struct {
	Pos token.Pos
	// Subject is "Interface.Method" or "Interface". It is empty outside an interface.
	Subject string
	Message string
	// Warning says that the fault does not stop generation.
	Warning bool
	// Name is that of a warning, which keeps it when strict makes it stop generation.
	Name Name
}

// Warnf returns a warning with no subject.
func Warnf(name Name, pos token.Pos, format string, args ...any) *Fault {
	return &Fault{Pos: pos, Message: fmt.Sprintf(format, args...), Warning: true, Name: name}
}

// Errorf returns a fault with no subject.
func Errorf(pos token.Pos, format string, args ...any) *Fault {
	return &Fault{Pos: pos, Message: fmt.Sprintf(format, args...)}
}
