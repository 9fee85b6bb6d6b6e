package key

import (
	"strings"

	"github.com/cachegen/cachegen/runtime/internal/keypart"
)

// A Column is what a reads option names, as the option spells it.
type Column struct {
	// Table starts with its schema and a dot, if the option gives one.
	Table string
	// Name is "" for any row of the table.
	Name string
}

func (c Column) String() string {
	if c.Name == "" {
		return c.Table
	}
	return c.Table + "." + c.Name
}

// Table returns the fence of all that is read from a table.
func (s Space) Table(table string) Target {
	return Target{Name: shorten(s.prefix + "#table:" + s.tableText(table)), Wide: true}
}

// AnyRow returns the fence that each change of a table removes.
func (s Space) AnyRow(table string) Target {
	return Target{Name: shorten(s.prefix + "#row:" + s.tableText(table)), Parent: s.Table(table).Name}
}

// Row returns the fence of the rows that have a value in a column. text is nil for NULL.
func (s Space) Row(c Column, text *string) Target {
	name := keypart.AppendText([]byte(s.prefix+"#row:"+s.tableText(c.Table)+":"), c.Name)
	if text != nil {
		name = keypart.AppendText(append(name, ':'), Fold(*text))
	}
	return Target{Name: shorten(string(name)), Parent: s.Table(c.Table).Name}
}

// Feeds returns the key at which the feeds of s say how they are.
func (s Space) Feeds() string { return shorten(s.prefix + "#feeds" + s.database) }

func (s Space) tableText(table string) string {
	return strings.ReplaceAll(string(keypart.AppendText(nil, table)), "@", "%40") + s.database
}
