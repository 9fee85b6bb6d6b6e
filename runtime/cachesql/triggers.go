package cachesql

import (
	"fmt"
	"slices"
	"strings"
)

// MySQL and SQLite have one trigger for each event. While one is replaced, a stand-in evicts the table.
var events = []string{"_insert", "_update", "_delete"}

const standIn = "_0"

// A trigger is one of the feed's, in MySQL or SQLite.
type trigger struct {
	name, table string
	// body is "" if the user may not see it.
	body string
}

// checkTriggers notes it if the table lacks a trigger, or has one from before a column was added to the feed.
func (t *table) checkTriggers(db database, triggers []trigger, missing string) {
	for _, event := range events {
		find := func(name string) int {
			return slices.IndexFunc(triggers, func(g trigger) bool { return g.name == name && strings.EqualFold(g.table, t.name) })
		}
		i := find(t.trigger + event)
		switch {
		case find(t.trigger+event+standIn) >= 0:
		case i < 0:
			t.breaks("has no trigger %s%s", t.trigger+event, missing)
		case triggers[i].body != "":
			for _, c := range t.columns {
				// MySQL shows a name that holds a quote in another way than it was written.
				if quoted := db.quote(c.name); len(quoted) == len(c.name)+2 && !strings.Contains(triggers[i].body, "."+quoted) {
					t.breaks("has a trigger that does not watch %q", c.name)
				}
			}
		}
	}
}

// leftovers returns a remark on the triggers of tables that are no longer read. The SQL cannot drop those.
func leftovers(db database, triggers []trigger, tables []*table) []string {
	var drops []string
	for _, g := range triggers {
		if !slices.ContainsFunc(tables, func(t *table) bool { return strings.HasPrefix(g.name, t.trigger) }) {
			drops = append(drops, fmt.Sprintf("DROP TRIGGER %s;", db.quote(g.name)))
		}
	}
	if len(drops) == 0 {
		return nil
	}
	slices.Sort(drops)
	return []string{"some triggers are on tables that no reader names, and only slow down writes; run " + strings.Join(drops, " ")}
}
