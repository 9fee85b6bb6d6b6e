package redistest

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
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
		words, err := readCommand(r, &chunk)
		if err != nil {
			return request{}, err
		}
		for i, word := range words {
			work = work || i == 0 && !housekeeping[word] && !isProbe(words)
			blocks = blocks || word == "block" && words[0] == "xread"
		}
	}
	return request{chunk: chunk.Bytes(), background: blocks || !work}, nil
}

// readCommand copies one RESP command to chunk and returns its first few words,
// in lower case and cut short.
func readCommand(r *bufio.Reader, chunk *bytes.Buffer) ([]string, error) {
	const maxWords, maxWordLen = 4, 16 // enough for XREAD COUNT n BLOCK
	count, err := readLength(r, chunk, "*")
	if err != nil {
		return nil, err
	}
	var words []string
	for range count {
		size, err := readLength(r, chunk, "$")
		if err != nil {
			return nil, err
		}
		start := chunk.Len()
		if _, err := io.CopyN(chunk, r, int64(size)+int64(len("\r\n"))); err != nil {
			return nil, err
		}
		if len(words) < maxWords {
			words = append(words, strings.ToLower(string(chunk.Bytes()[start:][:min(size, maxWordLen)])))
		}
	}
	return words, nil
}

func readLength(r *bufio.Reader, chunk *bytes.Buffer, marker string) (uint64, error) {
	line, err := r.ReadSlice('\n')
	if err != nil {
		return 0, err
	}
	chunk.Write(line)
	digits, ok := strings.CutPrefix(strings.TrimSpace(string(line)), marker)
	if !ok {
		return 0, fmt.Errorf("not a RESP command: %q", line)
	}
	return strconv.ParseUint(digits, 10, 31)
}
