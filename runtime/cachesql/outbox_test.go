package cachesql

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The rest of the package is tested on real databases, in internal/databases.

func TestConditionsChooseExactlyTheIDs(t *testing.T) {
	numbers := regexp.MustCompile(`\d+`)
	random := rand.New(rand.NewPCG(1, 2))
	for _, runs := range []int{0, 1, 2, 10, 100, 1500} {
		var ids []int64
		var last int64
		for range runs {
			last++ // a gap
			for range random.IntN(2 * shortestRange) {
				last++
				ids = append(ids, last)
			}
		}
		var chosen []int64
		for _, condition := range conditionsFor(ids) {
			var named []int64
			for _, text := range numbers.FindAllString(condition, -1) {
				n, _ := strconv.ParseInt(text, 10, 64)
				named = append(named, n)
			}
			if strings.HasPrefix(condition, "id IN") {
				chosen = append(chosen, named...)
				continue
			}
			for ends := range slices.Chunk(named, 2) {
				for id := ends[0]; id <= ends[1]; id++ {
					chosen = append(chosen, id)
				}
				if _, ours := slices.BinarySearch(ids, ends[1]+1); !ours {
					t.Fatalf("the row after %d, which InnoDB locks, is not ours", ends[1])
				}
			}
		}
		if slices.Sort(chosen); !slices.Equal(chosen, ids) {
			t.Fatalf("chose %v of %v", chosen, ids)
		}
	}
}
