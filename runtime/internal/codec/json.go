package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

var errJSONCycle = errors.New("the value has a cycle, which JSON cannot hold; use the default codec")

// NewJSON returns a Converter that writes one printable line, or an error
// with the path to a field that JSON would not bring back whole.
func NewJSON(t reflect.Type) (*Converter, error) {
	if err := (jsonChecker{}).check(t, rootName(t)); err != nil {
		return nil, err
	}
	p, err := compile(t)
	if err != nil {
		return nil, err
	}
	copier := newConverter(t, &binaryForm{plan: p, noCycles: errJSONCycle}, 0)
	return newConverter(t, &jsonForm{t, copier}, fingerprint(jsonFormat, t)), nil
}

type jsonForm struct {
	typ    reflect.Type
	copier *Converter
}

func (c *jsonForm) write(dst []byte, v unsafe.Pointer, limit int) []byte {
	stored := c.storedPart(v, limit)

	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(stored.Interface()); err != nil {
		shape.Fail(shape.Conceal(err, "JSON cannot write the value (%T)", err))
	}
	out := appendPrintable(dst, bytes.TrimSuffix(buf.Bytes(), []byte("\n")))
	if len(out)-len(dst) > limit {
		shape.Fail(tooLarge(limit))
	}

	// Reading the value back finds every loss, also those of users' marshalers.
	t, back := c.typ, c.unmarshal(out[len(dst):])
	if path, differs := difference(t, stored.UnsafePointer(), back); differs {
		shape.Fail(fmt.Errorf("%s%s would not come back from JSON as it is; use the default codec", rootName(t), path))
	}
	return out
}

// storedPart copies v without its cache:"-" fields. It also stops at a cycle or
// a vast value, which encoding/json would write in full before we could measure it.
func (c *jsonForm) storedPart(v unsafe.Pointer, limit int) (pointer reflect.Value) {
	// The copy's bytes can outnumber JSON's: a zero float takes 8, and an omitted field takes some.
	const factor, slack = 8, 4096
	data, err := c.copier.Append(nil, reflect.NewAt(c.typ, v).Interface(), min(limit, (math.MaxInt-slack)/factor)*factor+slack)
	if errors.Is(err, ErrTooLarge) {
		shape.Fail(tooLarge(limit))
	}
	if pointer = reflect.New(c.typ); err == nil {
		err = c.copier.DecodeInto(Freeze(data), pointer.Interface())
	}
	if err != nil {
		shape.Fail(errors.Unwrap(err))
	}
	return pointer
}

func (c *jsonForm) read(data string, into unsafe.Pointer) {
	if strings.TrimSpace(data) != data {
		shape.Fail(errTrailing)
	}
	assign(c.typ, into, c.unmarshal([]byte(data)))
}

func (c *jsonForm) unmarshal(data []byte) unsafe.Pointer {
	v := reflect.New(c.typ)
	if err := json.Unmarshal(data, v.Interface()); err != nil {
		shape.Fail(shape.Conceal(err, "JSON cannot read the value (%T)", err))
	}
	return v.UnsafePointer()
}

// appendPrintable escapes what encoding/json leaves raw, such as DEL. In compact JSON that can only be in a string.
func appendPrintable(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if unicode.IsPrint(r) && (r != utf8.RuneError || size > 1) {
			dst = append(dst, text[:size]...)
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				dst = fmt.Appendf(dst, `\u%04x`, unit)
			}
		}
		text = text[size:]
	}
	return dst
}
