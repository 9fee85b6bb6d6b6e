package explain

import (
	"github.com/cachegen/cachegen/gen/internal/model"
)

func (e *explainer) reads(owner *model.Reader) {
	for _, read := range owner.Reads {
		text := read.Text
		switch {
		case read.Value == nil:
			text += ", any row"
		case read.Over != nil:
			text += " for each element of " + read.Over.Text + ", or any row if there is none"
		case read.AfterCall():
			text += ", or any row if there is no result"
		}
		e.row("reads", "%s", text)
	}
}

// rowWriters lists the methods that wait for the outbox. They reach every cache that has reads.
func (e *explainer) rowWriters() {
	first := true
	for _, w := range e.rows {
		if w.Method.Interface.File.IsTest() != e.pkg.Unit.Test {
			continue
		}
		if first {
			e.heading("caches with reads, in any package")
		}
		first = false
		e.row("writer", "%s: %s", w.Method, w.Directive.Text)
	}
}
