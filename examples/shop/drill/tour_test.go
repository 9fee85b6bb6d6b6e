package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
)

func TestTourServesThePageUntilItEnds(t *testing.T) {
	redistest.Start(t).Close() // skips the test where there is no redis-server
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- tour(ctx, out)
		_ = out.Close()
	}()
	var page string
	if _, err := fmt.Fscanf(bufio.NewReader(printed), "The cache's page: %s\n", &page); err != nil {
		t.Fatal(err, <-ended)
	}
	if !strings.HasPrefix(page, "http://127.0.0.1:") {
		t.Fatalf("%s is not on loopback", page)
	}
	get := func(url string) (string, error) {
		resp, err := http.Get(url)
		if err != nil {
			return "", err
		}
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		return string(body), err
	}
	if body, err := get(page); !strings.Contains(body, "bestSellers") {
		t.Errorf("the page lacks a cache: %v\n%s", err, body)
	}
	shop := []*instance{{url: strings.TrimSuffix(page, "/debug/cache/")}}
	if err := await(ctx, "traffic", func() (bool, error) {
		n, err := sum(http.DefaultClient, shop, "shop_db_queries_total")
		return n > 10, err
	}); err != nil {
		t.Error(err)
	}

	stop()
	if err := <-ended; err != nil {
		t.Error(err)
	}
	if _, err := get(page); err == nil {
		t.Error("the shop outlived the tour")
	}
}
