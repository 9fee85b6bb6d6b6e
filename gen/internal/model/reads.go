package model

import (
	"net/url"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/directive"
)

// Read is a reads option: the rows of a table that have a value in a column, or any row of it.
type Read struct {
	// Option has the names.
	*directive.Option
	// Value is nil for any row.
	Value *Expr
	// Over, if it is set, is a list, and there is a value for each of its elements.
	Over *Expr
}

// FullTable returns the table as the runtime names it.
func (r *Read) FullTable() string {
	if r.Schema == "" {
		return r.Table
	}
	return r.Schema + "." + r.Table
}

// AfterCall reports whether the value comes from what the call returns.
func (r *Read) AfterCall() bool { return Uses(ResultVar, r.exprs()...) }

// exprs returns all that is evaluated for it. Either may be nil.
func (r *Read) exprs() []*Expr { return []*Expr{r.Over, r.Value} }

// buildReads reports whether the reads of an owner are sound. over is the list whose elements are v's rows.
func (r *Reader) buildReads(v view, over *Expr) bool {
	s, faults := r.site, len(r.site.b.faults)
	for _, o := range r.Directive.Options {
		if o.Name != "reads" {
			continue
		}
		read := &Read{Option: o, Value: s.expr(o, v)}
		if Uses(RowVar, read.Value) {
			read.Over = over
		}
		if Uses(ErrVar, read.exprs()...) {
			s.errorf(o.Pos, "a failed call is not cached, so reads cannot use err; use the parameters or the result")
		} else if read.Value != nil {
			s.checkColumnValue(read.Value)
		}
		r.Reads = append(r.Reads, read)
	}
	return len(s.b.faults) == faults
}

func (e *Entries) usesOver() bool {
	return slices.ContainsFunc(e.Tags, func(tag *Tag) bool { return tag.Over != nil }) ||
		slices.ContainsFunc(e.Reads, func(read *Read) bool { return read.Over != nil })
}

// layout returns the read's part of a layout, from which the runtime learns what a reader reads.
func (r *Read) layout(numbers *numbering) string {
	numbers.add(r.exprs()...)
	text := " reads="
	if r.AfterCall() {
		text = " resultreads="
	}
	text += url.QueryEscape(r.FullTable())
	if r.Value != nil {
		text += ":" + url.QueryEscape(r.Column) + "(" + numbers.text(r.Value) + ")"
	}
	if r.Over != nil {
		text += " over=" + numbers.text(r.Over)
	}
	return text
}
