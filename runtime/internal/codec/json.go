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

// JSON returns a codec that writes one printable line, or an error
// with the path to a field that JSON would not bring back whole.
func JSON[T any]() (Codec[T], error) {
	t := reflect.TypeFor[T]()
	if err := (jsonChecker{}).check(t, rootName(t)); err != nil {
		return nil, err
	}
	p, err := compile(t)
	if err != nil {
		return nil, err
	}
	copier := newBinary[T](p)
	copier.noCycles = errJSONCycle
	return &jsonCodec[T]{copier: copier, fingerprint: fingerprint(jsonFormat, t)}, nil
}

type jsonCodec[T any] struct {
	copier      Codec[T]
	fingerprint uint64
}

func (c *jsonCodec[T]) Fingerprint() uint64 { return c.fingerprint }

func (c *jsonCodec[T]) Append(dst []byte, v T, limit int) (out []byte, err error) {
	defer finishAppend[T](dst, &out, &err)
	stored := c.storedPart(v, limit)

	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(stored); err != nil {
		shape.Fail(shape.Conceal(err, "JSON cannot write the value (%T)", err))
	}
	out = appendPrintable(dst, bytes.TrimSuffix(buf.Bytes(), []byte("\n")))
	if len(out)-len(dst) > limit {
		shape.Fail(tooLarge(limit))
	}

	// Reading the value back finds every loss, also those of users' marshalers.
	t, back := reflect.TypeFor[T](), unmarshalJSON[T](out[len(dst):])
	if path, differs := difference(t, unsafe.Pointer(stored), unsafe.Pointer(back)); differs {
		shape.Fail(fmt.Errorf("%s%s would not come back from JSON as it is; use the default codec", rootName(t), path))
	}
	return out, nil
}

// storedPart copies v without its cache:"-" fields. It also stops at a cycle or
// a vast value, which encoding/json would write in full before we could measure it.
func (c *jsonCodec[T]) storedPart(v T, limit int) *T {
	// The copy's bytes can outnumber JSON's: a zero float takes 8, and an omitted field takes some.
	const factor, slack = 8, 4096
	data, err := c.copier.Append(nil, v, min(limit, (math.MaxInt-slack)/factor)*factor+slack)
	if errors.Is(err, ErrTooLarge) {
		shape.Fail(tooLarge(limit))
	}
	if err == nil {
		v, err = c.copier.Decode(Freeze(data))
	}
	if err != nil {
		shape.Fail(errors.Unwrap(err))
	}
	return &v
}

func (c *jsonCodec[T]) Decode(data string) (v T, err error) {
	defer finishDecode(&v, &err)
	if strings.TrimSpace(data) != data {
		shape.Fail(errTrailing)
	}
	return *unmarshalJSON[T]([]byte(data)), nil
}

func unmarshalJSON[T any](data []byte) *T {
	v := new(T)
	if err := json.Unmarshal(data, v); err != nil {
		shape.Fail(shape.Conceal(err, "JSON cannot read the value (%T)", err))
	}
	return v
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
