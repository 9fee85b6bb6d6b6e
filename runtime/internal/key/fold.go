package key

import "strings"

// Fold gives one text to the values that a database may take as equal. To fold too much only evicts more.
func Fold(text string) string { return strings.ToLower(strings.TrimRight(text, " ")) }
