package engine

import (
	"iter"
	"regexp"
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

// usesResult matches an expression of a layout that may use the result.
var usesResult = regexp.MustCompile(`\b(result\d*|it)\b`)

// lateTagsOf iterates over the kind of each tag in a layout that may come from the result.
func lateTagsOf(layout string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, word := range splitOutside(layout, ' ') {
			tag, isTag := strings.CutPrefix(word, "tag=")
			if kind, parts, _ := strings.Cut(tag, "("); isTag && usesResult.MatchString(parts) && !yield(kind) {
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

// option matches the start of each word of a layout that follows its key, such as scope= or tag=.
var option = regexp.MustCompile(`^[a-z]+=([^=]|$)`)

// SetLayout sets Layout and Parts, and fills in what generated code may leave out: the layout of a key
// that is just the parameters, and the parts of one that has no constant.
func (r *Reader) SetLayout(layout string, parts []any) {
	if layout == "" && parts == nil {
		numbers := make([]string, len(r.Params))
		for i := range numbers {
			numbers[i] = "$" + strconv.Itoa(i+1)
		}
		layout = strings.Join(numbers, ", ")
	}
	if parts == nil {
		var key string
		for _, word := range splitOutside(layout, ' ') {
			if option.MatchString(word) {
				break
			}
			key += word
		}
		if key != "" {
			parts = make([]any, len(splitOutside(key, ',')))
		}
	}
	r.Layout, r.Parts = layout, parts
}
