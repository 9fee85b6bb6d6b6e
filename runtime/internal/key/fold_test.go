package key

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"unicode"
)

// Each line is a folded text, and then values that fold to it.
func TestFrozenFolds(t *testing.T) {
	text, err := os.ReadFile("../../../testdata/frozen/folds.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		var values []string
		for quoted := range strings.SplitSeq(strings.TrimSpace(line), "\t") {
			value, err := strconv.Unquote(quoted)
			if err != nil {
				t.Fatalf("%s: %v", quoted, err)
			}
			values = append(values, value)
		}
		for _, value := range values {
			if got := Fold(value); got != values[0] {
				t.Errorf("%q folds to %q, want %q", value, got, values[0])
			}
		}
	}
}

// Were this to change, a process of one release would evict under other names than those of another read.
func TestFoldOfEveryCharacterIsFrozen(t *testing.T) {
	sum := sha256.New()
	for c := range rune(0x30000) {
		fmt.Fprintf(sum, "%x,", appendFolded(nil, c))
	}
	if got, want := fmt.Sprintf("%x", sum.Sum(nil)[:8]), "bc7d360dc0633fb0"; got != want {
		t.Errorf("the folds sum to %s, want %s", got, want)
	}
}

func TestOrdinaryValuesStayApart(t *testing.T) {
	values := []string{"", "-1", "1.5", "a b", "ab", "a-b", "a@b.c", "a@bc", "東京", "京都", "서울", "서운", "Иван", "Инна", "محمد", "أحمد", "राम", "रमा"}
	for n := range 1000 {
		values = append(values, fmt.Sprint(n+10))
	}
	for _, span := range [][2]rune{{'!', '@'}, {'a', 'z'}, {'가', '힣'}, {0x4E00, 0x9FFF}} {
		for c := span[0]; c <= span[1]; c++ {
			values = append(values, string(c))
		}
	}
	seen := map[string]string{}
	for _, value := range values {
		if other, ok := seen[Fold(value)]; ok {
			t.Errorf("%q and %q fold to one text", other, value)
		}
		seen[Fold(value)] = value
	}
}

func TestCasesFoldTogether(t *testing.T) {
	if unicode.Version != "15.0.0" {
		t.Skip("the table has the cases of Unicode 15")
	}
	for c := range rune(0x20000) {
		for _, other := range []rune{unicode.ToLower(c), unicode.ToUpper(c), unicode.SimpleFold(c)} {
			if other != c && Fold(string(other)) != Fold(string(c)) {
				t.Errorf("%U and %U fold apart", c, other)
			}
		}
	}
}
