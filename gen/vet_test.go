package gen_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/txtar"

	"github.com/cachegen/cachegen/gen/analyzer"
)

// TestVet runs cachevet as users do, under go vet.
func TestVet(t *testing.T) {
	t.Parallel()
	tool := filepath.Join(t.TempDir(), "cachevet.exe") // the suffix is for Windows, and harms no other
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", tool, "../cmd/cachevet").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	s, cases := unpack(t, "vet")
	failOnErrors(t, s.generate())
	c := cases[0]
	for _, f := range c.archive.Files {
		if name, ok := strings.CutSuffix(f.Name, ".later"); ok {
			s.write(filepath.Join(c.name, name), f.Data)
		}
	}
	// An output that was made with -header is not out of date.
	licensed := filepath.Join(c.name, "licensed", "repo_cachegen.go")
	s.write(licensed, append([]byte("// Copyright.\n\n"), s.read(filepath.Join(s.dir, licensed))...))
	var found []string
	for line := range strings.Lines(filepath.ToSlash(s.goCommand("vet", "-vettool="+tool, everything))) {
		if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "go vet: ") {
			found = append(found, strings.TrimPrefix(line, c.name+"/"))
		}
	}
	slices.Sort(found)
	want, got := &c.archive.Files[len(c.archive.Files)-1], strings.Join(found, "")
	if *update {
		want.Data = []byte(got)
		s.must(os.WriteFile(c.path, txtar.Format(c.archive), 0o666))
	} else if diff := udiff.Unified("want", "got", string(want.Data), got); diff != "" {
		t.Errorf("%s differs; if that is right, run go test ./gen -update\n%s", c.path, diff)
	}
}

// An editor analyses text that is not on disk yet.
func TestAnalyzerSeesUnsavedText(t *testing.T) {
	t.Parallel()
	const saved = "package m\n\ntype Repo interface {\n\t//cache:cacheable name=users ttl=5s\n\tGet(id int) int\n}\n"
	s := newScratch(t)
	s.write("repo.go", []byte(saved))
	unsaved := []byte("// A new line.\n" + strings.Replace(saved, "5s", "5", 1))
	loaded, err := packages.Load(&packages.Config{Dir: s.dir, Mode: packages.LoadAllSyntax, Overlay: map[string][]byte{filepath.Join(s.dir, "repo.go"): unsaved}}, ".")
	s.must(err)
	editor := *analyzer.Analyzer
	editor.Run = func(pass *analysis.Pass) (any, error) {
		pass.ReadFile = func(string) ([]byte, error) { return unsaved, nil }
		return analyzer.Analyzer.Run(pass)
	}
	graph, err := checker.Analyze([]*analysis.Analyzer{&editor}, loaded, nil)
	s.must(err)
	found := graph.Roots[0].Diagnostics
	if len(found) != 1 || !strings.Contains(found[0].Message, "ttl=5 has no unit") || loaded[0].Fset.Position(found[0].Pos).Line != 5 {
		t.Errorf("found %v", found)
	}
}
