package sqltext

import (
	"errors"
	"fmt"
	"strings"
)

var sqlite = stepwise{
	checkRead: func(r Read) error {
		if r.Schema != "" && !strings.EqualFold(r.Schema, "main") {
			return errors.New("in SQLite a trigger cannot write to another database; leave the schema out, and run the SQL in the table's own file")
		}
		return nil
	},
	quote: doubleQuote,
	text:  singleQuote,
	// Without AUTOINCREMENT an id is used again, and a follower could delete a row that it never read.
	tables: `CREATE TABLE IF NOT EXISTS %s (
  id INTEGER PRIMARY KEY AUTOINCREMENT, tbl TEXT NOT NULL, col TEXT, val TEXT);
CREATE TABLE IF NOT EXISTS %s (
  tbl TEXT, col TEXT, schema_name TEXT NOT NULL, table_name TEXT NOT NULL, trigger_name TEXT NOT NULL,
  exact INTEGER, cascades TEXT, PRIMARY KEY (tbl, col));
CREATE TABLE IF NOT EXISTS %s (
  id INTEGER PRIMARY KEY, version INTEGER NOT NULL, owner TEXT, holder TEXT, expires INTEGER NOT NULL DEFAULT 0, seen TEXT);`,
	insertNew: "INSERT OR IGNORE INTO",
	body:      "BEGIN %s; END;",
	changes:   sqliteChanges,
	// Outside a trigger, a bad JSON path is the one way to fail with words of our own.
	refuseTriggers: `SELECT json_extract('{}', 'first run DROP TRIGGER ' || name) FROM sqlite_master
  WHERE type = 'trigger' AND instr(name, '%s') = 1;`,
}

// sqliteChanges judges each value, since any column can hold a real or a blob. Those evict the table.
func sqliteChanges(t table, e event) string {
	name := singleQuote(t.spelling())
	if len(t.columns) == 0 {
		return "VALUES (" + name + ", '', NULL)"
	}
	var rows []string
	for _, c := range t.columns {
		for i, row := range e.rows {
			value := row + "." + doubleQuote(c)
			// The plus keeps the first column's affinity from converting the values of the others.
			text := fmt.Sprintf("SELECT %s AS col, +%s AS val", singleQuote(c), value)
			if i > 0 {
				text += fmt.Sprintf(" WHERE %s IS NOT OLD.%s COLLATE BINARY", value, doubleQuote(c))
			}
			rows = append(rows, text)
		}
	}
	return fmt.Sprintf(`SELECT %s, CASE WHEN fits THEN col END, CASE WHEN fits THEN val END FROM (
    SELECT col, val, val IS NULL OR typeof(val) IN ('integer', 'text') AND length(CAST(val AS BLOB)) <= %d AS fits FROM (
      %s))`, name, longestValue, strings.Join(rows, "\n      UNION ALL "))
}
