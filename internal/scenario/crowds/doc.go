// Package crowds tests, through generated code, how calls and caches get on with each other: loads
// inside loads, MaxLoads, timeout, stale while the source hangs, and shares of the local tier.
package crowds

//go:generate go tool cachegen . ./earlier
