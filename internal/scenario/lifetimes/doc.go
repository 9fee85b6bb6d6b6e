// Package lifetimes tests refresh, idle, background, stale, computed ttls and codec=json through
// generated code: in process, on one server, on a Cluster, and with processes that are killed.
//
// The flag -full runs the tests with processes at full size, and holds them to their bounds on time.
package lifetimes

//go:generate go tool cachegen
