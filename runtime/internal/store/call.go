package store

import (
	"context"
	"errors"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/remote"
)

// ErrUnsplit ends the load of a batch whose answer says nothing certain about single elements.
// The source has not failed.
var ErrUnsplit = errors.New("the batch's answer cannot be split into entries")

// Failed reports whether err, from a load, is a failure of the source.
func Failed(err error) bool { return err != nil && !errors.Is(err, ErrUnsplit) }

// Tier says where a value was found.
type Tier uint8

// The tiers.
const (
	Nowhere Tier = iota
	Local
	Remote
)

// A Slot is one key's passage through a call.
type Slot struct {
	Key      string
	WholeKey string   // under codec=json
	Fences   []string // the Redis keys of the fences that the arguments give
	Scope    string   // its text
	Index    int      // the caller's own

	Found Tier
	Age   entry.Age     // also of an entry that was too old to use
	Holds time.Duration // until Age changes
	Value local.Value   // found or loaded

	// A load sets these as well as Value.
	Loaded bool          // Value is set, so other callers can have it
	Life   time.Duration // 0 if it must not be stored
	Late   []string      // the fences that the result gives
	Args   string        // under background

	Stored bool
	// Confirmed is a tick after which a loaded Value was known to be current, or 0.
	Confirmed Tick

	token  string        // of the entry, when it was claimed
	tokens string        // of Fences and then Late, likewise
	born   time.Duration // of the in-process entry that a reload replaces
	raced  bool          // another write came during the call

	// What a schedule in Redis, or one in the process, needs to drop a slot that it gave.
	taken       string
	appointment *appointment
}

// Caller is the typed side of a call.
type Caller interface {
	// Accept decodes slot.Value into the call's result, and reports whether it could.
	// Under immutable it sets slot.Value.Object.
	Accept(slot *Slot) bool
	// Load calls the source for the slots, and describes each result in its slot. An error is
	// the source's; "there is none" is not one.
	Load(ctx context.Context, slots []*Slot) error
	// StaleIf reports whether a stale value may stand in for err.
	StaleIf(err error) bool
}

// Purpose says why a call stores.
type Purpose uint8

// The purposes.
const (
	Miss   Purpose = iota
	Force          // replaces whatever is there, and beats every load that began earlier
	Reload         // replaces a due entry; it is not a read, and revives nothing
	Put
)

// A Call is one use of a cache, for one key or many.
type Call struct {
	Ctx       context.Context // only for reports
	Caller    Caller
	Purpose   Purpose
	SkipLocal bool
	// TakeStale makes a fetch accept a stale entry.
	TakeStale bool

	// Began is the tick at which the source was called, or 0.
	Began Tick
	// Unreached says that the claim could not ask Redis, so the ages of the slots mean nothing.
	Unreached bool

	stamp   local.Stamp // taken before anything was read
	at      time.Duration
	claimed bool            // Redis gave us the tokens
	since   remote.Position // for tokens taken late
	write   string          // a put's own write, which is no rival
}

// Missing returns the slots that have no value yet.
func Missing(slots []*Slot) (missing []*Slot) {
	for _, slot := range slots {
		if slot.Found == Nowhere {
			missing = append(missing, slot)
		}
	}
	return missing
}

// Keys returns the keys of the slots.
func Keys(slots []*Slot) []string {
	keys := make([]string, len(slots))
	for i, slot := range slots {
		keys[i] = slot.Key
	}
	return keys
}

// offer gives the caller a value of the given age, if that is good enough for it.
func (call *Call) offer(slot *Slot, value local.Value, from Tier) bool {
	if call.Purpose == Reload || slot.Age == entry.Gone || slot.Age == entry.Stale && !call.TakeStale {
		return false
	}
	slot.Value = value
	if !call.Caller.Accept(slot) {
		slot.Value, slot.Age = local.Value{}, entry.Gone
		return false
	}
	slot.Found = from
	return true
}
