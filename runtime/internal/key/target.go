package key

import (
	"strings"

	"github.com/cespare/xxhash/v2"
)

// A Target is what a write removes: an entry or a fence.
type Target struct {
	Name string
	// Wide marks a fence that very many reads need. It is kept in copies, so that no master of a
	// Cluster takes them all.
	Wide bool
	// Parent is the wide fence that covers the target, if there is one.
	Parent string
}

// copies are hash tags whose slots lie evenly over a Cluster.
var copies = [...]string{
	"{u0}", "{qp}", "{dj}", "{wz}", "{d2}", "{pv}", "{uh}", "{iy}",
	"{ly}", "{h9}", "{uv}", "{q6}", "{9s}", "{qn}", "{dt}", "{ha}",
}

// SpreadTags returns hash tags, without their braces, whose slots lie evenly over a Cluster.
func SpreadTags() []string {
	tags := make([]string, len(copies))
	for i, tag := range copies {
		tags[i] = strings.Trim(tag, "{}")
	}
	return tags
}

// All returns the fence of a cache. scope is empty or comes from Builder.Scope.
func (s Space) All(name, scope string) Target {
	all := Target{Name: shorten(s.prefix + "#all:" + name + s.source + scope), Wide: true}
	if scope != "" {
		all.Parent = s.All(name, "").Name
	}
	return all
}

// Kind returns the fence of every tag of one kind, in every scope.
func (s Space) Kind(kind string) Target {
	return Target{Name: shorten(s.prefix + "#kind:" + kind + s.source), Wide: true}
}

// FamilyOf returns one text for all the tags of a kind, and one for all the rows of a table. It is no
// target's name. For any other name it returns "".
func (s Space) FamilyOf(name string) string {
	for _, family := range [...]string{"#tag:", "#row:"} {
		if rest, ok := strings.CutPrefix(strings.TrimPrefix(name, s.prefix), family); ok {
			if end := strings.IndexAny(rest, "/:"); end >= 0 {
				rest = rest[:end]
			}
			return " " + family + rest[:min(len(rest), uncut-len(s.prefix)-len(family))]
		}
	}
	return ""
}

// Widen returns the target that covers t and its siblings.
func (t Target) Widen() Target {
	if t.Parent == "" {
		return t
	}
	return Target{Name: t.Parent, Wide: true}
}

// Keys returns the Redis keys that hold t.
func (t Target) Keys() []string {
	if !t.Wide {
		return []string{t.Name}
	}
	keys := make([]string, len(copies))
	for i, tag := range copies {
		keys[i] = t.Name + tag
	}
	return keys
}

// KeyFor returns the Redis key at which the given entry looks for t.
func (t Target) KeyFor(entry string) string {
	if !t.Wide {
		return t.Name
	}
	return t.Name + copies[copyFor(entry)]
}

func copyFor(entry string) int { return int(xxhash.Sum64String(entry) % uint64(len(copies))) }

// NameOf undoes KeyFor.
func NameOf(redisKey string) string {
	name, _, _ := strings.Cut(redisKey, "{")
	return name
}
