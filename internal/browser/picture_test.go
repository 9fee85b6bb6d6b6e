package browser

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/cachegen/cachegen/runtime/cache"
)

var picture = flag.String("picture", "", "where to write the README's picture")

// TestPicture shows a shop with two minutes of traffic, and one price that changes with no eviction.
func TestPicture(t *testing.T) {
	if *picture == "" {
		t.Skip("it runs only with -picture")
	}
	const length = 2 * time.Minute
	s, b := startService(t, map[string]cache.Override{"prices": {Verify: 0.05}}), openTab(t)
	began := time.Now()
	defer time.AfterFunc(length/2, func() { s.db.rise.Add(100) }).Stop()
	var shoppers sync.WaitGroup
	for seed := range uint64(6) {
		shoppers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			popular := rand.NewZipf(random, 1.5, 1, 400)
			for n := 0; time.Since(began) < length; n++ {
				id := int64(popular.Uint64()) + 1
				for _, shown := range []int64{id, 1 + id%5, 1 + id%11} {
					must(s.Product(ctx, shown))
				}
				must(s.Price(ctx, id, "EUR"))
				switch n % 6 {
				case 0:
					must(s.Search(ctx, fmt.Sprint("shirt ", id)))
				case 1, 2:
					must(s.Reviews(ctx, id))
				default:
					must(s.Stock(ctx, id))
				}
				wave := 1.4 + math.Sin(time.Since(began).Seconds()/11+float64(seed)/3)
				time.Sleep(time.Duration(wave * float64(15*time.Millisecond)))
			}
		})
	}
	shoppers.Wait()

	b.visit(s.url + "/read-only/")
	b.shows("Cached values have differed")
	eval[any](b, `document.querySelector(".site .quiet").remove()`) // it names this machine
	if err := os.WriteFile(*picture, b.screenshot(".since", 16), 0o644); err != nil {
		t.Fatal(err)
	}
}
