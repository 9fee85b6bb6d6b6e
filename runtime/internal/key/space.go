// Package key builds every name that a manager uses in Redis. Their form is a stored format:
//
//	prefix:name[@source][/scope]:part:part         an entry
//	prefix:#all:name[@source][/scope]{copy}        the fence of a cache, or of one scope of it
//	prefix:#kind:kind[@source]{copy}               the fence of a kind of tag
//	prefix:#tag:kind[@source][/scope]:part:part    the fence of a tag
//	prefix:#table:table[@source]{copy}             the fence of all that is read from a table
//	prefix:#row:table[@source][:column:value]      the fence of any of its rows, or of those with a value
//	prefix:#feeds[@source]                         what the feeds of a source say of themselves
//	prefix:#lock:… and prefix:#reload:…            an entry's locks
//	prefix:#line{prefix:#lock:…}                   the process that has waited longest for a lock
//	prefix:#due:name[@source]:job                  a background schedule
//	prefix:#log                                    the log of writes
//	prefix:#end{prefix:#log}                       where the log ends, on one server
//	prefix:#shapes{prefix:#log}                    the shapes of the readers' keys and tags
//	prefix:#overrides{prefix:#log}                 the live overrides
//	prefix:#followers{prefix:#log}                 the processes that follow the log, while it is busy
//	prefix:#mark:{tag}                             how far one master's data has come
//	prefix:#probe:nonce{copy}                      for a moment, to find out whether Redis is sharded
//
// No cache name and no escaped text holds '#', so the two families cannot meet.
package key

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cachegen/cachegen/runtime/internal/keypart"
)

const (
	maxLen    = 200
	maxPrefix = 100 // a shortened key keeps its whole prefix
	// uncut is how much of a name shorten always keeps.
	uncut = maxLen - 1 - 2*sha256.Size - utf8.UTFMax
)

// Space is where one decorator's names live.
type Space struct {
	prefix string // with its colon
	source string // empty, or "@…"
	// database is source, less the name of a generic interface's instantiation.
	database string
}

// NewSpace returns the space of a manager.
func NewSpace(prefix string) Space { return Space{prefix: prefix + ":"} }

// From returns the space of one source within s. The source "" is s itself.
func (s Space) From(source string) Space {
	if source == "" {
		return s
	}
	text := string(keypart.AppendText(nil, source))
	text = "@" + strings.ReplaceAll(text, "@", "%40")
	s.source, s.database = s.source+text, s.database+text
	return s
}

// Named is From for an instantiation of a generic interface, which shares its rows with the others.
func (s Space) Named(name string) Space {
	s.source = s.From(name).source
	return s
}

// Database returns the space of the feeds that serve s.
func (s Space) Database() Space {
	s.source = s.database
	return s
}

// Prefix returns the text that every name starts with.
func (s Space) Prefix() string { return s.prefix }

// Source returns the text that tells s from the space of another source. It is "" for the default one.
func (s Space) Source() string { return s.source }

// Of undoes Source. Its result names caches and tags, but not rows.
func (s Space) Of(source string) Space { return Space{prefix: s.prefix, source: source} }

// Head returns the text that every key of the cache starts with.
func (s Space) Head(name string) string { return s.prefix + name + s.source }

// TagHead returns the text that every tag of the kind starts with.
func (s Space) TagHead(kind string) string { return s.prefix + "#tag:" + kind + s.source }

// Log returns the key of the log.
func (s Space) Log() string { return s.prefix + "#log" }

// End returns the key that names a recent last record of the log, which is in the slot of the log.
func (s Space) End() string { return s.prefix + "#end{" + s.Log() + "}" }

// Shapes returns the key of the published shapes, which is in the slot of the log.
func (s Space) Shapes() string { return s.prefix + "#shapes{" + s.Log() + "}" }

// Overrides returns the key of the live overrides, which is in the slot of the log.
func (s Space) Overrides() string { return s.prefix + "#overrides{" + s.Log() + "}" }

// Followers returns the key in which those who follow a busy log count each other. It is in the log's slot.
func (s Space) Followers() string { return s.prefix + "#followers{" + s.Log() + "}" }

// Marker returns the key of a marker. tag chooses its slot.
func (s Space) Marker(tag string) string { return s.prefix + "#mark:{" + tag + "}" }

// Probes returns new keys whose slots lie evenly over a Cluster.
func (s Space) Probes(nonce string) []string {
	return Target{Name: s.prefix + "#probe:" + nonce, Wide: true}.Keys()
}

// Lock returns the key of an entry's lock.
func (s Space) Lock(entry string) string { return s.beside("#lock:", entry) }

// Line returns the key that says who is next for an entry's lock, which is in the slot of the lock.
func (s Space) Line(entry string) string { return s.prefix + "#line{" + s.Lock(entry) + "}" }

// Reload returns the key that a process holds while it reloads an entry.
func (s Space) Reload(entry string) string { return s.beside("#reload:", entry) }

func (s Space) beside(family, entry string) string {
	return shorten(s.prefix + family + entry[len(s.prefix):])
}

// Schedule returns the key of the sorted set in which job's entries wait.
func (s Space) Schedule(name string, job uint64) string {
	return shorten(s.prefix + "#due:" + name + s.source + ":" + strconv.FormatUint(job, 16))
}

// shorten ends a long name in a hash of the whole.
func shorten(name string) string {
	if len(name) <= maxLen {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	keep := maxLen - 1 - hex.EncodedLen(len(sum))
	for !utf8.RuneStart(name[keep]) {
		keep--
	}
	return name[:keep] + "#" + hex.EncodeToString(sum[:])
}

// CheckPrefix says why prefix cannot start our keys.
func CheckPrefix(prefix string) error {
	if len(prefix) > maxPrefix {
		return fmt.Errorf("is %d bytes long; the limit is %d", len(prefix), maxPrefix)
	}
	// A brace would put every key on one Cluster slot, and spaces separate names in the log.
	unfit := func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(" {}#\uFFFD", r) }
	if strings.ContainsFunc(prefix, unfit) {
		return errors.New("must be printable text with no space, brace or '#'")
	}
	return nil
}

// CheckName says why name cannot name a cache or a kind of tag.
func CheckName(name string) error {
	unfit := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
	}
	if name == "" || strings.ContainsFunc(name, unfit) {
		return fmt.Errorf("%q is not a name; use letters, digits, '_', '-' and '.'", name)
	}
	return nil
}
