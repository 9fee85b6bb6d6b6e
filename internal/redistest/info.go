package redistest

import (
	"context"
	"fmt"
	"strings"
)

// CommandCounts returns how often each command has run since the server started
// or CONFIG RESETSTAT, by lower-case name: "get", "client|setinfo". Commands run
// by scripts count too, as do this method's own "info" and "hello".
func (s *Server) CommandCounts() (map[string]int64, error) {
	stats, err := s.admin.Info(context.Background(), "commandstats").Result()
	if err != nil {
		return nil, fmt.Errorf("redistest: INFO commandstats: %w", err)
	}
	counts := map[string]int64{}
	for line := range strings.Lines(stats) {
		line, ok := strings.CutPrefix(line, "cmdstat_")
		if !ok {
			continue
		}
		name, fields, _ := strings.Cut(line, ":")
		var calls int64
		if _, err := fmt.Sscanf(fields, "calls=%d", &calls); err != nil {
			return nil, fmt.Errorf("redistest: INFO commandstats: %q: %w", line, err)
		}
		counts[name] = calls
	}
	return counts, nil
}

// reports fails unless the server's reply to the command contains want.
func (s *Server) reports(ctx context.Context, want string, command ...any) error {
	reply, err := s.admin.Do(ctx, command...).Text()
	if err == nil && !strings.Contains(reply, want) {
		return fmt.Errorf("%s does not report %q:\n%s", s.Addr, want, reply)
	}
	return err
}

func (s *Server) awaitSynced() error {
	return await("a replica to catch up", func(ctx context.Context) error {
		return s.reports(ctx, "master_link_status:up", "INFO", "replication")
	})
}
