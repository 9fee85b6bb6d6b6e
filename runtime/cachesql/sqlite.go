package cachesql

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

type sqlite struct{}

func (sqlite) quote(name string) string       { return doubleQuote(name) }
func (sqlite) text(s string) string           { return singleQuote(s) }
func (sqlite) now() string                    { return "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)" }
func (sqlite) replica() string                { return "(SELECT query_only FROM pragma_query_only)" }
func (sqlite) deleteFrom(table string) string { return "DELETE FROM " + table }

func (sqlite) grants(context.Context, database) (string, error) { return "", errors.ErrUnsupported }

func (sqlite) checkSession(ctx context.Context, db database) error {
	var dirty bool
	if err := db.one(ctx, "PRAGMA read_uncommitted", &dirty); err != nil || !dirty {
		return err
	}
	return errDirtyReads
}

func (sqlite) inspect(ctx context.Context, db database, tables []*table) ([]string, error) {
	// Nothing else shows that a trigger was dropped and made again, so any change of the schema evicts every table.
	var schemaVersion string
	var recursive bool
	if err := db.one(ctx, "SELECT * FROM pragma_schema_version, pragma_recursive_triggers", &schemaVersion, &recursive); err != nil {
		return nil, err
	}
	var g trigger
	var triggers []trigger
	query := fmt.Sprintf("SELECT name, tbl_name, sql FROM sqlite_master WHERE type = 'trigger' AND instr(name, '%s') = 1", db.triggers)
	if err := db.each(ctx, query, []any{&g.name, &g.table, &g.body}, func() { triggers = append(triggers, g) }); err != nil {
		return nil, err
	}
	var spelling, name string
	found := map[[2]string]bool{}
	query = "SELECT r.tbl, c.name FROM " + db.reads + " r, pragma_table_xinfo(r.table_name) c WHERE r.col = ''"
	if err := db.each(ctx, query, []any{&spelling, &name}, func() { found[[2]string{spelling, strings.ToLower(name)}] = true }); err != nil {
		return nil, err
	}

	byValue := false
	for _, t := range tables {
		t.stamp = schemaVersion
		t.checkTriggers(db, triggers, "")
		for _, c := range t.columns {
			name := strings.ToLower(c.name)
			c.found, byValue = name == "rowid" || found[[2]string{t.spelling, name}], true
		}
		t.checkColumns()
	}
	remarks := leftovers(db, triggers, tables)
	if byValue && !recursive {
		remarks = append(remarks, "SQLite fires no trigger for the row that REPLACE removes; set PRAGMA recursive_triggers = ON on every connection")
	}
	return remarks, nil
}
