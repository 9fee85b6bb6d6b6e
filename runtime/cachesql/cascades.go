package cachesql

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// In MySQL, a foreign key changes a table's rows without firing its triggers. A delete from a parent
// that has triggers is covered, by evicting all of the child. The rest can only be reported.

type tableName struct{ schema, name string }

func (n tableName) is(other tableName) bool {
	return strings.EqualFold(n.schema, other.schema) && strings.EqualFold(n.name, other.name)
}

// hidden is a rule that the user may not see. It is taken for CASCADE.
const hidden = ""

type foreignKey struct {
	name               string
	child, parent      tableName
	onDelete, onUpdate string
}

func acts(rule string) bool { return rule != "RESTRICT" && rule != "NO ACTION" }

// appendForeignKeys adds the keys of the tables that are watched. MariaDB shows a key's rules only to a user
// with privileges on the whole database, and shows the key itself to any user of the table.
func appendForeignKeys(ctx context.Context, db database, schema string, tables []*table, keys []foreignKey) ([]foreignKey, error) {
	query := fmt.Sprintf(`SELECT table_name, constraint_name, referenced_table_schema, referenced_table_name, '', ''
FROM information_schema.key_column_usage WHERE table_schema = %[1]s AND table_name IN (%[2]s) AND referenced_table_name IS NOT NULL
UNION SELECT table_name, constraint_name, unique_constraint_schema, referenced_table_name, delete_rule, update_rule
FROM information_schema.referential_constraints WHERE constraint_schema = %[1]s AND table_name IN (%[2]s)
ORDER BY 1, 2`, mysqlName(schema), mysqlNames(tables))
	k := foreignKey{child: tableName{schema: schema}}
	err := db.each(ctx, query, []any{&k.child.name, &k.name, &k.parent.schema, &k.parent.name, &k.onDelete, &k.onUpdate}, func() {
		i := slices.IndexFunc(keys, func(known foreignKey) bool { return known.child == k.child && known.name == k.name })
		if i < 0 {
			keys = append(keys, k)
		} else if k.onDelete != hidden {
			keys[i] = k
		}
	})
	return keys, err
}

// traceCascades walks up from each table, to every table whose deletes reach it.
func traceCascades(tables []*table, keys []foreignKey) {
	for _, t := range tables {
		self := tableName{t.schema, t.name}
		for reached := []tableName{self}; ; {
			before := len(reached)
			for _, k := range keys {
				if !slices.ContainsFunc(reached, k.child.is) {
					continue
				}
				if k.child.is(self) && k.onUpdate == hidden {
					t.gaps = append(t.gaps, fmt.Sprintf("this user cannot see which foreign keys of %s cascade; grant it TRIGGER on the whole database", t.spelling))
				} else if k.child.is(self) && acts(k.onUpdate) {
					t.gaps = append(t.gaps, fmt.Sprintf("an update of a key in %s changes %s without firing a trigger; leave such keys alone, or use ON UPDATE RESTRICT", k.parent.name, t.spelling))
				}
				// Above the first step, only a delete goes further.
				if k.onDelete == "CASCADE" || k.onDelete == hidden || k.child.is(self) && acts(k.onDelete) {
					t.dependOn(k.parent, tables)
					if !slices.ContainsFunc(reached, k.parent.is) {
						reached = append(reached, k.parent)
					}
				}
			}
			if len(reached) == before {
				break
			}
		}
		slices.Sort(t.gaps)
		t.gaps = slices.Compact(t.gaps)
	}
}

// dependOn makes a delete from parent evict t, or notes that it cannot.
func (t *table) dependOn(parent tableName, tables []*table) {
	i := slices.IndexFunc(tables, func(p *table) bool { return parent.is(tableName{p.schema, p.name}) })
	if i < 0 {
		t.gaps = append(t.gaps, fmt.Sprintf("a delete from %s cascades to %s without firing a trigger; give some reader reads=%[1]s, which covers that", parent.name, t.spelling))
		return
	}
	p := tables[i]
	if !slices.Contains(p.cascades, t.spelling) {
		p.cascades = append(p.cascades, t.spelling)
		t.parents = append(t.parents, p)
		if p.broken != "" {
			t.breaks("is changed by deletes from %s, which %s", p.spelling, p.broken)
		}
	}
}
