package directive

import (
	"fmt"
	"slices"
	"strings"
)

// form says what an option's value may be.
type form struct {
	flag     bool
	words    []string // fixed words, tried first; for a flag that can be inherited, "off"
	name     bool
	method   bool
	duration bool
	percent  bool
	expr     bool
	list     bool // of expressions
	tag      bool
	reads    bool
	example  string
}

var off = []string{"off"}

var forms = map[string]form{
	"name":       {words: off, name: true, example: "users"},
	"key":        {expr: true, list: true, example: "id"},
	"scope":      {words: off, expr: true, example: "tenant.From(ctx)"},
	"ttl":        {words: off, duration: true, expr: true, example: "10m"},
	"jitter":     {words: off, percent: true, example: "10%"},
	"local":      {words: off, duration: true, example: "10s"},
	"remote":     {words: []string{"on", "off"}, example: "off"},
	"null":       {words: off, duration: true, example: "30s"},
	"notfound":   {words: off, expr: true, example: "sql.ErrNoRows"},
	"notfoundif": {words: off, expr: true, example: "isMissing(err)"},
	"sync":       {words: []string{"none", "singleflight", "lock", "rwlock", "off"}, example: "lock"},
	"wait":       {words: off, duration: true, example: "5s"},
	"busy":       {words: []string{"load", "fail", "off"}, example: "fail"},
	"condition":  {expr: true, example: "id > 0"},
	"unless":     {expr: true, example: "len(result) > 20"},
	"force":      {expr: true, example: "fresh"},
	"tag":        {tag: true, example: "user(id)"},
	"reads":      {reads: true, example: "users.id(id)"},
	"shares":     {method: true, example: "Get"},
	"each":       {expr: true, example: "ids"},
	"only":       {expr: true, list: true, example: "find.ID"},
	"over":       {expr: true, example: "result.Items"},
	"match":      {expr: true, example: "result.ID"},
	"refresh":    {words: off, duration: true, example: "1m"},
	"idle":       {words: off, duration: true, example: "30m"},
	"stale":      {words: off, duration: true, example: "1h"},
	"staleif":    {words: off, expr: true, example: "isTemporary(err)"},
	"codec":      {words: []string{"json", "binary", "off"}, expr: true, example: "json"},
	"timeout":    {words: off, duration: true, example: "2s"},
	"decorator":  {words: off, example: "off"},
	"value":      {expr: true, list: true, example: "u"},
	"background": {flag: true},
	"positional": {flag: true},
	"immutable":  {flag: true},
	"compress":   {flag: true, words: off},
	"eventual":   {flag: true, words: off},
	"strict":     {flag: true, words: off},
	"rows":       {flag: true, words: off},
	"all":        {flag: true},
	"before":     {flag: true},
	"external":   {flag: true},
}

const configOptions = "name scope ttl jitter local remote null notfound notfoundif sync wait busy timeout refresh idle stale staleif codec compress eventual"

var optionsOf = map[Verb][]string{
	Import:    nil,
	Tx:        nil,
	None:      nil,
	Allow:     nil,
	As:        nil,
	Config:    strings.Fields(configOptions + " strict decorator rows"),
	Cacheable: strings.Fields(configOptions + " key only condition unless force tag reads over shares each match positional background immutable"),
	Put:       strings.Fields("name key scope condition each value unless"),
	Evict:     strings.Fields("name key scope condition each tag all rows before external"),
}

// habits maps the lower-case options of Spring Cache and JetCache to our spelling.
var habits = map[string]string{
	"allentries":       "write all, on an evict",
	"beforeinvocation": "write before, on an evict",
	"cachenames":       "write name=users",
	"cachename":        "write name=users",
	"value":            "write name=users to name the cache",
	"keygenerator":     "write the key as Go expressions, as in key=makeKey(id)",
	"cachemanager":     "pass the manager to the constructor",
	"cacheresolver":    "write name=users, and scope= to partition it",
	"expire":           "write ttl=10m",
	"timetolive":       "write ttl=10m",
	"localexpire":      "write local=10s",
	"cachenullvalue":   "write null=30s or null=off",
}

func unknownOption(verb Verb, name string) string {
	lower := strings.ToLower(name)
	if verb == Evict && name == "unless" {
		return "evict does not take unless; write condition= with the opposite test"
	}
	if verb != Cacheable && name == "reads" {
		return fmt.Sprintf("%s does not take reads; it belongs on cacheable, and a writer needs only evict rows", verb)
	}
	if hint, ok := habits[lower]; ok && !slices.Contains(optionsOf[verb], lower) {
		return fmt.Sprintf("%s does not take %s; %s", verb, name, hint)
	}
	if _, ok := forms[name]; ok {
		var verbs []string
		for _, v := range []Verb{Cacheable, Put, Evict} {
			if slices.Contains(optionsOf[v], name) {
				verbs = append(verbs, string(v))
			}
		}
		if verbs == nil {
			verbs = []string{string(Config)}
		}
		return fmt.Sprintf("%s does not take %s; it belongs on %s", verb, name, oneOf(verbs))
	}
	if near := nearest(lower, optionsOf[verb]); near != "" {
		return fmt.Sprintf("unknown option %q; write %s", name, near)
	}
	return fmt.Sprintf("unknown option %q; %s takes %s", name, verb, strings.Join(optionsOf[verb], ", "))
}

func oneOf(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// nearest returns the first candidate that word equals but for one slip of the keyboard.
func nearest(word string, candidates []string) string {
	if slices.Contains(candidates, word) {
		return word
	}
	for _, candidate := range candidates {
		if OneSlipApart(word, candidate) {
			return candidate
		}
	}
	return ""
}

// OneSlipApart reports whether two words differ by at most one letter, or by two that are swapped.
func OneSlipApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return swapped || len(a) <= 1 && len(b) <= 1
}
