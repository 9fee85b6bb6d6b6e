//go:build unix

package dbtest

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// MySQL is a MariaDB or MySQL server. Its superuser is root, with no password.
type MySQL struct {
	*Server
	// MariaDB says which of the two it is.
	MariaDB bool
}

// LaunchMySQL starts an empty server that does not sync its commits. The program is $CACHEGEN_MYSQLD
// if that is set, or else the mariadbd or mysqld that is installed. Each option is "--name=value".
func LaunchMySQL(options ...string) (MySQL, error) {
	// Debian keeps the server off the PATH of most users.
	path, _ := find([]string{"mariadbd", "/usr/sbin/mariadbd", "mysqld"}, "/usr/sbin/mysqld")
	if path = cmp.Or(os.Getenv("CACHEGEN_MYSQLD"), path); path == "" {
		return MySQL{}, fmt.Errorf("MariaDB or MySQL %w", errNotInstalled)
	}
	version, err := exec.Command(path, "--version").Output()
	if err != nil {
		return MySQL{}, fmt.Errorf("dbtest: %s --version: %w", path, err)
	}
	s, err := newServer()
	if err != nil {
		return MySQL{}, err
	}
	// It can run as root, and another user may not be able to reach a program under root's home.
	s.user = nil
	m := MySQL{MariaDB: strings.Contains(string(version), "MariaDB")}
	common := []string{"--no-defaults", "--datadir=" + s.path("data"), "--innodb-flush-log-at-trx-commit=2"}
	if os.Getuid() == 0 {
		common = append(common, "--user=root")
	}
	initialize := slices.Concat([]string{path}, common, []string{"--initialize-insecure"})
	own := []string{"--mysqlx=OFF", "--skip-log-bin"}
	if m.MariaDB {
		own = []string{"--debug-no-sync", "--innodb-flush-method=nosync"}
		initialize = slices.Concat([]string{"mariadb-install-db"}, common, own, []string{"--auth-root-authentication-method=normal", "--skip-test-db"})
	}
	s.command = slices.Concat([]string{path}, common, []string{
		"--skip-networking", "--socket=" + s.path("socket"), "--pid-file=" + s.path("pid"), "--character-set-server=utf8mb4", "--max-connections=300",
	}, own, options)
	s.ready, s.crash = regexp.MustCompile(`ready for connections`), syscall.SIGKILL
	if err = s.run(initialize...); err == nil {
		err = s.Start()
	}
	m.Server, err = s.unless(err)
	return m, err
}

// DSN returns a connection string for github.com/go-sql-driver/mysql.
func (m MySQL) DSN(user, database string) string {
	return fmt.Sprintf("%s@unix(%s)/%s", user, m.path("socket"), database)
}
