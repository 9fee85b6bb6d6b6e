package model

import (
	"go/types"
	"slices"
	"strings"
)

// checkColumnValue refuses a value of reads whose text could differ from what a trigger writes for it.
func (s site) checkColumnValue(value *Expr) {
	t := types.Default(value.Type)
	if problem := columnProblem(t, 8); problem != "" {
		s.errorf(value.Pos, "%s is %s, %s", value.Text, s.b.typeString(t), problem)
	}
	if value.Const != nil && strings.HasPrefix(value.Text, `"`) {
		if name := constantText(value.Const); s.lookup(name, "reads", view{}).piece.Var.Kind == ParamVar {
			s.errorf(value.Pos, "in quotes, %s is the same value for every call; write %s, or `%[2]s` if the column holds that word", value.Text, name)
		}
	}
}

const otherColumn = "name a column of integers, text, UUIDs or booleans, or the table alone"

// columnProblem says why a type cannot stand for a column's value, and what to do, or returns "". It
// gives up at a depth, since a pointer may be its own element.
func columnProblem(t types.Type, depth int) string {
	t = types.Unalias(t)
	if param, ok := t.(*types.TypeParam); ok {
		if !onlyColumnTypes(param.Constraint(), depth) {
			return "which could be a type whose text differs from the database's; constrain it, as with ~int64 | ~string, or name the table alone"
		}
		return ""
	}
	if held := nullableOf(t); held != nil {
		return columnProblem(held, depth-1)
	}
	switch u := t.Underlying().(type) {
	case *types.Pointer:
		if depth > 0 {
			return columnProblem(u.Elem(), depth-1)
		}
	case *types.Interface:
		return "which could hold a type whose text differs from the database's; convert it to the column's type"
	case *types.Array:
		if u.Len() == 16 && isByte(u.Elem()) && (!encodesItself(t) || t.(*types.Named).Obj().Name() == "UUID") {
			return ""
		}
	}
	switch {
	case isNamed(t, "time", "Time") || isNamed(t, "time", "Duration"):
		return "and a database writes a time in a precision and form of its own; " + otherColumn
	case encodesItself(t):
		return "which chooses for itself what the database gets; give the value as the column holds it, by a conversion to int64 or string, or a call such as String()"
	case class(t) == types.IsInteger || class(t) == types.IsString || class(t) == types.IsBoolean:
		return ""
	case class(t) != 0:
		return "and a database rounds such a number in a way of its own; " + otherColumn
	case RowOf(t) != nil && isByte(RowOf(t)):
		return "and bytes have no one text in a database; convert it to string if the column holds text, or else " + otherColumn
	case RowOf(t) != nil:
		return "and a column has one value; write it for each element, of the list in over= or each="
	case is[*types.Struct](t):
		return "and a column has one value; use the field that the column holds"
	}
	return "which no column holds; " + otherColumn
}

// onlyColumnTypes reports whether a constraint lists its types, and each can stand for a column's value.
func onlyColumnTypes(constraint types.Type, depth int) bool {
	switch c := constraint.Underlying().(type) {
	case *types.Interface:
		return slices.ContainsFunc(slices.Collect(c.EmbeddedTypes()), func(t types.Type) bool { return onlyColumnTypes(t, depth) })
	case *types.Union:
		return !slices.ContainsFunc(slices.Collect(c.Terms()), func(term *types.Term) bool { return !onlyColumnTypes(term.Type(), depth) })
	}
	return depth > 0 && columnProblem(constraint, depth-1) == ""
}

// nullableOf returns what a type such as sql.NullString holds, or nil if it is no such type.
func nullableOf(t types.Type) types.Type {
	named, ok := t.(*types.Named)
	fields, isStruct := t.Underlying().(*types.Struct)
	if !ok || !isStruct || fields.NumFields() != 2 || fields.Field(1).Name() != "Valid" {
		return nil
	}
	// Of any other, the method Value could do anything.
	switch name := named.Obj().Name(); named.Obj().Pkg().Path() {
	case "database/sql", "github.com/google/uuid", "github.com/gofrs/uuid", "github.com/gofrs/uuid/v5":
	case "github.com/jackc/pgx/v5/pgtype":
		if !slices.Contains([]string{"Bool", "Int2", "Int4", "Int8", "Text", "UUID"}, name) {
			return nil
		}
	default:
		return nil
	}
	return fields.Field(0).Type()
}

// encodesItself reports whether a type has the method by which database/sql or pgx asks it for its value.
func encodesItself(t types.Type) bool {
	_, named := t.(*types.Named)
	return named && slices.ContainsFunc([]string{"Value", "TextValue", "Int64Value", "BoolValue", "UUIDValue"}, func(name string) bool {
		obj, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
		method, ok := obj.(*types.Func)
		return ok && method.Signature().Params().Len() == 0 && method.Signature().Results().Len() == 2
	})
}
