package cachetest

import (
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// A site is the stack of a call.
type site []uintptr

func here() site {
	pcs := make([]uintptr, 48)
	return pcs[:runtime.Callers(2, pcs)]
}

// String returns the nearest line of a test, as "user_test.go:41: ", or "" if there is none.
func (s site) String() string {
	frames := runtime.CallersFrames(s)
	for more := len(s) > 0; more; {
		var f runtime.Frame
		f, more = frames.Next()
		if strings.HasSuffix(f.File, "_test.go") && !strings.HasSuffix(f.File, "_cachegen_test.go") {
			return fmt.Sprintf("%s:%d: ", filepath.Base(f.File), f.Line)
		}
	}
	return ""
}

func (w *watcher) fail(f finding) {
	w.output.Lock()
	defer w.output.Unlock()
	if w.closed || w.said[f.id] {
		return
	}
	w.said[f.id] = true
	text := f.site.String() + "cachetest: " + strings.Join(f.lines, "\n    ")
	if t, ok := w.t.(*testing.T); ok {
		// Errorf would put a line of this file first, since generated code is no t.Helper.
		fmt.Fprintln(t.Output(), text)
		t.Fail()
	} else {
		w.t.Errorf("%s", text)
	}
}

func (w *watcher) logOnce(format string, args ...any) {
	w.output.Lock()
	defer w.output.Unlock()
	if text := fmt.Sprintf(format, args...); !w.closed && !w.said[text] {
		w.said[text] = true
		w.t.Logf("cachetest: %s", text)
	}
}

func (p *probe) String() string {
	var args []any
	for _, param := range p.params() {
		if !param.options {
			args = append(args, param.v.Interface())
		}
	}
	return showCall(p.cache.Declared().Method, args)
}

func showCall(method string, args []any) string {
	var texts []string
	for _, arg := range args {
		texts = append(texts, show(reflect.ValueOf(arg)))
	}
	return method + "(" + strings.Join(texts, ", ") + ")"
}

func showCalls(calls []*call) string {
	var texts []string
	for _, c := range calls {
		if !slices.Contains(texts, c.text) {
			texts = append(texts, c.text)
		}
	}
	if len(texts) > 3 {
		texts = append(texts[:3], "another call")
	}
	return strings.Join(texts, " or ")
}

// describe says where the cached value and the source's differ.
func describe(c *engine.Cache, found engine.Comparison) string {
	whole := func(content entry.Content) string {
		if v, ok := c.Value(content); ok && !content.Null() {
			return show(reflect.ValueOf(v))
		}
		return "not found"
	}
	if d := found.Difference; d.Path != "" {
		return fmt.Sprintf("field %s: cached %s, source %s", d.Path, show(d.A), show(d.B))
	}
	return fmt.Sprintf("cached %s, source %s", whole(found.Cached), whole(found.Source))
}

// show writes a value much as Go would spell it, cut short, and without its zero fields.
func show(v reflect.Value) string {
	const longest = 100
	text := []rune(showWithin(v, 3))
	if len(text) > longest {
		return string(text[:longest]) + "…"
	}
	return string(text)
}

func showWithin(v reflect.Value, depth int) string {
	switch v.Kind() {
	case reflect.Invalid:
		return "nil"
	case reflect.String:
		return strconv.Quote(v.String())
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return v.Kind().String()
	case reflect.Interface, reflect.Pointer, reflect.Slice, reflect.Map:
		if v.IsNil() {
			return "nil"
		}
	}
	switch t := v.Type(); {
	case t.Kind() == reflect.Interface:
		return showWithin(v.Elem(), depth)
	case isScalar(t) || shape.Of(t) == shape.Time:
		return fmt.Sprint(v)
	case shape.Of(t) == shape.Opaque && v.CanInterface():
		return fmt.Sprint(clone(v).Addr().Interface())
	case depth == 0 || !isData(t):
		return shape.BareName(indirect(t)) + "{…}"
	case t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct:
		return "&" + showWithin(v.Elem(), depth)
	case t.Kind() == reflect.Pointer:
		return "&" + showWithin(v.Elem(), depth-1)
	case t.Kind() == reflect.Struct:
		var fields []string
		for f, field := range v.Fields() {
			if !field.IsZero() && !shape.Skipped(f) && (f.IsExported() || shape.Of(t) != shape.Message) {
				fields = append(fields, f.Name+": "+showWithin(field, depth-1))
			}
		}
		return shape.BareName(t) + "{" + strings.Join(fields, ", ") + "}"
	}
	return showList(v, depth)
}

func showList(v reflect.Value, depth int) string {
	const most = 3
	var items []string
	for key, elem := range v.Seq2() {
		if len(items) == most {
			break
		}
		item := showWithin(elem, depth-1)
		if v.Kind() == reflect.Map {
			item = showWithin(key, depth-1) + ": " + item
		}
		items = append(items, item)
	}
	if text := "[" + strings.Join(items, ", "); v.Len() > most || len(text) > 80 {
		return fmt.Sprintf("%d elements", v.Len())
	}
	return "[" + strings.Join(items, ", ") + "]"
}
