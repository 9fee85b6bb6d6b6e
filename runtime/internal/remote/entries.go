package remote

import "time"

// ClaimLife is how long a placeholder lasts unless Hold renews it.
const ClaimLife = 30 * time.Second

// Entry is what Redis holds at a key.
type Entry struct {
	Raw  string        // "" if nothing
	Left time.Duration // of its life, where that was asked for
}

// A Step is one thing to do to an entry, in a call of Exchange.
type Step op

// Peek returns the entry. Unless idle is 0, that is a read, which keeps the entry for so long.
func Peek(key string, idle time.Duration) Step {
	return Step(newOp(key, "read", millis(idle)))
}

// Claim is Peek, after leaving a placeholder if there is no token to take.
func Claim(key string, idle time.Duration) Step {
	return Step(newOp(key, "claim", millis(ClaimLife), millis(idle)))
}

// Seize gives the entry a new token, and returns a placeholder that has it.
func Seize(key string) Step { return Step(newOp(key, "seize", millis(ClaimLife))) }

// Hold renews a placeholder.
func Hold(key string) Step { return Step(newOp(key, "hold", millis(ClaimLife))) }

// Commit stores body, from entry.Format, if the entry's token is still token. An empty body
// deletes the entry instead. A reload leaves the idle time running.
func Commit(key, token, body string, keep, idle time.Duration, reload bool) Step {
	return Step(newOp(key, "commit", token, body, millis(keep), millis(idle), reload))
}

// Fences asks for the tokens of some fences, and makes them last for at least Life.
type Fences struct {
	Keys    []string
	Life    time.Duration
	Install bool // those that are missing
}

// Result is the outcome of a Step.
type Result struct {
	Entry
	Committed bool
}

func (c *connection) Exchange(steps []Step, fences Fences) ([]Result, []string, error) {
	ops := make([]op, 0, len(steps)+len(fences.Keys))
	for _, step := range steps {
		ops = append(ops, op(step))
	}
	fenceArgs := []any{"fence", millis(fences.Life), fences.Install}
	for _, fence := range fences.Keys {
		ops = append(ops, op{fence, fenceArgs})
	}
	replies, err := c.run(ops)
	if err != nil {
		return nil, nil, err
	}
	results, tokens := make([]Result, len(steps)), make([]string, len(fences.Keys))
	for i := range results {
		results[i] = Result{Entry{text(field(replies[i], 0)), duration(field(replies[i], 1))}, succeeded(replies[i])}
	}
	for i := range tokens {
		tokens[i] = text(replies[len(steps)+i])
	}
	return results, tokens, nil
}
