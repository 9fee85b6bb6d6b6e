package engine

import (
	"iter"
	"strconv"
	"strings"
)

// tagsOf iterates over the kind of each tag in a reader's layout, and the number of its parts. Every
// release writes a layout as Go expressions, in the form
//
//	$1, $2 scope=tenantOf(ctx) tag=user($1) tag=pair(min($1,$2), "a, b")
func tagsOf(layout string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for _, word := range splitOutside(layout, ' ') {
			tag, isTag := strings.CutPrefix(word, "tag=")
			kind, parts, opened := strings.Cut(tag, "(")
			if !isTag || !opened {
				continue
			}
			n := 0
			if parts = strings.TrimSuffix(parts, ")"); parts != "" {
				n = len(splitOutside(parts, ','))
			}
			if !yield(kind, n) {
				return
			}
		}
	}
}

// splitOutside splits Go source at each separator that is in no brackets and no quotes.
func splitOutside(source string, separator byte) (pieces []string) {
	start, depth := 0, 0
	for i := 0; i < len(source); i++ {
		switch c := source[i]; c {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		case '"', '\'', '`':
			if quoted, err := strconv.QuotedPrefix(source[i:]); err == nil {
				i += len(quoted) - 1
			}
		case separator:
			if depth == 0 {
				pieces, start = append(pieces, source[start:i]), i+1
			}
		}
	}
	return append(pieces, source[start:])
}
