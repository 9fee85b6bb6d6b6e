package model

import (
	"cmp"
	"fmt"
	"go/scanner"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// layout returns the text of the expressions that decide where an entry is filed. It does not
// depend on spacing, or on the names of parameters, results, constants and imports.
//
// It is part of every stored entry's fingerprint, so a change here makes users' entries misses.
func (r *Reader) layout() string {
	// The key's parameters are numbered in the order of the signature, and then the scope's.
	// Numbered by first use, key=a, b and key=b, a would be alike and take each other's entries.
	var numbers numbering
	for _, exprs := range [][]*Expr{r.Key, {r.Scope}} {
		first := len(numbers)
		numbers.add(exprs...)
		slices.SortFunc(numbers[first:], func(a, b Var) int { return cmp.Compare(r.position(a), r.position(b)) })
	}
	text := numbers.text(r.Key...)
	if r.Scope != nil {
		text += " scope=" + numbers.text(r.Scope)
	}
	for _, tag := range r.Tags {
		numbers.add(tag.exprs()...)
		text += fmt.Sprintf(" tag=%s(%s)", tag.Kind, numbers.text(tag.Parts...))
		if tag.Over != nil {
			text += " over=" + numbers.text(tag.Over)
		}
	}
	for _, read := range r.Reads {
		text += read.layout(&numbers)
	}
	if r.Only != nil {
		text += " only=" + r.onlyPaths()
	}
	return strings.TrimSpace(text)
}

// position returns the index of the parameter that v is, or is an element of.
func (r *Reader) position(v Var) int {
	if v.Kind == ItVar {
		return r.Batch.Param
	}
	return v.Index
}

// numbering lists the variables that a layout calls $1, $2 and so on.
type numbering []Var

// add appends the parameters of the expressions that have no number yet.
func (n *numbering) add(exprs ...*Expr) {
	for _, e := range exprs {
		if e == nil || e.Const != nil {
			continue
		}
		for _, v := range e.Vars() {
			if (v.Kind == ParamVar || v.Kind == ItVar) && !slices.Contains(*n, v) {
				*n = append(*n, v)
			}
		}
	}
}

func (n numbering) text(exprs ...*Expr) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		if e.Const != nil {
			texts[i] = e.Const.ExactString()
			continue
		}
		for _, p := range e.Pieces {
			texts[i] += layoutPiece(p, slices.Index(n, p.Var)+1)
		}
	}
	return strings.Join(texts, ", ")
}

// canonical returns an expression without its spacing and its own choice of names.
func canonical(e *Expr) string {
	var numbers numbering
	numbers.add(e)
	return numbers.text(e)
}

func layoutPiece(p Piece, number int) string {
	switch {
	case number > 0:
		return fmt.Sprint("$", number)
	case p.Var.Kind == ContextVar:
		return "ctx"
	case p.Var.Kind == RowVar:
		return "it"
	case p.Var.Kind == ReceiverVar:
		return "receiver"
	case p.Var.Kind == ErrVar:
		return "err"
	case p.Var.Kind == ResultVar && p.Var.Index == 0:
		return "result"
	case p.Var.Kind == ResultVar:
		return fmt.Sprint("result", p.Var.Index+1)
	case p.Object != nil && p.Object.Pkg() != nil:
		return p.Object.Pkg().Name() + "." + p.Object.Name()
	case p.Object != nil:
		return p.Object.Name()
	case p.Type != nil:
		return types.TypeString(p.Type, (*types.Package).Name)
	}
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(p.Text)), []byte(p.Text), nil, 0)
	text := ""
	for {
		switch _, tok, lit := s.Scan(); {
		case tok == token.EOF:
			return text
		case tok.IsKeyword():
			text += lit + " "
		case tok.IsLiteral():
			text += lit
		case lit != "\n":
			text += tok.String()
		}
	}
}
