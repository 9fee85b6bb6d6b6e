package gate

import (
	"bytes"
	"runtime"
	"slices"
	"sync"
)

// A Caller says which loads a call is part of. Those cannot end while it waits.
type Caller struct {
	// Inside is the nearest enclosing load that its context shows.
	Inside *Load
	// Goroutine, if set, stands for every load on it. A method with no context has nothing else.
	Goroutine string
}

// A Load is a flight's place in the graph of who waits for whom.
type Load struct {
	leader Caller

	// graph.mu guards these.
	waitsFor map[*Load]int
	needed   chan struct{}
	isNeeded bool
}

// The graph is the process's, since a load of one manager may read a cache of another. Only a
// call from inside a load touches it.
var graph = struct {
	mu    sync.Mutex
	ledBy map[string][]*Load // by goroutine
}{ledBy: map[string][]*Load{}}

// LoadingHere notes that the calling goroutine is inside l, until end is called. l is nil for a load
// that nobody can wait for.
func LoadingHere(l *Load) (end func()) {
	if l == nil {
		l = new(Load)
	}
	goroutine := Goroutine()
	l.begin(goroutine)
	return func() { l.end(goroutine) }
}

func (l *Load) begin(goroutine string) {
	if goroutine != "" {
		graph.mu.Lock()
		defer graph.mu.Unlock()
		graph.ledBy[goroutine] = append(graph.ledBy[goroutine], l)
	}
}

func (l *Load) end(goroutine string) {
	if goroutine != "" {
		graph.mu.Lock()
		defer graph.mu.Unlock()
		graph.ledBy[goroutine] = slices.DeleteFunc(graph.ledBy[goroutine], func(led *Load) bool { return led == l })
		if len(graph.ledBy[goroutine]) == 0 {
			delete(graph.ledBy, goroutine)
		}
	}
}

// loads returns the loads that c is part of. The caller holds graph.mu.
func (c Caller) loads() []*Load {
	loads := slices.Clone(graph.ledBy[c.Goroutine])
	for l := c.Inside; l != nil; l = l.leader.Inside {
		loads = append(loads, l)
	}
	return loads
}

// Leads reports whether c's goroutine is inside a load other than except.
func (c Caller) Leads(except *Load) bool {
	if c.Goroutine == "" {
		return false
	}
	graph.mu.Lock()
	defer graph.mu.Unlock()
	return slices.ContainsFunc(graph.ledBy[c.Goroutine], func(l *Load) bool { return l != except })
}

// Await notes that c waits for l, until stop is called. It refuses a wait that would never end:
//
//	first:  loads A
//	second: loads B, whose source reads A, and waits for first
//	first:  A's source reads B, and would wait for second
func (c Caller) Await(l *Load) (stop func(), ok bool) {
	if c == (Caller{}) {
		return func() {}, true
	}
	graph.mu.Lock()
	defer graph.mu.Unlock()
	ours := c.loads()
	if l.reaches(ours) {
		return nil, false
	}
	for _, own := range ours {
		if own.waitsFor == nil {
			own.waitsFor = map[*Load]int{}
		}
		own.waitsFor[l]++
	}
	return func() {
		graph.mu.Lock()
		defer graph.mu.Unlock()
		for _, own := range ours {
			if own.waitsFor[l]--; own.waitsFor[l] == 0 {
				delete(own.waitsFor, l)
			}
		}
	}, true
}

// reaches reports whether l is one of the loads, or waits for one. Await keeps the graph free of cycles.
func (l *Load) reaches(loads []*Load) bool {
	if slices.Contains(loads, l) {
		return true
	}
	for next := range l.waitsFor {
		if next.reaches(loads) {
			return true
		}
	}
	return false
}

// Need says that a call inside another load waits for l.
func (l *Load) Need() {
	graph.mu.Lock()
	defer graph.mu.Unlock()
	if !l.isNeeded {
		l.isNeeded = true
		close(l.neededLocked())
	}
}

// Needed is closed by Need. l may be nil.
func (l *Load) Needed() <-chan struct{} {
	if l == nil {
		return nil
	}
	graph.mu.Lock()
	defer graph.mu.Unlock()
	return l.neededLocked()
}

func (l *Load) neededLocked() chan struct{} {
	if l.needed == nil {
		l.needed = make(chan struct{})
	}
	return l.needed
}

// Goroutine names the calling goroutine. It takes some microseconds.
func Goroutine() string {
	buf := make([]byte, 32)
	name, _, _ := bytes.Cut(buf[:runtime.Stack(buf, false)], []byte(" ["))
	return string(name)
}
