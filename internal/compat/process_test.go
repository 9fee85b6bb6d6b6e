package compat

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/cespare/xxhash/v2"
)

// A build is testdata/peer, generated and compiled by one version of cachegen.
type build struct{ name, program string }

func buildOld(t *testing.T) build {
	m := newModule(t, unpackRelease(t))
	m.copy("v1/repo.go", v1Samples+"/repo.go")
	m.copy("v1/repo_cachegen.go", v1Samples+"/repo_cachegen.go")
	return m.buildPeer("old")
}

func buildNew(t *testing.T) build {
	m := newModule(t, checkout)
	m.copy("v1/repo.go", v1Samples+"/repo.go")
	m.generate()
	return m.buildPeer("new")
}

func (m module) buildPeer(name string) build {
	check(os.CopyFS(m.dir, os.DirFS("testdata/peer")))
	program := filepath.Join(m.dir, "peer.exe") // the suffix is for Windows, and harms no other
	m.run("go", "build", "-o", program, ".")
	return build{name, program}
}

// A process is a running build. Its commands are in testdata/peer.
type process struct {
	t       *testing.T
	name    string
	input   io.Writer
	answers *bufio.Scanner
	stop    func()
}

// start gives the processes of one test a prefix of their own.
func (b build) start(t *testing.T, addrs []string) *process {
	cmd := exec.Command(b.program, append([]string{b.name, prefixOf(t)}, addrs...)...)
	cmd.Stderr = t.Output()
	input, output := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	check(cmd.Start())
	stop := sync.OnceFunc(func() {
		input.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("%s: %v", b.name, err)
		}
	})
	t.Cleanup(stop)
	return &process{t, b.name, input, bufio.NewScanner(output), stop}
}

func prefixOf(t *testing.T) string { return fmt.Sprintf("p%x", xxhash.Sum64String(t.Name())) }

func (p *process) ask(command string) string {
	p.t.Helper()
	fmt.Fprintln(p.input, command)
	if !p.answers.Scan() {
		p.t.Fatalf("%s ended during %q", p.name, command)
	}
	return p.answers.Text()
}

func (p *process) expect(command, want string) {
	p.t.Helper()
	if got := p.ask(command); got != want {
		p.t.Fatalf("%s: %q gave %q, want %q", p.name, command, got, want)
	}
}

// load makes a read that must reach the source, and returns its value.
func (p *process) load(read string) string {
	p.t.Helper()
	got := p.ask("read " + read)
	value, loaded := strings.CutSuffix(got, " source")
	if !loaded {
		p.t.Fatalf("%s: %q gave %q, want a load", p.name, read, got)
	}
	return value
}

// hit makes a read that must get a value from either tier.
func (p *process) hit(read, value string) {
	p.t.Helper()
	if got := p.ask("read " + read); got != value+" redis" && got != value+" local" {
		p.t.Fatalf("%s: %q gave %q, want a hit on %q", p.name, read, got, value)
	}
}
