package backend

import (
	"context"
	"time"
)

// An Inspector is a Shared backend that can be looked at. Looking changes nothing, and is not counted.
type Inspector interface {
	// Peek returns what is stored under the name of an entry.
	Peek(ctx context.Context, name string) (Peeked, error)
	// Tokens returns the token at each of the keys of fences, or "" where there is none.
	Tokens(ctx context.Context, fences []string) ([]string, error)
	// Queued reports whether an eviction of the named target waits in this process.
	Queued(name string) bool
}

// Peeked is an entry as it is stored.
type Peeked struct {
	Raw string // "" if there is none
	// Left is the rest of the time for which it was to be kept. Under idle, it goes after Expires
	// unless it is read.
	Left, Expires time.Duration
}
