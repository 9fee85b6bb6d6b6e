// Package elsewhere uses the caches of package behaviour from outside it, where the generator
// cannot check them against their other readers.
package elsewhere

import "context"

// User is behaviour.User in a later release.
type User struct {
	ID, Org int64
	Email   string
	Name    string
	Roles   []string
}

// Later reads the cache "plain" as a later release would.
type Later interface {
	//cache:cacheable name=plain
	Plain(ctx context.Context, id int64) (*User, error)
	//cache:evict name=plain key=id
	Touch(ctx context.Context, id int64) error
}

// Admin evicts what only package behaviour reads.
type Admin interface {
	//cache:evict external name=users key=id
	Touch(ctx context.Context, id int64) error
	//cache:evict external name=users all
	Reset(ctx context.Context) error
	//cache:evict external tag=org(org)
	Close(ctx context.Context, org int32) error
}

// Slower disagrees with the other reader of "text" about the ttl.
type Slower interface {
	//cache:cacheable name=text ttl=1h
	Text(ctx context.Context, key string) (string, error)
}

// Beside shares the cache "shelf", under keys that no other reader can have.
type Beside interface {
	//cache:cacheable name=shelf key=method, key ttl=1h
	Text(ctx context.Context, key string) (string, error)
}
