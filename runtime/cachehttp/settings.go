package cachehttp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/policy"
)

type setting struct {
	Name  string        `json:"name"`
	Value string        `json:"value"`
	From  engine.Origin `json:"from"`
	// Method names the readers that have it, unless all do.
	Method string `json:"method,omitempty"`
}

// Live reports whether it is not what the code says.
func (s setting) Live() bool {
	return s.From == engine.FromLive || s.From == engine.FromLiveAll || s.From == engine.FromNoFeed
}

// settingsOf has a row for each value that some reader has.
func settingsOf(known *knownCache) (settings []setting) {
	var distinct []engine.Setting
	methods, readers := map[engine.Setting][]string{}, known.methods()
	for _, c := range readers {
		for _, s := range c.InForce() {
			if methods[s] == nil {
				distinct = append(distinct, s)
			}
			methods[s] = append(methods[s], c.Declared().Method)
		}
	}
	for _, s := range distinct {
		shown := setting{Name: s.Name, Value: s.Value, From: s.From}
		if len(methods[s]) < len(readers) {
			shown.Method = strings.Join(methods[s], ", ")
		}
		after := len(settings)
		if i := slices.IndexFunc(settings, func(t setting) bool { return t.Name == s.Name }); i >= 0 {
			after = i + 1
		}
		settings = slices.Insert(settings, after, shown)
	}
	return settings
}

// describe puts an override into words. It returns "" for none.
func describe(o policy.Override) string {
	var fields []string
	add := func(set bool, format string, args ...any) {
		if set {
			fields = append(fields, fmt.Sprintf(format, args...))
		}
	}
	add(o.Disabled, "turned off")
	add(o.Enabled, "turned on")
	add(o.TTL != 0, "TTL %v", span(o.TTL))
	add(o.Local != 0, "LocalTTL %v", span(o.Local))
	add(o.Null != 0, "NullTTL %v", span(o.Null))
	add(o.Verify > 0, "Verify %v", o.Verify)
	add(o.Verify < 0, "Verify off")
	add(o.MaxLoads != 0, "MaxLoads %d", o.MaxLoads)
	return strings.Join(fields, ", ")
}
