// Package values reads one column, whose type each test chooses, by each kind of Go value.
package values

import (
	"context"
	"database/sql"
	"fmt"
)

// Things counts the rows of the table things whose column v equals a value.
type Things interface {
	//cache:cacheable name=byText reads=things.v(v)
	ByText(ctx context.Context, v string) (int, error)
	//cache:cacheable name=byInt reads=things.v(v)
	ByInt(ctx context.Context, v int64) (int, error)
	//cache:cacheable name=byUint reads=things.v(v)
	ByUint(ctx context.Context, v uint64) (int, error)
	//cache:cacheable name=byBool reads=things.v(v)
	ByBool(ctx context.Context, v bool) (int, error)
	//cache:cacheable name=byUUID reads=things.v(v)
	ByUUID(ctx context.Context, v [16]byte) (int, error)
	//cache:cacheable name=byNull reads=things.v(v)
	ByNull(ctx context.Context, v *string) (int, error)

	//cache:evict rows
	Exec(ctx context.Context, statement string, args ...any) error
}

// Store is Things in a database.
type Store struct {
	DB *sql.DB
	// Param is how the dialect writes a statement's parameter.
	Param string
}

func (s Store) count(ctx context.Context, condition string, args ...any) (n int, err error) {
	err = s.DB.QueryRowContext(ctx, "SELECT COUNT(*) FROM things WHERE "+condition, args...).Scan(&n)
	return n, err
}

func (s Store) equal(ctx context.Context, v any) (int, error) { return s.count(ctx, "v = "+s.Param, v) }

// ByText implements Things.
func (s Store) ByText(ctx context.Context, v string) (int, error) { return s.equal(ctx, v) }

// ByInt implements Things.
func (s Store) ByInt(ctx context.Context, v int64) (int, error) { return s.equal(ctx, v) }

// ByUint implements Things.
func (s Store) ByUint(ctx context.Context, v uint64) (int, error) { return s.equal(ctx, v) }

// ByBool implements Things.
func (s Store) ByBool(ctx context.Context, v bool) (int, error) { return s.equal(ctx, v) }

// ByUUID implements Things.
func (s Store) ByUUID(ctx context.Context, v [16]byte) (int, error) {
	return s.equal(ctx, fmt.Sprintf("%x-%x-%x-%x-%x", v[:4], v[4:6], v[6:8], v[8:10], v[10:]))
}

// ByNull implements Things.
func (s Store) ByNull(ctx context.Context, v *string) (int, error) {
	if v == nil {
		return s.count(ctx, "v IS NULL")
	}
	return s.equal(ctx, *v)
}

// Exec implements Things.
func (s Store) Exec(ctx context.Context, statement string, args ...any) error {
	_, err := s.DB.ExecContext(ctx, statement, args...)
	return err
}
