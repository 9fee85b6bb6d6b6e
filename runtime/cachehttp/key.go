package cachehttp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

type keyView struct {
	Cache string `json:"cache"`
	Key   string `json:"key"`
	// Summary says what a read in this process would get.
	Summary string   `json:"summary"`
	Notes   []string `json:"notes,omitempty"`
	Local   *tier    `json:"local,omitempty"`
	Redis   *tier    `json:"redis,omitempty"`
	Fences  []fence  `json:"evicted_with"`
	// Unnamed counts the other fences of the entry.
	Unnamed uint64 `json:"unnamed,omitempty"`

	LastWrite *write `json:"last_write,omitempty"`
	// Log says what the log has, if not that.
	Log string `json:"log,omitempty"`
}

func (v *keyView) page() (name, title string) { return "key", "A key of " + v.Cache }

// A tier is what the process, or Redis, holds.
type tier struct {
	Name    string       `json:"-"`
	State   engine.State `json:"state"`
	Word    string       `json:"-"`
	Tone    string       `json:"-"`
	Meaning string       `json:"meaning"`

	Held     bool   `json:"held"`
	Null     bool   `json:"null,omitempty"`
	Age      *span  `json:"age_seconds,omitempty"`
	Left     span   `json:"left_seconds,omitempty"`
	IdleLeft span   `json:"idle_left_seconds,omitempty"`
	Size     int    `json:"bytes,omitempty"`
	Value    string `json:"value,omitempty"`
}

// A fence is something whose eviction ends the entry.
type fence struct {
	// Kind is cache, scope, kind, tag, table or rows.
	Kind  string `json:"kind"`
	Label string `json:"label"`
	Name  string `json:"name"`
	Voids bool   `json:"evicted"`
}

type write struct {
	Of  string `json:"of"`
	Age span   `json:"age_seconds"`
}

var states = map[engine.State]struct{ word, tone, meaning string }{
	engine.Absent:     {"Not there", "", "Nothing is stored under this key."},
	engine.Unreached:  {"Unknown", "bad", "Redis could not be asked."},
	engine.Loading:    {"No value", "", "A load has begun, or ended without storing a value."},
	engine.Corrupt:    {"Unreadable", "bad", "What is stored is no entry that this release can read. A read takes it as a miss."},
	engine.OtherForm:  {"Another version's", "warn", "It was stored by a reader with another type or key. A read here takes it as a miss."},
	engine.Voided:     {"Evicted", "warn", "It is still stored, but a write has evicted it. No read gets it."},
	engine.Queued:     {"Eviction queued", "bad", "This process has evicted it, but Redis does not have that yet. Other processes may still get it."},
	engine.Expired:    {"Expired", "", "Its time is over, or the cache's lifetimes have been lowered since. No read gets it."},
	engine.StaleEntry: {"Stale", "warn", "Its ttl is over. A read gets it only if the source fails or is too slow."},
	engine.Unsure:     {"Perhaps valid", "warn", "It has tags or rows that its key does not show, and one of those may have been evicted."},
	engine.DueEntry:   {"Valid", "good", "A read gets it, and it is due to be reloaded."},
	engine.Valid:      {"Valid", "good", "A read gets it."},
}

const noSuchShape = "No known reader makes keys of this shape. Check its source, its scope, and the number and types of its parts."

// keyOf returns the entry that a query names, by its whole key or by its parts.
func (h *handler) keyOf(caches catalog, query url.Values) (k key.Parsed, known *knownCache, guessed bool, err error) {
	space, name := h.engine.Space(), strings.TrimSpace(query.Get("key"))
	if !query.Has("key") {
		if known, err = caches.find(query.Get("look")); err != nil {
			return k, nil, false, err
		}
		forms, _ := known.forms()
		head := func(s key.Space) string { return s.Head(known.name) }
		if name, guessed, err = typedName(head, space, known, forms, query); err != nil {
			return k, nil, false, err
		}
	}
	if k, err = space.ParseEntry(name); err != nil {
		return k, nil, false, badInput("That is no key of this service: %v.", err)
	}
	known, err = caches.find(k.Family)
	return k, known, guessed, err
}

func (h *handler) keyView(ctx context.Context, caches catalog, query url.Values) (view, error) {
	k, known, guessed, err := h.keyOf(caches, query)
	if err != nil {
		return nil, err
	}
	sight, err := h.engine.Look(ctx, k, known.kinds())
	if err != nil {
		return nil, err
	}
	v := &keyView{Cache: known.name, Key: k.Name, Summary: summary(&sight)}
	v.Local, v.Redis = h.tierOf("In this process", sight.Local), h.tierOf("In Redis", sight.Redis)
	// A copy does not keep its age, but the same value in Redis does.
	if v.Local.holds() && v.Local.Age == nil && v.Redis.holds() && sight.Local.Content == sight.Redis.Content {
		v.Local.Age = v.Redis.Age
	}
	for _, held := range []*engine.Held{sight.Local, sight.Redis} {
		if held != nil {
			v.Unnamed = max(v.Unnamed, uint64(held.Unnamed))
		}
	}
	for _, f := range sight.Fences {
		// Each tag has a fence for its whole kind, and each row for its table. They matter only once evicted.
		if shown := fenceOf(k.Space, f); shown.Kind != "kind" && shown.Kind != "table" || f.Voids {
			v.Fences = append(v.Fences, shown)
		}
	}
	h.tellWrites(v, k, &sight)

	if !known.fits(k) {
		v.Notes = append(v.Notes, noSuchShape)
	}
	if guessed && !v.Local.holds() && !v.Redis.holds() {
		v.Notes = append(v.Notes, "The type of a part or of the scope is not known here, so it was taken exactly as typed, and no expression was applied to it. "+
			"If it is a time, a list, a struct or an interface, look the entry up by its whole key.")
	}
	if sight.Reader != nil && !sight.Reader.Shared() && h.engine.HasRedis() {
		v.Notes = append(v.Notes, "This cache has remote=off, so each process has an entry of its own.")
	}
	return v, nil
}

func (t *tier) holds() bool { return t != nil && t.Held }

// Tiers returns those that the cache uses.
func (v *keyView) Tiers() (tiers []*tier) {
	for _, t := range []*tier{v.Local, v.Redis} {
		if t != nil {
			tiers = append(tiers, t)
		}
	}
	return tiers
}

func summary(s *engine.Sight) string {
	is := func(held *engine.Held, state engine.State) bool { return held != nil && held.State == state }
	hit := func(held *engine.Held) bool { return is(held, engine.Valid) || is(held, engine.DueEntry) }
	switch {
	case s.Reader == nil && s.Redis == nil:
		return "This process has no reader of this key, and no Redis."
	case s.Reader == nil:
		return "This process has no reader of this key, so only Redis can be looked at."
	case s.Reader.Off():
		return "The cache is off, so a read here goes to the source."
	case s.Reader.Policy().Verify >= 1:
		return "The cache is in shadow, so a read here is answered by the source."
	case hit(s.Local):
		return "A read here gets the value in this process."
	case hit(s.Redis):
		return "A read here gets the value in Redis."
	case is(s.Redis, engine.Unsure):
		return "A read here may get the value in Redis."
	}
	return "A read here goes to the source."
}

func (h *handler) tierOf(name string, held *engine.Held) *tier {
	if held == nil {
		return nil
	}
	about := states[held.State]
	t := &tier{Name: name, State: held.State, Word: about.word, Tone: about.tone, Meaning: about.meaning, Size: held.Size}
	if held.Err != nil {
		t.Meaning += " " + sentence(held.Err.Error())
	}
	if t.Held = held.Content.Kind != 0; !t.Held {
		return t
	}
	t.Null, t.Left, t.IdleLeft = held.Content.Null(), span(held.Left), span(held.IdleLeft)
	if held.Age >= 0 {
		t.Age = new(span(held.Age))
	}
	if h.ShowValues && held.Content.Kind.HasPayload() {
		t.Value = valueOf(held.Reader, held.Content)
	}
	return t
}

func valueOf(reader *engine.Cache, content entry.Content) string {
	if reader == nil {
		if json.Valid([]byte(content.Payload)) && len(content.Payload) <= longestValue {
			return content.Payload
		}
		return "(No reader in this process has its type.)"
	}
	var (
		value any
		ok    bool
	)
	if panicked := report.Guard("a codec", func() { value, ok = reader.Value(content) }); panicked != nil || !ok {
		return "(It cannot be decoded, so a read takes it as a miss.)"
	}
	return showValue(value)
}

// fenceOf puts the name of a fence into words.
func fenceOf(space key.Space, f engine.Fence) fence {
	shown := fence{Name: f.Name, Voids: f.Voids}
	family, rest, _ := strings.Cut(strings.TrimPrefix(f.Name, space.Prefix()), ":")
	rest, parts, _ := strings.Cut(rest, ":")
	rest, scope, scoped := strings.Cut(rest, "/")
	name, _, _ := strings.Cut(rest, "@")
	switch name = unescape(name); {
	case family == "#tag":
		shown.Kind, shown.Label = "tag", "the tag "+name+"("+unescape(strings.ReplaceAll(parts, ":", ", "))+")"
	case family == "#kind":
		shown.Kind, shown.Label = "kind", "every tag "+name
	case family == "#table":
		shown.Kind, shown.Label = "table", "the whole table "+name
	case family == "#row" && parts == "":
		shown.Kind, shown.Label = "rows", "any row of "+name
	case family == "#row":
		column, value, hasValue := strings.Cut(parts, ":")
		if !hasValue {
			value = "NULL"
		}
		shown.Kind, shown.Label = "rows", fmt.Sprintf("the rows of %s where %s is %s", name, unescape(column), unescape(value))
	case scoped:
		shown.Kind, shown.Label = "scope", "the scope "+unescape(scope)
	default:
		shown.Kind, shown.Label = "cache", "the whole cache"
	}
	return shown
}

func (h *handler) tellWrites(v *keyView, k key.Parsed, s *engine.Sight) {
	label := func(w *engine.Logged) string {
		if w.Name == k.Name {
			return "this key"
		}
		return fenceOf(k.Space, engine.Fence{Name: w.Name}).Label
	}
	switch {
	case !h.engine.HasRedis():
		v.Log = "With no Redis there is no log of writes."
	case s.LastWrite != nil:
		v.LastWrite = &write{label(s.LastWrite), span(s.LastWrite.Age)}
	case s.LogErr != nil:
		v.Log = "The log of writes could not be read."
	default:
		v.Log = fmt.Sprintf("The log goes back %v, and has no write to this key or to what else evicts it.", span(s.LogReach))
	}
	if w := s.LastOfKind; w != nil && s.Redis.State == engine.Unsure {
		v.Notes = append(v.Notes, fmt.Sprintf("A write evicted %s %v ago. If this entry has that, no read gets it.", label(w), span(w.Age)))
	}
}
