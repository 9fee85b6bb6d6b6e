// Package live tests what changes a running fleet: overrides, the eviction of a scope, and the log
// that an engineer reads meanwhile.
package live

//go:generate go tool cachegen
