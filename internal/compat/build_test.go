package compat

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// BenchmarkBuild compares what 200 readers of distinct types add to a build with what they added in
// the first release: the processor time of compiling their package, and the size of the program.
func BenchmarkBuild(b *testing.B) {
	for name, star := range map[string]string{"pointers": "*", "structs": ""} {
		b.Run(name, func(b *testing.B) {
			today, release := newModule(b, checkout), newModule(b, unpackRelease(b))
			var times, sizes [2]float64
			for b.Loop() {
				for i, m := range []module{today, release} {
					baseTime, baseSize := m.build(1, star, m == release)
					took, size := m.build(201, star, m == release)
					times[i], sizes[i] = times[i]+(took-baseTime).Seconds(), sizes[i]+float64(size-baseSize)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(times[0]/times[1], "time/release")
			b.ReportMetric(sizes[0]/sizes[1], "size/release")
			b.ReportMetric(times[0]*1000/200/float64(b.N), "ms/reader")
			b.ReportMetric(sizes[0]/1000/200/float64(b.N), "kB/reader")
		})
	}
}

// build builds a program with n readers. If v1 is true, its decorator is as the first release wrote it.
func (m module) build(n int, star string, v1 bool) (compiling time.Duration, size int64) {
	each := func(format string) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, strings.ReplaceAll(format, "*Row", star+"Row")+"\n", i)
		}
		return text.String()
	}
	source := "package repo\nimport \"context\"\n" + each("type Row%[1]d struct { ID int64; Name%[1]d string; Tags []string }") +
		"type Repo interface {\n" + each("//cache:cacheable name=c%[1]d\nGet%[1]d(ctx context.Context, id int64) (*Row%[1]d, error)") + "}\n"
	m.write("repo/repo.go", []byte(source))
	m.write("main.go", []byte(`package main
		import ("example.com/m/repo"; "fmt"; "github.com/cachegen/cachegen/runtime/cache")
		func main() { m, _ := cache.New(cache.Options{}); fmt.Println(repo.NewCachedRepo(nil, m)) }`))
	if !v1 {
		m.generate()
	} else {
		m.write("repo/repo_cachegen.go", []byte(`package repo
			import ("context"; "github.com/cachegen/cachegen/runtime/cache"; "github.com/cachegen/cachegen/runtime/decor")
			func NewCachedRepo(next Repo, m *cache.Manager, opts ...cache.DecoratorOption) (Repo, error) {
				src, caches, err := decor.Bind(m, next, opts, declareRepo)
				return &cachedRepo{src: src, caches: caches}, err
			}
			type cachedRepo struct { src *decor.Source[Repo]; caches *repoCaches }
			`+each(`func (c *cachedRepo) Get%[1]d(ctx context.Context, id int64) (*Row%[1]d, error) { return c.caches.get%[1]d.Get(ctx, c.src, id) }`)+`
			type repoCaches struct {`+each(`get%[1]d *decor.Reader[Repo, int64, *Row%[1]d]`)+`}
			func declareRepo(p *decor.Plan) *repoCaches {
				caches := &repoCaches{}
				`+each(`c%[1]d := decor.Cache{Name: "c%[1]d", Layout: "$1", Parts: []any{nil}}
				caches.get%[1]d = decor.NewReader(p, decor.Read[int64, *Row%[1]d]{
					Cache: c%[1]d, Method: "Repo.Get%[1]d",
					Key: func(_ context.Context, k *decor.Key, id int64) { decor.Part(k, id) },
				}, func(ctx context.Context, src *decor.Source[Repo], id int64) (*Row%[1]d, error) { return src.Next.Get%[1]d(ctx, id) })`)+`
				return caches
			}`))
	}
	m.run("go", "build", "-o", "program", ".")
	m.write("repo/repo.go", []byte(source+"// "+rand.Text()+"\n")) // so that this package alone is compiled
	return m.run("go", "build", "./repo"), must(os.Stat(filepath.Join(m.dir, "program"))).Size()
}
