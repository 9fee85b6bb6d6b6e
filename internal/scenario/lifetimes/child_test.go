package lifetimes

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// childEnv makes the test binary a child, of the server whose address it holds.
const childEnv = "LIFETIMES_CHILD"

// printingSource tells the parent of each load.
type printingSource struct{ hang atomic.Bool }

func (s *printingSource) Get(ctx context.Context, id int64) (*Row, error) {
	kind := "reload"
	if _, ok := ctx.Deadline(); !ok { // the child's own reads have none
		kind = "miss"
	} else if s.hang.Load() {
		kind = "hung"
	}
	fmt.Println(kind, id, time.Now().UnixNano())
	if kind == "hung" {
		<-ctx.Done()
	}
	return &Row{ID: id}, nil
}

func (s *printingSource) Fading(ctx context.Context, id int64) (*Row, error) { return s.Get(ctx, id) }

// runChild obeys the lines of its input, each an order and a number of rows, until that ends.
func runChild(addr string) {
	m, err := cache.New(cache.Options{Redis: redis.NewClient(&redis.Options{Addr: addr}), Prefix: os.Args[1], Timeout: harness.Patience})
	if err != nil {
		log.Fatal(err)
	}
	src := new(printingSource)
	repo, err := NewCachedFleet(src, m)
	if err != nil {
		log.Fatal(err)
	}
	readers := map[string]getter{"get": repo.Get, "fading": repo.Fading}
	for {
		var order string
		var rows int64
		if _, err := fmt.Scanln(&order, &rows); err != nil {
			return
		}
		src.hang.Store(order == "hang")
		for id := range rows {
			if row, err := readers[order](ctx, id); err != nil || row.ID != id {
				log.Fatal(row, err)
			}
		}
		fmt.Println("done", 0, 0)
	}
}

// A load is one that a child has told of.
type load struct {
	kind string
	id   int64
	at   time.Time
	by   *child
}

type child struct {
	cmd    *exec.Cmd
	orders io.Writer
	done   chan struct{} // closed at its end
}

// A fleet is child processes that share one server.
type fleet struct {
	*world
	children []*child

	mu    sync.Mutex
	loads []load
}

func (f *fleet) start() {
	self, err := os.Executable()
	f.Check(err)
	c := &child{cmd: exec.Command(self, f.Prefix), done: make(chan struct{}, 1)}
	c.cmd.Env = append(os.Environ(), childEnv+"="+f.Addrs[0], "GORACE=halt_on_error=1")
	c.cmd.Stderr = os.Stderr
	c.orders, err = c.cmd.StdinPipe()
	f.Check(err)
	out, err := c.cmd.StdoutPipe()
	f.Check(err)
	f.Check(c.cmd.Start())
	f.Cleanup(c.kill)
	f.children = append(f.children, c)
	go f.listen(c, bufio.NewReader(out))
	f.order(c, "get", 0)
}

func (f *fleet) listen(c *child, out io.Reader) {
	defer close(c.done)
	for {
		l, nanos := load{by: c}, int64(0)
		if _, err := fmt.Fscanln(out, &l.kind, &l.id, &nanos); err != nil {
			return
		}
		if l.kind == "done" {
			c.done <- struct{}{}
			continue
		}
		l.at = time.Unix(0, nanos)
		f.mu.Lock()
		f.loads = append(f.loads, l)
		f.mu.Unlock()
	}
}

// order returns when the child has carried it out.
func (f *fleet) order(c *child, order string, rows int) {
	f.Helper()
	_, err := fmt.Fprintln(c.orders, order, rows)
	f.Check(err)
	if _, alive := <-c.done; !alive {
		f.Fatal("a child has died")
	}
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
}

// since returns the loads of one kind that began after a time, by row.
func (f *fleet) since(t time.Time, kind string) map[int64][]load {
	f.mu.Lock()
	defer f.mu.Unlock()
	rows := map[int64][]load{}
	for _, l := range f.loads {
		if l.kind == kind && l.at.After(t) {
			rows[l.id] = append(rows[l.id], l)
		}
	}
	return rows
}
