package keypart_test

import (
	"database/sql"
	"database/sql/driver"
	"math"
	"testing"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/keypart"
)

// Triggers that are installed write these texts, so none may change.
func TestColumnText(t *testing.T) {
	type label string
	id := UUID{0xAB, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 0xFF}
	for want, values := range map[string][]any{
		"-7":                   {-7, int8(-7), new(new(int64(-7))), sql.NullInt16{Int16: -7, Valid: true}, &sql.Null[*int]{V: new(-7), Valid: true}},
		"18446744073709551615": {uint64(math.MaxUint64)},
		"1":                    {true, sql.NullBool{Bool: true, Valid: true}, sql.NullByte{Byte: 1, Valid: true}},
		"0":                    {false, 0},
		"":                     {"", sql.NullString{Valid: true}},
		"José: A":              {"José: A", label("José: A")},
		"NULL":                 {(*int)(nil), new((*string)(nil)), sql.NullString{String: "a"}, sql.Null[*int]{Valid: true}},

		"ab010203-0405-0607-0809-0a0b0c0d0eff": {id, [16]byte(id), sql.Null[UUID]{V: id, Valid: true}},
	} {
		for _, v := range values {
			text, err := keypart.ColumnText(v)
			if err != nil || (text == nil) != (want == "NULL") || text != nil && *text != want {
				t.Errorf("%#v gives %v, %v; want %q", v, text, err, want)
			}
		}
	}
	for _, v := range []any{1.5, time.Now(), []byte("a"), [8]byte{}, binaryID{}, sql.NullFloat64{Valid: true}} {
		if _, err := keypart.ColumnText(v); err == nil {
			t.Errorf("%#v is accepted", v)
		}
	}
}

type (
	UUID     [16]byte
	binaryID [16]byte
)

func (UUID) Value() (driver.Value, error)        { return "", nil }
func (id binaryID) Value() (driver.Value, error) { return id[:], nil }
