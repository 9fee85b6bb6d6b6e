package cachetest

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/keypart"
)

// plainPart matches a part of a layout that is a variable or its field, such as $1, *$1.ID or it.GetId().
var plainPart = regexp.MustCompile(`^\*?(?:\$\d+|result\d*|it)(?:\.(\w+)|\.Get(\w+)\(\))*$`)

// suggest returns an evict with which the call would have reached the entry, or "" if it cannot
// tell one. late is the tags of the cached value.
func suggest(c *call, reader *engine.Cache, found engine.Comparison, late []string) string {
	declared := reader.Declared()
	if len(declared.Reads) > 0 {
		return "//cache:evict rows"
	}
	layout, _ := splitOnly(declared)
	layouts := strings.Split(" "+layout, " tag=")
	for _, tag := range layouts[1:] {
		tag, _, _ = strings.Cut(tag, " over=")
		kind, parts, _ := strings.Cut(strings.TrimSuffix(tag, ")"), "(")
		for _, fence := range slices.Concat(found.Key.Fences, late) {
			if each, exprs, ok := c.expressionsFor(declared, kind, parts, key.NameOf(fence), reader.Space().TagHead(kind)+found.Key.Scope); ok {
				return fmt.Sprintf("//cache:evict %stag=%s(%s)", each, kind, exprs)
			}
		}
	}
	if len(declared.Parts) == 0 {
		return fmt.Sprintf("//cache:evict name=%s all", declared.Policy.Name)
	}
	parts, _, _ := strings.Cut(layouts[0], " scope=")
	parts, _, _ = strings.Cut(parts, " only=")
	if each, exprs, ok := c.expressionsFor(declared, rowName(declared.Value), strings.TrimSpace(parts), found.Key.Name, reader.Head+found.Key.Scope); ok {
		return fmt.Sprintf("//cache:evict name=%s %skey=%s", declared.Policy.Name, each, exprs)
	}
	return ""
}

// expressionsFor returns the call's expressions for the parts of a key or tag, whose name starts with head.
// noun is what the parts identify, and layout the reader's own expressions for them.
func (c *call) expressionsFor(reader *engine.Reader, noun, layout, name, head string) (each, exprs string, ok bool) {
	rest, ok := strings.CutPrefix(name, head)
	if !ok || layout == "" {
		return "", "", ok && rest == ""
	}
	texts, parts := strings.Split(rest, ":"), strings.Split(layout, ", ")
	if len(texts) != len(parts)+1 || texts[0] != "" {
		return "", "", false
	}
	var found []string
	for i, part := range parts {
		match := plainPart.FindStringSubmatch(part)
		if match == nil {
			return "", "", false // the directive would need the reader's own expression
		}
		names := []string{cmp.Or(match[2], match[1])}
		if names[0] == "" {
			names = reader.Params
		}
		v, ok := c.find(texts[i+1], fold(noun), names)
		if !ok || v.each != "" && each != "" && each != v.each {
			return "", "", false
		}
		if found = append(found, v.expr); v.each != "" {
			each = v.each
		}
	}
	if each != "" {
		each = "each=" + each + " "
	}
	return each, strings.Join(found, ", "), true
}

// find returns the call's value that has a text in keys. Small numbers are often equal by chance,
// so it goes by the name too, and finds none if two suit as well.
func (c *call) find(text, noun string, names []string) (best value, ok bool) {
	bestRank := 0
	for _, v := range c.values {
		if have, err := keypart.AppendAny(nil, v.v.Interface()); v.expr == "" || !isScalar(v.v.Type()) || err != nil || string(have) != text {
			continue
		}
		rank := 0
		if v.v.Kind() == reflect.String || v.v.Kind() == reflect.Array {
			rank = 1
		}
		for _, name := range names {
			name = singular(fold(name))
			rank = max(rank, 2*v.likeness(name))
			if v.likeness(noun+name) == same {
				rank = 2*same + 1
			}
		}
		switch {
		case rank > bestRank:
			best, bestRank, ok = v, rank, true
		case rank == bestRank && v.name != best.name:
			ok = false
		}
	}
	return best, ok
}
