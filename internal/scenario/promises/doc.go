// Package promises forces the schedules in which a cache could lose an eviction, through
// generated decorators on real Redis servers.
package promises

//go:generate go tool cachegen
