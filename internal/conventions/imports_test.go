package conventions

import (
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/cachegen/cachegen/"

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

// layers reads the picture in the manual, and returns the line of each package, counted from the bottom.
func layers(t *testing.T) map[string]int {
	page, err := os.ReadFile(filepath.Join(root, "docs", "contributing", "architecture.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, picture, _ := strings.Cut(string(page), "```layers\n")
	picture, _, _ = strings.Cut(picture, "```")
	lines, layerOf := strings.Split(picture, "\n"), map[string]int{}
	for i, line := range lines {
		for name := range strings.FieldsSeq(line) {
			pkg := "runtime/" + name
			if _, err := os.Stat(filepath.Join(root, pkg)); err != nil {
				pkg = "runtime/internal/" + name
			}
			if _, err := os.Stat(filepath.Join(root, pkg)); err != nil {
				t.Errorf("docs/contributing/architecture.md shows %s, which is no package", name)
			}
			layerOf[pkg] = len(lines) - i
		}
	}
	return layerOf
}

func TestImportsGoOneWay(t *testing.T) {
	layerOf := layers(t)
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
			case layerOf[ours] == 0 || layerOf[ours] >= layerOf[pkg]:
				t.Errorf("%s imports %s, which docs/contributing/architecture.md does not show on a lower line", path, ours)
			}
		}
	}
}
