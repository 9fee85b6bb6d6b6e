package gen_test

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/tools/go/packages"

	"github.com/cachegen/cachegen/gen"
)

func repoSource(methods int) []byte {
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
		src += fmt.Sprintf(`	//cache:cacheable name=users%d condition=id > 0 tag=user(result.ID)
	Get%[1]d(ctx context.Context, org string, id int64) (*User, error)
	//cache:put name=users%[1]d key=org, u.ID
	//cache:evict tag=user(u.ID)
	Save%[1]d(ctx context.Context, org string, u *User) (*User, error)
`, i)
	}
	return []byte(src + "}\n")
}

// BenchmarkGenerate reports Generate's time over that of one type-checking load of the same packages,
// and over that of a bare load: of their source with no output, which is the least a generator could do.
func BenchmarkGenerate(b *testing.B) {
	for _, size := range []struct{ packages, methods int }{{30, 10}, {1, 20}} {
		b.Run(fmt.Sprintf("packages=%d/methods=%d", size.packages, size.packages*size.methods), func(b *testing.B) {
			with, without := newScratch(b), newScratch(b)
			for i := range size.packages {
				with.write(fmt.Sprintf("p%d/repo.go", i), repoSource(size.methods))
				without.write(fmt.Sprintf("p%d/repo.go", i), repoSource(size.methods))
			}
			load := func(s scratch) {
				mode := packages.NeedName | packages.NeedFiles | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo
				loaded, err := packages.Load(&packages.Config{Dir: s.dir, Mode: mode}, "./...")
				if err != nil || len(loaded) != size.packages || packages.PrintErrors(loaded) > 0 {
					b.Fatalf("loaded %d packages: %v", len(loaded), err)
				}
			}
			generate := func() {
				generated, err := gen.Generate(b.Context(), gen.Config{Dir: with.dir}, "./...")
				if err != nil || len(generated) != size.packages || len(generated[0].Files) != 1 {
					b.Fatalf("generated %v: %v", generated, err)
				}
			}
			timed := func(f func()) float64 {
				start := time.Now()
				f()
				return time.Since(start).Seconds()
			}
			with.generate()
			load(with)
			load(without)
			var loading, bare, generating float64
			for b.Loop() {
				loading += timed(func() { load(with) })
				bare += timed(func() { load(without) })
				generating += timed(generate)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(1000*generating/float64(b.N), "generate-ms")
			b.ReportMetric(generating/loading, "generate/load")
			b.ReportMetric(generating/bare, "generate/bare-load")
		})
	}
}
