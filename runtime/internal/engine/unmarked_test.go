package engine

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestAWaitForUnmarkedWritesCoversTheEarlierOnesAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var u unmarked
		expect := func(what string, wait func(context.Context) error, want bool) {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if ended := wait(ctx) == nil; ended != want {
				t.Errorf("%s: the wait ended %t, want %t", what, ended, want)
			}
		}
		u.marked(u.add())
		expect("with no write", u.soFar(), true)

		a, b := u.add(), u.add()
		first := u.soFar()
		c := u.add()
		second := u.soFar()
		u.add() // later than both, and never marked
		u.marked(a)
		u.marked(c)
		expect("one of two is marked", first, false)
		expect("a write from before an earlier wait is left", second, false)
		u.marked(b)
		expect("both are marked", first, true)
		expect("all three are marked", second, true)
	})
}
