package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// An answer is what a look at the cache learned about one key.
type answer struct {
	// age is that of its entry. The call has been given the value of a hit.
	age    entry.Age
	remote bool // it came from Redis
	// content is that of a hit.
	content entry.Content
	// unreached says that the backend could not be asked.
	unreached bool
	// ticket is the backend's, if it gave one with a miss.
	ticket backend.Ticket
}

func (a answer) hit() bool { return a.age.Hit() }

// A moment is taken before a backend is asked. Local copies of what it says date from then.
type moment struct {
	stamp local.Stamp
	at    time.Duration
}

func (r *read) now() moment { return moment{r.engine.tier.Stamp(), r.engine.tier.Now()} }

// lookup gives the call each value that the process or the backend has.
func (r *read) lookup(keys []key.Entry) []answer {
	if r.Verify > 0 {
		r.lookedAt = r.now()
	}
	answers := r.lookupCopies(keys)
	rest := missing(keys, answers)
	if len(rest) == 0 || r.distrustsMarks && !r.Shared {
		return answers
	}
	before := r.now()
	r.lookedAfter, r.waited = r.engine.stores.soFar(), false
	found := r.ask(rest)
	r.reportTrouble(found)
	next := 0
	for i := range answers {
		if !answers[i].hit() {
			answers[i] = r.accept(&keys[i], &found[next], before)
			next++
		}
	}
	return answers
}

// lookupCopies gives the call each value of which the process has a copy from Redis.
func (r *read) lookupCopies(keys []key.Entry) []answer {
	answers := make([]answer, len(keys))
	if r.copies() == nil || r.distrustsMarks {
		return answers
	}
	for i := range keys {
		var content entry.Content
		if r.copies().Hit(keys[i].Name, &content) {
			if _, ok := r.call.Accept(&keys[i], content); ok {
				answers[i] = answer{age: entry.Fresh, content: content}
			}
		}
	}
	return answers
}

// accept gives the call what the backend found, if that is a hit, and keeps a copy of it.
func (r *read) accept(k *key.Entry, found *backend.Found, before moment) answer {
	if !found.Age.Hit() {
		return answer{age: found.Age, unreached: found.Err != nil, ticket: found.Ticket}
	}
	if r.distrustsMarks && !r.Shared {
		return answer{}
	}
	content, ok := r.call.Accept(k, found.Content)
	if !ok {
		return answer{}
	}
	if table := r.copies(); table != nil {
		table.Keep(&r.Policy, local.Copy{Key: k, Late: found.Late, Content: content, At: before.at, Age: found.Age, Holds: found.Holds}, before.stamp)
	}
	return answer{age: found.Age, remote: r.Shared, content: content}
}

// reportTrouble reports each corrupt entry, and one error for the whole step.
func (r *read) reportTrouble(found []backend.Found) {
	var err error
	for i := range found {
		if found[i].Corrupt {
			r.report.Error(r.ctx, report.BadEntry, entry.ErrCorrupt)
		}
		if found[i].Err != nil {
			err = found[i].Err
		}
	}
	r.reportRedis(err)
}

// reportRedis leaves out a wait that the caller's own deadline ended.
func (r *read) reportRedis(err error) {
	if errors.Is(err, backend.ErrUnavailable) {
		r.report.Error(r.ctx, report.RedisError, err)
	}
}

// missing returns the keys that were no hit.
func missing(keys []key.Entry, answers []answer) (rest []key.Entry) {
	if !slices.ContainsFunc(answers, answer.hit) {
		return keys
	}
	for i, a := range answers {
		if !a.hit() {
			rest = append(rest, keys[i])
		}
	}
	return rest
}

// misses returns the answers for the keys that missing returns.
func misses(answers []answer) (rest []answer) {
	for _, a := range answers {
		if !a.hit() {
			rest = append(rest, a)
		}
	}
	return rest
}

// catchUp reads the log of writes to its end, once for the enclosing shared load, and reports
// whether that worked. Then an entry that lives in the process is fit to go into that load's
// result. Without it:
//
//	writer, in another process: evicts inner and outer, and returns
//	reader: claims outer, and its source gets the old inner, as the log has not been followed yet
//	reader: stores outer in Redis, where it stays for a whole ttl
//
// The follower skips this process's own writes, so it also waits for those to be marked. Or else:
//
//	writer, in this process: evicts inner and outer in Redis, and waits for the reply
//	reader: claims outer, gets the old inner, and stores outer
//	writer: marks inner, and returns
//
// Once is enough: a write that comes later voids the claim of outer.
func (r *read) catchUp() bool {
	e, caughtUp := r.engine, &r.mode.Shared.CaughtUp
	if e.redis == nil || caughtUp.Load() == any(e) {
		return true
	}
	if err := e.awaitWrites(r.ctx); err != nil {
		r.reportRedis(err)
		return false
	}
	caughtUp.Store(e)
	return true
}

// enclosingCallHolds reports whether this read is made by the source of a load or a write of one of
// the keys. That call stores or evicts the entry, and this one must not wait for it.
func (r *read) enclosingCallHolds(keys []key.Entry) bool {
	return slices.ContainsFunc(keys, func(k key.Entry) bool {
		held, _ := r.mode.Holds(k.Name)
		return held
	})
}
