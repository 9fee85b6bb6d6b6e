package cachesql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

type mysql struct{}

func (mysql) quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
func (mysql) text(s string) string     { return fmt.Sprintf("X'%x'", s) }
func (mysql) replica() string          { return "CONCAT(@@global.read_only) NOT IN ('0', 'OFF')" }
func (mysql) now() string {
	return "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)"
}

// deleteFrom forbids a scan of the table, which would wait for the rows of open transactions.
func (mysql) deleteFrom(table string) string {
	return "DELETE o FROM " + table + " AS o FORCE INDEX (PRIMARY)"
}

func (m mysql) grants(ctx context.Context, db database) (string, error) {
	var account, host, home string
	if err := db.one(ctx, "SELECT CURRENT_USER(), SUBSTRING_INDEX(CURRENT_USER(), '@', -1), DATABASE()", &account, &host, &home); err != nil {
		return "", err
	}
	user := m.quote(strings.TrimSuffix(account, "@"+host)) + "@" + m.quote(host)
	var grants strings.Builder
	for _, table := range []string{db.outbox, db.reads, db.state} {
		fmt.Fprintf(&grants, "GRANT SELECT, UPDATE, DELETE ON %s.%s TO %s; ", m.quote(home), table, user)
	}
	fmt.Fprintf(&grants, "GRANT SELECT, TRIGGER ON %s.* TO %s;", m.quote(home), user)
	return grants.String(), nil
}

func (mysql) checkSession(ctx context.Context, db database) error {
	var name, value string
	var unfit error
	const query = "SHOW SESSION VARIABLES WHERE Variable_name IN ('autocommit', 'tx_isolation', 'transaction_isolation')"
	err := db.each(ctx, query, []any{&name, &value}, func() {
		switch value {
		case "READ-UNCOMMITTED":
			unfit = errDirtyReads
		case "OFF":
			unfit = errors.New("the connection has autocommit off, so it would never see new rows; give Follow a *sql.DB that has it on")
		}
	})
	return errors.Join(err, unfit)
}

var (
	mysqlExactTypes = []string{
		"tinyint", "smallint", "mediumint", "int", "bigint", "uuid", "enum", "char", "varchar", "tinytext", "text", "mediumtext", "longtext",
	}
	// mysqlFolded matches the collations that key.Fold covers.
	mysqlFolded = regexp.MustCompile(`^$|_bin$|^ascii_|^utf8(mb[34])?_((general|unicode|unicode_520)(_nopad)?_ci|(uca1400|0900)(_nopad)?_a[is]_c[is])$`)
)

func (m mysql) inspect(ctx context.Context, db database, tables []*table) ([]string, error) {
	var home string
	if err := db.one(ctx, "SELECT DATABASE()", &home); err != nil {
		return nil, err
	}
	bySchema := map[string][]*table{home: nil}
	for _, t := range tables {
		if t.schema == "" {
			t.schema = home
		}
		bySchema[t.schema] = append(bySchema[t.schema], t)
	}
	remarks := []string{"MySQL and MariaDB fire no trigger for TRUNCATE; use DELETE, or afterwards " + db.install}
	var keys []foreignKey
	for _, schema := range slices.Sorted(maps.Keys(bySchema)) { // in one order, since the marks depend on it
		some := bySchema[schema]
		triggers, err := m.inspectTriggers(ctx, db, schema, some)
		if err == nil && len(some) > 0 {
			err = m.inspectColumns(ctx, db, schema, some)
		}
		if err == nil && len(some) > 0 {
			keys, err = appendForeignKeys(ctx, db, schema, some, keys)
		}
		if err != nil {
			return nil, err
		}
		if schema == home {
			remarks = append(remarks, leftovers(db, triggers, tables)...)
		}
	}
	traceCascades(tables, keys)
	return remarks, nil
}

// mysqlName returns a literal that the catalogue can look up. With an expression, MariaDB would open every schema.
func mysqlName(name string) string { return fmt.Sprintf("_utf8mb4 X'%x'", name) }

func mysqlNames(tables []*table) string {
	var names []string
	for _, t := range tables {
		names = append(names, mysqlName(t.name))
	}
	return strings.Join(names, ", ")
}

func (mysql) inspectTriggers(ctx context.Context, db database, schema string, tables []*table) (triggers []trigger, _ error) {
	var g trigger
	var created string
	query := fmt.Sprintf("SELECT trigger_name, event_object_table, COALESCE(action_statement, ''), CONCAT(COALESCE(created, '')) "+
		"FROM information_schema.triggers WHERE event_object_schema = %s AND INSTR(trigger_name, '%s') = 1 ORDER BY trigger_name", mysqlName(schema), db.triggers)
	err := db.each(ctx, query, []any{&g.name, &g.table, &g.body, &created}, func() {
		triggers = append(triggers, g)
		for _, t := range tables {
			if strings.HasPrefix(g.name, t.trigger) {
				t.stamp += " " + created
			}
		}
	})
	for _, t := range tables {
		t.checkTriggers(db, triggers, ", or this user needs the TRIGGER privilege on it to see that it has")
	}
	return triggers, err
}

func (mysql) inspectColumns(ctx context.Context, db database, schema string, tables []*table) error {
	// A row with no column's name is the table's own: its engine, and when it was last rebuilt.
	query := fmt.Sprintf(`SELECT table_name, column_name, data_type, CONCAT(column_type), COALESCE(collation_name, '') FROM information_schema.columns WHERE %[1]s
UNION ALL SELECT table_name, '', COALESCE(engine, ''), CONCAT(COALESCE(create_time, '')), '' FROM information_schema.tables WHERE %[1]s ORDER BY 1, 2`,
		fmt.Sprintf("table_schema = %s AND table_name IN (%s)", mysqlName(schema), mysqlNames(tables)))
	var tableName, name, kind, detail, collation string
	err := db.each(ctx, query, []any{&tableName, &name, &kind, &detail, &collation}, func() {
		for _, t := range tables {
			if !strings.EqualFold(t.name, tableName) {
				continue
			}
			t.stamp += fmt.Sprintf(" %q %s %s", name, detail, collation)
			if name == "" && kind != "InnoDB" {
				t.gaps = append(t.gaps, fmt.Sprintf("%s uses %s, so a rollback may keep a change and drop its eviction; use InnoDB", t.spelling, kind))
			}
			for _, c := range t.columns {
				if !strings.EqualFold(c.name, name) {
					continue
				}
				c.found = true
				if !slices.Contains(mysqlExactTypes, kind) {
					c.inexact = "the type " + detail
				} else if !mysqlFolded.MatchString(collation) {
					c.inexact = "the collation " + collation
				}
			}
		}
	})
	for _, t := range tables {
		t.checkColumns()
	}
	return err
}
