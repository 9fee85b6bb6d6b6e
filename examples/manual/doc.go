// Package manual holds the code that the README and the pages under docs/ quote, so that it is
// generated, compiled and vetted like any other.
package manual

import (
	"context"
	"errors"
	"time"
)

//go:generate go tool cachegen

// User is a row.
type User struct {
	ID    int64
	OrgID int64
	Email string
}

// Order is a row.
type Order struct {
	ID, UserID int64
	Total      int
}

// Token is a credential with an end.
type Token struct {
	Secret  string
	Expires time.Time
}

// Errors of the sources.
var (
	ErrNoOrder   = errors.New("no such order")
	ErrForbidden = errors.New("forbidden")
)

// APIError is an error with a status code.
type APIError struct{ Code int }

func (e *APIError) Error() string { return "API error" }

func codeOf(err error) int {
	if apiErr, ok := errors.AsType[*APIError](err); ok {
		return apiErr.Code
	}
	return 0
}

type tenantKey struct{}

func tenantOf(ctx context.Context) string {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	return tenant
}
