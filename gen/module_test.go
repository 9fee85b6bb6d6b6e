package gen_test

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"testing"

	"golang.org/x/mod/modfile"

	"github.com/cachegen/cachegen/gen"
)

const (
	scratchModule = "example.com/m"
	everything    = scratchModule + "/..."
)

// scratch is a user's module that depends on this checkout.
type scratch struct {
	testing.TB
	dir string
}

func newScratch(t testing.TB) scratch {
	t.Helper()
	s := scratch{t, t.TempDir()}
	s.addModule(".")
	return s
}

// addModule makes a directory a module that depends on this checkout.
func (s scratch) addModule(dir string) {
	s.Helper()
	root, err := filepath.Abs("..")
	s.must(err)
	mod, err := modfile.Parse("go.mod", s.read(filepath.Join(root, "go.mod")), nil)
	s.must(err)
	ours := mod.Module.Mod.Path
	s.must(mod.AddModuleStmt(path.Join(scratchModule, dir)))
	s.must(mod.AddRequire(ours, "v0.0.0"))
	s.must(mod.AddReplace(ours, "", root, ""))
	s.write(path.Join(dir, "go.mod"), modfile.Format(mod.Syntax))
	s.write(path.Join(dir, "go.sum"), s.read(filepath.Join(root, "go.sum")))
}

func (s scratch) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s scratch) read(path string) []byte {
	s.Helper()
	data, err := os.ReadFile(path)
	s.must(err)
	return data
}

func (s scratch) write(name string, data []byte) {
	s.Helper()
	path := filepath.Join(s.dir, name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o777))
	s.must(os.WriteFile(path, data, 0o666))
}

// generate runs the generator over every package, and writes its output.
func (s scratch) generate() []gen.Package {
	s.Helper()
	packages, err := gen.Generate(s.Context(), gen.Config{Dir: s.dir, Tags: "extra"}, everything)
	s.must(err)
	for _, pkg := range packages {
		for _, f := range pkg.Files {
			s.must(os.WriteFile(f.Path, f.New, 0o666))
		}
	}
	return packages
}

// goCommand returns the command's output if it fails.
func (s scratch) goCommand(verb string, args ...string) (failure string) {
	cmd := exec.CommandContext(s.Context(), "go", append([]string{verb, "-tags=extra"}, args...)...)
	cmd.Dir = s.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return "go " + verb + ": " + err.Error() + "\n" + string(out)
	}
	return ""
}
