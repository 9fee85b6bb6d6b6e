package decor

import (
	"context"
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

// Row says, in Read.Tags or Read.ResultTags, that an entry depends on the rows that have or had a value
// in a column. Cache.Layout names the column too.
func Row(k *Key, table, column string, value any) {
	(*key.Builder)(k).Row(key.Column{Table: table, Name: column}, value)
}

// AnyRow is Row for every row of the table.
func AnyRow(k *Key, table string) { (*key.Builder)(k).AnyRow(table) }

// EvictRows evicts what the outboxes hold once the call, or its transaction, has ended.
func (w *Writes) EvictRows() { w.write().Rows() }

// tagArgs adds the tags and the reads that the arguments give.
func (s *entries) tagArgs(ctx context.Context, k *Key, args any) {
	s.tags(ctx, k, args)
	for _, c := range s.reader.Reads {
		if !slices.Contains(s.reader.LateReads, c) {
			(*key.Builder)(k).AnyRowUnlessRead(c) // the list in over may be empty
		}
	}
}

// tagResult adds the tags and the reads that a result gives. Where no row was found there is none to
// name, and any insert could be the one that was looked for.
func (s *entries) tagResult(ctx context.Context, k *Key, args any, kind entry.Kind, value any) {
	if kind == entry.Value {
		s.resultTags(ctx, k, args, value)
	}
	for _, c := range s.reader.LateReads {
		if b := (*key.Builder)(k); kind != entry.Value || s.firstOf(value).IsZero() {
			b.AnyRow(c.Table)
		} else {
			b.AnyRowUnlessRead(c)
		}
	}
}
