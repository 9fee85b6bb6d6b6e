//go:build unix

// Command weights prints runtime/internal/key/fold.txt, from the collations of PostgreSQL and of
// the servers that it is given:
//
//	go run ./weights /usr/sbin/mariadbd /path/to/mysqld
//
// The table is a stored format, so this is a record of how it was made, and no step of a build.
package main

import (
	"database/sql"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/cachegen/cachegen/internal/databases"
)

const (
	lastBasic = 0xFFFF
	// Fold splits these syllables by arithmetic.
	firstHangul, lastHangul = 0xAC00, 0xD7A3
)

func main() {
	weights := map[string]map[rune][]string{}
	for _, program := range os.Args[1:] {
		if err := readWeights(program, weights); err != nil {
			log.Fatal(err)
		}
	}
	s := solver{}
	for c := range rune(unicode.MaxRune) {
		for _, same := range []string{norm.NFD.String(string(c)), string(unicode.ToLower(c)), string(unicode.ToUpper(c)), string(unicode.SimpleFold(c))} {
			if same != string(c) {
				s.equate([]rune{c}, []rune(same))
			}
		}
	}
	// Some pairs have a weight of their own, such as l and a middle dot. This has to agree with that.
	s.equate([]rune("l\u00b7"), []rune("l"))

	// A weight is one more symbol, above the characters.
	symbols := map[[2]string]rune{}
	for _, collation := range databases.Collations {
		if weights[collation] == nil {
			log.Fatalf("none of the servers has %s", collation)
		}
		for _, c := range slices.Sorted(maps.Keys(weights[collation])) {
			var text []rune
			for _, weight := range weights[collation][c] {
				name := [2]string{collation, weight}
				if symbols[name] == 0 {
					symbols[name] = unicode.MaxRune + 1 + rune(len(symbols))
				}
				text = append(text, symbols[name])
			}
			// The older collations give this weight to every character above the basic plane.
			if !slices.Equal(weights[collation][c], []string{"FFFD"}) {
				s.equate([]rune{c}, text)
			}
		}
	}
	pairs, err := readICUPairs()
	if err != nil {
		log.Fatal(err)
	}
	for _, pair := range pairs {
		s.equate(pair[:1], pair[1:])
	}
	s.equate([]rune{unicode.ReplacementChar}, nil)
	printTable(s)
}

func readWeights(program string, weights map[string]map[rune][]string) error {
	if err := os.Setenv("CACHEGEN_MYSQLD", program); err != nil {
		return err
	}
	server, err := databases.Launch("mysql", false)
	if err != nil {
		return err
	}
	defer server.Close()
	db, err := sql.Open(server.Address("root", "mysql"))
	if err != nil {
		return err
	}
	defer db.Close()
	for _, collation := range databases.Collations {
		if weights[collation] == nil {
			if weights[collation], err = databases.Weights(db, collation); err != nil {
				return err
			}
		}
	}
	return nil
}

func readICUPairs() ([][2]rune, error) {
	server, err := databases.Launch("postgres", false)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	db, err := sql.Open(server.Address("root", "postgres"))
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return databases.ICUPairs(db)
}

// printTable prints a line for each text, with the characters that fold to it.
func printTable(s solver) {
	sources := map[string][]rune{}
	for c := range rune(unicode.MaxRune) {
		text := string(slices.DeleteFunc(s.fold([]rune{c}), func(r rune) bool { return r > lastBasic }))
		usual := string(c)
		if c > lastBasic {
			usual = ""
		}
		if text != usual && (c < firstHangul || c > lastHangul) && !unicode.Is(unicode.Cs, c) {
			sources[text] = append(sources[text], c)
		}
	}
	for _, text := range slices.Sorted(maps.Keys(sources)) {
		for some := range slices.Chunk(sources[text], 24) {
			for _, c := range text {
				fmt.Printf("%x ", c)
			}
			fmt.Print("<")
			for _, c := range some {
				fmt.Printf(" %x", c)
			}
			fmt.Println()
		}
	}
}
