package gen_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var seeds = flag.Int("seeds", 25, "how many random packages to generate")

// Each of these names is also wanted by the output, an import, the language or Go itself.
var (
	awkwardParams  = strings.Fields("a args tx store callback cached zero txCtx c cache caches context ctx decor err error failure id it k len m method model new next nil opts outcome p result result2 src string time w bool any true User T v1 größe 名前 ID")
	awkwardMethods = strings.Fields("Get get m opts name Next src caches Type Func Range declare Write String2 Größe 取得 Repo GetArgs")
	awkwardGlobals = strings.Fields("cache decor slices cachedRepo repoCaches declareRepo repoGetArgs src caches p w k args ctx result err new min stdcontext runtimecache m next")

	keyTypes   = []string{"int", "string", "time.Time", "*User", "[]model.ID", "other.ID", "any", "map[string]int", "struct{ id int }", "[2]byte"}
	valueTypes = append([]string{"[]*User", "*model.Row", "map[other.ID]time.Duration"}, keyTypes...)
)

// interfaceSource draws a package with one or two annotated interfaces.
func interfaceSource(t *rapid.T) string {
	src := `package ` + rapid.SampledFrom([]string{"cache", "decor", "model", "time", "main"}).Draw(t, "package") + `

import (
	"context"
	"time"

	"example.com/m/a/model"
	other "example.com/m/b/model"
)

type User struct{ ID int; _ context.Context; _ time.Time; _ model.ID; _ other.ID }

type AppError struct{}

func (*AppError) Error() string { return "" }

func main() {}
`
	globals := rapid.SliceOfNDistinct(rapid.SampledFrom(awkwardGlobals), 0, 6, rapid.ID).Draw(t, "globals")
	for _, name := range globals {
		src += "var " + name + " int\n"
	}
	for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"Repo", "repo", "Get"}), 1, 2, rapid.ID).Draw(t, "interfaces") {
		d := &drawer{T: t, globals: slices.Clone(globals), valueTypes: valueTypes}
		typeParams := ""
		if param := rapid.SampledFrom([]string{"", "", "T", "cache", "c", "src", "args"}).Draw(t, "type parameter"); param != "" {
			typeParams, d.valueTypes = "["+param+" any]", append([]string{param}, valueTypes...)
			d.globals = slices.DeleteFunc(d.globals, func(g string) bool { return g == param })
		}
		src += fmt.Sprintf("\n//cache:config\ntype %s%s interface {\n", name, typeParams)
		for i, method := range rapid.SliceOfNDistinct(rapid.SampledFrom(awkwardMethods), 2, 6, rapid.ID).Draw(t, "methods") {
			src += d.method(fmt.Sprint(name, i), method)
		}
		self := name
		if param, _, generic := strings.Cut(typeParams, " "); generic {
			self += param + "]"
		}
		names := rapid.SliceOfNDistinct(rapid.SampledFrom(awkwardParams), 2, 2, rapid.ID).Draw(t, "transaction")
		src += fmt.Sprintf("\t//cache:tx\n\tInTx(%s context.Context, %s func(context.Context, %s) (*User, error)) error\n}\n", names[0], names[1], self)
	}
	return src
}

type drawer struct {
	*rapid.T
	globals, valueTypes []string
}

func (d *drawer) maybe(label string) bool { return rapid.Bool().Draw(d.T, label) }

func (d *drawer) oneOf(choices ...string) string {
	return rapid.SampledFrom(choices).Draw(d.T, "choice")
}

// method draws a reader, and a writer and perhaps a batch with the same key and value.
func (d *drawer) method(cache, name string) string {
	key := rapid.SliceOfN(rapid.SampledFrom(keyTypes), 1, 3).Draw(d.T, "key")
	values := rapid.SliceOfN(rapid.SampledFrom(d.valueTypes), 1, 2).Draw(d.T, "values")
	var src string
	declare := func(suffix string, params, results []string, directives func(names []string) []string) {
		names := rapid.SliceOfNDistinct(rapid.SampledFrom(awkwardParams), 9, 9, rapid.ID).Draw(d.T, "names")
		var in, out []string
		for i, t := range params {
			in = append(in, names[i]+" "+t)
		}
		if d.maybe("context") {
			in = slices.Insert(in, rapid.IntRange(0, len(in)).Draw(d.T, "at"), d.oneOf("_", names[3])+" context.Context")
		}
		if d.maybe("options") {
			in = append(in, d.oneOf("_", names[4])+" ...func()")
		}
		if err := d.oneOf("error", "*AppError", ""); err != "" {
			results = append(slices.Clip(results), err)
		}
		named := d.maybe("named results")
		for i, t := range results {
			if named {
				t = names[5+i] + " " + t
			}
			out = append(out, t)
		}
		for _, directive := range directives(names) {
			if len(d.globals) > 0 && d.maybe("condition") {
				if global := d.oneOf(d.globals...); !slices.Contains(names, global) && global != "err" && global != "result" {
					directive += " condition=" + global + " > 0 || (struct{}{} == struct{}{})"
				}
			}
			src += "\t//cache:" + directive + "\n"
		}
		src += fmt.Sprintf("\t%s%s(%s) (%s)\n", name, suffix, strings.Join(in, ", "), strings.Join(out, ", "))
	}
	declare("", key, values, func(names []string) []string {
		directives := []string{fmt.Sprintf("cacheable name=%s tag=%[1]s(%s) %s", cache, names[0], d.oneOf("", "ttl=1h refresh=1m", "scope="+names[0]))}
		if strings.Contains(directives[0], "scope=") || d.maybe("beside") {
			directives = append(directives, "evict name=far external key="+names[0])
		}
		return directives
	})
	scope := func(names []string) string {
		if first, _, _ := strings.Cut(src, "\n"); strings.Contains(first, "scope=") {
			return " scope=" + names[0]
		}
		return ""
	}
	declare("Save", key, values, func(names []string) []string {
		return []string{"put name=" + cache + scope(names), fmt.Sprintf("evict before tag=%s(%s)%s", cache, names[0], scope(names))}
	})
	if len(values) == 1 && slices.Contains([]string{"int", "string", "other.ID"}, key[0]) {
		declare("Many", append([]string{"[]" + key[0]}, key[1:]...), []string{"map[" + key[0] + "]" + values[0]}, func(names []string) []string {
			return []string{"cacheable shares=" + name + " each=" + names[0]}
		})
	}
	declare("Plain", key, values, func([]string) []string { return nil })
	return src
}

// TestRandomInterfacesCompile takes examples by seed, since a run of the go command for each would be slow.
func TestRandomInterfacesCompile(t *testing.T) {
	t.Parallel()
	s := newScratch(t)
	s.write("a/model/model.go", []byte("package model\n\ntype ID int\n\ntype Row struct{}\n"))
	s.write("b/model/model.go", []byte("package model\n\ntype ID string\n"))
	sources := rapid.Custom(interfaceSource)
	for seed := range *seeds {
		s.write(fmt.Sprintf("seed%d/repo.go", seed), []byte(sources.Example(seed)))
	}
	outputs := 0
	packages := s.generate()
	for _, pkg := range packages {
		outputs += len(pkg.Files)
	}
	if failOnErrors(t, packages); outputs != *seeds {
		t.Errorf("%d outputs for %d seeds", outputs, *seeds)
	}
	if failure := s.goCommand("vet", "./..."); failure != "" {
		t.Error(failure)
	}
}
