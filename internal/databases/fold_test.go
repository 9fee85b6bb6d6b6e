//go:build unix

package databases

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode"
)

// foldTogether fails unless the two texts of each pair fold to one.
func foldTogether(t *testing.T, pairs [][2]string) {
	var texts []string
	for _, pair := range pairs {
		texts = append(texts, "x"+pair[0]+"x", "x"+pair[1]+"x")
	}
	fold := exec.Command("go", "run", "./runtime/internal/key/testdata/fold")
	fold.Dir, fold.Stdin, fold.Stderr = "../..", bytes.NewReader(must(json.Marshal(texts))), os.Stderr
	check(json.Unmarshal(must(fold.Output()), &texts))
	var apart [][2]string
	for i, pair := range pairs {
		if texts[2*i] != texts[2*i+1] {
			apart = append(apart, pair)
		}
	}
	if len(apart) > 0 || len(pairs) < 1000 {
		t.Errorf("%d of %d pairs fold apart, such as %+q", len(apart), len(pairs), apart[:min(len(apart), 30)])
	}
}

func TestCharactersOfOneWeightFoldTogether(t *testing.T) {
	on(t, "mysql", func(t *testing.T, s *site) {
		var pairs [][2]string
		for _, collation := range Collations {
			weights := must(Weights(s.db, collation))
			characters := slices.Sorted(maps.Keys(weights))
			first := map[string]string{"": ""}
			for _, c := range characters {
				all := strings.Join(weights[c], " ")
				if _, known := first[all]; !known {
					first[all] = string(c)
				}
			}
			for _, c := range characters {
				all := strings.Join(weights[c], " ")
				if all == "FFFD" { // the older collations' weight for every character above the basic plane
					continue
				}
				// A character with several weights also equals the characters that have one of them each.
				parts, whole := "", true
				for _, weight := range weights[c] {
					parts, whole = parts+first[weight], whole && first[weight] != ""
				}
				if !whole {
					parts = first[all]
				}
				if parts != string(c) {
					pairs = append(pairs, [2]string{string(c), parts})
				}
			}
		}
		foldTogether(t, pairs)
	})
}

func TestCharactersThatICUTakesAsEqualFoldTogether(t *testing.T) {
	on(t, "postgres", func(t *testing.T, s *site) {
		var pairs [][2]string
		for _, pair := range must(ICUPairs(s.db)) {
			// A server with a later Unicode than Go's has characters that the table does not know.
			if unicode.IsGraphic(pair[0]) || unicode.Is(unicode.Cf, pair[0]) {
				pairs = append(pairs, [2]string{string(pair[0]), string(pair[1])})
			}
		}
		foldTogether(t, pairs)
	})
}
