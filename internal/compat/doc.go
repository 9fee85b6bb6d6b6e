// Package compat tests that the generated code and the Redis data of every release still work, and
// that a process of that release shares a Redis with one of today's. The samples are under
// testdata/frozen, and docs/contributing/testing.md says what they are.
package compat
