package redis

import (
	"hash/maphash"
	"strings"
	"sync/atomic"

	"github.com/cachegen/cachegen/runtime/internal/entry"
)

// knownTokens remembers the tokens that some fences last had. They are only guesses, and are never
// installed: that could bring back the entries which a write has ended since.
type knownTokens struct {
	slots [2048]atomic.Pointer[knownToken]
}

type knownToken struct{ fence, token string }

var fenceSeed = maphash.MakeSeed()

func (k *knownTokens) slot(fence string) *atomic.Pointer[knownToken] {
	return &k.slots[maphash.String(fenceSeed, fence)%uint64(len(k.slots))]
}

func (k *knownTokens) of(fence string) string {
	if known := k.slot(fence).Load(); known != nil && known.fence == fence {
		return known.token
	}
	return ""
}

// note takes the tokens of the fences, run together.
func (k *knownTokens) note(fences []string, tokens string) {
	for i, fence := range fences {
		k.set(fence, tokens[i*entry.TokenLen:][:entry.TokenLen])
	}
}

// noteSet takes what Redis had for the fences.
func (k *knownTokens) noteSet(fences *fenceSet) {
	for i, fence := range fences.keys {
		if token := fences.tokens[i].Raw; len(token) == entry.TokenLen || token == "" {
			k.set(fence, token)
		}
	}
}

// set takes "" for a fence that is missing.
func (k *knownTokens) set(fence, token string) {
	if k.of(fence) != token {
		k.slot(fence).Store(&knownToken{fence, strings.Clone(token)})
	}
}
