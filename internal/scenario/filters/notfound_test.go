package filters

import (
	"context"
	"errors"
	"testing"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestEachCallerHasItsOwnNotFoundError(t *testing.T) {
	eachTier(t, func(w *world) {
		statuses := decorate(w, NewCachedStatuses)
		for _, get := range []func(context.Context, int64) (*User, error){statuses.Status, statuses.Unstored, statuses.Apart} {
			ask := func(ctx context.Context) <-chan error {
				return harness.Spawn(func() error { return harness.ErrorOf(get(ctx, 1)) })
			}
			hold := w.Hold(&w.db.AfterLoad, 1)
			answers := []<-chan error{ask(bg)}
			w.Await("the load", hold.Reached)
			for range 3 {
				ctx, waiting := harness.Watch(bg)
				answers = append(answers, ask(ctx))
				w.Await("a caller that joins", waiting)
			}
			hold.Release()
			own := func(answer <-chan error) {
				status, ok := errors.AsType[*StatusError](harness.Receive(w, "an answer", answer))
				if !ok || *status != (StatusError{Code: 404}) {
					w.Fatalf("got %+v, want an error that nobody else has had", status)
				}
				status.Note = "changed"
			}
			for _, answer := range answers {
				own(answer)
			}
			own(ask(bg))
			own(ask(bg))
		}
		if w.node.Count(cache.EventJoin) == 0 {
			w.Error("nobody joined a load")
		}
	})
}
