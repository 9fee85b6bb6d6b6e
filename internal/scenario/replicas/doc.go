// Package replicas tests Options.ReplicaLag against a source whose replica gets a write when the test says so.
package replicas

//go:generate go tool cachegen
