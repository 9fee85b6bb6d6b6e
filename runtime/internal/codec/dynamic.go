package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// A label describes the dynamic type of an interface value. It is one of:
//
//	an index into builtins
//	labelSlice, the element's label
//	labelMap, the key's label, the element's label
//	labelRegistered or labelMessage, a name, the type's fingerprint
const (
	labelSlice      = '['
	labelMap        = 'm'
	labelRegistered = 'r'
	labelMessage    = 'p'
)

// builtins is part of the stored format: only add at its end.
var builtins = []reflect.Type{
	reflect.TypeFor[any](), reflect.TypeFor[bool](), reflect.TypeFor[string](),
	reflect.TypeFor[int](), reflect.TypeFor[int8](), reflect.TypeFor[int16](), reflect.TypeFor[int32](), reflect.TypeFor[int64](),
	reflect.TypeFor[uint](), reflect.TypeFor[uint8](), reflect.TypeFor[uint16](), reflect.TypeFor[uint32](), reflect.TypeFor[uint64](),
	reflect.TypeFor[uintptr](), reflect.TypeFor[float32](), reflect.TypeFor[float64](),
	reflect.TypeFor[complex64](), reflect.TypeFor[complex128](),
	reflect.TypeFor[time.Time](), reflect.TypeFor[time.Duration](),
}

// Package reflect never frees a type, so the input may make only so many.
const (
	maxLabelDepth = 8
	maxMadeTypes  = 1024
)

var (
	errUnknownType  = errors.New("an interface holds a type that is not registered in this process")
	errTooManyTypes = fmt.Errorf("interfaces have held over %d slice and map types", maxMadeTypes)
)

// Register lets interfaces hold a T, which is stored under name. It panics if T cannot be
// cached, or if the name or the type is already registered with another.
func Register[T any](name string) {
	t := reflect.TypeFor[T]()
	if err := dynamicTypes.register(name, t); err != nil {
		panic(fmt.Sprintf("cache.Register[%s](%q): %v", t, name, err))
	}
}

type dynamicType struct {
	label string
	plan  *plan
}

// typeTable maps the dynamic types of interface values to labels and back.
type typeTable struct {
	byType  sync.Map // reflect.Type to *dynamicType
	byLabel sync.Map // string to *dynamicType

	mu    sync.Mutex
	names map[reflect.Type]string
	types map[string]reflect.Type
	made  map[string]bool // labels of the slice and map types made for the input
}

var dynamicTypes = newTypeTable()

func newTypeTable() *typeTable {
	return &typeTable{names: map[reflect.Type]string{}, types: map[string]reflect.Type{}, made: map[string]bool{}}
}

func (tt *typeTable) register(name string, t reflect.Type) error {
	if name == "" {
		return errors.New("the name is empty")
	}
	if t.Kind() == reflect.Interface {
		return errors.New("this is an interface; register the types that it holds")
	}
	if _, err := compile(t); err != nil {
		return err
	}
	tt.mu.Lock()
	defer tt.mu.Unlock()
	if other, ok := tt.types[name]; ok && other != t {
		return fmt.Errorf("the name is taken by %s; choose another", other)
	}
	if other, ok := tt.names[t]; ok && other != name {
		return fmt.Errorf("the type is already registered as %q", other)
	}
	tt.types[name], tt.names[t] = t, name
	return nil
}

func (tt *typeTable) forType(t reflect.Type) (*dynamicType, error) {
	if dyn, ok := tt.byType.Load(t); ok {
		return dyn.(*dynamicType), nil
	}
	tt.mu.Lock()
	defer tt.mu.Unlock()
	label, err := tt.appendLabel(nil, t, 0)
	if err != nil {
		return nil, err
	}
	dyn, err := tt.remember(string(label), t)
	if err == nil {
		tt.byType.Store(t, dyn)
	}
	return dyn, err
}

func (tt *typeTable) forLabel(label string) (*dynamicType, error) {
	if dyn, ok := tt.byLabel.Load(label); ok {
		return dyn.(*dynamicType), nil
	}
	tt.mu.Lock()
	defer tt.mu.Unlock()
	d := decoder{data: label}
	t := tt.parseLabel(&d, 0)
	if d.pos != len(label) || t.Kind() == reflect.Interface {
		return nil, errMalformed
	}
	return tt.remember(strings.Clone(label), t)
}

func (tt *typeTable) remember(label string, t reflect.Type) (*dynamicType, error) {
	p, err := compile(t)
	if err != nil {
		return nil, err
	}
	dyn := &dynamicType{label, p}
	tt.byLabel.Store(label, dyn)
	return dyn, nil
}

func (tt *typeTable) appendLabel(label []byte, t reflect.Type, depth int) ([]byte, error) {
	if i := slices.Index(builtins, t); i >= 0 {
		return append(label, byte(i)), nil
	}
	if t.Name() == "" && depth < maxLabelDepth {
		// Tried before the registry, so that processes agree whether or not they registered a []string.
		if composite, err := tt.appendComposite(label, t, depth+1); err == nil {
			return composite, nil
		}
	}
	if name, ok := tt.names[t]; ok {
		return appendNamed(append(label, labelRegistered), name, t), nil
	}
	if t.Kind() == reflect.Pointer && shape.Of(t.Elem()) == shape.Message {
		name, _, err := shape.DescribeMessage(t.Elem())
		if err != nil {
			return nil, err
		}
		if shape.Protobuf.Find(name) == t {
			return appendNamed(append(label, labelMessage), name, t), nil
		}
	}
	return nil, fmt.Errorf("an interface holds a %s; give that type to cache.Register", t)
}

func (tt *typeTable) appendComposite(label []byte, t reflect.Type, depth int) ([]byte, error) {
	switch t.Kind() {
	case reflect.Slice:
		return tt.appendLabel(append(label, labelSlice), t.Elem(), depth)
	case reflect.Map:
		label, err := tt.appendLabel(append(label, labelMap), t.Key(), depth)
		if err != nil {
			return nil, err
		}
		return tt.appendLabel(label, t.Elem(), depth)
	}
	return nil, errors.ErrUnsupported
}

func appendNamed(label []byte, name string, t reflect.Type) []byte {
	label = append(binary.AppendUvarint(label, uint64(len(name))), name...)
	return binary.LittleEndian.AppendUint64(label, fingerprint(binaryFormat, t))
}

func (tt *typeTable) parseLabel(d *decoder, depth int) reflect.Type {
	start := d.pos
	switch tag := d.byte(); {
	case int(tag) < len(builtins):
		return builtins[tag]
	case tag == labelSlice && depth < maxLabelDepth:
		elem := tt.parseLabel(d, depth+1)
		tt.admit(d.data[start:d.pos])
		return reflect.SliceOf(elem)
	case tag == labelMap && depth < maxLabelDepth:
		if key, elem := tt.parseLabel(d, depth+1), tt.parseLabel(d, depth+1); key.Comparable() {
			tt.admit(d.data[start:d.pos])
			return reflect.MapOf(key, elem)
		}
	case tag == labelRegistered:
		return unchanged(d, tt.types[d.string()])
	case tag == labelMessage && shape.Protobuf != nil:
		return unchanged(d, shape.Protobuf.Find(d.string()))
	case tag == labelMessage:
		shape.Fail(errUnknownType)
	}
	shape.Fail(errMalformed)
	return nil
}

func (tt *typeTable) admit(label string) {
	if tt.made[label] {
		return
	}
	if len(tt.made) >= maxMadeTypes {
		shape.Fail(errTooManyTypes)
	}
	tt.made[strings.Clone(label)] = true
}

// unchanged returns t if the fingerprint that comes next is its own.
func unchanged(d *decoder, t reflect.Type) reflect.Type {
	if t == nil {
		shape.Fail(errUnknownType)
	}
	if littleEndian64(d.take(8)) != fingerprint(binaryFormat, t) {
		shape.Fail(fmt.Errorf("%s has changed since the value was stored", t))
	}
	return t
}
