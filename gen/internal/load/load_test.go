package load

import (
	"fmt"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

func TestToolOlderThanTheModule(t *testing.T) {
	l := &listed{Module: &Module{Path: "example.com/m", GoVersion: "1.27.1"}}
	for _, builtWith := range []string{"go1.27.0", "go1.28rc1", "devel +abc"} {
		if err := l.usable(builtWith); err != nil {
			t.Errorf("built with %s: %v", builtWith, err)
		}
	}
	for _, builtWith := range []string{"go1.26.8", "go1.26.8-X:nodwarf5"} {
		err := l.usable(builtWith)
		if err == nil || !strings.Contains(err.Error(), "needs Go 1.27.1, but cachegen was built with "+builtWith+"; run it as go tool") {
			t.Errorf("built with %s: %v", builtWith, err)
		}
	}
}

func TestOutputKeepsTheConstraint(t *testing.T) {
	for _, c := range []struct{ name, src, output, constraint string }{
		{"store.go", "package p", "store_cachegen.go", "<nil>"},
		{"linux.go", "package p", "linux_cachegen.go", "<nil>"},
		{"linux_store.go", "package p\n//go:build late", "linux_store_cachegen.go", "<nil>"},
		{"store_linux.go", "package p", "store_linux_cachegen.go", "linux"},
		{"store_linux_arm64_test.go", "package p", "store_linux_arm64_cachegen_test.go", "linux && arm64"},
		{"store_amd64_windows.go", "package p", "store_amd64_windows_cachegen.go", "windows"},
		{"store_wasm.go", "//go:build a || b\n// +build a b\n\npackage p", "store_wasm_cachegen.go", "(a || b) && wasm"},
		{"old.go", "// +build a b\n// +build !c\n\npackage p", "old_cachegen.go", "(a || b) && !c"},
		{"c.go", "package p\nimport \"C\"", "c_cachegen.go", "cgo"},
	} {
		f := parseFile(token.NewFileSet(), c.name, []byte(c.src))
		if output, constraint := f.OutputPath(), fmt.Sprint(f.Constraint()); output != c.output || constraint != c.constraint {
			t.Errorf("%s gives %s under %s, want %s under %s", c.name, output, constraint, c.output, c.constraint)
		}
	}
}

func TestExportDataOfANewerGo(t *testing.T) {
	file := filepath.Join(t.TempDir(), "context.a")
	if err := os.WriteFile(file, []byte("a later format"), 0o666); err != nil {
		t.Fatal(err)
	}
	p := newProgram(t.Context(), Config{})
	p.known["context"] = &packages.Package{PkgPath: "context", ExportFile: file}
	if _, err := p.Import("context"); err == nil || p.Err() == nil || !strings.Contains(p.Err().Error(), "go get golang.org/x/tools@latest") {
		t.Errorf("the import gave %v, and the program %v", err, p.Err())
	}
}
