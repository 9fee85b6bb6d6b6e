package engine

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/policy"
)

const overrideVersion = 1

// A Field is one part of a live override, which can be changed alone. Its value is its stored name.
type Field string

// The fields. Lifetimes are stored in milliseconds.
const (
	// SwitchField is Enabled and Disabled together. They are stored as 1 and -1.
	SwitchField   Field = "switch"
	TTLField      Field = "ttl"
	LocalField    Field = "local"
	NullField     Field = "null"
	VerifyField   Field = "verify"
	MaxLoadsField Field = "maxloads"

	// evictedField is no setting. It names the caches that were evicted for the change that has its stamp.
	evictedField Field = "evicted"
)

// A stamp orders the changes to a field.
type stamp struct {
	// At is in milliseconds on Redis's clock, or just after the last change that its maker knew of.
	At int64 `json:"at"`
	// By is random, and settles a tie.
	By string `json:"by"`
}

func (s stamp) after(other stamp) bool {
	return cmp.Or(cmp.Compare(s.At, other.At), cmp.Compare(s.By, other.By)) > 0
}

// A cell is the last change to one field. One that unsets the field stays, to outlast the earlier ones.
type cell struct {
	stamp
	Value  float64  `json:"value,omitempty"`
	Caches []string `json:"caches,omitempty"`
}

// cells are all that is known of one name's override. They are replaced, and never changed.
type cells map[Field]cell

// A storedOverride is, as JSON, a notice on the board of overrides. This is a stored format: a field with
// a number may be added, which earlier releases pass on. Any other change needs a new version, which they skip.
type storedOverride struct {
	Version int    `json:"v"`
	Cache   string `json:"cache"`
	Fields  cells  `json:"fields"`
}

func (c cells) notice(name string) string {
	text, _ := json.Marshal(storedOverride{overrideVersion, name, c}) // every value is finite
	return string(text)
}

func parseNotice(text string) (stored storedOverride, ok bool) {
	ok = json.Unmarshal([]byte(text), &stored) == nil && stored.Version == overrideVersion
	return stored, ok && stored.Fields.override().Check("") == nil
}

// merged has the later change to each field. So processes that have seen the same notices agree,
// in whatever order those came.
func (c cells) merged(other cells) cells {
	both := cells{}
	maps.Copy(both, c)
	for field, theirs := range other {
		if ours, ok := both[field]; !ok || theirs.after(ours.stamp) {
			both[field] = theirs
		}
	}
	return both
}

func (c cells) same(other cells) bool {
	return maps.EqualFunc(c, other, func(a, b cell) bool { return a.stamp == b.stamp })
}

// cellsOf returns every field of o, with no stamp.
func cellsOf(o policy.Override) cells {
	millis := func(d time.Duration) cell {
		return cell{Value: float64(min(d, policy.Forever)) / float64(time.Millisecond)}
	}
	var on cell
	if o.Enabled {
		on.Value = 1
	} else if o.Disabled {
		on.Value = -1
	}
	return cells{
		SwitchField: on, TTLField: millis(o.TTL), LocalField: millis(o.Local), NullField: millis(o.Null),
		VerifyField: {Value: max(o.Verify, -1)}, MaxLoadsField: {Value: float64(min(o.MaxLoads, math.MaxInt32))},
	}
}

func (c cells) override() policy.Override {
	duration := func(field Field) time.Duration {
		return time.Duration(math.Round(min(c[field].Value*float64(time.Millisecond), float64(policy.Forever))))
	}
	return policy.Override{
		Enabled: c[SwitchField].Value > 0, Disabled: c[SwitchField].Value < 0,
		TTL: duration(TTLField), Local: duration(LocalField), Null: duration(NullField),
		Verify: c[VerifyField].Value, MaxLoads: int(min(c[MaxLoadsField].Value, math.MaxInt32)),
	}
}

// overrides holds the cells of each name. "" is every cache.
type overrides map[string]cells

// of returns all that lies over the options of the named cache.
func (o overrides) of(name string) policy.Override { return o[name].override().Over(o[""].override()) }

// with returns o after more changes to a name.
func (o overrides) with(name string, changes cells) overrides {
	next := overrides{}
	maps.Copy(next, o)
	next[name] = o[name].merged(changes)
	return next
}

// latest returns the time of the last change.
func (o overrides) latest() (at int64) {
	for _, fields := range o {
		for _, c := range fields {
			at = max(at, c.At)
		}
	}
	return at
}
