package redistest

import (
	"bufio"
	"bytes"
	"strings"
)

// request is the whole commands that a client sent together.
type request struct {
	chunk      []byte
	background bool // only housekeeping, a probe, or has a blocking XREAD
}

// housekeeping is what go-redis sends of its own accord.
var housekeeping = map[string]bool{
	"auth": true, "client": true, "cluster": true, "command": true,
	"hello": true, "readonly": true, "select": true,
}

// isProbe reports whether a command asks for one stream record by its id, as a follower of a
// stream does between its blocking reads.
func isProbe(words []string) bool {
	return words[0] == "xrange" && len(words) == 4 && words[2] == words[3]
}

// readRequest reads until the input pauses between two commands. A pipeline
// that takes several TCP reads thus stays one request, unless a read happens to
// end exactly where a command does.
func readRequest(r *bufio.Reader) (request, error) {
	var chunk bytes.Buffer
	var work, blocks bool
	for more := true; more; more = r.Buffered() > 0 {
		args, err := readCommand(r, &chunk)
		if err != nil {
			return request{}, err
		}
		words := firstWords(args)
		for i, word := range words {
			work = work || i == 0 && !housekeeping[word] && !isProbe(words)
			blocks = blocks || word == "block" && words[0] == "xread"
		}
	}
	return request{chunk: chunk.Bytes(), background: blocks || !work}, nil
}

// firstWords returns the first few words of a command, in lower case and cut short.
func firstWords(args [][]byte) (words []string) {
	const maxWords, maxWordLen = 4, 16 // enough for XREAD COUNT n BLOCK
	for _, arg := range args[:min(len(args), maxWords)] {
		words = append(words, strings.ToLower(string(arg[:min(len(arg), maxWordLen)])))
	}
	return words
}
