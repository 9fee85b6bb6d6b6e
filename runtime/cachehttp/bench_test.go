package cachehttp

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/decor"
)

// busy returns a handler of 500 caches, each of which was read at every step of a whole window.
func busy(b *testing.B) *handler {
	m, err := cache.New(cache.Options{})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = m.Close() })
	type readers [500]*decor.Reader[int, int, int]
	src, caches, err := decor.Bind(m, 0, nil, func(p *decor.Plan) *readers {
		var made readers
		for i := range made {
			made[i] = decor.NewReader(p, decor.Read[int, int]{
				Cache: decor.Cache{Name: fmt.Sprint("cache", i)}, Method: fmt.Sprint("Repo.Get", i), Params: []string{"id"},
				Key: func(_ context.Context, k *decor.Key, id int) { decor.Part(k, id) },
			}, func(_ context.Context, _ *decor.Source[int], id int) (int, error) { return id, nil })
		}
		return &made
	})
	if err != nil {
		b.Fatal(err)
	}
	h := Handler(m, Options{Writable: true}).(*handler)
	h.sampler = &sampler{engine: h.engine}
	for at := -window; at < 0; at += sampleEvery {
		for _, r := range caches {
			for id := range 3 {
				_, _ = r.Get(context.Background(), src, int(at/time.Second)+id/2) // the source never fails
			}
		}
		s := takeSample(h.engine)
		s.at = at
		h.sampler.samples = append(h.sampler.samples, s)
	}
	return h
}

func Benchmark500Caches(b *testing.B) {
	h := busy(b)
	for _, c := range []struct{ name, query, accept string }{
		{"overview", "", "text/html"}, {"json", "", "application/json"}, {"cache", "cache=cache7", "text/html"}, {"key", "look=cache7&part=-5", "text/html"},
	} {
		b.Run(c.name, func(b *testing.B) {
			r := httptest.NewRequest(http.MethodGet, "/?"+c.query, nil)
			r.Header.Set("Accept", c.accept)
			var answer *httptest.ResponseRecorder
			for b.Loop() {
				answer = httptest.NewRecorder()
				if h.ServeHTTP(answer, r); answer.Code != http.StatusOK {
					b.Fatal(answer.Body)
				}
			}
			b.ReportMetric(float64(answer.Body.Len())/1024, "KiB/page")
		})
	}
	b.Run("sample", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			takeSample(h.engine)
		}
	})
}
