package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

const (
	instantSize = 12
	minTimeSize = instantSize + 1
	maxZoneName = 255
	maxZones    = 4096 // remembered at once
)

// The kinds of zone, as stored.
const (
	zoneUTC byte = iota
	zoneLocal
	zoneFixed
	zoneNamed
)

var (
	errOddZone     = fmt.Errorf("a time zone's name is over %d bytes, or its offset is over 32 bits", maxZoneName)
	errUnknownZone = errors.New("a time zone cannot be loaded in this process; import time/tzdata")
)

func (e *encoder) time(t time.Time) {
	e.buf = binary.LittleEndian.AppendUint64(e.buf, uint64(t.Unix()))
	e.buf = binary.LittleEndian.AppendUint32(e.buf, uint32(t.Nanosecond()))
	e.zone(t)
}

func (e *encoder) zone(t time.Time) {
	loc := t.Location()
	if loc == time.UTC {
		e.buf = append(e.buf, zoneUTC)
		return
	}
	abbreviation, offset := t.Zone()
	if loc == time.Local {
		e.buf = append(e.buf, zoneLocal)
		e.varint(int64(offset))
		return
	}
	name := loc.String()
	if len(name) > maxZoneName || offset != int(int32(offset)) {
		e.fail(errOddZone)
	}
	// A name does not tell the two apart: "CET" may be a FixedZone or have summer time.
	key := zoneKey{kind: zoneNamed, name: name}
	if start, end := t.ZoneBounds(); start.IsZero() && end.IsZero() && abbreviation == name {
		key = zoneKey{kind: zoneFixed, name: name, offset: offset}
	}
	if zones.find(key) == nil {
		zones.add(key, loc) // this process gets its own *Location back, even one that it could not load by name
	}
	e.buf = append(e.buf, key.kind)
	e.varint(int64(offset))
	e.string(name)
}

func (d *decoder) time() time.Time {
	instant := d.take(instantSize)
	nanos := littleEndian32(instant[8:])
	if nanos >= 1e9 {
		shape.Fail(errMalformed)
	}
	t := time.Unix(int64(littleEndian64(instant)), int64(nanos))
	if d.pos < len(d.data) && d.data[d.pos] == zoneUTC { // the usual zone, with no call
		d.pos++
		return t.UTC()
	}
	return d.zone(t)
}

// zone reads a zone and returns t in it.
func (d *decoder) zone(t time.Time) time.Time {
	kind := d.byte()
	if kind == zoneUTC {
		return t.UTC()
	}
	offset := int(unzigzag(d.uvarint(math.MaxUint32)))
	var name string
	switch kind {
	case zoneLocal:
		t = t.Local()
	case zoneFixed:
		return t.In(d.location(zoneKey{kind: zoneFixed, name: d.zoneName(), offset: offset}))
	case zoneNamed:
		name = d.zoneName()
		t = t.In(d.location(zoneKey{kind: zoneNamed, name: name}))
	default:
		shape.Fail(errMalformed)
	}
	if _, here := t.Zone(); here != offset {
		return t.In(d.location(zoneKey{kind: zoneFixed, name: name, offset: offset})) // the writer had another Local, or other zone rules
	}
	return t
}

func (d *decoder) zoneName() string {
	return d.take(int(d.uvarint(maxZoneName)))
}

// location remembers its last answer, since the times of a list are mostly in one zone, and the
// table takes a lock that all processors share.
func (d *decoder) location(key zoneKey) *time.Location {
	if key != d.lastZone {
		d.lastZone, d.lastLocation = key, locationOf(key)
	}
	return d.lastLocation
}

func locationOf(key zoneKey) *time.Location {
	loc := zones.find(key)
	if loc != nil {
		return loc
	}
	key.name = strings.Clone(key.name) // a substring would pin the whole input
	var err error
	if key.kind == zoneFixed {
		loc = time.FixedZone(key.name, key.offset)
	} else if loc, err = time.LoadLocation(key.name); err != nil {
		shape.Fail(errUnknownZone)
	}
	zones.add(key, loc)
	return loc
}

type zoneKey struct {
	kind   byte
	name   string
	offset int
}

// zoneTable spares a decoder the allocation of a fixed zone and the file read of a named one.
type zoneTable struct {
	mu    sync.RWMutex
	known map[zoneKey]*time.Location
}

var zones = zoneTable{known: map[zoneKey]*time.Location{}}

func (z *zoneTable) find(key zoneKey) *time.Location {
	z.mu.RLock()
	defer z.mu.RUnlock()
	return z.known[key]
}

func (z *zoneTable) add(key zoneKey, loc *time.Location) {
	z.mu.Lock()
	defer z.mu.Unlock()
	if len(z.known) >= maxZones {
		clear(z.known)
	}
	z.known[key] = loc
}
