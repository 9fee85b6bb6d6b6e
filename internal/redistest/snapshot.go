package redistest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A Snapshot is a server's data at one moment.
type Snapshot struct{ rdb []byte }

// Snapshot returns the server's data, for RestartFrom. It leaves no saved data behind, so a plain
// Restart after it comes back empty.
func (s *Server) Snapshot() (Snapshot, error) {
	if err := s.admin.Save(context.Background()).Err(); err != nil {
		return Snapshot{}, fmt.Errorf("redistest: SAVE: %w", err)
	}
	rdb, err := os.ReadFile(s.dumpPath())
	return Snapshot{rdb}, errors.Join(err, os.Remove(s.dumpPath()))
}

// RestartFrom is Restart with the data of a snapshot: what was written since is lost, and what was
// deleted since is back. For a master of a Cluster, follow it with [Cluster.AwaitServing].
func (s *Server) RestartFrom(snapshot Snapshot) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
	if err := os.WriteFile(s.dumpPath(), snapshot.rdb, 0o600); err != nil {
		return fmt.Errorf("redistest: %w", err)
	}
	s.proc, err = spawn(s.args, s.readyLine)
	return errors.Join(err, os.Remove(s.dumpPath()))
}

func (s *Server) dumpPath() string { return filepath.Join(s.dir, "dump.rdb") }
