package key

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Parsed is the name of an entry or a tag, taken apart. Its texts are still escaped.
type Parsed struct {
	// Name is the name in Redis.
	Name string
	// Family is the cache, or the kind of tag.
	Family string
	Space  Space
	Scope  string // empty, or as from Builder.Scope
	Parts  []string
	// Cut says that the name ends in a hash. Parts is then nil, and Scope is set only if it is whole.
	Cut bool
}

// At returns the space whose Source is source.
func (s Space) At(source string) Space {
	s.source, s.database = source, source
	return s
}

// ParseEntry takes apart the name of an entry, which need not have been shortened yet.
func (s Space) ParseEntry(name string) (Parsed, error) { return s.parse(name, s.prefix) }

// ParseTag is ParseEntry for a tag.
func (s Space) ParseTag(name string) (Parsed, error) { return s.parse(name, s.prefix+"#tag:") }

func (s Space) parse(name, head string) (Parsed, error) {
	rest, ok := strings.CutPrefix(name, head)
	if !ok {
		return Parsed{}, fmt.Errorf("it does not start with %q", head)
	}
	unfit := func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(" {}", r) }
	if !utf8.ValidString(rest) || strings.ContainsFunc(rest, unfit) {
		return Parsed{}, errors.New("it has a space, a brace or an unprintable character, which a key writes as in %20")
	}
	p := Parsed{Name: shorten(name)}
	rest, _, p.Cut = strings.Cut(rest, "#")
	rest, parts, hasParts := strings.Cut(rest, ":")
	rest, scope, hasScope := strings.Cut(rest, "/")
	p.Family, _, _ = strings.Cut(rest, "@")
	p.Space = s.At(rest[len(p.Family):])
	if hasScope && (hasParts || !p.Cut) {
		p.Scope = "/" + scope
	}
	if hasParts && !p.Cut {
		p.Parts = strings.Split(parts, ":")
	}
	return p, CheckName(p.Family)
}

// Tag returns the fence of a tag whose parts are escaped already.
func (s Space) Tag(kind, scope string, parts []string) Target {
	return Target{Name: shorten(Join(s.TagHead(kind), scope, parts)), Parent: s.Kind(kind).Name}
}

// Join writes what a Builder would, from texts that are escaped already.
func Join(head, scope string, parts []string) string {
	return strings.Join(append([]string{head + scope}, parts...), ":")
}

// FamilyOfFence returns the cache whose fence name is, or the kind of tag. For other names it returns "".
func (s Space) FamilyOfFence(name string) (family string, tag bool) {
	name = strings.TrimPrefix(name, s.prefix)
	family, ok := strings.CutPrefix(name, "#all:")
	if !ok {
		if family, tag = strings.CutPrefix(name, "#kind:"); !tag {
			return "", false
		}
	}
	if end := strings.IndexAny(family, "@/"); end >= 0 {
		family = family[:end]
	}
	return family, tag
}
