package sqltext

import (
	"fmt"
	"strings"
)

// A stepwise is a dialect with no way to run statements that it has built itself. Its SQL is a list
// of statements that need no transaction, in an order that is safe to stop in. Only the last line
// of each ends in a semicolon, which is where migration tools split.
type stepwise struct {
	checkRead   func(Read) error
	quote, text func(string) string
	// tables creates the outbox, the reads and the state, which are its arguments.
	tables string
	// insertNew starts an INSERT that skips the rows that are there already.
	insertNew string
	// body turns one statement into the body of a trigger.
	body string
	// changes returns the outbox's rows for one event, to follow INSERT INTO outbox (tbl, col, val).
	changes func(t table, e event) string
	// refuseTriggers fails if there is a trigger whose name starts with its argument.
	refuseTriggers string
	// needsView says that a trigger finds unqualified names in its own schema, which may not be the outbox's.
	needsView bool
}

// An event is a kind of write, with the versions of the row that its trigger sees.
type event struct {
	name string
	rows []string
}

var events = []event{{"insert", []string{"NEW"}}, {"update", []string{"OLD", "NEW"}}, {"delete", []string{"OLD"}}}

// standIn ends the name of the trigger that evicts the whole table while the real one is replaced.
const standIn = "_0"

func (d stepwise) check(r Read) error { return d.checkRead(r) }

func (d stepwise) install(s *script, f feed, tables []table) {
	outbox, reads, state := d.quote(f.outbox()), d.quote(f.reads()), d.quote(f.state())
	s.line("\n-- A misspelt name fails here, before anything has changed.")
	kept := []string{"1 = 0"}
	for _, t := range tables {
		columns, names := []string{"count(*)"}, []string{"''"}
		for _, c := range t.columns {
			columns, names = append(columns, "count(t."+d.quote(c)+")"), append(names, d.text(c))
		}
		s.line("SELECT %s FROM %s AS t WHERE 1 = 0;", strings.Join(columns, ", "), t.beside(t.name, d.quote))
		kept = append(kept, fmt.Sprintf("tbl = %s AND col IN (%s)", d.text(t.spelling()), strings.Join(names, ", ")))
	}
	s.line("\n"+d.tables, outbox, reads, state)
	s.line("%s %s (id, version) VALUES (1, %d);", d.insertNew, state, version)
	s.line("DELETE FROM %s WHERE NOT (%s);", reads, strings.Join(kept, "\n  OR "))

	for _, t := range tables {
		target := outbox
		if d.needsView && t.schema != "" {
			target = d.view(t)
			s.line("\nCREATE OR REPLACE VIEW %s AS SELECT tbl, col, val FROM %s;", target, outbox)
		}
		for _, e := range events {
			d.replaceTrigger(s, t, e, target)
		}
		var rows []string
		for _, c := range t.watched() {
			rows = append(rows, fmt.Sprintf("(%s, %s, %s, %s, '%s')", d.text(t.spelling()), d.text(c), d.text(t.schema), d.text(t.name), t.trigger))
		}
		s.line("\n%s %s (tbl, col, schema_name, table_name, trigger_name) VALUES\n  %s;", d.insertNew, reads, strings.Join(rows, ",\n  "))
	}
	s.line("\n-- Rows may have changed while no trigger watched.")
	s.line("INSERT INTO %s (tbl) SELECT DISTINCT tbl FROM %s;", outbox, reads)
}

func (d stepwise) replaceTrigger(s *script, t table, e event, outbox string) {
	name := t.trigger + "_" + e.name
	create := func(name, statement string) {
		d.dropTrigger(s, t, name)
		s.line("CREATE TRIGGER %s AFTER %s ON %s FOR EACH ROW\n  "+d.body,
			t.beside(name, d.quote), strings.ToUpper(e.name), t.beside(t.name, d.quote), statement)
	}
	s.line("")
	create(name+standIn, fmt.Sprintf("INSERT INTO %s (tbl) VALUES (%s)", outbox, d.text(t.spelling())))
	create(name, fmt.Sprintf("INSERT INTO %s (tbl, col, val) %s", outbox, d.changes(t, e)))
	d.dropTrigger(s, t, name+standIn)
}

func (d stepwise) dropTrigger(s *script, t table, name string) {
	s.line("DROP TRIGGER IF EXISTS %s;", t.beside(name, d.quote))
}

func (d stepwise) view(t table) string { return t.beside(t.trigger+"_outbox", d.quote) }

func (d stepwise) drop(s *script, f feed, tables []table) {
	for _, t := range tables {
		for _, e := range events {
			d.dropTrigger(s, t, t.trigger+"_"+e.name)
			d.dropTrigger(s, t, t.trigger+"_"+e.name+standIn)
		}
		if d.needsView && t.schema != "" {
			s.line("DROP VIEW IF EXISTS %s;", d.view(t))
		}
	}
	s.line("\n-- This fails, and names the trigger, if an earlier version left one. Without the outbox, it would make writes fail.")
	s.line(d.refuseTriggers, f.triggers())
	s.line("")
	for _, name := range []string{f.outbox(), f.reads(), f.state()} {
		s.line("DROP TABLE IF EXISTS %s;", d.quote(name))
	}
}
