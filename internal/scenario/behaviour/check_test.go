package behaviour

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"
)

// patience bounds every wait, and is reached only by a test that fails.
const patience = 30 * time.Second

var (
	bg      = context.Background()
	errDown = errors.New("the source is down for " + secret)
)

type getter = func(context.Context, int64) (*User, error)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errorOf[T any](_ T, err error) error { return err }

func equal[T any](s *site, what string, got, want T) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Errorf("%s: got %.300s, want %.300s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func (s *site) is(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Errorf("got the error %v, want %v", err, want)
	}
}

func (s *site) ok(err error) {
	s.Helper()
	s.is(err, nil)
}

func (s *site) mentions(err error, words ...string) {
	s.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			s.Errorf("got the error %v, want one that mentions %q", err, word)
		}
	}
}

// describe gives a row's name, "nil", or the text of the error.
func describe(u *User, err error) string {
	switch {
	case err != nil:
		return err.Error()
	case u == nil:
		return "nil"
	}
	return u.Name
}

// list gives each row as "id=name".
func list(us []*User, err error) string {
	if err != nil {
		return err.Error()
	}
	var words []string
	for _, u := range us {
		words = append(words, fmt.Sprint(u.ID, "=", u.Name))
	}
	return strings.Join(words, " ")
}

// loads checks that f calls the source so many times.
func (s *site) loads(want int64, f func()) {
	s.Helper()
	before := s.db.loads.Load()
	f()
	equal(s, "calls of the source", s.db.loads.Load()-before, want)
}

// hit and miss read a row, and check its description and whether the source was called.
func (s *site) hit(get getter, id int64, want string) {
	s.Helper()
	s.read(get, id, want, 0)
}

func (s *site) miss(get getter, id int64, want string) {
	s.Helper()
	s.read(get, id, want, 1)
}

func (s *site) read(get getter, id int64, want string, loads int64) {
	s.Helper()
	before := s.db.loads.Load()
	got := describe(get(bg, id))
	if n := s.db.loads.Load() - before; got != want || n != loads {
		s.Errorf("row %d: got %q after %d loads, want %q after %d", id, got, n, want, loads)
	}
}

// warm loads rows 1, 2 and 3.
func (s *site) warm(gets ...getter) {
	s.Helper()
	for _, get := range gets {
		for id := range int64(3) {
			s.miss(get, id+1, "old")
		}
	}
}

// with binds a read to a context.
func with(ctx context.Context, get getter) getter {
	return func(_ context.Context, id int64) (*User, error) { return get(ctx, id) }
}

func (s *site) eventually(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("still waiting for %s", what)
		}
	}
}

func receive[T any](s *site, c <-chan T) (v T) {
	s.Helper()
	select {
	case v = <-c:
	case <-time.After(patience):
		s.Fatal("a call is stuck")
	}
	return v
}

func spawn[T any](f func() T) <-chan T {
	result := make(chan T, 1)
	go func() { result <- f() }()
	return result
}

// ask reads a row on another goroutine.
func ask(ctx context.Context, get getter, id int64) <-chan string {
	return spawn(func() string { return describe(get(ctx, id)) })
}

// lead starts a read, and returns when it has paused after its query.
func (s *site) lead(ctx context.Context, get getter, id int64) (answer <-chan string, resume func()) {
	s.Helper()
	p := s.pause(&s.db.queried)
	answer = ask(ctx, get, id)
	receive(s, p.reached)
	return answer, p.resume
}

// watched tells when a call first looks at Done, as it must before it waits for a load or a lock.
type watched struct {
	context.Context
	waits func()
}

func (w watched) Done() <-chan struct{} {
	w.waits()
	return w.Context.Done()
}

func watch(ctx context.Context) (context.Context, <-chan struct{}) {
	waiting := make(chan struct{})
	return watched{ctx, sync.OnceFunc(func() { close(waiting) })}, waiting
}

// queue starts n reads, and returns when all of them wait.
func (s *site) queue(ctx context.Context, get getter, id int64, n int) (answers []<-chan string) {
	s.Helper()
	var waits []<-chan struct{}
	for range n {
		ctx, waiting := watch(ctx)
		answers, waits = append(answers, ask(ctx, get, id)), append(waits, waiting)
	}
	for _, waiting := range waits {
		receive(s, waiting)
	}
	return answers
}

func (s *site) answer(want string, answers ...<-chan string) {
	s.Helper()
	for _, answer := range answers {
		if got := receive(s, answer); got != want {
			s.Fatalf("a caller got %q, want %q", got, want)
		}
	}
}

func recovered(f func()) (v any) {
	defer func() { v = recover() }()
	f()
	return nil
}
