package gen_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/go/packages"

	"github.com/cachegen/cachegen/gen"
)

func repoSource(name string, methods int) []byte {
	src := `package repo

import (
	"context"
	"database/sql"
	"net/http"
	"time"
)

type User struct {
	ID      int64
	Name    sql.NullString
	Header  http.Header
	Created time.Time
}

//cache:config ttl=10m notfound=sql.ErrNoRows
type Repo interface {
`
	for i := range methods / 2 {
		src += fmt.Sprintf(`	//cache:cacheable name=%[2]s%[1]d condition=id > 0 tag=%[2]s(result.ID)
	Get%[1]d(ctx context.Context, org string, id int64) (*User, error)
	//cache:put name=%[2]s%[1]d key=org, u.ID
	//cache:evict tag=%[2]s(u.ID)
	Save%[1]d(ctx context.Context, org string, u *User) (*User, error)
`, i, name)
	}
	return []byte(src + "}\n")
}

// BenchmarkGenerate reports Generate's time over that of one type-checking load of the same packages.
// The load is cheapest on a first run, before there is any output.
func BenchmarkGenerate(b *testing.B) {
	for _, size := range []struct{ packages, methods int }{{30, 10}, {1, 20}} {
		for _, run := range []string{"first", "again"} {
			b.Run(fmt.Sprintf("packages=%d/methods=%d/%s", size.packages, size.packages*size.methods, run), func(b *testing.B) {
				s := newScratch(b)
				for i := range size.packages {
					s.write(fmt.Sprintf("p%d/repo.go", i), repoSource(fmt.Sprintf("users%d.", i), size.methods))
				}
				if run == "again" {
					s.generate()
				}
				compareWithLoad(b, s.dir, size.packages)
			})
		}
	}
}

func compareWithLoad(b *testing.B, dir string, count int) {
	load := func() time.Duration {
		start := time.Now()
		mode := packages.NeedName | packages.NeedFiles | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo
		loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: mode}, "./...")
		if err != nil || len(loaded) != count || packages.PrintErrors(loaded) > 0 {
			b.Fatalf("loaded %d packages: %v", len(loaded), err)
		}
		return time.Since(start)
	}
	generate := func() time.Duration {
		start := time.Now()
		generated, err := gen.Generate(b.Context(), gen.Config{Dir: dir}, "./...")
		if err != nil || len(generated) != count || len(generated[0].Files) != 1 {
			b.Fatalf("generated %v: %v", generated, err)
		}
		return time.Since(start)
	}
	load() // fills the build cache
	var loading, generating time.Duration
	for b.Loop() {
		loading += load()
		generating += generate()
	}
	b.ReportMetric(float64(generating)/float64(b.N), "ns/op")
	b.ReportMetric(float64(generating)/float64(loading), "generate/load")
}

// BenchmarkGenerateInModule times go generate's run in one package of a module with many others.
// Only the last case has an evict whose reader is in one of those.
func BenchmarkGenerateInModule(b *testing.B) {
	filler := []byte("package filler\n\n" + strings.Repeat("// A comment.\nvar _ = []string{\"one\", \"two\", \"three\", \"four\", \"five\", \"six\"}\n", 120))
	for _, size := range []struct {
		files     int
		neighbour bool
	}{{0, false}, {1000, false}, {10000, false}, {1000, true}} {
		b.Run(fmt.Sprintf("files=%d/neighbour=%t", size.files, size.neighbour), func(b *testing.B) {
			s := newScratch(b)
			for i := range size.files {
				s.write(fmt.Sprintf("filler%d/file%d.go", i/10, i), filler)
			}
			s.write("users/repo.go", repoSource("users", 20))
			s.write("orders/repo.go", repoSource("orders", 20))
			if size.neighbour {
				s.write("users/admin.go", []byte("package repo\n\ntype Admin interface {\n//cache:evict name=orders0 all\nReset()\n}\n"))
			}
			generate := func() {
				generated, err := gen.Generate(b.Context(), gen.Config{Dir: filepath.Join(s.dir, "users")})
				if err != nil || len(generated[0].Diagnostics) > 0 {
					b.Fatalf("generated %v: %v", generated, err)
				}
			}
			generate() // fills the build cache
			for b.Loop() {
				generate()
			}
		})
	}
}
