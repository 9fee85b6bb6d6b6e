package engine

import (
	"context"
	"errors"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

// Call is one call of a cacheable method. It knows the Go types, and holds the call's answer.
type Call interface {
	// Accept makes a cached value the answer for k, and reports whether it could be decoded. Under
	// immutable, it returns the content with its Object.
	Accept(k *key.Entry, content entry.Content) (entry.Content, bool)
	// Load calls the source for the keys, makes what it gives the answer, and returns that for each
	// key. An error is the source's or ErrUnsplit; "there is none" is no error.
	Load(ctx context.Context, keys []key.Entry) ([]Result, error)
	// StaleIf reports whether a stale value may stand in for the source's error.
	StaleIf(err error) bool

	// Copy saves the arguments, for a load of the keys that may outlast this call. It returns nil,
	// and reports why, if they cannot be copied.
	Copy(keys []key.Entry) Copy
	// Adopt takes over the answer of a Call that was opened from its Copy.
	Adopt(Call)
}

// A Copy opens saved arguments as a new Call, and returns its keys.
type Copy func(ctx context.Context) (Call, []key.Entry, error)

// Result is what the source gave for one key, and what the directive's expressions say of it.
type Result struct {
	// Content is the zero value if the answer could not be encoded, so only its own caller has it.
	Content entry.Content
	// Failed says that the value cannot be stored, for a reason that has been reported.
	Failed bool
	// Err says that the source failed for this key, and perhaps not for the others of its batch. The
	// call keeps that error for its caller, and the entry is left as it is.
	Err error

	Unless bool
	TTL    time.Duration // from the ttl expression, or policy.Forever
	Late   []string      // the fences that the value gives
	Args   string        // under background

	// lagging says that it may come from a replica that lacks a write, as it may for lagLeft more.
	lagging bool
	lagLeft time.Duration
}

// ErrUnsplit ends the load of a batch whose answer says nothing certain about single elements.
// The source has not failed.
var ErrUnsplit = errors.New("the batch's answer cannot be split into entries")

// sourceFailed reports whether err, from a load, is a failure of the source.
func sourceFailed(err error) bool { return err != nil && !errors.Is(err, ErrUnsplit) }
