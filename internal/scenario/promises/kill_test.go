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

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// childRole holds what a child process is to call, the server's address and the prefix.
const childRole = "PROMISES_CHILD"

const childLease = 1500 * time.Millisecond

// runChild makes one call, and stays in the source until it is killed or its parent ends.
func runChild(role string) {
	args := strings.Fields(role)
	m := harness.Must(cache.New(cache.Options{
		Redis: redis.NewClient(&redis.Options{Addr: args[1]}), Prefix: args[2], Timeout: harness.Patience, LockLease: childLease,
	}))
	accounts, extras := harness.Must(NewCachedAccounts(newTable(), m)), harness.Must(NewCachedExtras(newTable(), m))
	calls := map[string]getter{
		"Get": accounts.Get, "GetLocked": extras.GetLocked, "Save": accounts.Save, "Update": rowless(accounts.Update),
	}
	harness.Must(calls[args[0]](harness.Meanwhile(func() {
		fmt.Println("in the source")
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}), 1))
	os.Exit(1)
}

// child returns when a new process is in the source of the method.
func (w *world) child(method string) (kill func()) {
	cmd := exec.CommandContext(w.Context(), harness.Must(os.Executable()))
	cmd.Env = append(os.Environ(), childRole+"="+method+" "+w.Addrs[0]+" "+w.Prefix)
	cmd.Stderr = os.Stderr
	harness.Must(cmd.StdinPipe())
	stdout := harness.Must(cmd.StdoutPipe())
	w.Check(cmd.Start())
	w.Cleanup(func() { _ = cmd.Wait() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	w.Check(err)
	harness.Equal(w, "the child's word", line, "in the source\n")
	return func() { w.Check(cmd.Process.Kill()) }
}

func TestAProcessIsKilledMidLoad(t *testing.T) {
	t.Parallel()
	for method, of := range map[string]func(*node) getter{
		"Get":       func(n *node) getter { return n.accounts.Get },
		"GetLocked": func(n *node) getter { return n.extras.GetLocked },
	} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, harness.Standalone(t))
			n := w.node()
			kill := w.child(method)
			waiter := w.blocked(of(n), 1)
			harness.Equal(t, "loads while the child lives", w.db.Loads(), 0)
			kill()
			waiter.finish()
			w.hit(of(n), 1, 0)
			harness.Equal(t, "waits that ran out", n.Count(cache.EventBusy), 0)
		})
	}
}

func TestAWriterIsKilledBetweenItsCommitAndItsEviction(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"Update", "Save"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, harness.Standalone(t))
			a, b := w.pair()
			w.miss(a.accounts.Get, 1, 0)
			w.hit(a.accounts.Get, 1, 0)

			kill := w.child(method)
			early := w.blocked(a.accounts.Get, 1)
			w.db.change(1) // the child's commit
			kill()
			w.read(b.accounts.Get, 1, 1)
			harness.Equal(t, "the read that waited", early.finish(), 1)
			w.read(a.accounts.Save, 1, 2)
			w.hit(b.accounts.Get, 1, 2)
		})
	}
}
