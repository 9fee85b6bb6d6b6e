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

func TestMalformedGraphs(t *testing.T) {
	// One block of one Tree, which the value and the tree's Left point to.
	const start, header = "\x00G", "\x01\x00\x00\x01\x01"
	ring := must(must(Binary[*Tree]()).Decode(start + header + "\x01\x00\x01\x00"))
	wantEqual(t, ring.Left == ring, true)
	for name, data := range map[string]string{
		"no such block":           start + header + "\x02\x00\x01\x00",
		"no such type":            start + "\x01\x00\x00\x09\x01\x01\x00\x01\x00",
		"an empty block":          start + "\x01\x00\x00\x01\x00\x01",
		"no such element":         start + "\x01\x00\x00\x01\x02\x01\x02\x00\x00\x00\x00\x00\x00",
		"a block of another type": start + "\x01\x00\x01\x02\x00\x01\x01\x00\x00",
	} {
		t.Run(name, func(t *testing.T) { wantError(t, decodeError[*Tree](data), "malformed") })
	}
	wantError(t, decodeError[[]Tree](start+"\x01\x00\x00\x01\x01\x03\x01\x00\x00\x00"), "malformed") // two elements of one
	wantError(t, decodeError[*User](start+"\x00\x00"), "after the value")
}

// Every byte of each sample takes a range of values.
func TestDamagedGraphsNeverPanic(t *testing.T) {
	c := must(Binary[*Web]())
	data := encode(t, c, newWeb())
	for i := range len(data) {
		if _, err := c.Decode(data[:i]); err == nil && i != 1 { // the zeros alone are a value
			t.Errorf("%d bytes of %d were read", i, len(data))
		}
		for _, b := range []byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0x7f, 0x80, 0xff} {
			checkDecoder(t, c, false, data[:i]+string([]byte{b})+data[i+1:])
		}
	}
	wantError(t, errorOf(c.Decode(data+"\x00")), "after the value")
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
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
		"blocks":         func() error { return decodeError[*Tree]("\x00G" + varint(1<<30)) },
		"long block":     func() error { return decodeError[*Tree]("\x00G\x01\x00\x00\x01" + varint(1<<30)) },
		"every block": func() error {
			return decodeError[*Tree]("\x00G" + varint(2001) + "\x00\x00\x01\x01" + strings.Repeat("\x01"+varint(5000), 2000) + filler)
		},
		"every level": func() error { return decodeError[Nested](strings.Repeat(varint(15_000), 2000) + filler) },
	} {
		var err error
		if allocated := allocatedBy(func() { err = decode() }); err == nil || allocated > 1<<19 {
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

func fuzzDecoder[T any](f *testing.F, c Codec[T], restorable bool, seeds ...T) {
	for _, seed := range seeds {
		f.Add(encode(f, c, seed))
	}
	f.Fuzz(func(t *testing.T, data string) { checkDecoder(t, c, restorable, data) })
}

// checkDecoder checks that whatever decodes can be stored again, and that the decoder itself never panics.
func checkDecoder[T any](t *testing.T, c Codec[T], restorable bool, data string) {
	t.Helper()
	v, err := c.Decode(data)
	if err != nil {
		// Only a map key that cannot be hashed is left to the runtime to find.
		if cause := rootCause(err); isRuntimeError(cause) && !strings.Contains(cause.Error(), "unhashable") {
			t.Fatalf("recovered from %v", cause)
		}
		return
	}
	if again, err := c.Append(nil, v, 1<<20+2*len(data)); err == nil {
		if _, err := c.Decode(Freeze(again)); err != nil && restorable {
			t.Fatalf("a second trip failed: %v", err)
		}
	} else if restorable || isRuntimeError(rootCause(err)) {
		t.Fatalf("cannot store what was read: %v", err)
	}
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

func FuzzBinaryGraph(f *testing.F) {
	fuzzDecoder(f, must(Binary[*Web]()), false, newWeb(), &Web{})
}

func FuzzBinaryOrders(f *testing.F) {
	fuzzDecoder(f, must(Binary[[]Order]()), false, newOrders(2), nil)
}

func FuzzBinaryOpaque(f *testing.F) {
	fuzzDecoder(f, must(Binary[[]Option[[]int]]()), false, []Option[[]int]{{}, some([]int{1}), some([]int(nil))})
}

func FuzzJSON(f *testing.F) {
	fuzzDecoder(f, must(JSON[[]*User]()), false, newUsers(2), nil)
}

func FuzzCustom(f *testing.F) {
	fuzzDecoder(f, Custom[*User](jsonMarshal{}), false, newUser(1), nil)
}
