// Package mistakes tests what only a running program can find: an eviction that fits no reader, a
// transaction that nobody ends, and an override that cannot be applied.
package mistakes

//go:generate go tool cachegen
