package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
)

const (
	tutorialPath = "docs/tutorial.md"
	pageServer   = `redis-server --port 6390 --save ""`
	pageAddress  = "localhost:6390"
)

// A block is fenced text with the paragraph before it. Its fence says what to do:
//
//	go FILE     save it as the file
//	diff FILE   add the lines that start with +, among the others
//	console     run the lines that start with $, and expect the others
var blockPattern = regexp.MustCompile("(?m)((?:^.+\n)*)\n^```(\\w*) ?(.*)\n((?s:.*?))^```$")

// The reader does as the page says, with three differences. The module comes from the checkout, so that
// the build cache serves it; TestInstall covers the download. Redis is on a free port. And it gets longer
// to answer, since a busy machine would otherwise open the breaker.
func TestTutorial(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a program at each step")
	}
	t.Parallel()
	server := redistest.Start(t)
	page, err := os.ReadFile(filepath.Join(root, tutorialPath))
	must(t, err)
	text := strings.ReplaceAll(string(page), "\r\n", "\n")
	r := reader{
		shell: shell{t, t.TempDir(), []string{
			"GOWORK=off", "GOTOOLCHAIN=local", "GOSUMDB=off", "GOPRIVATE=", "GONOPROXY=", "GOPROXY=" + librariesProxy(t),
			// Vetting, inlining and debug information would take most of the time.
			"GOFLAGS=" + os.Getenv("GOFLAGS") + " -vet=off '-gcflags=example.com/...=-l -dwarf=false' '-ldflags=-s -w'",
		}},
		redis: server.Addr,
	}

	blocks := blockPattern.FindAllStringSubmatch(text, -1)
	if fences := strings.Count(text, "```"); fences == 0 || fences != 2*len(blocks) {
		t.Fatalf("%s has %d fences, but %d blocks were understood", tutorialPath, fences, len(blocks))
	}
	for _, block := range blocks {
		intro, kind, file, body := block[1], block[2], block[3], block[4]
		switch {
		case kind == "console":
			r.typeIn(body)
		case file == "" || !strings.Contains(intro, "`"+file+"`"):
			t.Fatalf("both the fence and the paragraph before it must name the file of\n%s", body)
		case kind == "go":
			r.save(file, body)
		case kind == "diff":
			r.edit(file, body)
		default:
			t.Fatalf("a block of the kind %q cannot be followed", kind)
		}
	}
}

// A reader follows the tutorial in a folder of their own.
type reader struct {
	shell
	redis string
}

func (r reader) save(file, code string) {
	if strings.Count(code, "redis.NewClient") != strings.Count(code, pageAddress) {
		r.t.Fatalf("%s has a client of a Redis other than %s", file, pageAddress)
	}
	code = strings.NewReplacer(pageAddress, r.redis, "\tRedis: ", "\tTimeout: 30e9, Redis: ").Replace(code)
	path := filepath.Join(r.dir, file)
	must(r.t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(r.t, os.WriteFile(path, []byte(code), 0o666))
}

func (r reader) edit(file, diff string) {
	var before, after strings.Builder
	for line := range strings.Lines(diff) {
		rest, added := strings.CutPrefix(line, "+")
		if !added {
			rest = strings.TrimPrefix(line, " ")
			before.WriteString(rest)
		}
		after.WriteString(rest)
	}
	path := filepath.Join(r.dir, file)
	code, err := os.ReadFile(path)
	must(r.t, err)
	if n := strings.Count(string(code), before.String()); n != 1 {
		r.t.Fatalf("%s has %d places for\n%s", file, n, diff)
	}
	must(r.t, os.WriteFile(path, []byte(strings.Replace(string(code), before.String(), after.String(), 1)), 0o666))
}

func (r reader) typeIn(session string) {
	steps := strings.Split("\n"+session, "\n$ ")
	if steps[0] != "" {
		r.t.Fatalf("output comes before any command in\n%s", session)
	}
	for _, step := range steps[1:] {
		line, want, _ := strings.Cut(step, "\n")
		if strings.HasPrefix(line, "redis-") {
			if line != pageServer {
				r.t.Fatalf("the test stands in for %s, and not for %s", pageServer, line)
			}
			continue
		}
		r.expect(line, strings.TrimSpace(want))
		if strings.HasPrefix(line, "go mod init") {
			checkout, err := filepath.Abs(root)
			must(r.t, err)
			r.run("go", "mod", "edit", "-replace="+modulePath+"="+checkout)
		}
	}
}

var moduleChatter = regexp.MustCompile(`(?m)^go: (creating|downloading|added|upgraded|finding|found) .*\n`)

// expect runs a line of the page. It must fail if, and only if, the page shows a failed test.
func (r reader) expect(line, want string) {
	cmd := exec.CommandContext(r.t.Context(), "sh", "-c", line)
	cmd.Dir = r.dir
	cmd.Env = append(cmd.Environ(), r.env...)
	out, err := cmd.CombinedOutput()
	r.t.Log("$", line, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	got := strings.TrimSpace(moduleChatter.ReplaceAllString(string(out), ""))
	if (err != nil) != strings.Contains(want, "FAIL") {
		r.t.Fatalf("%s ended with the error %v, and printed\n%s\nbut %s shows\n%s", line, err, got, tutorialPath, want)
	}
	if !regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".+") + "$").MatchString(got) {
		r.t.Errorf("%s printed\n%s\nbut %s shows\n%s", line, got, tutorialPath, want)
	}
}
