package conventions

import (
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/cachegen/cachegen/"

// layers lists the runtime from the bottom up. A package imports only from the lines above its own.
var layers = [][]string{
	{"internal/shape", "internal/entry", "internal/policy", "internal/report"},
	{"internal/codec", "internal/keypart", "internal/gate"},
	{"internal/key", "internal/mode", "cacheproto"},
	{"internal/local", "internal/backend"},
	{"internal/backend/memory", "internal/backend/redis/wire"},
	{"internal/engine", "internal/backend/redis"},
	{"cache"},
	{"decor", "cacheprom", "cacheotel"},
	{"decor/zstd"},
}

// owners lists the only packages of the product that may import a library.
var owners = map[string][]string{
	"github.com/allegro/bigcache": {"runtime/internal/local"},
	"github.com/maypok86/otter":   {"runtime/internal/local"},
	"github.com/klauspost":        {"runtime/decor/zstd"},
	"github.com/redis/go-redis":   {"runtime/cache", "runtime/internal/backend/redis", "runtime/internal/backend/redis/wire"},
	"github.com/prometheus":       {"runtime/cacheprom"},
	"go.opentelemetry.io":         {"runtime/cacheotel"},
	"google.golang.org/protobuf":  {"runtime/cacheproto"},
	"unsafe": {
		"runtime/internal/codec", "runtime/internal/shape", "runtime/internal/key", "runtime/internal/keypart",
	},
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer []string) bool {
		return slices.Contains(layer, strings.TrimPrefix(pkg, "runtime/"))
	})
}

func TestImportsGoOneWay(t *testing.T) {
	for path, text := range filesEndingIn(t, ".go") {
		rel, _ := filepath.Rel(root, filepath.Dir(path))
		pkg := filepath.ToSlash(rel)
		side, _, _ := strings.Cut(pkg, "/")
		if strings.HasSuffix(path, "_test.go") || side != "runtime" && side != "gen" && side != "cmd" {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, text, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			for library, allowed := range owners {
				if strings.HasPrefix(imported, library) && !slices.Contains(allowed, pkg) {
					t.Errorf("%s imports %s, which belongs in %v", path, imported, allowed)
				}
			}
			ours, ok := strings.CutPrefix(imported, module)
			switch {
			case !ok:
			case side != "runtime":
				if !strings.HasPrefix(ours, "gen") {
					t.Errorf("%s imports %s; the generator stands alone", path, ours)
				}
			case layerOf(ours) < 0 || layerOf(ours) >= layerOf(pkg):
				t.Errorf("%s imports %s, which is not in a lower layer", path, ours)
			}
		}
	}
}
