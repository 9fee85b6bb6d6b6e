package key

import (
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/keypart"
)

// tableReads is the fences that one value has in one table.
type tableReads struct {
	table  string
	anyRow bool
	rows   []Target // unless anyRow
	named  map[string]bool
	// columns are those in which it has a value.
	columns []string
}

func (b *Builder) readsOf(table string) *tableReads {
	i := slices.IndexFunc(b.reads, func(t tableReads) bool { return t.table == table })
	if i < 0 {
		i, b.reads = len(b.reads), append(b.reads, tableReads{table: table})
	}
	return &b.reads[i]
}

// AnyRow adds to the tags the fence that each change of a table removes.
func (b *Builder) AnyRow(table string) { b.readsOf(table).anyRow = true }

// Row adds to the tags the fence of the rows that have a value. Too many of them become AnyRow.
func (b *Builder) Row(c Column, value any) {
	text, err := keypart.ColumnText(value)
	if err != nil {
		b.err = err
		return
	}
	t := b.readsOf(c.Table)
	if t.anyRow {
		return
	}
	if !slices.Contains(t.columns, c.Name) {
		t.columns = append(t.columns, c.Name)
	}
	if t.named == nil {
		t.named = map[string]bool{}
	}
	if row := b.space.Row(c, text); !t.named[row.Name] {
		t.rows, t.named[row.Name] = append(t.rows, row), true
		t.anyRow = b.countRows() > maxTags
	}
}

func (b *Builder) countRows() (n int) {
	for _, t := range b.reads {
		if !t.anyRow {
			n += len(t.rows)
		}
	}
	return n
}

// AnyRowUnlessRead calls AnyRow for the column's table, unless Row has had a value in that column.
func (b *Builder) AnyRowUnlessRead(c Column) {
	if t := b.readsOf(c.Table); !slices.Contains(t.columns, c.Name) {
		t.anyRow = true
	}
}

func (b *Builder) appendReads(tags []Target) []Target {
	for _, t := range b.reads {
		if t.anyRow {
			tags = append(tags, b.space.AnyRow(t.table))
		} else {
			tags = append(tags, t.rows...)
		}
	}
	return tags
}
