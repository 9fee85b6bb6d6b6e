package key

// An Entry is the key of one cached value, with all that its arguments say about evicting it.
type Entry struct {
	Name  string // in Redis
	Whole string // Name as it would be with no limit on its length; set only under codec=json
	Scope string // empty, or from Builder.Scope
	// Fences are the Redis keys of the fences of its cache, its scope and its arguments' tags. They are
	// never changed in place.
	Fences []string
	// Index is the place of its element in a batch.
	Index int
}

// NewEntry returns the entry that b holds, with the fences that every entry has. all is the Keys of
// the whole cache's fence, which its entries share.
func (s Space) NewEntry(cache string, all []string, b *Builder) Entry {
	e := Entry{Name: b.Key(), Scope: b.Scope()}
	i := copyFor(e.Name)
	e.Fences = all[i : i+1 : i+1]
	if e.Scope != "" {
		e.Fences = append(e.Fences, s.All(cache, e.Scope).KeyFor(e.Name))
	}
	return e
}

// AppendFences appends the Redis keys of the fences that the tags give to e.
func (e *Entry) AppendFences(fences []string, tags []Target) []string {
	for i, tag := range tags {
		if i == 0 || tag.Parent != tags[i-1].Parent {
			fences = append(fences, tag.Widen().KeyFor(e.Name))
		}
		fences = append(fences, tag.Name)
	}
	return fences
}

// Targets calls yield with the name of each target whose eviction ends e's value. late is the
// fences that the value itself gave.
func (e *Entry) Targets(late []string, yield func(name string)) {
	yield(e.Name)
	for _, fences := range [...][]string{e.Fences, late} {
		for _, fence := range fences {
			yield(NameOf(fence))
		}
	}
}

// Names returns the names of the entries.
func Names(entries []Entry) []string {
	names := make([]string, len(entries))
	for i := range entries {
		names[i] = entries[i].Name
	}
	return names
}
