// Package compat tests that the generated code and the Redis data of every release still work.
// The samples are under testdata/frozen.
package compat
