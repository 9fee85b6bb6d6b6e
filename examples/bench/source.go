package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// User is the value that every cache holds.
type User struct {
	ID          int64
	Name, Email string
	Age         int
	Active      bool
	Balance     float64
	Tags        []string
	CreatedAt   time.Time
	Address     Address
}

// Address is part of a User.
type Address struct{ Street, City, Country string }

const listLen = 100

// patterns are made ahead, so that the source takes next to no time.
var patterns = func() (users [1009]User) {
	for i := range users {
		users[i] = User{
			Name:      fmt.Sprintf("Firstname Last%04d", i),
			Email:     fmt.Sprintf("u%05d@example.com", i),
			Age:       18 + i%60,
			Active:    i%3 > 0,
			Balance:   float64(i) * 13.37,
			Tags:      []string{"customer", "newsletter", fmt.Sprint("tier-", i%5)},
			CreatedAt: time.Unix(1_700_000_000+int64(i)*86_413, 0).UTC(),
			Address:   Address{fmt.Sprint(i, " Harbour Road"), "Wellington", "NZ"},
		}
	}
	return users
}()

func userOf(id int64) User {
	u := patterns[id%int64(len(patterns))]
	u.ID = id
	return u
}

// isUser compares every field. Peers may move a time to another zone.
func isUser(got *User, id int64) bool {
	want := userOf(id)
	return got != nil && got.ID == id && got.Name == want.Name && got.Email == want.Email &&
		got.Age == want.Age && got.Active == want.Active && got.Balance == want.Balance &&
		slices.Equal(got.Tags, want.Tags) && got.CreatedAt.Equal(want.CreatedAt) && got.Address == want.Address
}

func isList(got []*User, id int64) bool {
	for i, u := range got {
		if !isUser(u, id*listLen+int64(i)) {
			return false
		}
	}
	return len(got) == listLen
}

func idsOfList(id int64) []int64 {
	ids := make([]int64, listLen)
	for i := range ids {
		ids[i] = id*listLen + int64(i)
	}
	return ids
}

func textOf(id int64, size int) string { return strings.Repeat(string(rune('a'+id%26)), size) }

// source is a database that counts its reads. The zero value answers at once.
type source struct {
	reads atomic.Int64
	// These are the times of a read of one user, and of a write.
	readTime, writeTime time.Duration
}

func (s *source) Get(_ context.Context, id int64) (*User, error) {
	s.reads.Add(1)
	time.Sleep(s.readTime)
	return new(userOf(id)), nil
}

func (s *source) Tagged(ctx context.Context, id int64) (*User, error) { return s.Get(ctx, id) }
func (s *source) Locked(ctx context.Context, id int64) (*User, error) { return s.Get(ctx, id) }
func (s *source) Strict(ctx context.Context, id int64) (*User, error) { return s.Get(ctx, id) }

func (s *source) List(ctx context.Context, id int64) ([]*User, error) {
	return s.GetMany(ctx, idsOfList(id))
}

func (s *source) GetMany(_ context.Context, ids []int64) ([]*User, error) {
	s.reads.Add(1)
	users := make([]*User, len(ids))
	for i, id := range ids {
		users[i] = new(userOf(id))
	}
	return users, nil
}

func (s *source) Text(_ context.Context, id int64, size int) (string, error) {
	s.reads.Add(1)
	return textOf(id, size), nil
}

func (s *source) Exists(_ context.Context, id int64) (bool, error) {
	s.reads.Add(1)
	return id%2 == 0, nil
}

func (s *source) Save(_ context.Context, u *User) (*User, error) {
	time.Sleep(s.writeTime)
	return u, nil
}

func (s *source) Create(ctx context.Context, id int64) (*User, error) {
	return s.Save(ctx, new(userOf(id)))
}

func (s *source) Delete(context.Context, int64) error {
	time.Sleep(s.writeTime)
	return nil
}

func (s *source) DeleteLocked(ctx context.Context, id int64) error { return s.Delete(ctx, id) }
func (s *source) DeleteStrict(ctx context.Context, id int64) error { return s.Delete(ctx, id) }
