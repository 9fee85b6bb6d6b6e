// Package rows tests reads and evict rows against a database whose triggers and outbox are made up.
// It is not beside the other scenarios, since its feed needs the engine.
package rows

//go:generate go tool cachegen
