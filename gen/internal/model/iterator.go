package model

import (
	"go/types"

	"github.com/cachegen/cachegen/gen/internal/diag"
)

// warnOfIterators names the results that are a place in a stream, and no value.
func (b *builder) warnOfIterators() {
	for _, r := range b.readers {
		if !r.owns() || r.site.isForeign() {
			continue
		}
		for _, t := range r.Values {
			if hasMethod(t, "Next") && hasMethod(t, "Stop") {
				r.site.warn(r.Directive.Pos, doubtf(diag.Iterator, "%s is an iterator, so a hit would have its state and not its rows; cache a method that returns them in a slice", b.typeString(t)))
			}
		}
	}
}

func hasMethod(t types.Type, name string) bool {
	obj, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	_, ok := obj.(*types.Func)
	return ok
}
