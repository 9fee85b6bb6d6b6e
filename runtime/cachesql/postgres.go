package cachesql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

type postgres struct{}

func (postgres) quote(name string) string { return doubleQuote(name) }
func (postgres) text(s string) string     { return "E" + singleQuote(strings.ReplaceAll(s, `\`, `\\`)) }
func (postgres) now() string              { return "(extract(epoch FROM clock_timestamp()) * 1000)::bigint" }
func (postgres) replica() string          { return "current_setting('transaction_read_only')::boolean" }

func (postgres) deleteFrom(table string) string               { return "DELETE FROM " + table }
func (postgres) checkSession(context.Context, database) error { return nil }

func (p postgres) grants(ctx context.Context, db database) (string, error) {
	var user string
	err := db.one(ctx, "SELECT current_user::text", &user)
	return fmt.Sprintf("GRANT SELECT, UPDATE, DELETE ON %s, %s, %s TO %s;", db.outbox, db.reads, db.state, p.quote(user)), err
}

// pgRoots finds the watched tables by name, so that one which was swapped for another counts as the other.
const pgRoots = `SELECT r.tbl, r.trigger_name, c.oid FROM %s r
JOIN pg_namespace n ON n.nspname = r.schema_name::name
JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = r.table_name::name WHERE r.col = ''`

// pgTriggers has a row for each table, and for each partition or child below it. A trigger's xmin changes
// when it is disabled, enabled or replaced. A table's file changes when it is truncated or rewritten.
const pgTriggers = `WITH RECURSIVE roots AS (` + pgRoots + `),
tree AS (SELECT *, true AS root FROM roots UNION SELECT tbl, trigger_name, inhrelid, false FROM pg_inherits JOIN tree ON inhparent = tree.oid),
ours AS (SELECT g.oid, g.xmin, tgrelid, tgname, tgenabled FROM pg_trigger g JOIN pg_proc p ON p.oid = tgfoid
  WHERE tgrelid IN (SELECT oid FROM tree) AND pronamespace = (SELECT relnamespace FROM pg_class WHERE oid = to_regclass('%s')))
SELECT tbl, c.oid::regclass::text, root, relkind = 'f', COALESCE(w.tgenabled::text, ''), COALESCE(x.tgenabled::text, ''),
  concat_ws(':', c.oid, relfilenode, w.oid, w.xmin, x.oid, x.xmin)
FROM tree JOIN pg_class c USING (oid)
LEFT JOIN ours w ON w.tgrelid = c.oid AND w.tgname = trigger_name || '_row'
LEFT JOIN ours x ON x.tgrelid = c.oid AND x.tgname = trigger_name || '_truncate'
ORDER BY c.oid`

// pgColumns gives a domain's base type, and the locale of a collation that is not deterministic.
// The locale's column has changed its name between releases.
const pgColumns = `SELECT tbl, attname::text, CASE WHEN b.typtype = 'e' THEN 'enum' ELSE b.typname::text END, format_type(atttypid, atttypmod),
  CASE WHEN NOT collisdeterministic THEN concat(to_jsonb(l)->>'colllocale', to_jsonb(l)->>'colliculocale', to_jsonb(l)->>'collicurules') ELSE '' END
FROM (` + pgRoots + `) roots JOIN pg_attribute ON attrelid = roots.oid AND attnum > 0 AND NOT attisdropped
JOIN pg_type t ON t.oid = atttypid JOIN pg_type b ON b.oid = COALESCE(NULLIF(t.typbasetype, 0), t.oid)
LEFT JOIN pg_collation l ON l.oid = attcollation ORDER BY attnum`

var (
	pgExactTypes = []string{"int2", "int4", "int8", "bool", "uuid", "text", "varchar", "bpchar", "name", "citext", "enum"}
	// pgFolded matches the ICU locales that key.Fold covers.
	pgFolded = regexp.MustCompile(`(?i)^(und|en|en[-_]US)?(-u-ks-level[123]|@colStrength=(primary|secondary|tertiary))?$`)
)

func (p postgres) inspect(ctx context.Context, db database, tables []*table) ([]string, error) {
	bySpelling := map[string]*table{}
	for _, t := range tables {
		bySpelling[t.spelling] = t
	}
	if err := p.inspectTriggers(ctx, db, bySpelling); err != nil {
		return nil, err
	}
	for _, t := range tables {
		if t.stamp == "" {
			t.breaks("does not exist")
		}
	}
	var spelling, name, baseType, fullType, locale string
	err := db.each(ctx, fmt.Sprintf(pgColumns, db.reads), []any{&spelling, &name, &baseType, &fullType, &locale}, func() {
		t := bySpelling[spelling]
		if t == nil { // installed since the tables were read
			return
		}
		t.stamp += fmt.Sprintf(" %q %s %s", name, fullType, locale)
		for _, c := range t.columns {
			if c.name != name {
				continue
			}
			c.found = true
			if !slices.Contains(pgExactTypes, baseType) {
				c.inexact = "the type " + fullType
			} else if !pgFolded.MatchString(locale) {
				c.inexact = "the collation " + locale
			}
		}
	})
	for _, t := range tables {
		t.checkColumns()
	}
	return nil, err
}

func (postgres) inspectTriggers(ctx context.Context, db database, tables map[string]*table) error {
	var spelling, part, onRow, onTruncate, stamp string
	var root, foreign bool
	fires := func(enabled string) bool { return enabled == "A" || enabled == "O" }
	query := fmt.Sprintf(pgTriggers, db.reads, db.outbox)
	return db.each(ctx, query, []any{&spelling, &part, &root, &foreign, &onRow, &onTruncate, &stamp}, func() {
		t := tables[spelling]
		if t == nil {
			return
		}
		t.stamp += " " + stamp
		where := ""
		if !root {
			where = " on " + part
		}
		// A new partition gets the row trigger from its parent, but not the other. Its stamp shows a TRUNCATE.
		switch {
		case onRow == "" || root && onTruncate == "":
			t.breaks("lacks a trigger%s", where)
		case !fires(onRow) || root && !fires(onTruncate):
			t.breaks("has a disabled trigger%s", where)
		case foreign:
			t.gaps = append(t.gaps, fmt.Sprintf("%s is a foreign table, and a write on its own server fires no trigger here", part))
		case onRow == "O" && root:
			t.gaps = append(t.gaps, fmt.Sprintf("the triggers of %s do not fire for a restore or a logical subscriber; %s", spelling, db.install))
		}
	})
}
