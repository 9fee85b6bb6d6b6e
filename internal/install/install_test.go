package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The user has a module cache of their own, so the real one never sees the test's release. The build
// cache is the real one, but goes by directory. So both routes use the same directories, and the
// second compiles nothing.
func TestInstall(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles the product and its libraries again")
	}
	t.Parallel()
	proxy, repo := publish(t)
	libraries := librariesProxy(t)
	goFlags := os.Getenv("GOFLAGS") + " -modcacherw -buildvcs=false"
	home := t.TempDir()
	modules, bin, dir := filepath.Join(home, "modules"), filepath.Join(home, "bin"), filepath.Join(home, "user")
	offline := shell{dir: dir, env: plainGit}.with(
		"GOENV=off", "GOWORK=off", "GOTOOLCHAIN=local", "GOSUMDB=off", "GOPRIVATE=", "GONOPROXY=",
		"GOFLAGS="+goFlags, "GOMODCACHE="+modules, "GOBIN="+bin, "GOCACHE="+shell{t: t}.run("go", "env", "GOCACHE"))

	for _, route := range []struct {
		name   string
		origin string // the kind of repository that the go command saw
		env    []string
	}{
		{"proxy", "", []string{"GOPROXY=" + proxy + "," + libraries}},
		{"git", "git", []string{
			"GOPROXY=" + libraries, "GOPRIVATE=" + modulePath, "GIT_CONFIG_COUNT=1",
			"GIT_CONFIG_KEY_0=url." + repo + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + modulePath,
		}},
	} {
		t.Run(route.name, func(t *testing.T) {
			for _, old := range []string{
				dir, bin, filepath.Join(modules, modulePath+"@"+version), filepath.Join(modules, "cache/download", modulePath),
			} {
				must(t, os.RemoveAll(old))
			}
			user := offline.with(route.env...)
			user.t = t
			user.newModule()

			user.run("go", "get", "-tool", command)
			if origin := user.run("go", "list", "-m", "-f={{with .Origin}}{{.VCS}}{{end}}", modulePath+"@"+version); origin != route.origin {
				t.Errorf("the module came from %q", origin)
			}
			user.run("go", "generate", "./...")

			// go tool takes no build flags, so with none this is compiled already.
			user.with("GOFLAGS=-modcacherw").run("go", "install", command+"@latest")
			installed := filepath.Join(bin, "cachegen")
			if got := user.run(installed, "-version"); !strings.Contains(got, version) {
				t.Errorf("-version printed %q", got)
			}
			user.regenerate(installed, "./greet")

			user.run("go", "mod", "tidy")
			user.run("go", "list", "-deps", ".", "tool") // fails if go.mod or go.sum lacks anything
			user.run("go", "mod", "vendor")
			vendored := user.with("GOPROXY=off", "GOPRIVATE=", "GOMODCACHE="+t.TempDir())
			vendored.regenerate("go", "generate", "./...")
			vendored.expectCaching()
		})
	}
}

// librariesProxy returns the real module cache as a proxy. A user's tidy also reads what our
// libraries' tests import, which no build downloads, so an ordinary tidy first fetches any that are missing.
func librariesProxy(t *testing.T) string {
	t.Helper()
	checkout, err := filepath.Abs(root)
	must(t, err)
	user := shell{t, t.TempDir(), []string{"GOWORK=off"}}
	user.newModule()
	// These spare it the checksum database.
	sums, err := os.ReadFile(filepath.Join(root, "go.sum"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(user.dir, "go.sum"), sums, 0o666))
	user.run("go", "mod", "edit", "-require="+modulePath+"@v0.0.0", "-replace="+modulePath+"="+checkout,
		"-tool="+command, "-tool="+modulePath+"/runtime/decor")
	user.run("go", "mod", "tidy")
	return fileURL(filepath.Join(user.run("go", "env", "GOMODCACHE"), "cache", "download"))
}

func (s shell) newModule() {
	s.t.Helper()
	must(s.t, os.CopyFS(s.dir, os.DirFS("testdata/user")))
	s.run("go", "mod", "init", "example.com/user")
}

func (s shell) regenerate(program string, args ...string) {
	s.t.Helper()
	must(s.t, os.Remove(filepath.Join(s.dir, "greet", "greet_cachegen.go")))
	s.run(program, args...)
}

func (s shell) expectCaching() {
	s.t.Helper()
	const want = "hello Ada 1 <nil>\nhello Ada 1 <nil>\nhello Grace 2 <nil>"
	if got := s.run("go", "run", "."); got != want {
		s.t.Errorf("the program printed\n%s\nwant\n%s", got, want)
	}
}
