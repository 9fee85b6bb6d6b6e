// Package hitpath pins what a local hit costs. examples/bench compares it with other caches.
package hitpath

import (
	"context"
	"time"
)

//go:generate go tool cachegen

// User is a typical row.
type User struct {
	ID          int64
	Name, Email string
	Age         int
	Active      bool
	Balance     float64
	Tags        []string
	CreatedAt   time.Time
	Address     struct{ Street, City, Country string }
}

// Repo reads one row in each way.
//
//cache:config ttl=1h
type Repo interface {
	//cache:cacheable name=copied
	Get(ctx context.Context, id int64) (*User, error)

	//cache:cacheable name=shared immutable
	Shared(ctx context.Context, id int64) (*User, error)

	Plain(ctx context.Context, id int64) (*User, error)
}
