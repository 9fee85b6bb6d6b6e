// Package databases shows promise 5 on real PostgreSQL, MariaDB and SQLite. It is a module of its own,
// to keep their drivers out of ours. To run it on MySQL, set CACHEGEN_MYSQLD to the path of a mysqld.
//
// Packages values and names hold more readers for the tests. Command bench measures the feed, and
// command weights wrote the table by which text is folded.
package databases

//go:generate go tool cachegen ./...
