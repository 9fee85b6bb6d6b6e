package directive

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/gen/internal/diag"
)

var (
	// lookalike captures the space before "cache", the separator, the verb and the rest. It does
	// not match a directive that is commented out, or shown as an example.
	lookalike = regexp.MustCompile(`(?is)^/[/*]([/*]*[\s\pZ\x{200b}*@+]*)cache(?:gen)?([\s\pZ]*[:：][\s\pZ:]*|[\s\pZ]+|[._-])([a-z]+)(.*)`)
	// annotation matches Spring's own spelling.
	annotation = regexp.MustCompile(`^/[/*][\s*]*@(Cacheable|CachePut|CacheEvict|CacheConfig)\s*(\(|$|\*/)`)
	// optionLike matches what follows the verb of a directive, and does not match prose.
	optionLike = regexp.MustCompile(`^[\s\pZ]*($|\*/|"|\(?\w+=|(all|before|external|immutable|background)([\s\pZ]*$|[\s\pZ]+\w+=))`)
	// toolDirective captures the tool and the verb of any directive in Go's form.
	toolDirective = regexp.MustCompile(`^//([A-Za-z]+):([a-z]+)`)

	verbs = []string{string(Cacheable), string(Put), string(Evict), string(Config), string(Import)}
	// laterVerbs came after the first release, in which a comment that resembles one was prose.
	// They are short, common words, so only their exact spelling counts.
	laterVerbs = []string{string(Tx), string(None), string(Allow), string(As)}
	// laterRest matches what follows one of them in a directive.
	laterRest = regexp.MustCompile(`^(?:[\s\pZ]+([\pL\d_-]+))?[\s\pZ]*($|\*/|//)`)
)

// nearMiss returns what is wrong with a comment that was probably meant as a directive, or "".
func nearMiss(comment string) string {
	if isField(comment) {
		return ""
	}
	if m := annotation.FindStringSubmatch(comment); m != nil {
		return fmt.Sprintf("@%s is Spring's spelling; write %s%s", m[1], prefix, intendedVerb(m[1]))
	}
	if m := lookalike.FindStringSubmatch(comment); m != nil {
		indent, separator, verb, rest := m[1], m[2], intendedVerb(m[3]), m[4]
		tight := separator == ":" || indent == "" && strings.Contains(separator, ":")
		// "// cache config" and "// Cache.Put" are headings more often than slips.
		heading := !strings.Contains(separator, ":") && !strings.Contains(rest, "=") && verb != string(Cacheable)
		if verb != "" && (tight || optionLike.MatchString(rest) && !heading) {
			return fmt.Sprintf("this is not read as a directive; write %s%s, in lower case, with a space only before each option", prefix, verb)
		}
	}
	if rest, ok := strings.CutPrefix(comment, prefix); ok {
		if verb := resembledLaterVerb(comment); verb != "" {
			return fmt.Sprintf("this is not read as a directive; write %s%s, in lower case and with no space", prefix, verb)
		}
		return fmt.Sprintf("unknown directive %q; write %s", prefix+firstWord(rest), oneOf(slices.Concat(verbs, laterVerbs)))
	}
	switch m := toolDirective.FindStringSubmatch(comment); {
	case m == nil:
	case nearest(strings.ToLower(m[1]), []string{"cache"}) != "" && slices.Contains(verbs, m[2]):
		return fmt.Sprintf("this is not read as a directive; write %s%s", prefix, m[2])
	case m[1] == "nolint" && slices.ContainsFunc(verbs, func(verb string) bool { return strings.Contains(comment, " "+prefix+verb) }):
		return "a directive after //nolint is read as a comment; give it a line of its own"
	}
	return ""
}

// resembledLaterVerb returns the one of laterVerbs that a comment was probably meant as, or "".
func resembledLaterVerb(comment string) string {
	if m := lookalike.FindStringSubmatch(comment); m != nil {
		indent, separator, verb := m[1], m[2], strings.ToLower(m[3])
		rest := laterRest.FindStringSubmatch(m[4])
		if slices.Contains(laterVerbs, verb) && rest != nil && takes(Verb(verb), rest[1]) && (indent == "" || strings.ContainsAny(separator, ":：")) {
			return verb
		}
	}
	if m := toolDirective.FindStringSubmatch(comment); m != nil {
		for _, verb := range laterVerbs {
			if m[2] == verb && nearest(strings.ToLower(m[1]), []string{"cache"}) != "" || m[1] == "nolint" && strings.Contains(comment, " "+prefix+verb) {
				return verb
			}
		}
	}
	return ""
}

// takes reports whether a word, which may be empty, is what would follow one of laterVerbs.
func takes(verb Verb, word string) bool {
	if verb == As {
		return token.IsExported(word) // "cache: as needed" is prose
	}
	return word == "" || verb == Allow && word == strings.ToLower(word)
}

// isField reports whether a comment is a field called cache, of a struct or a literal, that was commented out.
func isField(comment string) bool {
	rest, ok := strings.CutPrefix(comment, prefix)
	if !ok || firstWord(rest) != "" {
		return false
	}
	code, _, _ := strings.Cut(rest, " //")
	if code = strings.TrimSpace(code); strings.HasSuffix(code, "{") || strings.HasSuffix(code, "(") {
		return true
	}
	code, comma := strings.CutSuffix(code, ",")
	x, err := parser.ParseExpr(code)
	switch x := x.(type) {
	case *ast.Ident, *ast.BinaryExpr:
		return err == nil && comma // without it, this may be a verb that we do not know
	case *ast.CallExpr:
		return err == nil && (comma || types.ExprString(x.Fun) == "make")
	}
	return err == nil
}

// laterOptions came after the first release, in which a comment that holds one was prose.
var laterOptions = []string{"timeout", "compress", "eventual", "strict", "decorator"}

// continuation returns a fault if a comment holds nothing but options that d could take.
func continuation(comment string, pos token.Pos, d *Directive) *diag.Fault {
	text := strings.TrimSpace(strings.TrimPrefix(comment, "//"))
	if d == nil || !strings.Contains(firstWord(text), "=") {
		return nil
	}
	more, faults := Parse(prefix+string(d.Verb)+" "+text, d.Pos)
	if len(faults) > 0 {
		return nil
	}
	fault := diag.Errorf(pos, "a directive does not continue on the next line, so these options would be ignored; move them up")
	if slices.ContainsFunc(more.Options, func(o *Option) bool { return slices.Contains(laterOptions, o.Name) }) {
		fault.Warning, fault.Name = true, diag.NearMiss
	}
	return fault
}

func intendedVerb(word string) string {
	word = strings.ToLower(word)
	if verb := nearest(word, verbs); verb != "" {
		return verb
	}
	return nearest(strings.TrimPrefix(word, "cache"), verbs)
}
