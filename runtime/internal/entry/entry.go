// Package entry is the stored form of a value in Redis, and the judge of its age.
//
// Version 1 is one printable line and a body:
//
//	cg1TOKEN[@ENDIDLE] SUM KIND FINGERPRINT LIFE KEEP JOB LEAD ARGS TOKENS [FENCE…]\nBODY
//
// A script writes what stands before the first space: the token and, under idle, two times on
// Redis's clock. A placeholder is "cg1TOKEN?". SUM covers the key and all that follows it. LIFE
// and KEEP are milliseconds. TOKENS are those of the entry's fences, run together; the FENCEs name
// the last of them, which come from the result. BODY is LEAD bytes of JSON frame, ARGS bytes of
// arguments, and the payload. Numbers are hexadecimal.
package entry

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

const (
	magic = "cg1"
	// TokenLen is the length of every token.
	TokenLen = 16
	// PlaceholderLen is the length of a placeholder. An entry is longer.
	PlaceholderLen = len(magic) + TokenLen + 1

	jsonArgs  = `,"args":`
	jsonValue = `,"value":`
)

// Kind says what a method returned.
type Kind byte

// All kinds but Value are nulls.
const (
	Value    Kind = 'v'
	Nil      Kind = 'n' // the zero value of the result
	NilFirst Kind = 't' // a nil first result that needs its payload: a typed nil, or more results
	NilInMap Kind = 'm' // a nil that a batch's map held
	NotFound Kind = 'e' // the notfound error
	Absent   Kind = 'a' // left out of a batch's answer
	Gap      Kind = 'g' // a nil with no error in a positional batch's answer
)

// HasPayload reports whether the kind carries encoded results.
func (k Kind) HasPayload() bool { return k == Value || k == NilFirst }

// Missing reports whether a reader of one key answers the kind with its notfound error.
func (k Kind) Missing() bool { return k == NotFound || k == Absent || k == Gap }

func (k Kind) known() bool {
	return k.HasPayload() || k == Nil || k == NilInMap || k.Missing()
}

// Entry is a stored value.
type Entry struct {
	Kind        Kind
	Fingerprint uint64
	Life        time.Duration // how long it is good
	Keep        time.Duration // how long it stays: Life, and then the stale time
	Tokens      string
	Late        []string // the keys of the fences that were made from the result
	Job         uint64   // who can read Args; 0 if the entry is not reloaded on schedule
	Args        string
	Payload     string
}

// Errors of Parse.
var (
	ErrPlaceholder = errors.New("the entry is being loaded")
	ErrCorrupt     = errors.New("the entry is corrupt, or in an unknown format")
)

// Token returns the token of a stored value or placeholder, or "" if raw is neither.
func Token(raw string) string {
	if len(raw) <= len(magic)+TokenLen || raw[:len(magic)] != magic {
		return ""
	}
	return raw[len(magic) : len(magic)+TokenLen]
}

// Format returns the stored form of e from its first space on. If wholeKey is not empty, the body
// is a JSON object that holds it, and Args and Payload must be JSON.
func (e *Entry) Format(key, wholeKey string) string {
	var lead, middle, tail string
	payload := e.Payload
	if wholeKey != "" {
		lead, middle, tail = `{"key":`+quote(wholeKey), jsonValue, "}"
		if e.Job != 0 {
			lead += jsonArgs
		}
		if !e.Kind.HasPayload() {
			payload = "null"
		}
	}
	head := append(make([]byte, 0, 128), byte(e.Kind))
	for _, n := range [...]uint64{e.Fingerprint, millis(e.Life), millis(e.Keep), e.Job, uint64(len(lead)), uint64(len(e.Args))} {
		head = strconv.AppendUint(append(head, ' '), n, 16)
	}
	head = append(append(head, ' '), e.Tokens...)
	for _, fence := range e.Late {
		head = append(append(head, ' '), fence...)
	}
	rest := string(head) + "\n" + lead + e.Args + middle + payload + tail
	return " " + strconv.FormatUint(checksum(key, rest), 16) + " " + rest
}

// Parse reads what Redis holds at key. The entry's strings are parts of raw.
func Parse(key, raw string) (Entry, error) {
	if Token(raw) == "" {
		return Entry{}, ErrCorrupt
	}
	in := fields{rest: raw[len(magic)+TokenLen:]}
	if in.rest == "?" {
		return Entry{}, ErrPlaceholder
	}
	in.word() // the script's times
	if sum := in.number(); sum != checksum(key, in.rest) {
		return Entry{}, ErrCorrupt
	}
	head, body, _ := strings.Cut(in.rest, "\n")
	in.rest = head
	kind := in.word()
	e := Entry{Fingerprint: in.number(), Life: in.duration(), Keep: in.duration(), Job: in.number()}
	lead, args := in.number(), in.number()
	e.Tokens = in.word()
	if in.rest != "" {
		e.Late = strings.Split(in.rest, " ")
	}
	size := uint64(len(body))
	if in.bad || len(kind) != 1 || !Kind(kind[0]).known() || lead > size || args > size-lead {
		return Entry{}, ErrCorrupt
	}
	e.Kind, e.Args, e.Payload = Kind(kind[0]), body[lead:lead+args], body[lead+args:]
	if lead > 0 {
		e.Payload = strings.TrimSuffix(strings.TrimPrefix(e.Payload, jsonValue), "}")
	}
	if !e.Kind.HasPayload() {
		e.Payload = ""
	}
	return e, nil
}

// checksum covers the key too, so that an entry copied to another key is a miss.
func checksum(key, rest string) uint64 {
	return uint64(uint32(xxhash.Sum64String(key)) ^ uint32(xxhash.Sum64String(rest)))
}

func millis(d time.Duration) uint64 { return uint64(d.Milliseconds()) }

func quote(s string) string {
	var text strings.Builder
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s) // a string always encodes
	return strings.TrimSuffix(text.String(), "\n")
}

type fields struct {
	rest string
	bad  bool
}

func (f *fields) word() (word string) {
	word, f.rest, _ = strings.Cut(f.rest, " ")
	return word
}

func (f *fields) number() uint64 {
	n, err := strconv.ParseUint(f.word(), 16, 64)
	f.bad = f.bad || err != nil
	return n
}

func (f *fields) duration() time.Duration {
	return time.Duration(f.number()) * time.Millisecond
}
