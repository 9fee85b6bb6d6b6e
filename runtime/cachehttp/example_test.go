package cachehttp_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachehttp"
)

func ExampleHandler() {
	m, err := cache.New(cache.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()

	mux := http.NewServeMux() // on a port that only your operators can reach
	mux.Handle("/debug/cache/", cachehttp.Handler(m, cachehttp.Options{}))

	answer := httptest.NewRecorder()
	mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/debug/cache/", nil))
	fmt.Println(answer.Code, answer.Header().Get("Content-Type"))
	// Output: 200 text/html; charset=utf-8
}
