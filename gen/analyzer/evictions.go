package analyzer

import (
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/cachegen/cachegen/gen/internal/diag"
	"github.com/cachegen/cachegen/gen/internal/directive"
)

// evictions is what the methods of an interface with directives evict, the embedded ones too. It is
// a fact, since the implementation is often in another package.
type evictions struct {
	// Targets has, by method, "cache NAME", "tag KIND" or rowsTarget for each put and evict.
	Targets map[string][]string
	// Tagged has, by tag, the caches whose readers have it, and under rowsTarget those that have reads.
	Tagged map[string][]string
	// UnderRows lists the methods of the interfaces whose config has rows, and Exempt those with a cacheable or none.
	UnderRows, Exempt []string
	// Allowed lists the methods that allow the warning self-call.
	Allowed []string
	// NewContext lists the methods whose source may get a derived context, less those that allow context-type.
	NewContext []string
}

const rowsTarget = "its rows before the call returns"

func (*evictions) AFact() {}

func (e *evictions) String() string {
	return "evicts in " + strings.Join(slices.Sorted(maps.Keys(e.Targets)), ", ")
}

func newEvictions() *evictions {
	return &evictions{Targets: map[string][]string{}, Tagged: map[string][]string{}}
}

func (e *evictions) add(other *evictions) {
	for method, targets := range other.Targets {
		e.Targets[method] = append(e.Targets[method], targets...)
	}
	for tag, caches := range other.Tagged {
		e.Tagged[tag] = append(e.Tagged[tag], caches...)
	}
	e.UnderRows, e.Exempt = append(e.UnderRows, other.UnderRows...), append(e.Exempt, other.Exempt...)
	e.Allowed = append(e.Allowed, other.Allowed...)
	e.NewContext = append(e.NewContext, other.NewContext...)
}

func (e *evictions) targetsOf(method string) []string {
	if slices.Contains(e.UnderRows, method) && !slices.Contains(e.Exempt, method) {
		return append(slices.Clip(e.Targets[method]), rowsTarget)
	}
	return e.Targets[method]
}

// lacks returns a target of the writer that the caller does not evict, or "". Keys are not compared.
func (e *evictions) lacks(caller, writer string) string {
	has := func(target string) bool { return slices.Contains(e.targetsOf(caller), target) }
	for _, target := range e.targetsOf(writer) {
		byTag := slices.ContainsFunc(e.targetsOf(caller), func(tag string) bool { return slices.Contains(e.Tagged[tag], target) })
		caches := e.Tagged[target]
		byCaches := len(caches) > 0 && !slices.ContainsFunc(caches, func(cache string) bool { return !has(cache) })
		if !has(target) && !byTag && !byCaches {
			return target
		}
	}
	return ""
}

func exportEvictions(pass *analysis.Pass, directives map[*ast.File]*directive.File) {
	var defaults *directive.Directive
	for _, file := range directives {
		if file.Config != nil {
			defaults = file.Config
		}
	}
	own, annotated := map[types.Object]*evictions{}, []types.Object{}
	for _, file := range directives {
		for _, decl := range file.Types {
			obj := pass.TypesInfo.Defs[decl.Spec.Name]
			if obj == nil || !types.IsInterface(obj.Type()) {
				continue
			}
			if own[obj] = declaredEvictions(decl, defaults); !decl.Annotated {
				continue
			}
			annotated = append(annotated, obj)
			if rows := (directive.Layers{decl.Config, defaults}).Option("rows"); rows != nil && !rows.Is("off") {
				for method := range obj.Type().Underlying().(*types.Interface).Methods() {
					own[obj].UnderRows = append(own[obj].UnderRows, method.Name())
				}
			}
		}
	}
	var collect func(all *evictions, t types.Type)
	collect = func(all *evictions, t types.Type) {
		if named, ok := t.(interface{ Obj() *types.TypeName }); ok {
			if imported := new(evictions); own[named.Obj()] != nil {
				all.add(own[named.Obj()])
			} else if pass.ImportObjectFact(named.Obj(), imported) {
				all.add(imported)
				return
			}
		}
		if alias, ok := t.(*types.Alias); ok {
			collect(all, alias.Rhs())
		} else if iface, ok := t.Underlying().(*types.Interface); ok {
			for embedded := range iface.EmbeddedTypes() {
				collect(all, embedded)
			}
		}
	}
	for _, obj := range annotated {
		all := newEvictions()
		collect(all, obj.Type())
		pass.ExportObjectFact(obj, all)
	}
}

// declaredEvictions reads the directives of an interface's own methods.
func declaredEvictions(decl *directive.Type, defaults *directive.Directive) *evictions {
	e := newEvictions()
	cacheOf := func(d *directive.Directive) string {
		if name := (directive.Layers{d, decl.Config, defaults}).Option("name"); name != nil {
			return "cache " + name.Word
		}
		return "its cache"
	}
	for _, m := range decl.Methods {
		if slices.Contains(m.Allowed, diag.SelfCall) {
			e.Allowed = append(e.Allowed, m.Name())
		}
		if m.Acts() && !slices.Contains(m.Allowed, diag.ContextType) {
			e.NewContext = append(e.NewContext, m.Name())
		}
		if m.Cacheables != nil || m.None != nil {
			e.Exempt = append(e.Exempt, m.Name())
		}
		for _, d := range m.Writes {
			target := cacheOf(d)
			if tag := d.Option("tag"); tag != nil {
				target = "tag " + tag.Word
			} else if d.Option("rows") != nil {
				target = rowsTarget
			}
			e.Targets[m.Name()] = append(e.Targets[m.Name()], target)
		}
		for _, d := range m.Cacheables {
			for _, o := range d.Options {
				switch o.Name {
				case "tag":
					e.Tagged["tag "+o.Word] = append(e.Tagged["tag "+o.Word], cacheOf(d))
				case "reads":
					e.Tagged[rowsTarget] = append(e.Tagged[rowsTarget], cacheOf(d))
				}
			}
		}
	}
	return e
}
