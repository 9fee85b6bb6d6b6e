package behaviour

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cachegen/cachegen/internal/scenario/harness"
)

var (
	bg      = context.Background()
	errDown = errors.New("the source is down for " + secret)
)

type getter = func(context.Context, int64) (*User, error)

// ok fails the test on an error, and goes on, so any goroutine may call it.
func (w *world) ok(err error) {
	w.Helper()
	w.Is(err, nil)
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
func (w *world) loads(want int64, f func()) {
	w.Helper()
	before := w.db.Loads()
	f()
	harness.Equal(w, "calls of the source", w.db.Loads()-before, want)
}

// hit and miss read a row, and check its description and whether the source was called.
func (w *world) hit(get getter, id int64, want string) {
	w.Helper()
	w.read(get, id, want, 0)
}

func (w *world) miss(get getter, id int64, want string) {
	w.Helper()
	w.read(get, id, want, 1)
}

func (w *world) read(get getter, id int64, want string, loads int64) {
	w.Helper()
	before := w.db.Loads()
	got := describe(get(bg, id))
	if n := w.db.Loads() - before; got != want || n != loads {
		w.Errorf("row %d: got %q after %d loads, want %q after %d", id, got, n, want, loads)
	}
}

// warm loads rows 1, 2 and 3.
func (w *world) warm(gets ...getter) {
	w.Helper()
	for _, get := range gets {
		for id := range int64(3) {
			w.miss(get, id+1, "old")
		}
	}
}

// with binds a read to a context.
func with(ctx context.Context, get getter) getter {
	return func(_ context.Context, id int64) (*User, error) { return get(ctx, id) }
}

// ask reads a row on another goroutine.
func ask(ctx context.Context, get getter, id int64) <-chan string {
	return harness.Spawn(func() string { return describe(get(ctx, id)) })
}

// lead starts a read, and returns when it has paused after its query.
func (w *world) lead(ctx context.Context, get getter, id int64) (answer <-chan string, resume func()) {
	w.Helper()
	p := w.Hold(&w.db.AfterLoad, 1)
	answer = ask(ctx, get, id)
	w.Await("the call reaches the source", p.Reached)
	return answer, p.Release
}

// queue starts n reads, and returns when all of them wait.
func (w *world) queue(ctx context.Context, get getter, id int64, n int) (answers []<-chan string) {
	w.Helper()
	var waits []<-chan struct{}
	for range n {
		ctx, waiting := harness.Watch(ctx)
		answers, waits = append(answers, ask(ctx, get, id)), append(waits, waiting)
	}
	for _, waiting := range waits {
		w.Await("the call waits", waiting)
	}
	return answers
}

func (w *world) answer(want string, answers ...<-chan string) {
	w.Helper()
	for _, answer := range answers {
		if got := harness.Receive(w, "the call returns", answer); got != want {
			w.Fatalf("a caller got %q, want %q", got, want)
		}
	}
}
