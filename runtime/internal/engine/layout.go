package engine

import (
	"iter"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cachegen/cachegen/runtime/internal/key"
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

// SetLayout sets Layout, Parts and the reads, and fills in what generated code may leave out: the layout of a key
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
	r.setReads()
}

// setReads finds what the reader reads in its layout, where the names are escaped as in a URL's query:
//
//	$1 reads=orgs reads=shop.users:org_id($1) resultreads=teams:id(it.Team) over=result
func (r *Reader) setReads() {
	add := func(columns *[]key.Column, c key.Column) {
		if !slices.Contains(*columns, c) {
			*columns = append(*columns, c)
		}
	}
	for _, word := range splitOutside(r.Layout, ' ') {
		name, value, _ := strings.Cut(word, "=")
		late := name == "resultreads"
		if name != "reads" && !late {
			continue
		}
		names, _, _ := strings.Cut(value, "(")
		var c key.Column
		c.Table, c.Name, _ = strings.Cut(names, ":")
		c.Table, _ = url.QueryUnescape(c.Table) // the generator escaped them
		c.Name, _ = url.QueryUnescape(c.Name)
		if add(&r.Reads, c); late {
			add(&r.LateReads, c)
		}
	}
}
