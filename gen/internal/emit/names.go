package emit

import (
	"go/scanner"
	"go/token"
	"go/types"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/cachegen/cachegen/gen/internal/model"
)

// imports names the packages of one output file, in the order of their first use.
type imports struct {
	taken model.Names
	names map[string]string // by path
	lines map[string]string
}

func (im *imports) name(importPath, declared string) string {
	if name, ok := im.names[importPath]; ok {
		return name
	}
	want := declared
	if longer := identifier(path.Base(path.Dir(importPath))); im.taken[want] && strings.Contains(importPath, "/") {
		want = strings.ToLower(longer) + declared
	} else if im.taken[want] {
		want = "std" + declared
	}
	name := im.taken.Take(want)
	im.names[importPath], im.lines[importPath] = name, strconv.Quote(importPath)
	if name != declared || name != path.Base(importPath) {
		im.lines[importPath] = name + " " + im.lines[importPath]
	}
	return name
}

// declaration lists the standard library first, as goimports does.
func (im *imports) declaration() string {
	var standard, others string
	for _, importPath := range slices.Sorted(maps.Keys(im.lines)) {
		if first, _, _ := strings.Cut(importPath, "/"); strings.Contains(first, ".") {
			others += im.lines[importPath] + "\n"
		} else {
			standard += im.lines[importPath] + "\n"
		}
	}
	return "import (\n" + standard + "\n" + others + ")\n"
}

// identifier makes a Go name of any text.
func identifier(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	name := ""
	for _, word := range words {
		if name != "" {
			word = model.UpperFirst(word)
		}
		name += word
	}
	if !token.IsIdentifier(name) && !token.IsKeyword(name) {
		return "x" + name
	}
	return name
}

// mark delimits the placeholder of a local. Go source cannot hold it, so no user's text does.
const mark = "\x00"

// fieldMark goes before the key of a struct literal, which no local can hide.
const fieldMark = mark + "." + mark

// locals names the variables of one function. They are placeholders until the body is complete.
// Then each gets the name that was asked for, unless the body needs that name for something else.
type locals struct {
	file *file
	vars []local
}

type local struct {
	placeholder, want string
	optional          bool
}

// declare returns a placeholder. Earlier ones have the first choice of names.
func (l *locals) declare(want string) string {
	l.file.placeholders++
	placeholder := mark + strconv.Itoa(l.file.placeholders) + mark
	l.vars = append(l.vars, local{placeholder: placeholder, want: want})
	return placeholder
}

// optional declares a parameter that is blank unless the body uses it.
func (l *locals) optional(want string) string {
	placeholder := l.declare(want)
	l.vars[len(l.vars)-1].optional = true
	return placeholder
}

// function joins a signature and a body, and names the locals.
func (l *locals) function(signature, body string, typeParams []*types.TypeParam) string {
	taken := namesIn(body)
	for _, param := range typeParams {
		taken[param.Obj().Name()] = true
	}
	names := make(map[string]string, len(l.vars))
	for _, v := range l.vars {
		name := "_"
		if !v.optional || strings.Contains(body, v.placeholder) {
			name = taken.Take(v.want)
		}
		names[strings.Trim(v.placeholder, mark)] = name
	}
	if strings.Contains(body, "\n") {
		body = "\n" + strings.TrimSpace(body) + "\n"
	}
	// Every second run is a placeholder, which may be that of an enclosing function.
	runs := strings.Split(signature+" {"+body+"}", mark)
	for i := 1; i < len(runs); i += 2 {
		if name, ours := names[runs[i]]; ours {
			runs[i] = name
		} else {
			runs[i] = mark + runs[i] + mark
		}
	}
	return strings.Join(runs, "")
}

// namesIn returns the identifiers in code that a local could hide.
func namesIn(code string) model.Names {
	names := model.Names{}
	var s scanner.Scanner
	code = strings.ReplaceAll(code, mark, " ")
	s.Init(token.NewFileSet().AddFile("", -1, len(code)), []byte(code), nil, 0)
	for previous := token.ILLEGAL; previous != token.EOF; {
		_, tok, lit := s.Scan()
		if tok == token.IDENT && previous != token.PERIOD {
			names[lit] = true
		}
		previous = tok
	}
	return names
}
