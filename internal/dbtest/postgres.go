//go:build unix

package dbtest

import (
	"fmt"
	"path/filepath"
	"regexp"
	"syscall"
)

// Postgres is a PostgreSQL server. Its superuser is root, and it trusts every role.
type Postgres struct {
	*Server
	bin string
}

// LaunchPostgres starts an empty server with fsync off. Each setting is "name=value".
func LaunchPostgres(settings ...string) (Postgres, error) {
	// Debian keeps the server off the PATH.
	path, ok := find([]string{"postgres"}, "/usr/lib/postgresql/*/bin/postgres")
	if !ok {
		return Postgres{}, fmt.Errorf("PostgreSQL %w", errNotInstalled)
	}
	path, err := filepath.EvalSymlinks(path) // its tools are beside the real file
	if err != nil {
		return Postgres{}, err
	}
	return launchPostgres(filepath.Dir(path), settings, "initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "--auth=trust", "--username=root")
}

// LaunchStandby starts a streaming replica of p.
func (p Postgres) LaunchStandby(settings ...string) (Postgres, error) {
	return launchPostgres(p.bin, settings, "pg_basebackup", "--no-sync", "--checkpoint=fast", "--write-recovery-conf", "--dbname="+p.DSN("root", "postgres"))
}

// launchPostgres has a tool make the files, and starts a server on them.
func launchPostgres(bin string, settings []string, tool string, args ...string) (Postgres, error) {
	s, err := newServer()
	if err != nil {
		return Postgres{}, err
	}
	s.command = []string{filepath.Join(bin, "postgres"), "-D", "data", "-k", s.dir, "-p", "5432", "-h", "", "-F", "-N", "300"}
	for _, setting := range settings {
		s.command = append(s.command, "-c", setting)
	}
	s.ready, s.crash = regexp.MustCompile(`ready to accept (read.only )?connections`), syscall.SIGQUIT
	if err = s.run(append([]string{filepath.Join(bin, tool), "--pgdata=data"}, args...)...); err == nil {
		err = s.Start()
	}
	s, err = s.unless(err)
	return Postgres{s, bin}, err
}

// DSN returns a connection string.
func (p Postgres) DSN(user, database string) string {
	return fmt.Sprintf("host='%s' port=5432 user=%s dbname=%s", p.dir, user, database)
}
