package redistest

import (
	"context"
	"fmt"
	"time"
)

// patience bounds every wait. It is long because a busy machine is no fault.
const patience = 30 * time.Second

// await polls check until it returns nil.
func await(what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("redistest: waited %v for %s: %w", patience, what, err)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
