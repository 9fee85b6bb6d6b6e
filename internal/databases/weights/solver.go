//go:build unix

package main

import (
	"log"
	"slices"
	"unicode"
)

// A solver finds a folding under which given texts are equal. It has what replaces each symbol that does not stay.
type solver map[rune][]rune

// fold makes one s of several, since ß equals s in one collation and ss in another.
func (s solver) fold(text []rune) (folded []rune) {
	for _, c := range text {
		if by, ok := s[c]; ok {
			folded = append(folded, s.fold(by)...)
		} else {
			folded = append(folded, c)
		}
	}
	return slices.CompactFunc(folded, func(a, b rune) bool { return a == 's' && b == 's' })
}

// equate replaces symbols until a and b fold to one text.
func (s solver) equate(left, right []rune) {
	for {
		a, b := s.fold(left), s.fold(right)
		for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
			a, b = a[1:], b[1:]
		}
		for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
			a, b = a[:len(a)-1], b[:len(b)-1]
		}
		both := slices.Concat(a, b)
		if len(both) == 0 {
			return
		}
		rarest := slices.MaxFunc(both, func(x, y rune) int { return rarity(x) - rarity(y) })
		if !slices.Contains(a, rarest) {
			a, b = b, a
		}
		i := slices.Index(a, rarest)
		switch {
		case len(a) == 1 && !slices.Contains(b, rarest):
			s[rarest] = b
		case len(a) == len(b) && b[i] != rarest:
			s[rarest] = b[i : i+1]
		case len(b) == 1 && b[0] > unicode.MaxASCII && !slices.Contains(a, b[0]):
			s[b[0]] = a
		default:
			s[rarest] = nil
		}
		if rarest <= unicode.MaxASCII && unicode.IsPrint(rarest) && !unicode.IsUpper(rarest) {
			log.Printf("%q becomes %q, since %U equals %U", rarest, string(s[rarest]), left, right)
		}
	}
}

// rarity is higher for the symbol that should give way.
func rarity(c rune) int {
	if unicode.Is(unicode.Radical, c) { // keys should show the ideograph
		return lastBasic * 2
	}
	if unicode.IsUpper(c) {
		return int(unicode.ToLower(c))*2 + 1 + int(c>>7)
	}
	return int(c) * 2
}
