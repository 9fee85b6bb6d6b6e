// Package hosted runs generated decorators on Redis as teams rent it: far away, behind TLS, tokens,
// Sentinels and proxies, under bursts, and with masters that fail, move or lose writes.
package hosted

//go:generate go tool cachegen
