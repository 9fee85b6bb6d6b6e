package keypart

import (
	"database/sql/driver"
	"fmt"
	"reflect"
	"strconv"
)

var valuer = reflect.TypeFor[driver.Valuer]()

// ColumnText returns a value as the triggers write it: an integer in decimal, a boolean as 1 or 0, a UUID
// in lower case with its dashes, a string as it is, and NULL as nil. It is a stored format.
func ColumnText(value any) (*string, error) {
	v := reflect.ValueOf(value)
	for v.Kind() == reflect.Pointer || isNullable(v) {
		switch {
		case v.Kind() == reflect.Pointer:
			v = v.Elem()
		case v.Field(1).Bool():
			v = v.Field(0)
		default:
			return nil, nil
		}
	}
	if !v.IsValid() {
		return nil, nil
	}
	t := v.Type()
	isUUID := t.Kind() == reflect.Array && t.Len() == uuidSize && isBytes(t)
	switch {
	// The generator refuses these, but does not see the argument of a type parameter.
	case t.PkgPath() != "" && reflect.PointerTo(t).Implements(valuer) && (!isUUID || t.Name() != "UUID"):
		return nil, fmt.Errorf("a value of reads is %v, which chooses for itself what the database gets; convert it to what the column holds", t)
	case v.CanInt():
		return new(strconv.FormatInt(v.Int(), 10)), nil
	case v.CanUint():
		return new(strconv.FormatUint(v.Uint(), 10)), nil
	case t.Kind() == reflect.String:
		return new(v.String()), nil
	case t.Kind() == reflect.Bool && v.Bool():
		return new("1"), nil
	case t.Kind() == reflect.Bool:
		return new("0"), nil
	case isUUID:
		var id [uuidSize]byte
		for i := range id {
			id[i] = byte(v.Index(i).Uint())
		}
		return new(string(appendUUID(nil, &id))), nil
	}
	return nil, fmt.Errorf("a value of reads is %v, whose text cannot be matched with the database's; use an integer, string, UUID or bool", t)
}

// isNullable reports whether v is built like sql.NullString. The generator knows which of those to accept.
func isNullable(v reflect.Value) bool {
	return v.Kind() == reflect.Struct && v.NumField() == 2 && v.Field(1).Kind() == reflect.Bool && v.Type().Field(1).Name == "Valid"
}
