// Cachegen writes caching decorators for the Go interfaces that have //cache: directives, and
// caching methods for such structs.
//
// Usage:
//
//	cachegen [flags] [packages]
//
// The default package is the one in the current directory, so a package needs only
//
//	//go:generate go tool cachegen
//
// For repo.go it writes repo_cachegen.go, with a constructor for each annotated interface:
//
//	func NewCachedUserRepo(next UserRepo, m *cache.Manager, opts ...cache.DecoratorOption) (UserRepo, error)
//
// A struct Store gets GetUser for its annotated getUser, and a constructor for a field:
//
//	func newStoreCaches(store *Store, m *cache.Manager, opts ...cache.DecoratorOption) (storeCaches, error)
//
// The flags are:
//
//	-check
//		Write nothing; show a diff and exit 1 if an output is out of date.
//	-explain
//		Write nothing; describe each cache, and what deserves a look.
//	-feed name
//		With -sql or -sql-drop, the name of a second outbox in one database.
//	-header file
//		Put the file's text, such as a licence, at the top of each output.
//	-sql dialect
//		Write nothing; print the outbox and the triggers for all that the packages
//		read. The dialect is postgres, mysql or sqlite.
//	-sql-drop dialect
//		Write nothing; print what removes all that -sql installs.
//	-tags list
//		Build tags, separated by commas.
//	-version
//		Print the version.
//
// A fault is printed as file:line:col: Interface.Method: what is wrong; what to do. The command
// then exits 1, and writes nothing for that package. A warning ends with its name in brackets, and
// //cache:allow NAME above the method accepts it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/cachegen/cachegen/gen"
)

const usage = `Usage: cachegen [flags] [packages]

Cachegen writes a caching decorator for each interface that has //cache: directives,
and caching methods for each such struct. For repo.go it writes repo_cachegen.go.
The default package is ".".

Flags:
`

// The exit codes.
const (
	exitOK = iota
	exitFault
	exitUsage
)

func main() {
	dir, err := os.Getwd()
	if err != nil {
		fmt.Fprintln(os.Stderr, "cachegen:", err)
		os.Exit(exitFault)
	}
	os.Exit(run(context.Background(), dir, os.Args[1:], os.Stdout, os.Stderr))
}

type command struct {
	dir            string
	stdout, stderr io.Writer
	check, explain bool
}

func run(ctx context.Context, dir string, args []string, stdout, stderr io.Writer) int {
	c := &command{dir: dir, stdout: stdout, stderr: stderr}
	flags := flag.NewFlagSet("cachegen", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.BoolVar(&c.check, "check", false, "write nothing; show a diff and exit 1 if an output is out of date")
	flags.BoolVar(&c.explain, "explain", false, "write nothing; describe each cache, and what deserves a look")
	headerFile := flags.String("header", "", "put the text of this `file`, such as a licence, at the top of each output")
	tags := flags.String("tags", "", "a comma-separated `list` of build tags")
	showVersion := flags.Bool("version", false, "print the version")
	var sql sqlFlags
	sql.declare(flags)
	flags.Usage = func() {
		fmt.Fprint(stderr, usage)
		flags.PrintDefaults()
	}
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return exitOK
	case err != nil:
		return exitUsage
	case *showVersion:
		fmt.Fprintln(stdout, "cachegen", version(), runtime.Version())
		return exitOK
	}
	patterns := flags.Args()
	if i := slices.IndexFunc(patterns, func(p string) bool { return strings.HasPrefix(p, "-") }); i >= 0 {
		fmt.Fprintf(stderr, "cachegen: %s comes after a package; put flags first\n", patterns[i])
		return exitUsage
	}
	if err := sql.check(flags); err != nil {
		fmt.Fprintln(stderr, "cachegen:", err)
		return exitUsage
	}
	if len(patterns) == 0 {
		patterns = []string{"."}
	}
	header, err := c.readHeader(*headerFile)
	if err != nil {
		fmt.Fprintln(stderr, "cachegen: -header:", err)
		return exitUsage
	}
	packages, err := gen.Generate(ctx, gen.Config{Dir: dir, Tags: *tags}, patterns...)
	if err == nil && sql.wanted {
		err = c.printSQL(sql, packages)
	} else if err == nil {
		err = addHeader(packages, header)
	}
	if err != nil {
		fmt.Fprintln(stderr, "cachegen:", err)
		return exitFault
	}
	if sql.wanted {
		return exitOK
	}
	wildcard := slices.ContainsFunc(patterns, func(p string) bool { return strings.Contains(p, "...") })
	code := exitOK
	for _, pkg := range packages {
		if !c.handle(pkg) {
			code = exitFault
		} else if !wildcard && pkg.Explanation == "" && !slices.ContainsFunc(pkg.Files, func(f gen.File) bool { return f.New != nil }) {
			c.reportNoDirectives(pkg)
		}
	}
	return code
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// printDiagnostics reports whether all of them are warnings.
func (c *command) printDiagnostics(pkg gen.Package) bool {
	ok := true
	for _, d := range pkg.Diagnostics {
		d.Position.Filename = c.relative(d.Position.Filename)
		fmt.Fprintln(c.stderr, d)
		ok = ok && d.Warning
	}
	return ok
}

// handle acts on the outcome for one package, and reports whether all is well.
func (c *command) handle(pkg gen.Package) bool {
	if !c.printDiagnostics(pkg) {
		return false
	}
	if c.explain && pkg.Explanation != "" {
		fmt.Fprintf(c.stdout, "package %s\n%s\n", pkg.Path, pkg.Explanation)
	}
	changed := slices.DeleteFunc(slices.Clone(pkg.Files), func(f gen.File) bool { return !f.Changed() })
	switch {
	case c.check:
		for _, f := range changed {
			name := filepath.ToSlash(c.relative(f.Path))
			fmt.Fprint(c.stdout, udiff.Unified(name+" (on disk)", name+" (generated)", string(f.Old), string(f.New)))
			fmt.Fprintf(c.stderr, "cachegen: %s is out of date; run go generate\n", name)
		}
		return len(changed) == 0
	case c.explain:
		return true
	}
	if err := write(changed); err != nil {
		fmt.Fprintf(c.stderr, "cachegen: cannot write the output of %s: %v\n", pkg.Path, err)
		return false
	}
	return true
}

func (c *command) reportNoDirectives(pkg gen.Package) {
	fmt.Fprintf(c.stderr, "cachegen: no //cache: directives in %s\n", pkg.Path)
	for _, path := range pkg.Excluded {
		fmt.Fprintf(c.stderr, "cachegen: build constraints leave out %s; pass -tags, or set GOOS and GOARCH for an installed cachegen\n", c.relative(path))
	}
}

// relative shortens the path of a file under the working directory.
func (c *command) relative(path string) string {
	if rel, err := filepath.Rel(c.dir, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}
