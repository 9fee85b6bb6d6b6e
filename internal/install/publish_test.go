package install

import (
	"io"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

const (
	root       = "../.."
	modulePath = "github.com/cachegen/cachegen"
	command    = modulePath + "/cmd/cachegen"
	version    = "v0.0.1-test"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A shell runs programs in one directory, with additions to the environment.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func (s shell) with(env ...string) shell {
	s.env = slices.Concat(s.env, env)
	return s
}

func (s shell) run(program string, args ...string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = s.dir, &stderr
	cmd.Env = append(cmd.Environ(), s.env...)
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%v: %v\n%s%s", cmd.Args, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// checkoutFile is a zip.File.
type checkoutFile string

func (f checkoutFile) Path() string                 { return string(f) }
func (f checkoutFile) Lstat() (os.FileInfo, error)  { return os.Lstat(filepath.Join(root, string(f))) }
func (f checkoutFile) Open() (io.ReadCloser, error) { return os.Open(filepath.Join(root, string(f))) }

// checkoutFiles leaves out bin, where make installs programs.
func checkoutFiles(t *testing.T) (files []zip.File) {
	t.Helper()
	must(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (path == "bin" || path == ".git"):
			return fs.SkipDir
		case !entry.IsDir() && path != ".git": // a file, in a worktree
			files = append(files, checkoutFile(path))
		}
		return nil
	}))
	return files
}

// publish puts the checkout, as it is now, in a new file proxy and a new git repository.
func publish(t *testing.T) (proxyURL, gitURL string) {
	t.Helper()
	proxy, repo := t.TempDir(), t.TempDir()
	release, versions := module.Version{Path: modulePath, Version: version}, filepath.Join(proxy, modulePath, "@v")
	must(t, os.MkdirAll(versions, 0o777))
	archive, err := os.Create(filepath.Join(versions, version+".zip"))
	must(t, err)
	must(t, zip.Create(archive, release, checkoutFiles(t))) // fails where a proxy would refuse the module
	must(t, archive.Close())
	must(t, zip.Unzip(repo, release, archive.Name()))
	mod, err := os.ReadFile(filepath.Join(repo, "go.mod"))
	must(t, err)
	for name, text := range map[string]string{
		"list": version, version + ".mod": string(mod), version + ".info": `{"Version":"` + version + `"}`,
	} {
		must(t, os.WriteFile(filepath.Join(versions, name), []byte(text), 0o666))
	}

	git := shell{t, repo, plainGit}
	git.run("git", "init")
	git.run("git", "add", ".")
	git.run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Release")
	git.run("git", "tag", version)
	return fileURL(proxy), fileURL(repo)
}

// plainGit keeps git from the network, and from the developer's settings.
var plainGit = []string{"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
