// Package emit prints the decorators of a model. It chooses every name, and cannot fail on user input.
package emit

import (
	"fmt"
	"go/format"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/gen/internal/load"
	"github.com/cachegen/cachegen/gen/internal/model"
)

const runtimePath = "github.com/cachegen/cachegen/runtime/"

// Output is the decorators of one source file.
type Output struct {
	Source  *load.File
	Content []byte
}

// Package prints a package that was built without faults. An error is a bug in the generator.
func Package(pkg *model.Package) ([]Output, error) {
	top := model.Names{}
	for name := range pkg.Unit.Declared {
		top[name] = true
	}
	for _, iface := range pkg.Interfaces {
		if top[iface.Constructor] = true; iface.Struct != nil {
			top[iface.Struct.Caches] = true
		}
		for _, param := range iface.TypeParams {
			top[param.Obj().Name()] = true
		}
	}
	var files []*file
	for _, iface := range pkg.Interfaces {
		if iface.Off {
			continue
		}
		if len(files) == 0 || files[len(files)-1].source != iface.File {
			files = append(files, &file{pkg: pkg, source: iface.File, types: map[types.Type]string{}})
		}
		f := files[len(files)-1]
		f.decorators = append(f.decorators, newDecorator(f, iface, top))
	}
	var outputs []Output
	for _, f := range files {
		if f.source.IsTest() != pkg.Unit.Test {
			continue
		}
		content, err := format.Source([]byte(f.print(top)))
		if err != nil {
			return nil, fmt.Errorf("the output for %s does not parse, which is a bug in cachegen: %w", f.source.Path, err)
		}
		outputs = append(outputs, Output{f.source, content})
	}
	return outputs, nil
}

type file struct {
	pkg          *model.Package
	source       *load.File
	decorators   []*decorator
	imports      imports
	types        map[types.Type]string
	placeholders int
}

func (f *file) print(top model.Names) string {
	f.imports = imports{taken: maps.Clone(top), names: map[string]string{}, lines: map[string]string{}}
	maps.Copy(f.imports.taken, f.pkg.Locals)
	for _, name := range append(types.Universe.Names(), "init") {
		f.imports.taken[name] = true
	}
	// These two are in every output, so they have the first choice of names.
	f.runtime("cache", "")
	f.runtime("decor", "")

	var body code
	for _, d := range f.decorators {
		d.print(&body)
	}
	if f.imports.lines[runtimePath+"cacheproto"] == "" && slices.ContainsFunc(f.decorators, func(d *decorator) bool { return d.Protobuf }) {
		f.imports.lines[runtimePath+"cacheproto"] = fmt.Sprintf("_ %q", runtimePath+"cacheproto")
	}
	var out code
	out.line("%s\n", load.Header)
	if constraint := f.source.Constraint(); constraint != nil {
		out.line("//go:build %s\n", constraint)
	}
	out.line("package %s\n\n%s", f.pkg.Unit.Name, f.imports.declaration())
	return out.String() + strings.ReplaceAll(body.String(), fieldMark, "")
}

func (f *file) runtime(pkg, name string) string {
	return f.imports.name(runtimePath+pkg, pkg) + "." + name
}

func (f *file) decor(name string) string { return f.runtime("decor", name) }

func (f *file) standard(pkg, name string) string { return f.imports.name(pkg, pkg) + "." + name }

func (f *file) context() string { return f.standard("context", "Context") }

func (f *file) qualifier(pkg *types.Package) string {
	if pkg == nil || pkg == f.pkg.Unit.Types {
		return ""
	}
	return f.imports.name(pkg.Path(), pkg.Name())
}

func (f *file) typ(t types.Type) string {
	if f.types[t] == "" {
		f.types[t] = types.TypeString(t, f.qualifier)
	}
	return f.types[t]
}

// expr prints an expression, with its variables as variable spells them.
func (f *file) expr(e *model.Expr, variable func(model.Piece) string) string {
	var text strings.Builder
	for _, p := range e.Pieces {
		switch {
		case p.Var.Kind != 0:
			text.WriteString(variable(p))
		case p.Object != nil:
			text.WriteString(strings.TrimPrefix(f.qualifier(p.Object.Pkg())+"."+p.Object.Name(), "."))
		case p.Type != nil:
			switch p.Type.(type) {
			case *types.Pointer, *types.Signature, *types.Chan:
				text.WriteString("(" + f.typ(p.Type) + ")")
			default:
				text.WriteString(f.typ(p.Type))
			}
		default:
			text.WriteString(p.Text)
		}
	}
	return text.String()
}

// code is Go source under construction. gofmt indents it at the end.
type code struct{ strings.Builder }

func (c *code) line(format string, args ...any) {
	fmt.Fprintf(c, format, args...)
	c.WriteByte('\n')
}

func list(items ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(items), func(s string) bool { return s == "" }), ", ")
}

// block puts braces around statements, on one line if there is just one.
func block(statements ...string) string {
	if len(statements) <= 1 {
		return "{" + strings.Join(statements, "") + "}"
	}
	return "{\n" + strings.Join(statements, "\n") + "\n}"
}

// header guards an expression in the header of an if or for, where a brace would start the block.
func header(expr string) string {
	if strings.Contains(expr, "{") {
		return "(" + expr + ")"
	}
	return expr
}
