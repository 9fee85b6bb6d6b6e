// Package fleet tests, through generated code, what many processes on one Redis do to each other:
// the order in which they get a lock, and how they follow the log of writes.
package fleet

//go:generate go tool cachegen
