package local

// Peeked is a record, whatever its reader, and even if it has ended or a write has voided it.
type Peeked struct {
	Record
	Voided bool

	tier    *Tier
	unswept *page
}

// Peek returns the record of one of a cache's entries. That is no use of it.
func (t *Tier) Peek(cache, name string) (p Peeked, ok bool) {
	p.tier, p.unswept = t, t.marks.unswept.Load()
	ok = t.bytesOf(cache).read(name, &p.Record) || t.objects.peek(name, &p.Record)
	p.Voided = ok && !t.current(&p.Record, p.unswept)
	return p, ok
}

// Fences returns how many targets, besides the entry itself, can void the record.
func (p *Peeked) Fences() int { return len(p.targets)/8 - 1 }

// VoidedBy reports whether the named target has been written since the record was made.
func (p *Peeked) VoidedBy(name string) bool {
	return p.unswept.written(p.tier.marks.hash(name), p.count, 0)
}

// peek goes through all the objects, since otter would take a lookup as a reason to keep one.
func (o *objects) peek(key string, rec *Record) bool {
	wanted := o.digest(key)
	for d, obj := range o.cache.All() {
		if d == wanted {
			*rec = *obj.record
			return true
		}
	}
	return false
}
