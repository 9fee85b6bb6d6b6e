package backend

import (
	"context"
	"time"
)

// A Notice is a text that one process leaves for the others.
type Notice struct {
	Text string
	// Life is how long it stays, on Redis's clock.
	Life time.Duration
}

// A Board holds sets of notices, each under a key.
type Board interface {
	// Post adds the notices. One that is there already keeps the longer of its lives.
	Post(ctx context.Context, key string, notices []Notice) error
	// Posted returns the notices, those that end last at the end, and an edition that changes when one
	// is added. If that is still the given edition, and not "", it returns no notices.
	Posted(ctx context.Context, key, edition string) (_ []Notice, current string, _ error)
	// Changed reports whether the edition is another than Posted gave. It is far cheaper than that.
	Changed(ctx context.Context, key, edition string) (bool, error)
	// Withdraw removes the notices that have the given texts. That does not change the edition.
	Withdraw(ctx context.Context, key string, texts []string) error
	// Now reads the clock of the server that has the key.
	Now(ctx context.Context, key string) (time.Time, error)
}
