package keypart

import (
	"encoding/hex"
	"reflect"
	"strconv"
	"time"
	"unicode"
	"unicode/utf8"
	"unsafe"
)

const (
	// reserved holds the separators of a key, the escape, and the marks that give a part its structure.
	reserved  = `:/{}#%()[],=!"`
	nilText   = "!nil"
	emptyText = `""`
	uuidSize  = 16
)

// plain marks the ASCII bytes that stand for themselves.
var plain = func() (set [256]bool) {
	for c := '!'; c <= '~'; c++ {
		set[c] = true
	}
	for _, c := range reserved {
		set[c] = false
	}
	return set
}()

// AppendText adds s to dst, with %XX for each byte of a reserved, unprintable or invalid character.
func AppendText(dst []byte, s string) []byte {
	const digits = "0123456789ABCDEF"
	copied := 0
	for i := 0; i < len(s); i++ {
		c := s[i]
		if plain[c] {
			continue
		}
		if r, size := utf8.DecodeRuneInString(s[i:]); size > 1 && unicode.IsPrint(r) {
			i += size - 1
			continue
		}
		dst = append(append(dst, s[copied:i]...), '%', digits[c>>4], digits[c&15])
		copied = i + 1
	}
	return append(dst, s[copied:]...)
}

func isScalar(kind reflect.Kind) bool {
	return kind >= reflect.Bool && kind <= reflect.Complex128
}

func isBytes(t reflect.Type) bool { return t.Elem().Kind() == reflect.Uint8 }

func appendScalar(dst []byte, kind reflect.Kind, p unsafe.Pointer) []byte {
	switch kind {
	case reflect.Bool:
		return strconv.AppendBool(dst, *(*bool)(p))
	case reflect.Int:
		return strconv.AppendInt(dst, int64(*(*int)(p)), 10)
	case reflect.Int8:
		return strconv.AppendInt(dst, int64(*(*int8)(p)), 10)
	case reflect.Int16:
		return strconv.AppendInt(dst, int64(*(*int16)(p)), 10)
	case reflect.Int32:
		return strconv.AppendInt(dst, int64(*(*int32)(p)), 10)
	case reflect.Int64:
		return strconv.AppendInt(dst, *(*int64)(p), 10)
	case reflect.Uint, reflect.Uintptr:
		return strconv.AppendUint(dst, uint64(*(*uint)(p)), 10)
	case reflect.Uint8:
		return strconv.AppendUint(dst, uint64(*(*uint8)(p)), 10)
	case reflect.Uint16:
		return strconv.AppendUint(dst, uint64(*(*uint16)(p)), 10)
	case reflect.Uint32:
		return strconv.AppendUint(dst, uint64(*(*uint32)(p)), 10)
	case reflect.Uint64:
		return strconv.AppendUint(dst, *(*uint64)(p), 10)
	case reflect.Float32:
		return appendFloat(dst, float64(*(*float32)(p)), 32)
	case reflect.Float64:
		return appendFloat(dst, *(*float64)(p), 64)
	case reflect.Complex64:
		return appendComplex(dst, complex128(*(*complex64)(p)), 32)
	default:
		return appendComplex(dst, *(*complex128)(p), 64)
	}
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	if f == 0 {
		return append(dst, '0') // -0 too
	}
	return strconv.AppendFloat(dst, f, 'g', -1, bits)
}

func appendComplex(dst []byte, c complex128, bits int) []byte {
	dst = appendFloat(append(dst, '('), real(c), bits)
	dst = appendFloat(append(dst, ','), imag(c), bits)
	return append(dst, ')')
}

func appendUUID(dst []byte, id *[uuidSize]byte) []byte {
	start := 0
	for _, end := range [...]int{4, 6, 8, 10} {
		dst = append(hex.AppendEncode(dst, id[start:end]), '-')
		start = end
	}
	return hex.AppendEncode(dst, id[start:])
}

func appendTime(dst []byte, t time.Time) []byte {
	return appendOffset(t.AppendFormat(dst, "2006-01-02T150405.999999999"), t)
}

func appendOffset(dst []byte, t time.Time) []byte {
	const day = 24 * 60 * 60
	_, offset := t.Zone()
	if offset%60 == 0 && -day < offset && offset < day {
		return t.AppendFormat(dst, "Z0700")
	}
	if offset > 0 {
		dst = append(dst, '+')
	}
	return append(strconv.AppendInt(dst, int64(offset), 10), 's')
}
