package install

import (
	"flag"
	"path/filepath"
	"testing"
)

var cross = flag.Bool("cross", false, "build for every system")

var (
	product = []string{"./cmd/...", "./runtime/...", "./examples/quickstart"}
	systems = [][]string{
		{"CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64"},
		{"CGO_ENABLED=0", "GOOS=darwin", "GOARCH=arm64"},
		{"CGO_ENABLED=0", "GOOS=windows", "GOARCH=amd64"},
	}
)

func TestEverySystemTypeChecks(t *testing.T) {
	t.Parallel()
	// A program of its own, since the race detector would slow it several times.
	typecheck := filepath.Join(t.TempDir(), "typecheck.exe")
	shell{t: t}.run("go", "build", "-ldflags=-s -w", "-o", typecheck, "./testdata/typecheck")
	for _, env := range systems {
		shell{t, root, env}.with("GOGC=400").run(typecheck, product...)
	}
}

func TestCrossBuild(t *testing.T) {
	if !*cross {
		t.Skip("slow; pass -cross")
	}
	for _, env := range systems {
		build := shell{t, root, env}
		build.run("go", append([]string{"build"}, product...)...)
		build.run("go", "build", "-o", t.TempDir(), "./cmd/cachegen", "./examples/quickstart") // links too
	}
}
