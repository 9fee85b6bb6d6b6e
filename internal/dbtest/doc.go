// Package dbtest starts real PostgreSQL and MariaDB or MySQL servers for tests and benchmarks. Each
// listens only on a socket in a directory of its own. It imports no driver, and needs Unix.
package dbtest
