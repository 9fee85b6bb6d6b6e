package wire

import (
	"context"
	"errors"
	"net"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/runtime/internal/backend"
)

// A failure is why a call gave no answer. Its text has no key and no value.
type failure struct {
	text  string
	cause cause
}

type cause uint8

const (
	// broken is a connection that was closed, or whose login has expired. Another may work.
	broken cause = iota
	// silent is a call that ran out of time.
	silent
	// unfit is a server that answers, but can serve nothing now.
	unfit
	// refused is a working server that turned one command down.
	refused
	// moved is a key that another master of the Cluster has.
	moved
	// slow is a call that ran out of time with no sign that its server has failed.
	slow
	// spared is a call that was not made, or was cut off, because the breaker is open.
	spared
	closed
)

func (f *failure) Error() string { return backend.ErrUnavailable.Error() + ": " + f.text }
func (f *failure) Unwrap() error { return backend.ErrUnavailable }

var (
	errClosed      = &failure{"the manager is closed", closed}
	errConnecting  = &failure{"no connection was open within Options.Timeout", silent}
	errOverwhelmed = &failure{"no connection was free within Options.Timeout", slow}
)

func is(err error, c cause) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.cause == c
}

// Refused reports whether a working server turned a command down.
func Refused(err error) bool { return is(err, refused) || is(err, moved) }

// TooSlow reports whether a call ran out of time though its server works.
func TooSlow(err error) bool { return err != nil && is(err, slow) && !errors.Is(err, errOverwhelmed) }

// Spared reports whether err is due to an open breaker.
func Spared(err error) bool { return is(err, spared) }

// Graver returns the first of two errors, unless that is nil, or only spared while the second is not.
// What was spared can wait for its breaker, but the rest must be tried again.
func Graver(a, b error) error {
	if a == nil || b != nil && Spared(a) && !Spared(b) {
		return b
	}
	return a
}

// failure classifies an error of go-redis.
func (c *Client) failure(command string, err error) *failure {
	f := &failure{text: strings.ToUpper(command) + ": " + c.redact(err)}
	reply, answered := errors.AsType[redis.Error](err)
	if !answered {
		if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() || errors.Is(err, context.DeadlineExceeded) {
			f.cause = silent
			// The command was too large, or this process was kept from running. A ping will tell.
			if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "write" {
				f.cause = slow
			}
		}
		return f
	}
	switch code, _, _ := strings.Cut(reply.Error(), " "); code {
	case "NOAUTH", "WRONGPASS":
	case "MOVED", "ASK", "TRYAGAIN":
		if f.cause = moved; c.cluster == nil {
			f.cause, f.text = unfit, f.text+"; this is a node of a Cluster, so pass a *redis.ClusterClient"
		}
	case "LOADING", "BUSY", "READONLY", "MASTERDOWN", "CLUSTERDOWN", "UNBLOCKED":
		f.cause = unfit
	case "OOM", "WRONGTYPE", "NOSCRIPT", "MISCONF", "NOREPLICAS":
		f.cause = refused
	case "CROSSSLOT":
		f.cause, f.text = refused, f.text+"; this address spreads keys over several servers, so set Options.Sharded"
	default:
		f.cause, f.text = refused, f.text+"; cachegen needs Redis 7 or later, and the commands that docs/operations.md lists"
	}
	return f
}

// redact drops what Redis quotes of a command: keys and values stay out of logs.
func (c *Client) redact(err error) string {
	text, _, _ := strings.Cut(err.Error(), ", with args")
	words := strings.Fields(text)
	for i, word := range words {
		if strings.HasPrefix(strings.TrimLeft(word, "'\"`"), c.config.Space.Prefix()) {
			words[i] = "(key)"
		}
	}
	return strings.Join(words, " ")
}
