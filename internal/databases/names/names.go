// Package names reads a table whose names need every kind of quoting.
package names

import "context"

// The names, as the database has them.
const (
	Table  = "Tab 'le\"`; -- %s %I \\ $cachegen$ $sql$ $body$ ? é"
	Column = "Col 'umn\"`; %1$s \\ 名 $body$"
)

// Odd counts rows.
type Odd interface {
	//cache:cacheable name=odd reads="Tab 'le""`; -- %s %I \ $cachegen$ $sql$ $body$ ? é"."Col 'umn""`; %1$s \ 名 $body$"(v)
	Count(ctx context.Context, v int) (int, error)
}
