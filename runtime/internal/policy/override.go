package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"
)

// An Override lies over the directives: Options, an element of Options.Caches, or a live override.
// A zero field changes nothing.
type Override struct {
	Disabled, Enabled bool
	TTL, Local, Null  time.Duration
	Verify            float64 // negative: off
	MaxLoads          int
}

// Over returns under, with the fields that o sets.
func (o Override) Over(under Override) Override {
	if !o.Disabled && !o.Enabled {
		o.Disabled, o.Enabled = under.Disabled, under.Enabled
	}
	o.TTL, o.Local, o.Null = cmp.Or(o.TTL, under.TTL), cmp.Or(o.Local, under.Local), cmp.Or(o.Null, under.Null)
	o.Verify, o.MaxLoads = cmp.Or(o.Verify, under.Verify), cmp.Or(o.MaxLoads, under.MaxLoads)
	return o
}

// Trusts reports whether a change from before to o turns a cache on, or takes it out of shadow. What it
// holds may have missed evictions until then, so it is evicted first.
func (o Override) Trusts(before Override) bool {
	return !o.Disabled && (before.Disabled || before.Verify == 1 && o.Verify != 1)
}

// Check says what makes no sense in o. Each message starts with lead, and then the public name of a field.
func (o Override) Check(lead string) error {
	var errs []error
	add := func(format string, args ...any) { errs = append(errs, errors.New(lead+fmt.Sprintf(format, args...))) }
	if o.Enabled && o.Disabled {
		add("Enabled is set together with Disabled; set one of them")
	}
	duration := func(field string, d time.Duration) {
		if d != 0 && d < time.Millisecond {
			add("%s is %v; give at least time.Millisecond, or 0 for the default", field, d)
		}
	}
	duration("TTL", o.TTL)
	duration("LocalTTL", o.Local)
	duration("NullTTL", o.Null)
	if o.Verify > 1 || math.IsNaN(o.Verify) {
		add("Verify is %v; give a share of at most 1, or a negative value for none", o.Verify)
	}
	if o.MaxLoads < 0 {
		add("MaxLoads is %d; give at least 1, or 0 for the default", o.MaxLoads)
	}
	return errors.Join(errs...)
}
