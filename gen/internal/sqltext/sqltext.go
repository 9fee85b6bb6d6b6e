// Package sqltext writes the SQL that installs a feed in a database, and the SQL that removes it.
//
// What it installs is a stored format, which package cachesql reads. A named feed adds "_name" to
// each of the three tables.
//
//	cachegen_outbox   id, tbl, col, val: one row for each thing to evict
//	    col is NULL   all that is read from the table tbl
//	    col is ''     some row has changed; in MySQL, val is 'delete' if one was deleted
//	    otherwise     a row that has, or had, the text val in the column col
//	cachegen_reads    one row for each column that triggers watch, and one with col '' for each table
//	    exact         set by the poller: 1 if the column's text can be matched with a reader's
//	    cascades      set by the poller: the tables that a delete changes without firing a trigger
//	cachegen_feed     one row: the format's version, the feed's owner, and the poller's lease
package sqltext

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	version = 1
	// longestValue is the most bytes of a value that a follower matches. Triggers keep just enough
	// of a longer one to show that it is longer.
	longestValue = 2048
)

// A Read is what one reads option names. Schema may be "", and Column is "" for any row.
type Read struct{ Schema, Table, Column string }

type dialect interface {
	// check says why the database cannot watch r.
	check(r Read) error
	install(s *script, f feed, tables []table)
	drop(s *script, f feed, tables []table)
}

var dialects = map[string]dialect{"postgres": postgres{}, "mysql": mysql, "sqlite": sqlite}

// Install returns the SQL that makes a feed watch reads, and nothing else. The feed "" is the default.
func Install(dialect, feed string, reads []Read) (string, error) {
	d, f, tables, err := plan(dialect, feed, reads)
	if err != nil {
		return "", err
	}
	var s script
	s.line("-- Written by cachegen -sql %s%s. It can be run again, and it replaces an earlier version.", dialect, f.flag())
	d.install(&s, f, tables)
	return s.String(), nil
}

// Drop returns the SQL that removes what Install made.
func Drop(dialect, feed string, reads []Read) (string, error) {
	d, f, tables, err := plan(dialect, feed, reads)
	if err != nil {
		return "", err
	}
	var s script
	s.line("-- Written by cachegen -sql-drop %s%s. It can be run again.", dialect, f.flag())
	d.drop(&s, f, tables)
	return s.String(), nil
}

// feedName has no "__", which ends the feed's part of a trigger's name.
var feedName = regexp.MustCompile(`^([a-z0-9]+([_-][a-z0-9]+)*)?$`)

const longestFeedName = 20

func plan(dialectName, name string, reads []Read) (dialect, feed, []table, error) {
	d, f := dialects[dialectName], feed(name)
	if d == nil {
		return nil, "", nil, fmt.Errorf("%q is not a dialect; use postgres, mysql or sqlite", dialectName)
	}
	if !feedName.MatchString(name) || len(name) > longestFeedName {
		return nil, "", nil, fmt.Errorf("%q cannot name a feed; use up to %d lower-case letters and digits, with one '_' or '-' between words", name, longestFeedName)
	}
	bySpelling := map[string]table{}
	for _, r := range reads {
		t := table{schema: r.Schema, name: r.Table}
		if err := errors.Join(checkNames(r), d.check(r)); err != nil {
			return nil, "", nil, fmt.Errorf("cannot watch %q: %w", t.spelling(), err)
		}
		t.trigger, t.columns = f.triggerOf(t), bySpelling[t.spelling()].columns
		if i, found := slices.BinarySearch(t.columns, r.Column); !found && r.Column != "" {
			t.columns = slices.Insert(t.columns, i, r.Column)
		}
		bySpelling[t.spelling()] = t
	}
	var tables []table
	for _, spelling := range slices.Sorted(maps.Keys(bySpelling)) {
		tables = append(tables, bySpelling[spelling])
	}
	return d, f, tables, nil
}

func checkNames(r Read) error {
	if r.Table == "" {
		return errors.New("the table has no name")
	}
	for _, name := range []string{r.Schema, r.Table, r.Column} {
		if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || strings.Contains(name, ".") {
			return fmt.Errorf("the name %q must be printable text with no dot", name)
		}
	}
	return nil
}

// A feed is the name of one outbox and its triggers.
type feed string

func (f feed) named(base string) string {
	if f == "" {
		return base
	}
	return base + "_" + string(f)
}

func (f feed) outbox() string { return f.named("cachegen_outbox") }
func (f feed) reads() string  { return f.named("cachegen_reads") }
func (f feed) state() string  { return f.named("cachegen_feed") }

// triggers returns what the names of the feed's triggers, and of no other feed's, start with.
func (f feed) triggers() string { return f.named("cachegen") + "__" }

func (f feed) flag() string {
	if f == "" {
		return ""
	}
	return " -feed " + string(f)
}

var notWord = regexp.MustCompile(`[^a-z0-9]+`)

// triggerOf returns a name that needs no escaping, and leaves 11 of PostgreSQL's 63 bytes for an ending.
func (f feed) triggerOf(t table) string {
	hint := notWord.ReplaceAllString(strings.ToLower(t.name), "_")
	sum := sha256.Sum256([]byte(t.spelling()))
	return f.triggers() + hint[:min(len(hint), 12)] + "_" + hex.EncodeToString(sum[:4])
}

// A table is one that is read, with the columns that it is read by.
type table struct {
	schema, name string
	columns      []string
	// trigger is what the names of its triggers start with.
	trigger string
}

// spelling returns the name by which readers know the table.
func (t table) spelling() string {
	if t.schema == "" {
		return t.name
	}
	return t.schema + "." + t.name
}

// beside returns the quoted name of something in the table's schema.
func (t table) beside(name string, quote func(string) string) string {
	if t.schema == "" {
		return quote(name)
	}
	return quote(t.schema) + "." + quote(name)
}

// watched returns the table's rows in cachegen_reads, by col.
func (t table) watched() []string { return append([]string{""}, t.columns...) }

type script struct{ strings.Builder }

func (s *script) line(format string, args ...any) { fmt.Fprintf(s, format+"\n", args...) }

func doubleQuote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
func singleQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
