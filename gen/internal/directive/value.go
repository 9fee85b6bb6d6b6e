package directive

import (
	"errors"
	"go/parser"
	"go/scanner"
	"go/token"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

var (
	validName = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)
	number    = regexp.MustCompile(`^[0-9]+(\.[0-9]+)?$`)
	days      = regexp.MustCompile(`^([0-9]*\.?[0-9]+)d(.*)$`)
	// spel matches an expression of Spring's language, quoted or not.
	spel = regexp.MustCompile(`^["']?[{!(]*#[A-Za-z]`)
)

// parseValue reads the value of o, and reports whether it is sound.
func (p *lineParser) parseValue(o *Option, f form) bool {
	start, faults := p.at, len(p.faults)
	if f.reads {
		p.parseReads(o, f)
		return len(p.faults) == faults
	}
	word := firstWord(p.text[start:])
	isDuration := f.duration && (!f.expr || strings.ContainsAny(word[:1], "0123456789.+-\""))
	if (f.expr || f.tag) && !isDuration {
		p.parseExpressions(o, f)
		return len(p.faults) == faults
	}
	o.Text = p.word()
	bare := strings.Trim(word, `"',{}`)
	switch {
	case slices.Contains(f.words, word):
		o.Word = word
	case bare != word && bare != "" && !strings.ContainsAny(bare, `"',`):
		p.errorf(start, "%s takes no quotes, braces or commas; write %[1]s=%s", o.Name, bare)
	case f.duration:
		o.Duration = p.parseDuration(o, start)
	case f.percent:
		digits, ok := strings.CutSuffix(word, "%")
		o.Percent, _ = strconv.ParseFloat(digits, 64)
		if !ok && word != "0" || !number.MatchString(digits) || o.Percent >= 100 {
			p.errorf(start, "%s is not a percentage below 100; write %s=%s", o, o.Name, f.example)
		}
	case f.name:
		if o.Word = word; !validName.MatchString(word) {
			p.errorf(start, "%q is not a cache name; use one name, of ASCII letters, digits, _, - and .", word)
		}
	case f.method:
		owner, method, qualified := strings.Cut(word, ".")
		if o.Word = word; !token.IsIdentifier(owner) || qualified && !token.IsIdentifier(method) {
			p.errorf(start, "%q is not a method; write shares=Get, or shares=UserRepo.Get for another interface", word)
		}
	case o.Name == "sync" && word == "true":
		p.errorf(start, "sync=true is Spring's spelling; write sync=singleflight (one load in a process, the default) or sync=lock (one in all processes)")
	case o.Name == "sync" && word == "false":
		p.errorf(start, "sync=false is Spring's spelling; write sync=none")
	default:
		words := f.words
		if o.Name != "remote" && o.Name != "decorator" {
			words = words[:len(words)-1]
		}
		p.errorf(start, "unknown value %q for %s; write %s", word, o.Name, oneOf(words))
	}
	return len(p.faults) == faults
}

// parseFlagValue reads what follows the = after a flag, and reports whether it is sound.
func (p *lineParser) parseFlagValue(o *Option, f form) bool {
	o.Text = p.word()
	if slices.Contains(f.words, o.Text) {
		o.Word = o.Text
		return true
	}
	otherwise := "leave it out"
	if f.words != nil {
		otherwise = o.Name + "=off to clear what config sets"
	}
	p.errorf(int(o.Pos-p.base), "%s takes no value; write %[1]s alone, or %s", o.Name, otherwise)
	return false
}

func (p *lineParser) parseDuration(o *Option, start int) time.Duration {
	d, ok := duration(o.Text)
	switch {
	case o.Name == "wait" && ok && d == 0:
	case ok && d <= 0:
		advice := "write a longer time"
		if o.Name != "ttl" && o.Name != "wait" {
			advice += ", or " + o.Name + "=off"
		}
		p.errorf(start, "%s is not positive; %s", o, advice)
	case number.MatchString(o.Text):
		p.errorf(start, "%s has no unit; write %[1]ss for seconds, or use ms, m, h or d", o)
	case !ok && o.Name == "ttl" && strings.Contains(o.Text, "*"):
		p.errorf(start, "a ttl that starts with a digit is a duration; write ttl=10m, or put the expression in parentheses")
	case !ok:
		p.errorf(start, "%q is not a duration; write one such as 500ms, 30s, 10m, 1h30m or 7d", o.Text)
	case d < time.Millisecond:
		p.errorf(start, "%s is shorter than Redis can count; write 1ms or more", o)
	}
	return d
}

// duration is time.ParseDuration with a leading count of days.
func duration(text string) (time.Duration, bool) {
	m := days.FindStringSubmatch(text)
	if m == nil {
		d, err := time.ParseDuration(text)
		return d, err == nil
	}
	hours, err := time.ParseDuration(m[1] + "h")
	rest, restErr := time.ParseDuration("0s" + m[2])
	return 24*hours + rest, err == nil && restErr == nil && hours <= (math.MaxInt64-rest)/24
}

func (p *lineParser) parseExpressions(o *Option, f form) {
	start := p.at
	if f.tag {
		kind, _, _ := strings.Cut(firstWord(p.text[start:]), "(")
		if !validName.MatchString(kind) || !strings.HasPrefix(p.text[start+len(kind):], "(") {
			p.at += len(scanExpression(p.text[start:]).text)
			p.errorf(start, "a tag is a kind and its parts; write tag=user(id), or tag=users() for one with no parts")
			return
		}
		o.Word = kind
		p.at += len(kind)
	}
	from, value := p.at, scanExpression(p.text[p.at:])
	p.at += len(value.text)
	o.Text = p.text[start:p.at]
	switch {
	case slices.Contains(f.words, o.Text):
		o.Word = o.Text
		return
	case spel.MatchString(value.text):
		p.errorf(start, "%s is Spring's expression language; write plain Go with no quotes or #, as in %s=%s", o, o.Name, f.example)
		return
	case f.tag || f.reads:
		inner, closed := strings.CutSuffix(value.text[1:], ")")
		if f.reads && !closed {
			p.errorf(start, "the value does not end at a closing parenthesis; write reads=users.id(id), and repeat reads= for another")
			return
		}
		if !closed {
			p.errorf(start, "the tag does not end at a closing parenthesis; write tag=user(id), and repeat tag= for another")
			return
		}
		if strings.TrimSpace(inner) == "" {
			return
		}
		from, value = from+1, scan(inner, false)
	case !f.list && len(value.commas) > 0:
		p.errorf(from+value.commas[0], "%s takes one expression; remove the comma, since spaces separate options", o.Name)
		return
	}
	begin := 0
	for _, end := range append(value.commas, len(value.text)) {
		text := strings.TrimLeftFunc(value.text[begin:end], unicode.IsSpace)
		p.addExpr(o, from+end-len(text), strings.TrimSpace(text))
		begin = end + 1
	}
}

func (p *lineParser) addExpr(o *Option, offset int, text string) {
	if text == "" {
		p.errorf(offset, "%s lacks an expression here; add one, or remove the comma, since spaces separate options", o.Name)
		return
	}
	_, err := parser.ParseExprFrom(token.NewFileSet(), "", text, parser.SkipObjectResolution)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		p.errorf(offset+min(list[0].Pos.Offset, len(text)), "%s does not parse: %s; write a Go expression", o.Name, list[0].Msg)
		return
	}
	o.Exprs = append(o.Exprs, Expr{Pos: p.pos(offset), Text: text})
}

// scanned is the text of a value, and the offsets of its commas outside brackets.
type scanned struct {
	text   string
	commas []int
}

// scanExpression returns the expression, or list of them, that starts the rest of a line.
func scanExpression(rest string) scanned { return scan(rest, true) }

func scan(text string, stopAtOption bool) scanned {
	file := token.NewFileSet().AddFile("", -1, len(text))
	var s scanner.Scanner
	// The parser reports bad tokens later.
	s.Init(file, []byte(text), nil, scanner.ScanComments)
	var commas []int
	depth, complete := 0, false
	for {
		pos, tok, lit := s.Scan()
		offset := file.Offset(pos)
		before := strings.TrimRightFunc(text[:offset], unicode.IsSpace)
		switch {
		case tok == token.SEMICOLON && lit == "\n", tok == token.ILLEGAL && strings.TrimSpace(lit) == "":
			continue
		case tok == token.EOF, tok == token.COMMENT:
			return scanned{before, commas}
		case stopAtOption && depth <= 0 && len(before) < offset && (tok == token.IDENT || tok.IsKeyword()):
			after := text[offset+len(lit):]
			if complete || strings.HasPrefix(after, "=") && !strings.HasPrefix(after, "==") {
				return scanned{before, commas}
			}
		}
		complete = tok.IsLiteral()
		switch tok {
		case token.LPAREN, token.LBRACK, token.LBRACE:
			depth++
		case token.RPAREN, token.RBRACK, token.RBRACE:
			depth--
			complete = true
		case token.COMMA:
			if depth == 0 {
				commas = append(commas, offset)
			}
		}
	}
}
