package redistest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/redis/go-redis/v9"
)

const (
	loopback     = "127.0.0.1"
	portAttempts = 5
)

var errStopped = errors.New("redistest: the server is stopped")

// Server is one redis-server. Its methods may be called concurrently.
type Server struct {
	// Addr is the host and port, which stay the same over a restart.
	Addr string

	port, busPort string
	dir           string
	args          []string
	readyLine     string
	admin         *redis.Client
	clients       closers

	mu   sync.Mutex
	proc *process // nil while stopped
}

// recipe says what kind of server to launch.
type recipe struct {
	args           []string
	clustered      bool
	sentinelConfig string
}

// Launch starts a server that saves nothing unless asked to. The arguments are
// redis-server's, such as "--maxmemory", "2mb"; they cannot change its address,
// directory or log. The caller must call Close.
func Launch(args ...string) (*Server, error) {
	return launch(recipe{args: args})
}

func launch(r recipe) (*Server, error) {
	dir, err := os.MkdirTemp("", "redistest-")
	if err != nil {
		return nil, fmt.Errorf("redistest: %w", err)
	}
	s := &Server{dir: dir}
	// A port is free only until another process takes it, so a start can lose a race.
	for range portAttempts {
		if err = s.configure(r); err == nil {
			s.proc, err = spawn(s.args, s.readyLine)
		}
		if !errors.Is(err, errPortTaken) {
			break
		}
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.admin = redis.NewClient(&redis.Options{Addr: s.Addr, Protocol: 2, DisableIdentity: true})
	s.clients.add(s.admin)
	return s, nil
}

// configure picks ports and builds the command line, on which later options win.
func (s *Server) configure(r recipe) (err error) {
	if s.port, err = freePort(); err != nil {
		return err
	}
	s.Addr = net.JoinHostPort(loopback, s.port)
	fixed := []string{
		"--bind", loopback, "--port", s.port, "--dir", s.dir,
		"--daemonize", "no", "--logfile", "", "--loglevel", "notice",
	}
	if r.sentinelConfig != "" {
		path := filepath.Join(s.dir, "sentinel.conf")
		s.args = slices.Concat([]string{path, "--sentinel"}, fixed)
		s.readyLine = "+monitor master"
		return os.WriteFile(path, []byte(r.sentinelConfig), 0o600)
	}
	if r.clustered {
		if s.busPort, err = freePort(); err != nil {
			return err
		}
		fixed = append(fixed, "--cluster-enabled", "yes", "--cluster-port", s.busPort)
	}
	defaults := []string{"--save", "", "--appendonly", "no", "--repl-diskless-sync-delay", "0"}
	s.args = slices.Concat(defaults, r.args, fixed)
	s.readyLine = "Ready to accept connections"
	return nil
}

func listen() (net.Listener, error) {
	l, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return nil, fmt.Errorf("redistest: %w", err)
	}
	return l, nil
}

func freePort() (string, error) {
	l, err := listen()
	if err != nil {
		return "", err
	}
	defer l.Close()
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port), nil
}

// Client returns a new client with default settings, which Close closes.
func (s *Server) Client() *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: s.Addr})
	s.clients.add(client)
	return client
}

// Stop kills the server with SIGKILL and waits until it has gone.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
}

func (s *Server) stop() {
	if s.proc != nil {
		s.proc.kill()
		s.proc = nil
	}
}

// Restart stops the server if it runs, and starts it on the same port and
// directory. It comes back with the data of its last SAVE, or else empty.
func (s *Server) Restart() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
	s.proc, err = spawn(s.args, s.readyLine)
	return err
}

// Freeze suspends the server with SIGSTOP. The kernel still accepts
// connections and bytes, but nothing is answered until Thaw.
func (s *Server) Freeze() error { return s.signal((*process).freeze) }

// Thaw resumes a frozen server.
func (s *Server) Thaw() error { return s.signal((*process).thaw) }

func (s *Server) signal(send func(*process) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.proc == nil {
		return errStopped
	}
	return send(s.proc)
}

// Close closes the server's clients, kills it and removes its directory.
func (s *Server) Close() {
	s.clients.close()
	s.Stop()
	_ = os.RemoveAll(s.dir)
}
