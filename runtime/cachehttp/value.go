package cachehttp

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cachegen/cachegen/runtime/internal/report"
	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// These end a walk over a cycle, and keep the page small.
const (
	longestValue = 32 << 10
	deepestValue = 12
)

// showValue writes a value much as Go would spell it. JSON would not do: it leaves out unexported
// fields, which the cache keeps.
func showValue(value any) string {
	p := &printer{room: longestValue}
	if err := report.Guard("a marshaler", func() { p.copyOf(reflect.ValueOf(value), 0) }); err != nil {
		p.text.WriteString("\n(" + err.Error() + ")")
	}
	if p.room < 0 {
		p.text.WriteString("\n(cut short)")
	}
	return p.text.String()
}

type printer struct {
	text strings.Builder
	room int
}

func (p *printer) write(text string) {
	if p.room >= 0 {
		p.text.WriteString(strings.ToValidUTF8(text[:min(len(text), p.room)], ""))
		p.room -= len(text)
	}
}

// copyOf is value for one that has no address.
func (p *printer) copyOf(v reflect.Value, depth int) {
	if !v.IsValid() {
		p.write("nil")
		return
	}
	p.value(shape.At(v.Type(), shape.AddressOfCopy(v)), depth)
}

func (p *printer) value(v reflect.Value, depth int) {
	t, at := v.Type(), v.Addr().UnsafePointer()
	v = shape.At(t, at) // opens an unexported field
	switch class := shape.Of(t); {
	case depth > deepestValue || p.room < 0:
		p.write("…")
	case class == shape.Time:
		p.write((*time.Time)(at).Format(time.RFC3339Nano))
	case class == shape.Location || t == reflect.TypeFor[time.Duration]():
		p.write(fmt.Sprint(v))
	case class == shape.Atomic:
		content := shape.AtomicContent(t)
		p.value(shape.At(content, shape.LoadAtomic(content, at)), depth)
	case class == shape.Lock || class == shape.Refused:
		p.write(t.String())
	case class == shape.Opaque && p.marshaled(v):
	default:
		p.plain(v, depth)
	}
}

func (p *printer) marshaled(v reflect.Value) bool {
	marshaler, ok := v.Addr().Interface().(encoding.TextMarshaler)
	if !ok {
		return false
	}
	text, err := marshaler.MarshalText()
	p.write(string(text))
	return err == nil
}

func (p *printer) plain(v reflect.Value, depth int) {
	switch t := v.Type(); t.Kind() {
	case reflect.String:
		p.write(strconv.Quote(v.String()))
	case reflect.Interface:
		p.copyOf(v.Elem(), depth+1)
	case reflect.Pointer:
		switch {
		case v.IsNil():
			p.write("nil")
		case t.Elem().Kind() == reflect.Struct:
			p.value(v.Elem(), depth)
		default:
			p.value(v.Elem(), depth+1) // it may point to itself
		}
	case reflect.Struct:
		var fields []reflect.StructField
		for f := range t.Fields() {
			// An immutable value still holds the secrets that a tag keeps out of Redis.
			if !shape.Skipped(f) && (f.IsExported() || shape.Of(t) != shape.Message) {
				fields = append(fields, f)
			}
		}
		p.list(shape.BareName(t)+"{", "}", len(fields), depth, func(i int) {
			p.write(fields[i].Name + ": ")
			p.value(v.Field(fields[i].Index[0]), depth+1)
		})
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		p.list("{", "}", len(keys), depth, func(i int) {
			p.copyOf(keys[i], depth+1)
			p.write(": ")
			p.copyOf(v.MapIndex(keys[i]), depth+1)
		})
	case reflect.Slice, reflect.Array:
		switch {
		case t.Kind() == reflect.Slice && v.IsNil():
			p.write("nil")
		case t.Elem().Kind() != reflect.Uint8:
			p.list("[", "]", v.Len(), depth, func(i int) { p.value(v.Index(i), depth+1) })
		case t.Kind() == reflect.Slice && utf8.Valid(v.Bytes()):
			p.write(strconv.Quote(string(v.Bytes())))
		default:
			p.write(fmt.Sprintf("0x%x", v.Bytes()))
		}
	default:
		p.write(fmt.Sprint(v))
	}
}

func (p *printer) list(open, end string, n, depth int, item func(i int)) {
	p.write(open)
	for i := 0; i < n && p.room >= 0; i++ {
		p.write("\n" + strings.Repeat("  ", depth+1))
		item(i)
	}
	if n > 0 {
		p.write("\n" + strings.Repeat("  ", depth))
	}
	p.write(end)
}
