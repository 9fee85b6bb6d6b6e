package directive

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const readsUsage = "write reads=users.id(id) for the rows with a value, or reads=users for any row"

// sqlName matches a bare name, or one in SQL's double quotes, in which "" is a quote.
var sqlName = regexp.MustCompile(`^(?:[\pL\pM\pN_$]+|"(?:[^"]|"")*")`)

// parseReads reads [schema.]table[.column(value)].
func (p *lineParser) parseReads(o *Option, f form) {
	start := p.at
	names, ok := p.parseSQLNames()
	hasValue := strings.HasPrefix(p.text[p.at:], "(")
	if !ok || !hasValue && firstWord(p.text[p.at:]) != "" {
		if ok {
			p.errorf(p.at, `unexpected text after the name; put a name with other signs in double quotes, as in reads="order-items", and repeat reads= for another table`)
		}
		p.at = len(p.text) // where the next option starts is now a guess
		return
	}
	faults := len(p.faults)
	if hasValue {
		p.parseExpressions(o, f)
		o.Column, names = names[len(names)-1], names[:len(names)-1]
	}
	o.Text = p.text[start:p.at]
	switch {
	case len(p.faults) > faults:
	case len(names) == 0:
		p.errorf(start, "%s lacks its table or its column; %s", o, readsUsage)
	case len(names) == 3 && !hasValue:
		p.errorf(start, "%s gives the column no value; add one in parentheses, or remove the column", o)
	case len(names) > 2:
		p.errorf(start, "%s has too many names; write at most schema.table.column(value)", o)
	case hasValue && len(o.Exprs) == 0:
		p.errorf(start, "%s gives the column no value; %s", o, readsUsage)
	case len(o.Exprs) > 1:
		p.errorf(start, "%s has several values, and a column has one; repeat reads= for each value, or for a key of several columns name the one that varies most", o)
	case len(names) == 2:
		o.Schema, o.Table = names[0], names[1]
	default:
		o.Table = names[0]
	}
}

// parseSQLNames reads names with dots between them, and returns them without their quotes.
func (p *lineParser) parseSQLNames() (names []string, ok bool) {
	for {
		text := sqlName.FindString(p.text[p.at:])
		name := text
		if strings.HasPrefix(text, `"`) {
			name = strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
		}
		switch {
		case text == "" && strings.IndexAny(p.text[p.at:], "\"'`[") == 0:
			p.errorf(p.at, `in every dialect, a quoted name starts and ends with a double quote; write it as in reads="order items".id(id)`)
			return nil, false
		case name == "":
			p.errorf(p.at, "expected the name of a table or column; %s", readsUsage)
			return nil, false
		case strings.Contains(name, "."):
			p.errorf(p.at, `a name cannot have a dot; quote each name by itself, as in reads="shop"."users", or rename it in the database`)
			return nil, false
		case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
			p.errorf(p.at, "the name has a character that cannot be printed; remove it")
			return nil, false
		}
		names, p.at = append(names, name), p.at+len(text)
		if !strings.HasPrefix(p.text[p.at:], ".") {
			return names, true
		}
		p.at++
	}
}
