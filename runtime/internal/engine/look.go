package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/policy"
)

// A State is what a tier's entry is good for.
type State string

// The states. Those that a read takes as a hit come last.
const (
	Absent     State = "absent"
	Unreached  State = "unreached" // Redis could not be asked
	Loading    State = "loading"   // a placeholder
	Corrupt    State = "corrupt"
	OtherForm  State = "other_version" // no reader here takes it
	Voided     State = "voided"
	Queued     State = "eviction_queued"
	Expired    State = "expired"
	StaleEntry State = "stale"
	Unsure     State = "unsure" // one of the fences that cannot be named may have been written
	DueEntry   State = "due"
	Valid      State = "valid"
)

// Held is what one tier has under a key.
type Held struct {
	State   State
	Err     error // under Unreached
	Content entry.Content
	// Reader can decode the content. It is nil if none here can.
	Reader *Cache
	Size   int
	// Age is negative for a copy, which does not keep it. Left is the rest of its life, and IdleLeft
	// the time after which it goes if nobody reads it, where that comes first.
	Age, Left, IdleLeft time.Duration
	// Unnamed counts the fences that it has, and that could not be looked at.
	Unnamed int
}

// A Fence is a target whose eviction ends an entry.
type Fence struct {
	Name string
	// Voids says that it has been evicted since some tier's entry was loaded.
	Voids bool
}

// A Logged is a write in the log.
type Logged struct {
	Name string
	Age  time.Duration
}

// A Sight is all that is known of one key.
type Sight struct {
	// Reader is the one here whose keys have its form, or nil.
	Reader *Cache
	// Local and Redis are nil where the cache does not use the tier.
	Local, Redis *Held
	Fences       []Fence

	// LastWrite is that of the entry or one of its Fences. LastOfKind is that of any tag or row of the
	// kinds that could not be named. Either is nil if the log has none.
	LastWrite, LastOfKind *Logged
	// LogReach is the age of the oldest record of the log.
	LogReach time.Duration
	LogErr   error
}

// Look finds out what the tiers hold under a key. It changes and counts nothing, and calls no source.
// kinds are the kinds of tag that its cache has in any process.
func (e *Engine) Look(ctx context.Context, k key.Parsed, kinds []string) (Sight, error) {
	if e.closed.Load() {
		return Sight{}, ErrClosed
	}
	l := &look{engine: e, key: k, readers: e.readersOf(k)}
	if len(l.readers) > 0 {
		l.Reader = l.readers[0]
	}
	if e.redis != nil && (l.Reader == nil || l.Reader.Shared()) {
		l.Redis = l.inRedis(ctx)
	}
	if l.Reader != nil && l.Reader.settings.Load().table != nil {
		l.Local = l.inProcess()
	}
	if l.Fences == nil {
		l.nameFences(l.Reader)
	}
	if e.redis != nil {
		l.readLog(ctx, kinds)
	}
	return l.Sight, nil
}

type look struct {
	Sight
	engine  *Engine
	key     key.Parsed
	readers []*Cache
}

// readersOf returns those whose keys have the form of k.
func (e *Engine) readersOf(k key.Parsed) []*Cache {
	e.mu.Lock()
	readers := slices.Clone(e.readers[k.Space.Head(k.Family)])
	e.mu.Unlock()
	return slices.DeleteFunc(readers, func(c *Cache) bool {
		form := c.reader.KeyForm()
		return !k.Cut && !form.Fits(k.Scope != "", k.Parts)
	})
}

func (l *look) readerWith(fingerprint uint64) *Cache {
	for _, c := range l.readers {
		if c.reader.Fingerprint == fingerprint {
			return c
		}
	}
	return nil
}

// nameFences lists the fences that the key shows, for an entry that c stored, and returns their keys in
// Redis. c may be nil.
func (l *look) nameFences(c *Cache) (keys []string) {
	k := l.key
	targets := []key.Target{k.Space.All(k.Family, "")}
	if k.Scope != "" {
		targets = append(targets, k.Space.All(k.Family, k.Scope))
	}
	if c != nil {
		form := c.reader.KeyForm()
		targets = append(targets, form.fences(c.Space(), k)...)
	}
	for _, target := range targets {
		if l.fence(target.Name); !slices.Contains(keys, target.KeyFor(k.Name)) {
			keys = append(keys, target.KeyFor(k.Name))
		}
	}
	return keys
}

func (l *look) fence(name string) *Fence {
	i := slices.IndexFunc(l.Fences, func(f Fence) bool { return f.Name == name })
	if i < 0 {
		i, l.Fences = len(l.Fences), append(l.Fences, Fence{Name: name})
	}
	return &l.Fences[i]
}

func (l *look) inRedis(ctx context.Context) *Held {
	redis := l.engine.redis.(backend.Inspector)
	peeked, err := redis.Peek(ctx, l.key.Name)
	if err != nil {
		return &Held{State: Unreached, Err: err}
	}
	if peeked.Raw == "" {
		return &Held{State: Absent}
	}
	e, err := entry.Parse(l.key.Name, peeked.Raw)
	if errors.Is(err, entry.ErrPlaceholder) {
		return &Held{State: Loading}
	} else if err != nil {
		return &Held{State: Corrupt, Size: len(peeked.Raw)}
	}

	h := &Held{
		Content: entry.Content{Kind: e.Kind, Payload: e.Payload}, Reader: l.readerWith(e.Fingerprint),
		Size: len(peeked.Raw), Age: max(e.Keep-peeked.Left, 0),
	}
	h.Left = max(e.Life-h.Age, 0)
	var p policy.Policy
	if h.Reader != nil {
		p = h.Reader.Policy()
		e.Keep = min(e.Keep, p.Keep(h.Content.Null(), e.Life))
	}
	if p.Idle > 0 && peeked.Expires < h.Left {
		h.IdleLeft = peeked.Expires
	}
	voided, err := l.checkTokens(ctx, redis, &e, h)
	switch {
	case err != nil:
		return &Held{State: Unreached, Err: err}
	case voided:
		h.State = Voided
	case redis.Queued(l.key.Name) || slices.ContainsFunc(l.Fences, func(f Fence) bool { return redis.Queued(f.Name) }):
		h.State = Queued
	case h.Reader == nil && l.Reader != nil:
		h.State = OtherForm
	case h.Reader != nil && e.Life > p.LongestLife(h.Content.Null()): // that has been lowered since
		h.State, h.Left = Expired, 0
	default:
		h.State = stateAt(h.Age, e.Life, e.Keep, p.Refresh)
	}
	return h
}

// checkTokens reports whether a fence has lost the token that e recorded. A new token is never an
// old one, so it need not know in which order the arguments gave their fences.
func (l *look) checkTokens(ctx context.Context, redis backend.Inspector, e *entry.Entry, h *Held) (voided bool, _ error) {
	var recorded []string
	for token := range slices.Chunk([]byte(e.Tokens), entry.TokenLen) {
		recorded = append(recorded, string(token))
	}
	early := max(len(recorded)-len(e.Late), 0)
	named := l.nameFences(h.Reader)
	fences := slices.Concat(named, e.Late)
	tokens, err := redis.Tokens(ctx, fences)
	for i, token := range tokens {
		among := recorded[:early]
		if i >= len(named) {
			among = recorded[early:]
		}
		lost := !slices.Contains(among, token)
		if f := l.fence(key.NameOf(fences[i])); lost {
			f.Voids, voided = true, true
		}
	}
	h.Unnamed = max(early-len(named), 0)
	return voided, err
}

// localReader returns the reader that made a record, and whether its lifetimes have been shortened since.
func (l *look) localReader(fingerprint uint64) (_ *Cache, shortened bool) {
	l.engine.mu.Lock()
	defer l.engine.mu.Unlock()
	now := l.engine.shortened[l.key.Family]
	for _, c := range l.readers {
		if then := fingerprint - c.reader.Fingerprint; then <= now {
			return c, then < now
		}
	}
	return nil, false
}

func (l *look) inProcess() *Held {
	tier := l.engine.tier
	rec, ok := tier.Peek(l.key.Family, l.key.Name)
	if !ok {
		return &Held{State: Absent}
	}
	now := tier.Now()
	reader, shortened := l.localReader(rec.Fingerprint)
	h := &Held{Content: rec.Content, Reader: reader, Size: len(rec.Payload), Age: -1, Left: max(rec.Until-now, 0)}
	l.nameFences(h.Reader)
	switch {
	case h.Reader == nil:
		h.State = OtherForm
	case shortened:
		h.State, h.Left = Expired, 0
	case rec.Life != 0: // it is the entry itself
		p := h.Reader.Policy()
		h.Age = now - rec.Born
		h.Left = max(rec.Life-h.Age, 0)
		h.State = stateAt(h.Age, rec.Life, p.Keep(rec.Null(), rec.Life), p.Refresh)
		if idle := rec.IdleEnd - now; p.Idle > 0 && idle <= 0 {
			h.State, h.Left = Expired, 0
		} else if p.Idle > 0 && idle < h.Left {
			h.IdleLeft = idle
		}
	case h.Left == 0:
		h.State = Expired
	default:
		h.State = Valid
	}
	if rec.Voided {
		h.State = Voided
	}
	// Redis may have a newer entry, which those writes did not void.
	if l.Redis == nil || l.Redis.Content.Kind == 0 {
		h.Unnamed = max(rec.Fences()-len(l.Fences), 0)
		for i := range l.Fences {
			l.Fences[i].Voids = rec.Voided && rec.VoidedBy(l.Fences[i].Name)
		}
	}
	return h
}

func stateAt(age, life, keep, refresh time.Duration) State {
	verdict, _ := entry.Judge(age, life, keep, refresh)
	return [...]State{entry.Gone: Expired, entry.Stale: StaleEntry, entry.Due: DueEntry, entry.Fresh: Valid}[verdict]
}

// readLog finds the last writes, and doubts an entry in Redis that one of them may have voided.
func (l *look) readLog(ctx context.Context, kinds []string) {
	space := l.key.Space
	own, families := map[string]bool{l.key.Name: true}, map[string]bool{}
	for _, f := range l.Fences {
		own[f.Name] = true
	}
	unsure := l.Redis != nil && l.Redis.Unnamed > 0
	if unsure {
		for _, kind := range kinds {
			families[space.FamilyOf(space.TagHead(kind))], families[space.Kind(kind).Name] = true, true
		}
		if c := l.Reader; c != nil {
			for _, column := range c.reader.Reads {
				families[space.FamilyOf(c.Space().AnyRow(column.Table).Name)], families[c.Space().Table(column.Table).Name] = true, true
			}
		}
	}
	mayHave := func(name string) bool {
		if families[name] || families[space.FamilyOf(name)] {
			return true
		}
		// No process publishes the tables that it reads, so with no reader here it may be any.
		name = strings.TrimPrefix(name, space.Prefix())
		return unsure && l.Reader == nil && (strings.HasPrefix(name, "#row:") || strings.HasPrefix(name, "#table:"))
	}
	_, l.LogErr = l.engine.redis.WrittenWithin(ctx, policy.Forever, func(names []string, age time.Duration) {
		l.LogReach = age
		for _, name := range names {
			if own[name] && l.LastWrite == nil {
				l.LastWrite = &Logged{name, age}
			} else if !own[name] && l.LastOfKind == nil && mayHave(name) {
				l.LastOfKind = &Logged{name, age}
			}
		}
	})
	if h := l.Redis; unsure && (h.State == Valid || h.State == DueEntry) {
		if l.LogErr != nil || l.LogReach < h.Age-clockSlack || l.LastOfKind != nil && l.LastOfKind.Age < h.Age+clockSlack {
			h.State = Unsure
		}
	}
}

// clockSlack covers the time between reading an entry and the log, and that of a load before its commit.
const clockSlack = time.Second
