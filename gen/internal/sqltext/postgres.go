package sqltext

import (
	"fmt"
	"strings"
)

// manyRows is the change of one table, counted in one transaction, from which the table is evicted.
const manyRows = 1001

// postgres writes one DO statement, which is all or nothing with or without a transaction around it.
type postgres struct{}

func (postgres) check(r Read) error {
	for _, name := range []string{r.Schema, r.Table, r.Column} {
		if len(name) > 63 {
			return fmt.Errorf("the name %q is longer than PostgreSQL's 63 bytes", name)
		}
	}
	return nil
}

func (p postgres) install(s *script, f feed, tables []table) {
	var b script
	outbox, reads, state := doubleQuote(f.outbox()), doubleQuote(f.reads()), doubleQuote(f.state())
	b.line(`DECLARE
  outbox text := format('%%I.%%I', current_schema(), '%[4]s');
  watched regclass;
  counter text;
  part record;
  old record;
BEGIN
  CREATE TABLE IF NOT EXISTS %[1]s (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, tbl text NOT NULL, col text, val text);
  CREATE TABLE IF NOT EXISTS %[2]s (
    tbl text, col text, schema_name text NOT NULL, table_name text NOT NULL, trigger_name text NOT NULL,
    exact integer, cascades text, PRIMARY KEY (tbl, col));
  CREATE TABLE IF NOT EXISTS %[3]s (
    id integer PRIMARY KEY, version integer NOT NULL, owner text, holder text, expires bigint NOT NULL DEFAULT 0, seen text);
  INSERT INTO %[3]s (id, version) VALUES (1, %[5]d) ON CONFLICT DO NOTHING;
  DELETE FROM %[2]s;`, outbox, reads, state, f.outbox(), version)
	for _, t := range tables {
		p.watch(&b, f, t)
	}
	b.line("\n  -- Tables that are no longer read lose their triggers.")
	p.dropFunctions(&b, f, "\n      AND proname NOT IN (SELECT trigger_name FROM "+reads+")")
	b.line("\n  -- Rows may have changed while no trigger watched.")
	b.line("  INSERT INTO %s (tbl) SELECT DISTINCT tbl FROM %s;\nEND", outbox, reads)
	s.line("DO %s;", dollarQuote("cachegen", "\n"+b.String()))
}

// watch uses row triggers. Statement triggers would miss a write made directly to a partition, and
// all that a logical subscriber applies. The WHEN clause counts the transaction's rows in a setting,
// so that a large statement calls the function only for its first ones. The setting is named after the
// outbox too, since a schema for each tenant has the same tables and an outbox of its own.
func (p postgres) watch(b *script, f feed, t table) {
	var columns []string
	for _, c := range t.columns {
		columns = append(columns, "t."+doubleQuote(c))
	}
	var watched []string
	for _, c := range t.watched() {
		watched = append(watched, pgText(c))
	}
	quoted := t.beside(t.name, doubleQuote)
	when := fmt.Sprintf(`CASE current_setting(%%2$L, true) WHEN '%d' THEN false
          ELSE set_config(%%2$L, (concat('0', current_setting(%%2$L, true))::integer + 1)::text, true) <> '' END`, manyRows)

	// The function runs as its owner, so that any role's write can reach the outbox.
	b.line(`
  watched := %[1]s::regclass;
  counter := 'cachegen.rows_' || left(encode(sha256(convert_to(outbox || '%[5]s', 'UTF8')), 'hex'), 16);
  PERFORM %[2]s FROM %[3]s AS t LIMIT 0;
  IF (SELECT relkind NOT IN ('r', 'p') FROM pg_class WHERE oid = watched) THEN
    RAISE '%% is not a table; let reads name the tables that it is made from', watched;
  END IF;
  EXECUTE format(%[4]s, outbox, counter);
  REVOKE ALL ON FUNCTION "%[5]s"() FROM PUBLIC;
  FOR part IN
    WITH RECURSIVE tree (oid) AS (SELECT watched::oid UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = tree.oid)
    SELECT oid::regclass AS name, relowner::regrole AS owner, relkind, relispartition AND oid <> watched AS inherits
    FROM pg_class JOIN tree USING (oid)
  LOOP
    EXECUTE format('GRANT EXECUTE ON FUNCTION "%[5]s"() TO %%s', part.owner);
    IF NOT part.inherits THEN
      EXECUTE format($sql$CREATE OR REPLACE TRIGGER "%[5]s_row" AFTER INSERT OR UPDATE OR DELETE ON %%s FOR EACH ROW
        WHEN (%[6]s)
        EXECUTE FUNCTION "%[5]s"()$sql$, part.name, counter);
      EXECUTE format('ALTER TABLE %%s ENABLE ALWAYS TRIGGER "%[5]s_row"', part.name);
    END IF;
    IF part.relkind <> 'f' THEN
      EXECUTE format('CREATE OR REPLACE TRIGGER "%[5]s_truncate" AFTER TRUNCATE ON %%s EXECUTE FUNCTION "%[5]s"()', part.name);
      EXECUTE format('ALTER TABLE %%s ENABLE ALWAYS TRIGGER "%[5]s_truncate"', part.name);
    END IF;
  END LOOP;
  INSERT INTO %[7]s (tbl, col, schema_name, table_name, trigger_name)
    SELECT %[8]s, unnest(ARRAY[%[9]s]), nspname, relname, '%[5]s'
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE pg_class.oid = watched;`,
		pgText(quoted), strings.Join(append(columns, "1"), ", "), quoted, dollarQuote("sql", p.function(t)),
		t.trigger, when, doubleQuote(f.reads()), pgText(t.spelling()), strings.Join(watched, ", "))
}

// function returns a template for PostgreSQL's format, whose arguments are the outbox and the counter.
func (postgres) function(t table) string {
	escape := strings.NewReplacer("%", "%%").Replace
	name := escape(pgText(t.spelling()))
	// OLD is NULL in an insert, and NEW in a delete.
	var rows []string
	for _, c := range t.columns {
		value := func(row string) string {
			return fmt.Sprintf(`left(%s.%s::text COLLATE "C", %d)`, row, escape(doubleQuote(c)), longestValue+1)
		}
		head := "SELECT " + name + ", " + escape(pgText(c)) + ", "
		rows = append(rows,
			head+value("OLD")+" WHERE TG_OP <> 'INSERT'",
			head+value("NEW")+" WHERE TG_OP = 'INSERT'\n          OR TG_OP = 'UPDATE' AND "+value("NEW")+" IS DISTINCT FROM "+value("OLD"))
	}
	if len(rows) == 0 {
		rows = []string{"VALUES (" + name + ", '', NULL)"}
	}
	body := fmt.Sprintf(`
    BEGIN
      IF TG_OP = 'TRUNCATE' OR current_setting(%%2$L, true) = '%d' THEN
        INSERT INTO %%1$s (tbl) VALUES (%s);
      ELSE
        INSERT INTO %%1$s (tbl, col, val)
        %s;
      END IF;
      RETURN NULL;
    END `, manyRows, name, strings.Join(rows, "\n        UNION ALL "))
	return fmt.Sprintf(`CREATE OR REPLACE FUNCTION "%s"() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS %s`, t.trigger, dollarQuote("body", body))
}

// dropFunctions removes trigger functions of the feed, and with them their triggers.
func (postgres) dropFunctions(b *script, f feed, condition string) {
	b.line(`  FOR old IN
    SELECT pg_proc.oid::regprocedure AS name FROM pg_proc JOIN pg_namespace ON pg_namespace.oid = pronamespace
    WHERE nspname = current_schema() AND starts_with(proname, '%s')%s
  LOOP
    EXECUTE format('DROP FUNCTION %%s CASCADE', old.name);
  END LOOP;`, f.triggers(), condition)
}

func (p postgres) drop(s *script, f feed, _ []table) {
	var b script
	b.line("\nDECLARE\n  old record;\nBEGIN")
	p.dropFunctions(&b, f, "")
	b.line("  DROP TABLE IF EXISTS %s, %s, %s;\nEND", doubleQuote(f.outbox()), doubleQuote(f.reads()), doubleQuote(f.state()))
	s.line("DO %s;", dollarQuote("cachegen", b.String()))
}

// pgText returns a literal that means the same whatever standard_conforming_strings is.
func pgText(text string) string {
	if strings.Contains(text, `\`) {
		return "E" + singleQuote(strings.ReplaceAll(text, `\`, `\\`))
	}
	return singleQuote(text)
}

func dollarQuote(tag, text string) string {
	for strings.Contains(text, "$"+tag) {
		tag += "_"
	}
	return "$" + tag + "$" + text + "$" + tag + "$"
}
