package codec

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"reflect"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// format is what a codec adds to a fingerprint. Any change to its bytes needs a new version in name.
type format struct {
	name string
	// foreign says that another library writes the value: it reads tags of its own, and may write any field.
	foreign bool
}

var (
	binaryFormat = format{name: "binary/1"}
	jsonFormat   = format{name: "json/1", foreign: true}
)

func customFormat(c Marshaler) format {
	t := reflect.TypeOf(c)
	if t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	f := format{name: "custom/1", foreign: true}
	if t != nil {
		f.name += " " + shape.BareName(t)
	}
	return f
}

func fingerprint(f format, t reflect.Type) uint64 {
	d := describer{format: f, text: []byte(f.name), seen: map[reflect.Type]int{}}
	d.describe(t)
	sum := sha256.Sum256(d.text)
	return binary.BigEndian.Uint64(sum[:])
}

// describer writes out the structure of a type, with nothing that depends on the platform or the build.
type describer struct {
	format
	text []byte
	seen map[reflect.Type]int
}

func (d *describer) printf(format string, args ...any) {
	d.text = fmt.Appendf(d.text, format, args...)
}

func (d *describer) describe(t reflect.Type) {
	if index, ok := d.seen[t]; ok {
		d.printf("(%d)", index)
		return
	}
	d.seen[t] = len(d.seen)
	d.printf("(%q %s ", shape.BareName(t), t.Kind())
	switch shape.Of(t) {
	case shape.Time:
		d.printf("time")
	case shape.Location:
		d.printf("location")
	case shape.Lock, shape.Refused:
	case shape.Atomic:
		d.describe(shape.AtomicContent(t))
	case shape.Message:
		d.message(t)
	case shape.Opaque:
		m := shape.MarshalerOf(t, shape.Binary, shape.Gob, shape.Text)
		d.printf("%s %s", m.Format, shape.BareName(m.Type))
		if !m.Standard {
			d.fields(t) // the only sign that a marshaler's output may have changed
		}
	case shape.Plain:
		d.plain(t)
	}
	d.printf(")")
}

func (d *describer) plain(t reflect.Type) {
	switch t.Kind() {
	case reflect.Array:
		d.printf("%d", t.Len())
		d.describe(t.Elem())
	case reflect.Map:
		d.describe(t.Key())
		d.describe(t.Elem())
	case reflect.Pointer, reflect.Slice:
		d.describe(t.Elem())
	case reflect.Struct:
		d.fields(t)
	}
	if d.foreign {
		methods := reflect.PointerTo(t)
		d.printf("%t %t", methods.Implements(jsonMarshaler), methods.Implements(textMarshaler))
	}
}

func (d *describer) fields(t reflect.Type) {
	for f := range t.Fields() {
		if d.foreign || !shape.Skipped(f) {
			d.field(f)
		}
	}
}

func (d *describer) field(f reflect.StructField) {
	d.printf(" %s", f.Name)
	if d.foreign {
		d.printf(" %t %q", f.Anonymous, f.Tag)
	}
	d.describe(f.Type)
}

func (d *describer) message(t reflect.Type) {
	if !d.foreign {
		_, schema, _ := shape.DescribeMessage(t) // compile reports the error
		d.printf("%q", schema)
		return
	}
	// A user's codec works without the adapter. Untagged fields are the protobuf runtime's own.
	for f := range t.Fields() {
		if f.Tag.Get("protobuf") != "" || f.Tag.Get("protobuf_oneof") != "" {
			d.field(f)
		}
	}
}
