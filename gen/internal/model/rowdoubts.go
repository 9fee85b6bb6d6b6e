package model

import (
	"slices"
	"strings"

	"github.com/cachegen/cachegen/gen/internal/diag"
	"github.com/cachegen/cachegen/gen/internal/load"
)

// warnOfReads names the reads that are sound, and yet probably not what their author means.
func (b *builder) warnOfReads() {
	for _, r := range b.readers {
		if !r.owns() || len(r.Reads) == 0 || r.site.isForeign() {
			continue
		}
		for _, read := range r.Reads {
			if b.looksLikeColumn(r, read) {
				r.site.warn(read.Pos, doubtf(diag.SchemaOrColumn, "%s is the table %s in the schema %s; if %[2]s is a column, give it a value, as in %[1]s(%[2]s)", read.Option, read.Table, read.Schema))
			}
		}
		if first := r.Reads[0]; b.missesInserts(r) {
			r.site.warn(first.Pos, doubtf(diag.MissedInsert, "all its reads are of the rows that the list has, so a row that joins it evicts nothing; "+
				"add the column that the query filters by, as in reads=%s.org_id(org), or else reads=%[1]s", first.FullTable()))
		}
	}
	for _, w := range b.writes {
		if w.Put && len(w.Readers[0].Reads) > 0 && !w.site.isForeign() {
			w.site.warn(w.Directive.Pos, doubtf(diag.NoEffect, "%s has reads, so the change that this call makes evicts what it puts; write evict rows in place of the put", w.Readers[0].title()))
		}
	}
}

// looksLikeColumn reports whether a reads=a.b may be a column that lacks its value.
func (b *builder) looksLikeColumn(r *Reader, read *Read) bool {
	if read.Schema == "" || read.Value != nil {
		return false
	}
	name := strings.ToLower(read.Table)
	isParam := func(p Param) bool { return strings.EqualFold(p.Name, strings.ReplaceAll(name, "_", "")) }
	return name == "id" || strings.HasSuffix(name, "_id") || slices.ContainsFunc(r.Method.Params, isParam) ||
		slices.ContainsFunc(b.readers, func(other *Reader) bool {
			return slices.ContainsFunc(other.Reads, func(o *Read) bool { return o.Table == read.Schema })
		})
}

// missesInserts reports whether only the rows of its own result can evict a list.
func (b *builder) missesInserts(r *Reader) bool {
	if r.Eventual || slices.ContainsFunc(r.Reads, func(read *Read) bool { return read.Over == nil || !read.AfterCall() }) {
		return false
	}
	return !slices.ContainsFunc(slices.Concat(b.writes, r.OutsideWrites), func(w *Write) bool {
		return (w.reaches(r) || slices.Contains(r.OutsideWrites, w)) && !w.ReachesOnlyByRow(r)
	})
}

// ReachesOnlyByRow reports whether a write that reaches the owner does so by a tag of its result's elements.
func (w *Write) ReachesOnlyByRow(owner *Reader) bool {
	return w.Tag != nil && !slices.ContainsFunc(owner.Tags, func(tag *Tag) bool { return tag.Kind == w.Tag.Kind && (tag.Over == nil || !tag.AfterCall()) })
}

// warnOfRows names the rows that have no effect, and the methods that the rows of a config should not or cannot reach.
func (b *builder) warnOfRows() {
	for _, iface := range b.pkg.Interfaces {
		asked := false
		for _, m := range iface.Methods {
			i := slices.IndexFunc(m.Writes, func(w *Write) bool { return w.Rows != nil })
			if i < 0 {
				continue
			}
			if !asked && !b.anyReads(m.Writes[i]) {
				b.warnAbout(m, m.pos, m.String(), doubtf(diag.NoEffect, "it evicts rows, and no cacheable in this module has reads=; add that to the readers, or remove rows"))
			}
			if asked = true; m.Writes[i].Inherited() && m.Name == "Close" {
				b.warnAbout(m, m.pos, m.String(), doubtf(diag.NoEffect, "it gets rows from a config, and if it closes the database then the outbox cannot be read, and every table is evicted; add //cache:none"))
			}
		}
		for _, m := range iface.lackRows {
			switch {
			case iface.strict && slices.Contains(iface.unwrapped, m): // a fault already
			case iface.Struct != nil:
				b.warnAbout(m, m.pos, m.String(), doubtf(diag.NoEffect, "the rows of the config does not reach it, since nothing is generated for it; "+
					"rename it to %s and add //cache:evict rows, or add //cache:none if it changes nothing that is cached", LowerFirst(m.Name)))
			default:
				b.warnAbout(m, m.pos, m.String(), doubtf(diag.NoEffect, "the rows of the config does not reach it, since the decorator only embeds it; "+
					"decorate it where it is declared, or give it //cache:none if it changes nothing that is cached"))
			}
		}
	}
}

// anyReads reports whether a cacheable that an evict rows could be meant for has reads.
func (b *builder) anyReads(w *Write) bool {
	if slices.ContainsFunc(b.readers, func(r *Reader) bool { return len(r.Reads) > 0 }) {
		return true
	}
	// A method from another module may be meant for that module's readers.
	declared := w.Method.Signature.Recv()
	modules := []*load.Module{b.unit.Module}
	if declared != nil && declared.Pkg() != nil && declared.Pkg() != b.unit.Types {
		modules = append(modules, b.prog.ModuleOf(declared.Pkg().Path()))
	}
	return slices.ContainsFunc(modules, func(module *load.Module) bool { return len(b.prog.Mentioning(module, load.Reads)) > 0 })
}
