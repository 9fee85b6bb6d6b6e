package app_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cachegen/cachegen/examples/shop/app"
	"github.com/cachegen/cachegen/examples/shop/store"
)

func TestServesAloneAndFollowsSQL(t *testing.T) {
	path := filepath.Join(t.TempDir(), "shop.db")
	ctx, stop := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	ended := make(chan error)
	go func() {
		err := app.Run(ctx, []string{"-addr=127.0.0.1:0", "-db=" + path}, out)
		_ = out.Close()
		ended <- err
	}()
	defer func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}()
	var url string
	if _, err := fmt.Fscanf(printed, "serving on %s\n", &url); err != nil {
		t.Fatal(err)
	}
	// The deadline is short of the entry's 60 s.
	await := func(page, want string) {
		t.Helper()
		for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
			resp, err := http.Get(url + page)
			if err != nil {
				t.Fatal(err)
			}
			body, _ := io.ReadAll(resp.Body)
			resp.Body.Close()
			if strings.Contains(string(body), want) {
				return
			}
			if time.Now().After(deadline) {
				t.Fatalf("%s lacks %s:\n%s", page, want, body)
			}
		}
	}

	await("/items/1", `"price":1001`)
	await("/metrics", `cachegen_reads_total{cache="items",result="miss"} 1`)
	db, err := store.Open(ctx, path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.SQL().Exec("UPDATE items SET price = 499 WHERE id = 1"); err != nil {
		t.Fatal(err)
	}
	await("/items/1", `"price":499`)
}
