// Package filters tests, through generated code, the readers that take a filter struct, the lists
// that are tagged by their rows, and the batches that answer by position.
package filters

//go:generate go tool cachegen
