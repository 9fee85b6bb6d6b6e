package key

import (
	_ "embed" // for foldTable
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// foldTable has lines of the form "TEXT < CHARACTERS", in hexadecimal: each character folds to the text.
// It joins the characters that Unicode 15 takes as one but for case and accents, and those that have one
// weight in a common collation of MariaDB 10.11, MySQL 9.6 or ICU 72. internal/databases/weights wrote it.
//
//go:embed fold.txt
var foldTable string

var folds = sync.OnceValue(func() map[rune]string {
	char := func(hex string) rune {
		n, _ := strconv.ParseInt(hex, 16, 32) // a test reads the whole table
		return rune(n)
	}
	folds := map[rune]string{}
	for line := range strings.Lines(foldTable) {
		to, from, _ := strings.Cut(line, "<")
		text := ""
		for hex := range strings.FieldsSeq(to) {
			text += string(char(hex))
		}
		for hex := range strings.FieldsSeq(from) {
			folds[char(hex)] = text
		}
	}
	return folds
})

// Fold gives one text to the values that a database may take as equal. To fold too much only evicts more.
// It is a stored format, and uses none of Go's Unicode tables, so it is the same under every Go.
//
// It does not cover the rules of one language, or an equality that holds only for several characters together.
func Fold(text string) string {
	folded := make([]byte, 0, len(text))
	for _, c := range text {
		folded = appendFolded(folded, c)
	}
	return usualForm(strings.Trim(string(folded), " "))
}

func appendFolded(folded []byte, c rune) []byte {
	const firstSyllable, lastSyllable, vowels, finals = 0xAC00, 0xD7A3, 21, 28
	if c >= firstSyllable && c <= lastSyllable { // Hangul equals the letters that it is made of
		n := c - firstSyllable
		folded = appendFolded(appendFolded(folded, 0x1100+n/(vowels*finals)), 0x1161+n/finals%vowels)
		if n%finals > 0 {
			folded = appendFolded(folded, 0x11A7+n%finals)
		}
		return folded
	}
	text, listed := folds()[c]
	if !listed && c <= 0xFFFF { // the older collations take all above that as equal
		text = string(c)
	}
	for _, b := range []byte(text) {
		// ß equals s in one collation, and ss in another.
		if b != 's' || len(folded) == 0 || folded[len(folded)-1] != 's' {
			folded = append(folded, b)
		}
	}
	return folded
}

var (
	integer   = regexp.MustCompile(`^(?:\+|(-))?0*([0-9]+)(?:\.0*)?$`)
	uuidSigns = strings.NewReplacer("-", "", "{", "", "}", "")
)

// usualForm spells an integer, a boolean or a UUID in one way. A reader may pass a string that the database converts.
func usualForm(text string) string {
	switch text {
	case "true":
		return "1"
	case "false":
		return "0"
	}
	if len(text) >= 32 {
		if hex := uuidSigns.Replace(text); len(hex) == 32 && strings.Trim(hex, "0123456789abcdef") == "" {
			return hex[:8] + "-" + hex[8:12] + "-" + hex[12:16] + "-" + hex[16:20] + "-" + hex[20:]
		}
	}
	if parts := integer.FindStringSubmatch(text); parts != nil {
		if parts[2] == "0" {
			return "0"
		}
		return parts[1] + parts[2]
	}
	return text
}
