package redistest

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const crlf = "\r\n"

// readCommand copies one RESP command to chunk, and returns its name and arguments.
func readCommand(r *bufio.Reader, chunk *bytes.Buffer) ([][]byte, error) {
	count, err := readLength(r, chunk, "*")
	if err != nil {
		return nil, err
	}
	var args [][]byte
	for range count {
		size, err := readLength(r, chunk, "$")
		if err != nil {
			return nil, err
		}
		start := chunk.Len()
		if _, err := io.CopyN(chunk, r, int64(size)+int64(len(crlf))); err != nil {
			return nil, err
		}
		args = append(args, chunk.Bytes()[start:][:size])
	}
	return args, nil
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

// readReply copies one RESP2 reply to out.
func readReply(r *bufio.Reader, out *bytes.Buffer) error {
	for left := 1; left > 0; left-- {
		line, err := r.ReadString('\n')
		if err != nil {
			return err
		}
		out.WriteString(line)
		if line[0] != '*' && line[0] != '$' {
			continue
		}
		switch size, err := strconv.Atoi(strings.TrimSpace(line[1:])); {
		case err != nil:
			return err
		case size < 0: // a null
		case line[0] == '*':
			left += size
		default:
			if _, err := io.CopyN(out, r, int64(size+len(crlf))); err != nil {
				return err
			}
		}
	}
	return nil
}
