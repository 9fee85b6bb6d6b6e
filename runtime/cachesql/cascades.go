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

// A foreignKey is one that changes the child when the parent is deleted, or when its key is updated.
type foreignKey struct {
	child, parent      tableName
	onDelete, onUpdate string
}

func acts(rule string) bool { return rule != "RESTRICT" && rule != "NO ACTION" }

func appendForeignKeys(ctx context.Context, db database, schema string, keys []foreignKey) ([]foreignKey, error) {
	k := foreignKey{child: tableName{schema: schema}}
	query := "SELECT table_name, unique_constraint_schema, referenced_table_name, delete_rule, update_rule " +
		"FROM information_schema.referential_constraints WHERE constraint_schema = " + mysqlName(schema) + " ORDER BY constraint_name"
	err := db.each(ctx, query, []any{&k.child.name, &k.parent.schema, &k.parent.name, &k.onDelete, &k.onUpdate}, func() {
		if acts(k.onDelete) || acts(k.onUpdate) {
			keys = append(keys, k)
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
				if k.child.is(self) && acts(k.onUpdate) {
					t.gaps = append(t.gaps, fmt.Sprintf("an update of a key in %s changes %s without firing a trigger; leave such keys alone, or use ON UPDATE RESTRICT", k.parent.name, t.spelling))
				}
				// Above the first step, only a delete goes further.
				if k.onDelete == "CASCADE" || k.child.is(self) && acts(k.onDelete) {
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
