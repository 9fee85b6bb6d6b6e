package gen_test

import (
	"bytes"
	"flag"
	"go/format"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/tools/txtar"

	"github.com/cachegen/cachegen/gen"
)

var update = flag.Bool("update", false, "rewrite the expected files in testdata")

// A case is a txtar archive. Its expected files are the outputs, the diagnostics and, if the
// archive has one, the explanation.
type goldenCase struct {
	name, path string
	archive    *txtar.Archive
}

func isExpected(f txtar.File) bool {
	return strings.Contains(f.Name, "_cachegen") || f.Name == "diagnostics" || f.Name == "explanation"
}

// unpack puts every case of a directory in one workspace, so that one run serves them all. Each is a
// module, so that it does not see the caches of another.
func unpack(t *testing.T, dir string) (scratch, []goldenCase) {
	s, work := scratch{t, t.TempDir()}, "go 1.26.0\n"
	paths, err := filepath.Glob(filepath.Join("..", "testdata", dir, "*.txtar"))
	if len(paths) == 0 {
		t.Fatalf("no cases in %s: %v", dir, err)
	}
	var cases []goldenCase
	for _, path := range paths {
		c := goldenCase{strings.TrimSuffix(filepath.Base(path), ".txtar"), path, txtar.Parse(s.read(path))}
		for _, f := range c.archive.Files {
			if !isExpected(f) {
				s.write(filepath.Join(c.name, f.Name), f.Data)
			}
		}
		s.addModule(c.name)
		work += "use ./" + c.name + "\n"
		cases = append(cases, c)
	}
	s.write("go.work", []byte(work))
	return s, cases
}

// packages returns the outcomes that belong to the case.
func (c goldenCase) packages(all []gen.Package) []gen.Package {
	return slices.DeleteFunc(slices.Clone(all), func(p gen.Package) bool {
		return !strings.HasPrefix(p.Path+"/", scratchModule+"/"+c.name+"/")
	})
}

// compare checks the case against what the run gave. Outputs are compared only if withOutputs is set.
func (c goldenCase) compare(t *testing.T, s scratch, all []gen.Package, withOutputs bool) {
	relative := func(path string) string {
		_, name, _ := strings.Cut(filepath.ToSlash(path), "/"+filepath.Base(s.dir)+"/"+c.name+"/")
		return name
	}
	got := &txtar.Archive{Comment: c.archive.Comment, Files: slices.DeleteFunc(slices.Clone(c.archive.Files), isExpected)}
	var diagnostics, explanation string
	for _, pkg := range c.packages(all) {
		for _, f := range pkg.Files {
			if withOutputs {
				got.Files = append(got.Files, txtar.File{Name: relative(f.Path), Data: f.New})
			}
			if formatted, _ := format.Source(f.New); !bytes.Equal(formatted, f.New) {
				t.Errorf("gofmt would change %s", relative(f.Path))
			}
		}
		for _, d := range pkg.Diagnostics {
			d.Position.Filename = relative(d.Position.Filename)
			diagnostics += d.String() + "\n"
		}
		explanation += pkg.Explanation
	}
	if diagnostics != "" {
		got.Files = append(got.Files, txtar.File{Name: "diagnostics", Data: []byte(diagnostics)})
	}
	if slices.ContainsFunc(c.archive.Files, func(f txtar.File) bool { return f.Name == "explanation" }) {
		got.Files = append(got.Files, txtar.File{Name: "explanation", Data: []byte(explanation)})
	}
	if *update {
		s.must(os.WriteFile(c.path, txtar.Format(got), 0o666))
	} else if diff := udiff.Unified("want", "got", string(txtar.Format(c.archive)), string(txtar.Format(got))); diff != "" {
		t.Errorf("%s differs; if that is right, run go test ./gen -update\n%s", c.path, diff)
	}
}

func failOnErrors(t *testing.T, packages []gen.Package) {
	t.Helper()
	for _, pkg := range packages {
		for _, d := range pkg.Diagnostics {
			if !d.Warning {
				t.Error(d)
			}
		}
	}
}

func TestGolden(t *testing.T) {
	t.Parallel()
	s, cases := unpack(t, "golden")
	packages := s.generate()
	failOnErrors(t, packages)
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.compare(t, s, packages, true) })
	}
	if failure := s.goCommand("vet", everything); failure != "" {
		t.Error(failure)
	}
	// The first run read some imports from source, since they did not compile without their output.
	for _, pkg := range s.generate() {
		for _, f := range pkg.Files {
			if f.Changed() {
				t.Errorf("a second run changes %s\n%s", f.Path, udiff.Unified("first", "second", string(f.Old), string(f.New)))
			}
		}
	}
}

// go generate runs in one package at a time, which must give what a run over the module does.
func TestOnePackageAtATime(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{"golden", "errors"} {
		s, _ := unpack(t, dir)
		module := gen.Config{Dir: filepath.Join(s.dir, "module")}
		whole, err := gen.Generate(t.Context(), module, "./...")
		s.must(err)
		for _, want := range whole {
			alone, err := gen.Generate(t.Context(), module, want.Path)
			if s.must(err); !reflect.DeepEqual(alone[0], want) {
				t.Errorf("%s alone gives %v\nand with the others %v", want.Path, alone[0].Diagnostics, want.Diagnostics)
			}
		}
	}
}

func TestErrors(t *testing.T) {
	t.Parallel()
	s, cases := unpack(t, "errors")
	packages := s.generate()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			c.compare(t, s, packages, false)
			refused := false
			for _, pkg := range c.packages(packages) {
				for _, d := range pkg.Diagnostics {
					refused = refused || !d.Warning
					if !d.Warning && len(pkg.Files) > 0 {
						t.Errorf("%s has an error, and output too", pkg.Path)
					}
					if d.Position.Column == 0 || !strings.Contains(d.Message, "; ") {
						t.Errorf("no position, or nothing to do: %s", d)
					}
				}
			}
			if !refused {
				t.Error("nothing was refused")
			}
		})
	}
}

// TestBehaviour runs the tests in each case against output that it has just generated.
func TestBehaviour(t *testing.T) {
	t.Parallel()
	s, _ := unpack(t, "behaviour")
	failOnErrors(t, s.generate())
	if failure := s.goCommand("test", "-vet=all", everything); failure != "" {
		t.Error(failure)
	}
}
