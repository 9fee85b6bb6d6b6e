// Package gen is the generator behind the cachegen command: packages go in, and files and
// diagnostics come out. It writes nothing itself, and needs the go command on the PATH.
// Later releases may add fields to its structs, and reword messages and explanations.
package gen

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/cachegen/cachegen/gen/internal/diag"
	"github.com/cachegen/cachegen/gen/internal/emit"
	"github.com/cachegen/cachegen/gen/internal/explain"
	"github.com/cachegen/cachegen/gen/internal/load"
	"github.com/cachegen/cachegen/gen/internal/model"
	"github.com/cachegen/cachegen/gen/internal/sqltext"
)

// Config says how packages are found. The zero value uses the current directory.
type Config struct {
	// Dir is the directory in which the go command runs.
	Dir string
	// Tags is a comma-separated list of build tags.
	Tags string
}

// Package is the outcome for one package.
type Package struct {
	// Path is the import path.
	Path string
	// Files has the package's outputs, changed or not, sorted by path. It is empty if any
	// diagnostic is an error.
	Files []File
	// Excluded has the paths of files with directives that build constraints left out of this run.
	Excluded []string
	// Diagnostics is sorted by position.
	Diagnostics []Diagnostic
	// Explanation describes the package's caches, for people to read.
	Explanation string

	reads []sqltext.Read
}

// File is an output file as it is on disk, and as it should be.
type File struct {
	// Path is absolute.
	Path string
	// Old is nil if the file does not exist. It has no byte-order mark and no CRLF.
	Old []byte
	// New is nil if the file is our old output and should be removed.
	New []byte
}

// Changed reports whether the file must be written or removed.
func (f File) Changed() bool { return f.New == nil || !bytes.Equal(f.Old, f.New) }

// Diagnostic is a fault in the source.
type Diagnostic struct {
	// Position has an absolute file name, and ignores //line comments.
	Position token.Position
	// Message reads "Interface.Method: what is wrong; what to do". Outside a method it starts with
	// the interface alone, or with what is wrong.
	Message string
	// Warning says that the fault does not stop generation.
	Warning bool
	// Name is what //cache:allow calls a warning, also one that strict has made a fault.
	Name string
}

// String returns the diagnostic as file:line:col: message, with any name after it in brackets.
func (d Diagnostic) String() string {
	text := d.Message
	if d.Name != "" {
		text += " [" + d.Name + "]"
	}
	if d.Warning {
		text = "warning: " + text
	}
	return fmt.Sprintf("%s: %s", d.Position, text)
}

// Generate returns the decorators of the packages that match the patterns, which are those of the
// go command and default to ".". Faults in the source are diagnostics; an error means that nothing
// could be done.
func Generate(ctx context.Context, config Config, patterns ...string) ([]Package, error) {
	prog, err := load.Load(ctx, load.Config{Dir: config.Dir, Tags: config.Tags}, patterns)
	if err != nil {
		return nil, err
	}
	results := make([]Package, len(prog.Packages))
	checker := model.NewChecker(prog)
	var group errgroup.Group
	// Building may import, so it takes one package at a time. Printing only reads types.
	for i, pkg := range prog.Packages {
		var models []*model.Package
		faults := pkg.Faults
		for _, unit := range pkg.Units {
			built, more, err := checker.Build(unit)
			if err != nil {
				return nil, errors.Join(err, group.Wait())
			}
			models, faults = append(models, built), append(faults, more...)
		}
		results[i] = Package{Path: pkg.Path, Diagnostics: diagnostics(prog, faults)}
		if !slices.ContainsFunc(faults, func(f *diag.Fault) bool { return !f.Warning }) {
			group.Go(func() error { return results[i].print(pkg, models) })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results, nil
}

func diagnostics(prog *load.Program, faults []*diag.Fault) []Diagnostic {
	var list []Diagnostic
	for _, fault := range faults {
		d := Diagnostic{Position: prog.Position(fault.Pos), Message: fault.Message, Warning: fault.Warning, Name: string(fault.Name)}
		if fault.Subject != "" {
			d.Message = fault.Subject + ": " + d.Message
		}
		list = append(list, d)
	}
	slices.SortFunc(list, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Position.Filename, b.Position.Filename), cmp.Compare(a.Position.Offset, b.Position.Offset), cmp.Compare(a.Message, b.Message))
	})
	// A method that two interfaces embed is checked twice.
	return slices.Compact(list)
}

// print fills in the files and the explanation of a package that has no errors.
func (p *Package) print(pkg *load.Package, models []*model.Package) error {
	files := map[string]File{}
	for path, old := range pkg.Outputs {
		files[path] = File{Path: path, Old: append([]byte{}, load.Normalize(old)...)}
	}
	for _, source := range pkg.Excluded {
		delete(files, source.OutputPath())
		p.Excluded = append(p.Excluded, source.Path)
	}
	blocked := false
	for _, m := range models {
		outputs, err := emit.Package(m)
		if err != nil {
			return err
		}
		for _, out := range outputs {
			path := out.Source.OutputPath()
			old, ours := files[path]
			files[path] = File{Path: path, Old: old.Old, New: out.Content}
			if _, err := os.Lstat(path); !ours && !errors.Is(err, fs.ErrNotExist) {
				blocked = true
				p.Diagnostics = append(p.Diagnostics, Diagnostic{
					Position: token.Position{Filename: path, Line: 1, Column: 1},
					Message:  fmt.Sprintf("cachegen did not write this file, and the output for %s would replace it; rename it", filepath.Base(out.Source.Path)),
				})
			}
		}
		p.Explanation += explain.Package(m)
		p.reads = append(p.reads, readsOf(m)...)
	}
	if !blocked {
		p.Files = slices.SortedFunc(maps.Values(files), func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	}
	return nil
}
