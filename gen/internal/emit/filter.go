package emit

import (
	"fmt"
	"go/types"
	"strconv"
	"strings"

	"github.com/cachegen/cachegen/gen/internal/model"
)

// readerName tells the readers of a method apart by the fields that each is for.
func readerName(r *model.Reader) string {
	name := r.Method.Name
	if len(r.Method.Readers) > 1 {
		name += "By"
		for _, f := range r.Only {
			name += model.UpperFirst(identifier(f.Path()))
		}
	}
	return name
}

// readMethod returns the body of a method with cacheables. The last gets the calls that no other is
// for, and its condition sends to the source those that it is not for either.
func (c *call) readMethod() string {
	var body code
	readers := c.method.Readers
	for _, r := range readers[:len(readers)-1] {
		get := c.reader(r).get(c)
		if c.method.Signature.Results().Len() == 0 {
			get += "return"
		}
		body.line("if %s {\n%s\n}", c.reader(r).only(c.params[r.Only[0].Param]), strings.TrimSpace(get))
	}
	return body.String() + c.reader(readers[len(readers)-1]).get(c)
}

// only returns the test of only=, given the struct.
func (r *reader) only(filter string) string {
	if !isPointer(r.Method.Params[r.Only[0].Param].Type) {
		filter = "&" + filter
	}
	args := []string{filter}
	for _, f := range r.Only {
		args = append(args, strconv.Quote(f.Path()))
	}
	pkg := "decor"
	if r.Only[0].Message {
		pkg = "cacheproto"
	}
	return fmt.Sprintf("%s(%s)", r.d.runtime(pkg, "Only"), list(args...))
}

// detachFilter returns the statements that put a copy in the place of the struct which holds the
// slice of a batch. none is what to return if there is no struct.
func (r *reader) detachFilter(filter, none string) string {
	t := r.Method.Params[r.Batch.Param].Type
	if !isPointer(t) {
		return ""
	}
	clone := fmt.Sprintf("new(*%s)", filter)
	if r.Batch.Field.Message {
		clone = fmt.Sprintf("%s(%s).(%s)", r.d.imports.name("google.golang.org/protobuf/proto", "proto")+".Clone", filter, r.d.typ(t))
	}
	return fmt.Sprintf("if %s == nil {\nreturn %s\n}\n%[1]s = %[3]s // the caller's is not changed\n", filter, none, clone)
}

func isPointer(t types.Type) bool {
	_, ok := t.Underlying().(*types.Pointer)
	return ok
}
