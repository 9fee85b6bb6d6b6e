package redis

import (
	"context"
	"strings"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/gate"
)

// fewFences is how many fences an entry may have, and still be read in the simplest way.
const fewFences = 16

// A fenceSet lists the fences of some entries, each once where there are enough for that to matter.
type fenceSet struct {
	keys  []string
	index map[string]int // nil if they are those of one entry
	// tokens holds what Redis has at each key, once it has been asked.
	tokens []wire.Value
}

// fencesOf returns the set of n entries' fences.
func fencesOf(n int, of func(i int) []string) fenceSet {
	if n == 1 && len(of(0)) <= fewFences {
		return fenceSet{keys: of(0)}
	}
	set := fenceSet{index: map[string]int{}}
	for i := range n {
		for _, fence := range of(i) {
			if _, ok := set.index[fence]; !ok {
				set.index[fence] = len(set.keys)
				set.keys = append(set.keys, fence)
			}
		}
	}
	return set
}

// pick runs together the tokens of one entry's fences. A missing one leaves the result short.
func (set *fenceSet) pick(fences []string) (tokens string, err error) {
	var picked strings.Builder
	for i, fence := range fences {
		if set.index != nil {
			i = set.index[fence]
		}
		token := &set.tokens[i]
		if token.Err != nil || len(fences) == 1 {
			return token.Raw, token.Err
		}
		picked.WriteString(token.Raw)
	}
	return picked.String(), nil
}

// What a script does with a fence that is missing.
const (
	install = true
	leave   = false
)

// exchange runs the ops and gets the tokens of the fences, in one round trip unless they are very
// many. The fences are made to outlive an entry that lasts for life. Then the locks are freed.
func (s *store) exchange(ctx context.Context, ops []wire.Op, fences *fenceSet, life time.Duration, missing bool, unlock ...gate.Lock) []wire.Reply {
	n, args := len(ops), []any{"fence", wire.Millis(life + time.Second), missing}
	for _, fence := range fences.keys {
		ops = append(ops, wire.Op{Key: fence, Args: args})
	}
	replies := unlocked(s.wire.Run(ctx, appendUnlocks(ops, unlock...)...), unlock...)
	fences.tokens = make([]wire.Value, len(fences.keys))
	for i, reply := range replies[n:] {
		fences.tokens[i] = wire.Value{Raw: reply.Text(), Err: reply.Err}
	}
	return replies[:n]
}
