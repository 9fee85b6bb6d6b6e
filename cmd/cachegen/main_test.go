package main

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cachegen/cachegen/gen"
)

const (
	goMod  = "module example.com/m\n\ngo 1.26\n"
	source = `package m

type Repo interface {
	//cache:cacheable name=users ttl=1m
	Get(id int) (string, error)
}
`
	output = "repo_cachegen.go"
)

type files map[string]string

// project is a module on disk. It need not depend on the runtime, which the generator never loads.
type project struct {
	*testing.T
	dir string
}

func newProject(t *testing.T, content files) project {
	p := project{t, t.TempDir()}
	p.write(files{"go.mod": goMod})
	p.write(content)
	return p
}

func (p project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

func (p project) write(content files) {
	p.Helper()
	for name, text := range content {
		p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o777))
		p.must(os.WriteFile(p.path(name), []byte(text), 0o666))
	}
}

func (p project) files() files {
	p.Helper()
	content, root := files{}, os.DirFS(p.dir)
	p.must(fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(root, name)
		content[name] = string(data)
		return err
	}))
	return content
}

// run returns what the command printed, once it has exited with that code.
func (p project) run(code int, args ...string) string {
	p.Helper()
	var out strings.Builder
	if got := run(p.Context(), p.dir, args, &out, &out); got != code {
		p.Fatalf("cachegen %v exits %d, want %d\n%s", args, got, code, &out)
	}
	return out.String()
}

// runUnchanged is run, and checks that no file changed.
func (p project) runUnchanged(code int, args ...string) string {
	p.Helper()
	before := p.files()
	out := p.run(code, args...)
	if after := p.files(); !maps.Equal(before, after) {
		p.Errorf("cachegen %v changed files: %v became %v", args, before, after)
	}
	return out
}

func (p project) wantIn(text string, parts ...string) {
	p.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			p.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func (p project) wantFiles(names ...string) {
	p.Helper()
	if got := slices.Sorted(maps.Keys(p.files())); !slices.Equal(got, names) {
		p.Errorf("the files are %v, want %v", got, names)
	}
}

func generated(t *testing.T) (project, string) {
	p := newProject(t, files{"repo.go": source})
	if out := p.run(exitOK); out != "" {
		t.Errorf("success is not silent: %s", out)
	}
	want := p.files()[output]
	p.wantIn(want, "func NewCachedRepo(")
	return p, want
}

func TestCheck(t *testing.T) {
	p, _ := generated(t)
	p.runUnchanged(exitOK, "-check")
	p.write(files{"repo.go": strings.Replace(source, "1m", "2m", 1)})
	p.wantIn(p.runUnchanged(exitFault, "-check"), "-\t// cacheable name=users ttl=1m", "+\t// cacheable name=users ttl=2m", output+" is out of date")
	p.must(os.Remove(p.path(output)))
	p.wantIn(p.runUnchanged(exitFault, "-check"), "+func NewCachedRepo(")
}

func TestExplainWritesNothing(t *testing.T) {
	p := newProject(t, files{"repo.go": source})
	p.wantIn(p.runUnchanged(exitOK, "-explain"), "package example.com/m", "<prefix>:users:<id>")
}

func TestUsage(t *testing.T) {
	p := newProject(t, files{"repo.go": source})
	p.wantIn(p.runUnchanged(exitOK, "-h"), "Usage: cachegen", "-check", "-explain", "-tags list", "-version")
	p.wantIn(p.runUnchanged(exitOK, "-version"), "cachegen ", " go1.")
	p.wantIn(p.runUnchanged(exitUsage, "-frobnicate"), "not defined")
	p.wantIn(p.runUnchanged(exitUsage, ".", "-check"), "put flags first")
	p.wantIn(p.runUnchanged(exitFault, "./missing"), "missing")
	p.wantIn(p.runUnchanged(exitFault, "example.com/m/none/..."), "no package matches")
	p.wantIn(p.runUnchanged(exitFault, "repo.go"), "name its directory")
}

func TestFaultStopsOnlyItsPackage(t *testing.T) {
	p := newProject(t, files{"good/repo.go": source, "bad/repo.go": source})
	p.run(exitOK, "./bad")
	old := p.files()["bad/"+output]
	p.write(files{"bad/repo.go": strings.Replace(source, "1m", "5", 1), "bad/more.go": "package m\n\n//cache:config\ntype More interface{}\n"})
	p.wantIn(p.run(exitFault, "./..."), filepath.Join("bad", "repo.go")+":4:35: Repo.Get: ttl=5 has no unit; ")
	p.wantFiles("bad/more.go", "bad/repo.go", "bad/"+output, "go.mod", "good/repo.go", "good/"+output)
	if p.files()["bad/"+output] != old {
		t.Error("the old output changed")
	}
}

func TestWarningStopsNothing(t *testing.T) {
	p := newProject(t, files{"repo.go": strings.Replace(source, "type", "//cache:import \"errors\"\ntype", 1)})
	p.wantIn(p.run(exitOK), `repo.go:3:1: warning: no directive in this file uses "errors"`)
	p.wantFiles("go.mod", "repo.go", output)
}

func TestNoDirectives(t *testing.T) {
	p := newProject(t, files{"plain.go": "package m\n", "repo.go": "//go:build x\n\n" + source})
	p.wantIn(p.runUnchanged(exitOK), "no //cache: directives in example.com/m", "leave out repo.go; pass -tags")
	if out := p.runUnchanged(exitOK, "./..."); out != "" {
		t.Errorf("not silent under ./...: %s", out)
	}
}

func TestWindowsFiles(t *testing.T) {
	p, want := generated(t)
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	p.write(files{"repo.go": windows(source), output: windows(want)})
	p.runUnchanged(exitOK, "-check")
	p.runUnchanged(exitOK)

	p.write(files{"repo.go": "\xff\xfe" + strings.Join(strings.Split(source, ""), "\x00") + "\x00"})
	p.wantIn(p.runUnchanged(exitFault), "repo.go:1:1: ", "UTF-16")
}

func TestBrokenOldOutputIsReplaced(t *testing.T) {
	p, want := generated(t)
	for name, old := range map[string]string{
		"empty":          "",
		"cut short":      want[:len(want)/2],
		"stale":          strings.ReplaceAll(want, "Repo", "Gone"),
		"other package":  strings.Replace(want, "package m", "package before", 1),
		"missing import": strings.Replace(want, `"time"`, `"example.com/gone"`, 1),
		"merge markers":  "<<<<<<< HEAD\n" + want + "=======\n" + want + ">>>>>>> theirs\n",
	} {
		p.write(files{output: old})
		if p.run(exitOK); p.files()[output] != want {
			t.Errorf("an output that is %s is not regenerated", name)
		}
	}
}

func TestPackageThatDoesNotCompileYet(t *testing.T) {
	p, want := generated(t)
	p.must(os.Remove(p.path(output)))
	p.write(files{
		"use.go":      "package m\n\nimport \"example.com/m/gone\"\n\nvar repo, _ = NewCachedRepo(gone.X, nil)\nvar n int = \"\"\n",
		"use_test.go": "package m\n\nfunc (",
		"c.go":        "package m\n\n// int one() { return 1; }\nimport \"C\"\n\nvar one C.int = C.one()\n",
	})
	if p.run(exitOK); p.files()[output] != want {
		t.Error("the output differs")
	}
}

func TestHandwrittenFileIsKept(t *testing.T) {
	p := newProject(t, files{"repo.go": source, output: "package m\n", "other_cachegen.go": "package m\n"})
	p.wantIn(p.runUnchanged(exitFault), output+":1:1: cachegen did not write this file")
	p.must(os.Remove(p.path(output)))
	p.run(exitOK)
	p.wantFiles("go.mod", "other_cachegen.go", "repo.go", output)
}

func TestFailedWriteChangesNothing(t *testing.T) {
	p, _ := generated(t)
	p.write(files{"repo.go": strings.Replace(source, "1m", "2m", 1), "second.go": "package m\n\n//cache:config\ntype Second interface{}\n"})
	// A directory in the way stops even root.
	p.must(os.Mkdir(temporary(gen.File{Path: p.path("second_cachegen.go")}), 0o777))
	p.wantIn(p.runUnchanged(exitFault), "cannot write the output of example.com/m")
}

func TestOutputAppearsByRename(t *testing.T) {
	p, _ := generated(t)
	stat := func() fs.FileInfo {
		info, err := os.Stat(p.path(output))
		p.must(err)
		return info
	}
	p.must(os.Chtimes(p.path(output), time.Time{}, time.Unix(1e9, 0)))
	before := stat()
	if p.run(exitOK); !stat().ModTime().Equal(before.ModTime()) {
		t.Error("an unchanged output was touched")
	}
	p.write(files{"repo.go": strings.Replace(source, "1m", "2m", 1)})
	if p.run(exitOK); os.SameFile(before, stat()) {
		t.Error("the output was written in place")
	}
	p.wantFiles("go.mod", "repo.go", output)
}

func TestOrphans(t *testing.T) {
	p, _ := generated(t)
	p.must(os.Rename(p.path("repo.go"), p.path("store.go")))
	p.wantIn(p.runUnchanged(exitFault, "-check"), output+" is out of date")
	p.run(exitOK)
	p.wantFiles("go.mod", "store.go", "store_cachegen.go")

	p.write(files{"plain.go": "package m\n", "store.go": "//go:build x\n\n" + source})
	p.run(exitOK, "-tags", "y,x")
	p.wantIn(p.files()["store_cachegen.go"], "\n//go:build x\n")
	p.runUnchanged(exitOK)

	p.write(files{"store.go": "package m\n"})
	p.run(exitOK)
	p.wantFiles("go.mod", "plain.go", "store.go")
}

// dependent embeds an interface of another module, with three imports of one name.
var dependent = files{
	"lib/go.mod":    "module example.com/lib\n\ngo 1.26\n",
	"lib/a/v1/a.go": "package v1\n\ntype A int\n",
	"lib/b/v1/b.go": "package v1\n\ntype B int\n",
	"lib/c/v1/c.go": "package v1\n\ntype C interface {\n\t//cache:evict name=users all external\n\tClear(c Count)\n}\n\ntype Count int\n",
	"go.mod":        goMod + "\nrequire example.com/lib v0.0.0\n\nreplace example.com/lib => ./lib\n",
	"repo.go":       "package m\n\nimport (\n\ta \"example.com/lib/a/v1\"\n\tb \"example.com/lib/b/v1\"\n\tc \"example.com/lib/c/v1\"\n)\n\ntype Repo interface {\n\tc.C\n\t//cache:cacheable name=users\n\tGet(a.A) b.B\n}\n",
}

func TestSameBytesEverywhere(t *testing.T) {
	first := newProject(t, dependent)
	first.run(exitOK)
	want := first.files()[output]
	first.wantIn(want, `w.EvictAll("users", nil)`, "Get(a v1.A) bv1.B", "Clear(c cv1.Count)")
	same := func(p project, how string) {
		t.Helper()
		if p.run(exitOK); p.files()[output] != want {
			t.Errorf("%s the output is\n%s", how, p.files()[output])
		}
		p.must(os.Remove(p.path(output)))
	}

	second := newProject(t, dependent)
	for range 20 {
		same(second, "in another checkout")
	}

	vendored := newProject(t, dependent)
	vendor := exec.CommandContext(t.Context(), "go", "mod", "vendor")
	vendor.Dir = vendored.dir
	vendored.must(vendor.Run())
	vendored.must(os.RemoveAll(vendored.path("lib")))
	same(vendored, "with a vendor directory")

	workspace := newProject(t, dependent)
	workspace.write(files{"go.mod": goMod, "go.work": "go 1.26\n\nuse (\n\t.\n\t./lib\n)\n"})
	same(workspace, "in a workspace")

	t.Setenv("GOFLAGS", "-trimpath")
	same(second, "with -trimpath")
}

func TestImportThatIsNotVendoredYet(t *testing.T) {
	p := newProject(t, files{
		"go.mod":           goMod + "require example.com/dep v0.0.0\nreplace example.com/dep => ./dep\n",
		"dep/go.mod":       "module example.com/dep\ngo 1.26\n",
		"dep/dep.go":       "package dep\n\ntype ID int\n",
		"dep/errs/errs.go": "package errs\n\nimport \"example.com/dep\"\n\nfunc Missing(dep.ID) error { return nil }\n",
		"repo.go": `package m

import "example.com/dep"

//cache:import "example.com/dep/errs"
type Repo interface {
	//cache:cacheable name=users notfound=errs.Missing(id)
	Get(id dep.ID) (string, error)
}
`})
	t.Setenv("GOFLAGS", "-mod=vendor")
	vendor := exec.CommandContext(t.Context(), "go", "mod", "vendor")
	vendor.Dir = p.dir
	p.must(vendor.Run())
	p.run(exitOK)
	p.wantIn(p.files()[output], `"example.com/dep/errs"`)
}

// The struct's file has no directive, and yet its output is no orphan.
func TestOutputOfAnotherBuildsStructIsKept(t *testing.T) {
	p := newProject(t, files{
		"doc.go":   "package m\n",
		"store.go": "//go:build extra\n\npackage m\n\ntype Store struct{ caches storeCaches }\n",
		"get.go":   "//go:build extra\n\npackage m\n\n//cache:cacheable name=n\nfunc (s *Store) get() int { return 0 }\n",
	})
	p.run(exitOK, "-tags", "extra")
	p.wantIn(p.files()["store_cachegen.go"], "func (s *Store) Get()")
	p.runUnchanged(exitOK)
}
