// Package directive turns //cache: comments into syntax, with positions. It knows nothing of types.
package directive

import (
	"go/token"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/mod/module"

	"github.com/cachegen/cachegen/gen/internal/diag"
)

const prefix = "//cache:"

// Verb is the word after //cache:.
type Verb string

// The verbs.
const (
	Import    Verb = "import"
	Config    Verb = "config"
	Cacheable Verb = "cacheable"
	Put       Verb = "put"
	Evict     Verb = "evict"
	Tx        Verb = "tx"
	None      Verb = "none"
	Allow     Verb = "allow"
	As        Verb = "as"
)

// Directive is one //cache: comment.
type Directive struct {
	Pos  token.Pos
	Verb Verb
	// Text is the verb and its options, without a trailing comment.
	Text    string
	Options []*Option
	// Path and the optional Alias are those of an import.
	Path, Alias string
	// Allowed is the warning that an allow accepts.
	Allowed diag.Name
	// Name is what an as calls the generated method.
	Name string
	// Broken says that a fault was reported, so Options may be incomplete.
	Broken bool
}

// Option is a flag or name=value. Which fields are set depends on the form of the value.
type Option struct {
	Pos  token.Pos
	Name string
	// Text is the value as written.
	Text string
	// Word is a name, one of the option's fixed words such as "off", or the kind of a tag.
	Word     string
	Duration time.Duration
	Percent  float64
	Exprs    []Expr
	// These are the names in a reads, without their quotes. Only Table is never empty.
	Schema, Table, Column string
}

// Expr is the text of a Go expression that parses.
type Expr struct {
	Pos  token.Pos
	Text string
}

// Option returns the first option of that name, or nil. The directive may be nil.
func (d *Directive) Option(name string) *Option {
	if d == nil {
		return nil
	}
	for _, o := range d.Options {
		if o.Name == name {
			return o
		}
	}
	return nil
}

// Layers is a directive and the configs that it inherits from, the nearest first. Any may be nil.
type Layers []*Directive

// Depth returns the index of the nearest layer that has the option, or -1.
func (l Layers) Depth(name string) int {
	return slices.IndexFunc(l, func(d *Directive) bool { return d.Option(name) != nil })
}

// Option returns the option that is in force, or nil.
func (l Layers) Option(name string) *Option {
	if i := l.Depth(name); i >= 0 {
		return l[i].Option(name)
	}
	return nil
}

// Is reports whether the option is present and its value is that word.
func (o *Option) Is(word string) bool { return o != nil && o.Word == word }

func (o *Option) String() string {
	if o.Text == "" {
		return o.Name
	}
	return o.Name + "=" + o.Text
}

// Parse reads the comment that starts at pos. It returns neither a directive nor a fault for an
// ordinary comment, and no directive for a near miss or an unknown verb.
func Parse(comment string, pos token.Pos) (*Directive, []*diag.Fault) {
	rest, exact := strings.CutPrefix(comment, prefix)
	verb := Verb(firstWord(rest))
	if _, known := optionsOf[verb]; !exact || !known {
		if message := nearMiss(comment); message != "" {
			return nil, []*diag.Fault{{Pos: pos, Message: message}}
		}
		if verb := resembledLaterVerb(comment); verb != "" {
			return nil, []*diag.Fault{diag.Warnf(diag.NearMiss, pos, "this is not read as a directive; write %s%s on a line of its own, or reword the comment", prefix, verb)}
		}
		return nil, nil
	}
	p := &lineParser{text: comment, base: pos, at: len(prefix) + len(verb)}
	d := &Directive{Pos: pos, Verb: verb}
	switch {
	case verb == Import:
		p.parseImport(d)
	case verb == Allow:
		p.parseAllow(d)
	case verb == As:
		p.parseAs(d)
	case optionsOf[verb] == nil:
		if p.more() {
			p.errorf(p.at, "%s takes no options; remove this, or start a comment with //", verb)
		}
	default:
		for p.more() {
			p.parseOption(d)
		}
	}
	d.Text = strings.TrimSpace(comment[len(prefix):p.at])
	d.Broken = len(p.faults) > 0
	return d, p.faults
}

type lineParser struct {
	text   string
	base   token.Pos
	at     int
	faults []*diag.Fault
}

func (p *lineParser) pos(offset int) token.Pos { return p.base + token.Pos(offset) }

func (p *lineParser) errorf(offset int, format string, args ...any) {
	p.faults = append(p.faults, diag.Errorf(p.pos(offset), format, args...))
}

// more skips spaces and /* comments */, and reports whether an option follows.
func (p *lineParser) more() bool {
	for {
		rest := strings.TrimLeftFunc(p.text[p.at:], unicode.IsSpace)
		p.at = len(p.text) - len(rest)
		if strings.HasPrefix(rest, prefix) {
			p.errorf(p.at, "a second directive on one line would be read as a comment; give it a line of its own")
		}
		if !strings.HasPrefix(rest, "/*") {
			return rest != "" && !strings.HasPrefix(rest, "//")
		}
		_, after, closed := strings.Cut(rest[2:], "*/")
		if !closed {
			p.errorf(p.at, "the comment is not closed; add */, or use //")
			return false
		}
		p.at = len(p.text) - len(after)
	}
}

// word consumes the text up to the next space.
func (p *lineParser) word() string {
	word := firstWord(p.text[p.at:])
	p.at += len(word)
	return word
}

func firstWord(s string) string {
	if end := strings.IndexFunc(s, unicode.IsSpace); end >= 0 {
		return s[:end]
	}
	return s
}

func (p *lineParser) parseImport(d *Directive) {
	const usage = `write //cache:import "path" or //cache:import name "path", one to a line`
	p.more()
	start, word := p.at, p.word()
	if token.IsIdentifier(word) && word != "_" && p.more() {
		d.Alias = word
		start, word = p.at, p.word()
	}
	path, err := strconv.Unquote(word)
	switch {
	case err != nil:
		p.errorf(start, "expected a quoted import path; %s", usage)
	case module.CheckImportPath(path) != nil || strings.Contains(path, "...") ||
		slices.Contains([]string{"C", "all", "cmd", "main", "std", "tool", "work"}, path):
		p.errorf(start, "%s is not the import path of a package; write it as in an import declaration", word)
	case p.more():
		p.errorf(p.at, "unexpected text after the import path; %s", usage)
	default:
		d.Path = path
	}
}

func (p *lineParser) parseAllow(d *Directive) {
	var names []string
	for _, name := range diag.Names {
		names = append(names, string(name))
	}
	if !p.more() {
		p.errorf(0, "allow names no warning; add the name that the warning has in brackets, as in //cache:allow %s", diag.PartialKey)
		return
	}
	start, word := p.at, p.word()
	switch near := nearest(strings.ToLower(strings.Trim(word, `[]"',`)), names); {
	case near == "":
		p.errorf(start, "no warning is called %q; write %s", word, oneOf(names))
	case near != word:
		p.errorf(start, "no warning is called %q; write %s", word, near)
	case p.more():
		p.errorf(p.at, "allow takes one name; write a line for each warning, and start a reason with //")
	default:
		d.Allowed = diag.Name(word)
	}
}

func (p *lineParser) parseAs(d *Directive) {
	p.more()
	if start, word := p.at, p.word(); !token.IsIdentifier(word) || word == "_" || p.more() {
		p.errorf(start, "as takes one name, that of the method to generate; write it as in //cache:as GetUser")
	} else {
		d.Name = word
	}
}

func (p *lineParser) parseOption(d *Directive) {
	start := p.at
	name, _, hasValue := strings.Cut(firstWord(p.text[start:]), "=")
	o := &Option{Pos: p.pos(start), Name: name}
	p.at += len(name)
	if hasValue {
		p.at++
	}
	form, known := forms[name]
	switch {
	case !known || !slices.Contains(optionsOf[d.Verb], name):
		p.errorf(start, "%s", unknownOption(d.Verb, name))
		if hasValue {
			p.at += len(scanExpression(p.text[p.at:]).text)
		}
		if p.at == start+len(name) && strings.HasPrefix(strings.TrimSpace(p.text[p.at:]), "=") {
			p.at = len(p.text)
		}
		return
	case form.flag && hasValue:
		if !p.parseFlagValue(o, form) {
			return
		}
	case !form.flag && (!hasValue || firstWord(p.text[p.at:]) == ""):
		p.errorf(start, "%s has no value; write %[1]s=%s, with no space around the =", name, form.example)
		// Where the next option starts is now a guess.
		p.at = len(p.text)
		return
	case !form.flag && !p.parseValue(o, form):
		return
	}
	switch {
	case d.Option(name) == nil || (name == "tag" || name == "reads") && d.Verb == Cacheable:
		d.Options = append(d.Options, o)
	case d.Verb == Evict && (name == "tag" || name == "key" || name == "name"):
		p.errorf(start, "%s is repeated; write one evict for each", name)
	default:
		p.errorf(start, "%s is repeated; keep one", name)
	}
}
