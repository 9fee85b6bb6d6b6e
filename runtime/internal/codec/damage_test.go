package codec

import (
	"encoding/binary"
	"errors"
	"math"
	"runtime"
	"strings"
	"testing"
)

func TestTruncatedOrExtendedDataIsAnError(t *testing.T) {
	c := must(Binary[Everything]())
	data := encode(t, c, everything())
	for n := range len(data) {
		got, err := c.Decode(data[:n])
		wantError(t, err, "ends early")
		wantEqual(t, got, Everything{})
	}
	wantError(t, errorOf(c.Decode(data+"\x00")), "after the value")
	wantEqual(t, must(c.Decode(data)), everything())
}

func decodeError[T any](data string) error { return errorOf(must(Binary[T]()).Decode(data)) }

func varint(n uint64) string { return string(binary.AppendUvarint(nil, n)) }

func TestMalformedData(t *testing.T) {
	wantError(t, decodeError[bool]("\x02"), "malformed")
	wantError(t, decodeError[int32](varint(1<<32)), "does not fit")
	wantError(t, decodeError[uint64](strings.Repeat("\xff", 10)+"\x00"), "does not fit")
	wantError(t, decodeError[[]*byte]("\x03\x01\x01a\x01b"), "malformed")
	wantError(t, decodeError[[]*struct{}]("\x03\x02\x01\x00"), "malformed")
	wantError(t, decodeError[map[byte]byte]("\x03aXaY"), "two keys")
	wantError(t, decodeError[any]("\x01\x00\x00"), "malformed")
	wantError(t, decodeError[any]("\x04m[\x01\x01\x00"), "malformed")
	wantError(t, decodeError[any]("\x0a[[[[[[[[[\x01\x00"), "malformed")
	wantError(t, decodeError[map[any]bool]("\x02\x02[\x01\x00\x00"), "panic")
	wantError(t, decodeError[*Tree](strings.Repeat("\x01\x00", 100_000)), "nested over")
}

func TestForgedLengthsAllocateLittle(t *testing.T) {
	type (
		Huge   [1 << 20]byte
		Nested []Nested
	)
	filler := string(make([]byte, 20_000))
	for name, decode := range map[string]func() error{
		"bytes":          func() error { return decodeError[[]byte](varint(1 << 30)) },
		"strings":        func() error { return decodeError[[]string](varint(1 << 30)) },
		"map":            func() error { return decodeError[map[int]int](varint(1 << 30)) },
		"empty elements": func() error { return decodeError[[]struct{}](varint(math.MaxInt32)) },
		"overflow":       func() error { return decodeError[[]float64](varint(math.MaxInt/4 + 2)) },
		"large elements": func() error { return decodeError[[]Huge](varint(1000) + filler) },
		"large targets":  func() error { return decodeError[[]*Huge](varint(1001) + varint(1000) + filler) },
		"large target":   func() error { return decodeError[*Huge]("\x01" + filler) },
		"every level":    func() error { return decodeError[Nested](strings.Repeat(varint(15_000), 2000) + filler) },
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := decode()
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; err == nil || allocated > 1<<19 {
			t.Errorf("%s: allocated %d bytes, with error %v", name, allocated, err)
		}
	}
}

func TestForgedLabelsMakeFewTypes(t *testing.T) {
	defer func(saved *typeTable) { dynamicTypes = saved }(dynamicTypes)
	dynamicTypes = newTypeTable()
	var err error
	for i := 0; err == nil && i < 16*16*16; i++ {
		err = decodeError[any](string([]byte{5, 'm', byte(i % 16), 'm', byte(i / 16 % 16), byte(i / 256), 0}))
	}
	wantError(t, err, "over 1024")
	whole[any](t, [][][]bool{{{true}}})
}

// fuzzDecoder checks that whatever decodes can be stored again, and that the decoder itself never panics.
func fuzzDecoder[T any](f *testing.F, c Codec[T], restorable bool, seeds ...T) {
	for _, seed := range seeds {
		f.Add(encode(f, c, seed))
	}
	f.Fuzz(func(t *testing.T, data string) {
		v, err := c.Decode(data)
		if err != nil {
			// Only a map key that cannot be hashed is left to the runtime to find.
			if cause := rootCause(err); isRuntimeError(cause) && !strings.Contains(cause.Error(), "unhashable") {
				t.Fatalf("recovered from %v", cause)
			}
			return
		}
		if again, err := c.Append(nil, v, noLimit); err == nil {
			if _, err := c.Decode(Freeze(again)); err != nil && restorable {
				t.Fatalf("a second trip failed: %v", err)
			}
		} else if restorable {
			t.Fatalf("cannot store what was read: %v", err)
		}
	})
}

func rootCause(err error) error {
	for {
		wrapper, ok := err.(interface{ Unwrap() error })
		if !ok || wrapper.Unwrap() == nil {
			return err
		}
		err = wrapper.Unwrap()
	}
}

func isRuntimeError(err error) bool {
	_, ok := errors.AsType[runtime.Error](err)
	return ok
}

func FuzzBinary(f *testing.F) {
	fuzzDecoder(f, must(Binary[Everything]()), false, everything(), Everything{})
}

func FuzzBinaryUsers(f *testing.F) {
	fuzzDecoder(f, must(Binary[[]*User]()), true, newUsers(3), []*User{nil, {}})
}

func FuzzBinaryInterface(f *testing.F) {
	fuzzDecoder(f, must(Binary[any]()), false, append(everything().Any, map[any][]Circle{1: {{1}}})...)
}

func FuzzJSON(f *testing.F) {
	fuzzDecoder(f, must(JSON[[]*User]()), false, newUsers(2), nil)
}

func FuzzCustom(f *testing.F) {
	fuzzDecoder(f, Custom[*User](jsonMarshal{}), false, newUser(1), nil)
}
