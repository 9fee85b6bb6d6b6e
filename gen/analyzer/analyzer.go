// Package analyzer checks the use of cachegen, for editors, linters and go vet. It reports:
//
//   - the generator's faults and warnings;
//   - an output that is missing or out of date;
//   - a cache.WithTx whose func is not called on every path;
//   - an implementation that calls its own writer from a method that lacks that writer's evictions;
//   - a direct call of a struct's annotated writer, in place of the generated method;
//   - an implementation in another package that asserts the type of its context.
//
// For a package with directives it runs the generator, which needs the go command on the PATH.
package analyzer

import (
	"go/ast"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"

	"github.com/cachegen/cachegen/gen/internal/directive"
)

// Analyzer checks the use of cachegen. Command cachevet runs it.
var Analyzer = &analysis.Analyzer{
	Name: "cachegen",
	Doc: `check //cache: directives, their output, and code that loses their evictions

It reports the generator's faults and warnings, an output that is out of date, a cache.WithTx
whose func is not called on every path, a call of a writer that skips its evictions, and a source
that asserts the type of its context.`,
	Requires:  []*analysis.Analyzer{ctrlflow.Analyzer},
	FactTypes: []analysis.Fact{new(evictions), new(wrapper)},
	Run:       run,
}

func run(pass *analysis.Pass) (any, error) {
	directives := map[*ast.File]*directive.File{}
	for _, file := range pass.Files {
		// Drivers also run this on every dependency, for its facts.
		if slices.ContainsFunc(file.Comments, mentionsCache) && !isOutput(file) {
			directives[file] = directive.Scan(file)
		}
	}
	exportEvictions(pass, directives)
	exportWrappers(pass, directives)
	if pass.Module != nil && pass.Module.Version != "" {
		return nil, nil // a dependency, whose diagnostics nobody sees
	}
	checkGenerated(pass, directives)
	checkTransactions(pass)
	checkSelfCalls(pass)
	checkDirectCalls(pass, directives)
	return nil, nil
}

func mentionsCache(group *ast.CommentGroup) bool {
	return slices.ContainsFunc(group.List, func(c *ast.Comment) bool { return strings.Contains(strings.ToLower(c.Text), "cache") })
}
