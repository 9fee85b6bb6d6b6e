// Package local is the tier inside the process: encoded copies in bigcache, shared Go values in
// an object table, and the marks that say which of them a write has voided.
package local

import (
	"time"

	"github.com/cachegen/cachegen/runtime/internal/entry"
)

// Value is what a load returned: encoded, as a Go value under immutable, or both.
type Value struct {
	Kind    entry.Kind
	Payload string
	Object  any
}

// Record is one local copy. Its times are on the store's clock. What a hit needs comes first.
type Record struct {
	Value
	Fingerprint uint64
	Stamp       Stamp
	// Until ends the time in which the record is a hit with nothing more to do.
	Until   time.Duration
	Targets Targets

	// These are set when the record is the entry itself, and not a copy of one in Redis.
	Born, Life, IdleEnd time.Duration
}

// Table holds records by key.
type Table interface {
	// Get does not keep key.
	Get(key string) (rec Record, ok bool)
	// Set reports whether rec fits. If it does not, the key has no record.
	Set(key string, rec Record) bool
	Delete(key string)
}
