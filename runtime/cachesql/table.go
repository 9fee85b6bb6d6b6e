package cachesql

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
)

// A table is one that the feed should watch.
type table struct {
	// spelling is the name by which readers know it.
	spelling     string
	schema, name string
	// trigger is what the names of its triggers start with.
	trigger string
	columns []*column
	// storedCascades is what cachegen_reads holds of cascades.
	storedCascades string

	// The vendor fills in the rest.

	// broken says why its triggers do not work.
	broken string
	// stamp changes whenever its rows may have changed without a trigger.
	stamp string
	// cascades are the tables that a delete changes without firing their triggers.
	cascades []string
	// parents are the tables that have it among their cascades.
	parents []*table
	// gaps say what else fires no trigger.
	gaps []string
}

// A column is one whose values the triggers write.
type column struct {
	name        string
	storedExact sql.NullInt64

	// The vendor fills in the rest.

	found bool
	// inexact says why its text cannot be matched with a reader's.
	inexact string
}

func (db database) readTables(ctx context.Context) (tables []*table, _ error) {
	var t table
	var c column
	query := "SELECT tbl, schema_name, table_name, trigger_name, COALESCE(cascades, ''), col, exact FROM " + db.reads + " ORDER BY tbl, col"
	err := db.each(ctx, query, []any{&t.spelling, &t.schema, &t.name, &t.trigger, &t.storedCascades, &c.name, &c.storedExact}, func() {
		if len(tables) == 0 || tables[len(tables)-1].spelling != t.spelling {
			tables = append(tables, new(t))
		}
		if last := tables[len(tables)-1]; c.name != "" {
			last.columns = append(last.columns, new(c))
		}
	})
	if err != nil {
		return nil, db.cannotUse(db.reads, err)
	}
	return tables, nil
}

// storeVerdicts puts what the catalogue says where each reader of the outbox finds it.
func (db database) storeVerdicts(ctx context.Context, t *table) error {
	const update = "UPDATE %s SET %s WHERE tbl = %s AND col = %s"
	for _, c := range t.columns {
		exact := sql.NullInt64{Valid: true}
		if c.found && c.inexact == "" {
			exact.Int64 = 1
		}
		if exact != c.storedExact {
			if _, err := db.write(ctx, update, db.reads, fmt.Sprint("exact = ", exact.Int64), db.text(t.spelling), db.text(c.name)); err != nil {
				return err
			}
		}
	}
	var list []byte
	if len(t.cascades) > 0 {
		list, _ = json.Marshal(t.cascades) // strings cannot fail
	}
	if string(list) == t.storedCascades {
		return nil
	}
	_, err := db.write(ctx, update, db.reads, "cascades = "+db.text(string(list)), db.text(t.spelling), "''")
	return err
}

// mark returns a word that changes when the table must be evicted.
func (t *table) mark() string {
	var text []byte
	for _, part := range append([]*table{t}, t.parents...) {
		text = fmt.Appendf(text, "%q %q %t", part.spelling, part.stamp, part.broken == "")
	}
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x ", sum[:8])
}

// breaks notes the first thing that is wrong with the table's triggers.
func (t *table) breaks(format string, args ...any) {
	if t.broken == "" {
		t.broken = fmt.Sprintf(format, args...)
	}
}

// checkColumns is called once the vendor has set found.
func (t *table) checkColumns() {
	for _, c := range t.columns {
		if !c.found {
			t.breaks("has no column %q", c.name)
		}
	}
}

func (t *table) fault(db database) string {
	return fmt.Sprintf("the table %s %s; %s", t.spelling, t.broken, db.install)
}

func (t *table) remarks(db database) []string {
	if t.broken != "" {
		return []string{t.fault(db)}
	}
	remarks := t.gaps
	for _, c := range t.columns {
		if c.inexact != "" {
			remarks = append(remarks, fmt.Sprintf("every write evicts all of %s, since its column %s has %s, in which equal values may differ as text; let reads name another column",
				t.spelling, c.name, c.inexact))
		}
	}
	return remarks
}
