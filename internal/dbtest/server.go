//go:build unix

package dbtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"
)

const (
	patience = 2 * time.Minute
	// require is the variable that turns a missing server from a skip into a failure.
	require = "CACHEGEN_REQUIRE_DATABASES"
)

var errNotInstalled = errors.New("is not installed")

// Check ends the test if a server could not be launched.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if errors.Is(err, errNotInstalled) && os.Getenv(require) == "" {
		tb.Skipf("%v (set %s=1 to fail instead of skipping)", err, require)
	}
	if err != nil {
		tb.Fatal(err)
	}
}

// A Server is one database server and its files.
type Server struct {
	dir  string
	user *syscall.Credential

	command []string
	ready   *regexp.Regexp
	// crash ends it, and its children, with no time to tidy up.
	crash syscall.Signal

	running *exec.Cmd
	exited  chan struct{}
}

func newServer() (*Server, error) {
	// The path of t.TempDir is too long for a socket, and closed to other users.
	dir, err := os.MkdirTemp("", "db")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir}
	if os.Getuid() != 0 {
		return s, nil
	}
	// PostgreSQL refuses to run as root.
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return s.unless(err)
	}
	uid, _ := strconv.Atoi(nobody.Uid) // a number on every Unix
	gid, _ := strconv.Atoi(nobody.Gid)
	s.user = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return s.unless(os.Chown(dir, uid, gid))
}

// unless returns s, or removes it if there is an error.
func (s *Server) unless(err error) (*Server, error) {
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// find returns the first of the programs that is on the PATH, or else the last match of a pattern.
func find(programs []string, pattern string) (string, bool) {
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path, true
		}
	}
	paths, _ := filepath.Glob(pattern) // fails only for a bad pattern
	if len(paths) == 0 {
		return "", false
	}
	return paths[len(paths)-1], true
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Server) cmd(command ...string) *exec.Cmd {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.user}
	cmd.Env = append(os.Environ(), "HOME="+s.dir, "TMPDIR="+s.dir)
	return cmd
}

func (s *Server) run(command ...string) error {
	if out, err := s.cmd(command...).CombinedOutput(); err != nil {
		return fmt.Errorf("dbtest: %s: %w\n%s", command[0], err, out)
	}
	return nil
}

// Start runs the server on its files, and returns when it takes connections.
func (s *Server) Start() error {
	log, err := os.Create(s.path("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, exited, started := s.cmd(s.command...), make(chan struct{}), make(chan error)
	cmd.Stdout, cmd.Stderr = log, log
	dieWithParent(cmd, s.crash)
	go func() {
		defer close(exited)
		// Linux signals the child when the thread that started it ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait() // the log says why
	}()
	if err := <-started; err != nil {
		return err
	}
	s.running, s.exited = cmd, exited
	for giveUp := time.After(patience); ; {
		select {
		case <-time.After(20 * time.Millisecond):
			if text, _ := os.ReadFile(log.Name()); s.ready.Match(text) {
				return nil
			}
			continue
		case <-exited:
		case <-giveUp:
		}
		text, _ := os.ReadFile(log.Name())
		return fmt.Errorf("dbtest: %s never became ready:\n%s", s.command[0], text)
	}
}

// Crash ends the server at once, and keeps its files.
func (s *Server) Crash() {
	if s.running != nil {
		_ = s.running.Process.Signal(s.crash) // fails only if it has ended already
		<-s.exited
		s.running = nil
	}
}

// Close ends the server, and removes its files.
func (s *Server) Close() {
	s.Crash()
	_ = os.RemoveAll(s.dir) // only a temporary directory
}
