package compat

import (
	"archive/zip"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/modfile"
	"golang.org/x/tools/txtar"

	"github.com/cachegen/cachegen/gen"
)

const (
	checkout  = "../.."
	v1Samples = checkout + "/testdata/frozen/v1"
)

func check(err error) { must(0, err) }

// unpackRelease returns a directory with the first release's runtime and golden files.
func unpackRelease(t testing.TB) string {
	archive := must(zip.OpenReader(v1Samples + "/release.zip"))
	defer archive.Close()
	dir := t.TempDir()
	check(os.CopyFS(dir, archive))
	return dir
}

// A module is a user's, example.com/m.
type module struct {
	t   testing.TB
	dir string
}

// newModule returns one that depends on the cachegen in a directory, and on the libraries that it names.
func newModule(t testing.TB, cachegen string) module {
	if testing.Short() {
		t.Skip("builds programs")
	}
	m := module{t, t.TempDir()}
	mod := must(modfile.Parse("go.mod", must(os.ReadFile(cachegen+"/go.mod")), nil))
	path := mod.Module.Mod.Path
	check(mod.AddModuleStmt("example.com/m"))
	check(mod.AddRequire(path, "v0.0.0"))
	check(mod.AddReplace(path, "", must(filepath.Abs(cachegen)), ""))
	m.write("go.mod", modfile.Format(mod.Syntax))
	m.copy("go.sum", cachegen+"/go.sum")
	return m
}

func (m module) write(name string, data []byte) {
	path := filepath.Join(m.dir, name)
	check(os.MkdirAll(filepath.Dir(path), 0o777))
	check(os.WriteFile(path, data, 0o666))
}

func (m module) copy(name, from string) { m.write(name, must(os.ReadFile(from))) }

// run returns the processor time that the program took.
func (m module) run(program string, args ...string) time.Duration {
	m.t.Helper()
	cmd := exec.CommandContext(m.t.Context(), program, args...)
	cmd.Dir, cmd.Env = m.dir, append(os.Environ(), "GOWORK=off")
	if out, err := cmd.CombinedOutput(); err != nil {
		m.t.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// generate runs today's generator.
func (m module) generate() {
	m.t.Helper()
	for _, pkg := range must(gen.Generate(m.t.Context(), gen.Config{Dir: m.dir, Tags: "extra"}, "./...")) {
		for _, d := range pkg.Diagnostics {
			if !d.Warning {
				m.t.Fatal(d)
			}
		}
		for _, f := range pkg.Files {
			check(os.WriteFile(f.Path, f.New, 0o666))
		}
	}
}

// The golden files have every kind of call that the release generated.
func TestV1GoldenFilesCompileAndRegenerate(t *testing.T) {
	t.Parallel()
	m, release := newModule(t, checkout), os.DirFS(unpackRelease(t)+"/testdata/golden")
	outputs := 0
	for _, name := range must(fs.Glob(release, "*.txtar")) {
		for _, f := range txtar.Parse(must(fs.ReadFile(release, name))).Files {
			m.write(filepath.Join(strings.TrimSuffix(name, ".txtar"), f.Name), f.Data)
			if strings.Contains(f.Name, "_cachegen") {
				outputs++
			}
		}
	}
	if outputs == 0 {
		t.Fatal("the release has no generated file")
	}
	m.run("go", "vet", "-tags=extra", "./...")
	m.generate() // its directives are still accepted
	m.run("go", "vet", "-tags=extra", "./...")
}
