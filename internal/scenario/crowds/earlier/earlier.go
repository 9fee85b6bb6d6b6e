// Package earlier is a reader of package crowds as it was before it had compress.
package earlier

import "context"

// Repo has the one reader.
type Repo interface {
	//cache:cacheable name=packed ttl=1h
	Packed(ctx context.Context, id int64, size int) (string, error)
}
