package engine

import (
	"context"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Writer is a method that this process has seen to evict or put. Generated code declares no writers.
type Writer struct {
	Method string
	// Family is a cache or, with Tag, a kind of tag.
	Family string
	Tag    bool
	// Whole says that it evicts a cache or a scope of it, and Puts that it stores values.
	Whole, Puts bool
	// Rows says that it evicts what the outboxes hold. It then has no Family.
	Rows  bool
	Calls uint64
	Last  time.Time
}

// writers counts nothing until it is turned on.
type writers struct {
	on   atomic.Bool
	seen sync.Map // sighting → *sightings
}

type sighting struct {
	code                   uintptr // of the func in the generated method that calls the source
	family                 string
	tag, whole, puts, rows bool
}

type sightings struct {
	calls atomic.Uint64
	last  atomic.Int64 // on the tier's clock
}

// NoteWriters makes the engine keep what Writers returns.
func (e *Engine) NoteWriters() { e.writers.on.Store(true) }

// noteWriter follows a write whose source was called by call.
func (w *Write) noteWriter(call func(context.Context) error) {
	e := w.engine
	if !e.writers.on.Load() {
		return
	}
	code, once := reflect.ValueOf(call).Pointer(), map[sighting]bool{}
	for target := range w.targets {
		s := sighting{code: code, whole: target.Wide}
		if s.family, s.tag = e.space.FamilyOfFence(target.Widen().Name); s.family == "" {
			continue
		}
		_, s.puts = w.puts[target.Name]
		once[s] = true
	}
	if w.rows {
		once[sighting{code: code, rows: true}] = true
	}
	for s := range once {
		count, ok := e.writers.seen.Load(s)
		if !ok {
			count, _ = e.writers.seen.LoadOrStore(s, new(sightings))
		}
		count.(*sightings).calls.Add(1)
		count.(*sightings).last.Store(int64(e.tier.Now()))
	}
}

// Writers returns those that have been seen since NoteWriters, in no order.
func (e *Engine) Writers() (all []Writer) {
	for key, value := range e.writers.seen.Range {
		s, count := key.(sighting), value.(*sightings)
		all = append(all, Writer{
			Method: methodOf(runtime.FuncForPC(s.code).Name()), Family: s.family, Tag: s.tag, Whole: s.whole, Puts: s.puts, Rows: s.rows,
			Calls: count.calls.Load(), Last: time.Now().Add(time.Duration(count.last.Load()) - e.tier.Now()),
		})
	}
	return all
}

var (
	notOfTheName = regexp.MustCompile(`\[\.\.\.\]|[(*)]|(\.(func)?\d+)+$`)
	decorator    = regexp.MustCompile(`^cached(\p{Lu})`)
)

// methodOf turns "example.com/shop.(*cachedRepo).Save.func1" into "Repo.Save".
func methodOf(function string) string {
	words := strings.Split(notOfTheName.ReplaceAllString(function[strings.LastIndex(function, "/")+1:], ""), ".")
	return decorator.ReplaceAllString(strings.Join(words[max(len(words)-2, 0):], "."), "$1")
}
