package harness

import (
	"maps"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/internal/redistest"
)

// unprompted are the commands that servers get while nobody calls the cache.
var unprompted = strings.Fields("info hello client cluster command ping replconf xread xrange xrevrange zscore")

// CommandsDuring returns how often each server ran each command during f, leaving out those that go
// on with no call. A test that counts on shared servers must not be parallel.
func CommandsDuring(servers []*redistest.Server, f func()) []map[string]int64 {
	counts := make([]map[string]int64, len(servers))
	for i, server := range servers {
		counts[i] = Must(server.CommandCounts())
	}
	f()
	for i, server := range servers {
		after := Must(server.CommandCounts())
		for name := range after {
			after[name] -= counts[i][name]
		}
		maps.DeleteFunc(after, func(name string, n int64) bool {
			name, _, _ = strings.Cut(name, "|")
			return n == 0 || slices.Contains(unprompted, name)
		})
		counts[i] = after
	}
	return counts
}
