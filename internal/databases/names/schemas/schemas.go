// Package schemas reads a table that is not in the outbox's schema.
package schemas

import "context"

// Elsewhere counts rows.
type Elsewhere interface {
	//cache:cacheable name=elsewhere reads=elsewhere.order.group(v)
	Count(ctx context.Context, v int) (int, error)
}
