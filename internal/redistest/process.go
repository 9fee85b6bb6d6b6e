package redistest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

var errPortTaken = errors.New("the port is taken")

// process is one run of redis-server.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// spawn runs redis-server until it logs readyLine. The log is the evidence,
// not a PING: after a lost race for the port, someone else would answer.
func spawn(args []string, readyLine string) (*process, error) {
	p := &process{cmd: exec.Command("redis-server", args...), exited: make(chan struct{})}
	dieWithParent(p.cmd)
	ready := make(chan error, 1)
	go func() {
		defer close(p.exited)
		// Linux signals the child when the thread that started it ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		p.run(readyLine, ready)
	}()
	if err := <-ready; err != nil {
		<-p.exited
		return nil, fmt.Errorf("redistest: start redis-server (7.0 or later must be on the PATH): %w", err)
	}
	return p, nil
}

// run sends once on ready, and returns when the process has ended.
func (p *process) run(readyLine string, ready chan<- error) {
	log, err := p.cmd.StdoutPipe()
	if err == nil {
		p.cmd.Stderr = p.cmd.Stdout
		err = p.cmd.Start()
	}
	if err != nil {
		ready <- err
		return
	}
	giveUp := time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() })
	err = awaitLine(log, readyLine)
	giveUp.Stop()
	// A full pipe would block the server. Wait closes the pipe, which ends the copy.
	go func() { _, _ = io.Copy(io.Discard, log) }()
	ready <- err // last, or a test that looks for leaks could take that goroutine for one
	_ = p.cmd.Wait()
}

func awaitLine(log io.Reader, want string) error {
	var seen strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(lines.Text(), want) {
			return nil
		}
		seen.WriteString("\n" + lines.Text())
	}
	if strings.Contains(seen.String(), "already in use") {
		return fmt.Errorf("%w:%s", errPortTaken, &seen)
	}
	return fmt.Errorf("it never became ready:%s", &seen)
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // Fails only if it has ended already.
	<-p.exited
}
