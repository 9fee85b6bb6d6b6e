package install

import (
	"flag"
	"slices"
	"strings"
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

// The libraries take minutes to compile for three systems. This shows in a moment that the product
// is the same code on all of them, and that none lacks a package.
func TestEverySystemBuildsTheSameFiles(t *testing.T) {
	t.Parallel()
	const ourFiles = `-f={{if and .Module .Module.Main}}{{.GoFiles}} {{.CgoFiles}} {{.Imports}}{{end}}`
	args := append([]string{"list", "-deps", ourFiles}, product...)
	here := shell{t: t, dir: root}.run("go", args...)
	if strings.Contains(here, "syscall") {
		t.Error("the product imports syscall, which differs between systems")
	}
	for _, env := range systems {
		there := shell{t, root, env}.with("GOFLAGS=").run("go", args...)
		if !slices.Equal(strings.Fields(there), strings.Fields(here)) {
			t.Errorf("%v builds\n%s\nand this system\n%s", env, there, here)
		}
	}
}

func TestCrossBuild(t *testing.T) {
	if !*cross {
		t.Skip("slow; run make cross")
	}
	for _, env := range systems {
		build := shell{t, root, env}
		build.run("go", append([]string{"build"}, product...)...)
		build.run("go", "build", "-o", t.TempDir(), "./cmd/cachegen", "./examples/quickstart") // links too
	}
}
