package redistest

import (
	"bufio"
	"bytes"
	"slices"
	"strings"
)

// request is the whole commands that a client sent together.
type request struct {
	chunk      []byte
	background bool // it is no part of any call
}

// housekeeping is what go-redis or a manager sends of its own accord.
var housekeeping = map[string]bool{
	"auth": true, "client": true, "cluster": true, "command": true,
	"hello": true, "readonly": true, "select": true,
	"ping": true, "xrevrange": true, "zscore": true,
}

// A conversation is what one connection has sent so far. A manager reads the log for a put, but also
// on each new connection, and on the one where it blocks for more. Only the first of those is part of a call.
type conversation struct{ worked, blocked bool }

// readRequest reads until the input pauses between two commands. A pipeline
// that takes several TCP reads thus stays one request, unless a read happens to
// end exactly where a command does.
func (c *conversation) readRequest(r *bufio.Reader) (request, error) {
	var chunk bytes.Buffer
	var work, blocks bool
	for more := true; more; more = r.Buffered() > 0 {
		args, err := readCommand(r, &chunk)
		if err != nil {
			return request{}, err
		}
		words := firstWords(args)
		if len(words) > 0 {
			follows := words[0] == "xrange" && (!c.worked || c.blocked)
			work = work || !housekeeping[words[0]] && !follows && !isUpkeep(args)
			blocks = blocks || words[0] == "xread" && slices.Contains(words, "block")
		}
	}
	c.worked, c.blocked = c.worked || work, c.blocked || blocks
	return request{chunk: chunk.Bytes(), background: blocks || !work}, nil
}

// isUpkeep reports whether the command is a script that a manager runs of its own accord: to publish
// its shapes, to read the overrides or the feeds, to count followers, or on a new connection. Its
// words are the script, one key, a nonce and the operation.
func isUpkeep(args [][]byte) bool {
	if len(args) <= 5 || string(args[2]) != "1" {
		return false
	}
	if op := string(args[5]); op != "published" {
		return slices.Contains([]string{"publish", "keeplog", "mark", "count"}, op)
	}
	return bytes.Contains(args[3], []byte(":#overrides")) || bytes.Contains(args[3], []byte(":#feeds"))
}

// firstWords returns the first few words of a command, in lower case and cut short.
func firstWords(args [][]byte) (words []string) {
	const maxWords, maxWordLen = 4, 16 // enough for XREAD COUNT n BLOCK
	for _, arg := range args[:min(len(args), maxWords)] {
		words = append(words, strings.ToLower(string(arg[:min(len(arg), maxWordLen)])))
	}
	return words
}
