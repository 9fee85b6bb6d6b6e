package promises

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/runtime/cache"
)

// childRole holds what a child process is to call, the server's address and the prefix.
const childRole = "PROMISES_CHILD"

const childLease = 1500 * time.Millisecond

// runChild makes one call, and stays in the source until it is killed or its parent ends.
func runChild(role string) {
	args := strings.Fields(role)
	m := must(cache.New(cache.Options{
		Redis: redis.NewClient(&redis.Options{Addr: args[1]}), Prefix: args[2], Timeout: patience, LockLease: childLease,
	}))
	accounts, extras := must(NewCachedAccounts(newTable(), m)), must(NewCachedExtras(newTable(), m))
	calls := map[string]getter{
		"Get": accounts.Get, "GetLocked": extras.GetLocked, "Save": accounts.Save, "Update": rowless(accounts.Update),
	}
	must(calls[args[0]](meanwhile(func() {
		fmt.Println("in the source")
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}), 1))
	os.Exit(1)
}

// child returns when a new process is in the source of the method.
func (w *world) child(method string) (kill func()) {
	cmd := exec.CommandContext(w.tb.Context(), must(os.Executable()))
	cmd.Env = append(os.Environ(), childRole+"="+method+" "+w.addrs[0]+" "+w.prefix)
	cmd.Stderr = os.Stderr
	must(cmd.StdinPipe())
	stdout := must(cmd.StdoutPipe())
	check(w.tb, cmd.Start())
	w.tb.Cleanup(func() { _ = cmd.Wait() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	check(w.tb, err)
	equal(w.tb, "the child's word", line, "in the source\n")
	return func() { check(w.tb, cmd.Process.Kill()) }
}

func TestAProcessIsKilledMidLoad(t *testing.T) {
	t.Parallel()
	for method, of := range map[string]func(*node) getter{
		"Get":       func(n *node) getter { return n.accounts.Get },
		"GetLocked": func(n *node) getter { return n.extras.GetLocked },
	} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, standalone(t))
			n := w.node()
			kill := w.child(method)
			waiter := blocked(t, of(n), 1)
			equal(t, "loads while the child lives", w.db.loads.Load(), 0)
			kill()
			waiter.finish()
			w.hit(of(n), 1, 0)
			equal(t, "waits that ran out", n.count(cache.EventBusy), 0)
		})
	}
}

func TestAWriterIsKilledBetweenItsCommitAndItsEviction(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"Update", "Save"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, standalone(t))
			a, b := w.pair()
			w.miss(a.accounts.Get, 1, 0)
			w.hit(a.accounts.Get, 1, 0)

			kill := w.child(method)
			early := blocked(t, a.accounts.Get, 1)
			w.db.change(1) // the child's commit
			kill()
			w.read(b.accounts.Get, 1, 1)
			equal(t, "the read that waited", early.finish(), 1)
			w.read(a.accounts.Save, 1, 2)
			w.hit(b.accounts.Get, 1, 2)
		})
	}
}
