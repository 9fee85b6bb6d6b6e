// Peer is one process of a service. It is built with the first release and with today's code, so it
// uses only what the first release had. It answers each line of its input with one line.
//
//	read METHOD ID       the value, and where it came from: source, local or redis
//	begin METHOD ID      starts that read, and answers once the source has read the row
//	finish               lets the source return, and answers as read does
//	save ID              a write through the decorator
//	key CACHE ID         Manager.Evict, as are the rest
//	tag KIND PART SCOPE  a SCOPE of - is the zero scope
//	all CACHE [SCOPE]
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	v1 "example.com/m/v1"
	"github.com/cachegen/cachegen/runtime/cache"
)

var ctx = context.Background()

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

type peer struct {
	source   *source
	manager  *cache.Manager
	repo     v1.Repo
	generic  v1.Generic[int64, *v1.Row]
	finished chan string
}

func main() {
	name, prefix, addrs := os.Args[1], os.Args[2], os.Args[3:]
	p := peer{source: newSource(name), finished: make(chan string)}
	p.manager = must(cache.New(cache.Options{
		Redis: redis.NewUniversalClient(&redis.UniversalOptions{Addrs: addrs}), Prefix: prefix,
		Timeout: 20 * time.Second, LockLease: time.Minute,
		LocalTTL: time.Hour, // so that only the log can end a copy
	}))
	defer p.manager.Close()
	p.repo = must(v1.NewCachedRepo(p.source, p.manager))
	p.generic = must(v1.NewCachedGeneric[int64, *v1.Row](p.source, p.manager, "rows", cache.ForSource("eu")))
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		words := strings.Fields(lines.Text())
		fmt.Println(p.do(words[0], words[1:]))
	}
}

func number(text string) int64 { return must(strconv.ParseInt(text, 10, 64)) }

func (p peer) do(verb string, args []string) string {
	var err error
	switch verb {
	case "read":
		return p.read(args[0], number(args[1]))
	case "begin":
		p.source.pauseNext.Store(true)
		go func() { p.finished <- p.read(args[0], number(args[1])) }()
		select {
		case <-p.source.paused:
		case answer := <-p.finished:
			return answer
		}
	case "finish":
		p.source.resume <- struct{}{}
		return <-p.finished
	case "save":
		_, err = p.repo.Save(ctx, &v1.Row{ID: number(args[0]), Name: "saved"})
	case "key":
		err = p.manager.Evict(ctx, cache.Key(args[0], args[1]))
	case "tag":
		err = p.manager.Evict(ctx, cache.Tag(args[0], args[1]).In(strings.Trim(args[2], "-")))
	case "all":
		target := cache.All(args[0])
		if len(args) > 1 {
			target = target.In(args[1])
		}
		err = p.manager.Evict(ctx, target)
	default:
		log.Fatal("no such command: ", verb)
	}
	if err != nil {
		return err.Error()
	}
	return "ok"
}

func (p peer) localHits() (n uint64) {
	for _, stats := range p.manager.Stats() {
		n += uint64(stats.LocalHits)
	}
	return n
}

func (p peer) read(method string, id int64) string {
	loads, localHits := p.source.loads.Load(), p.localHits()
	row, err := p.call(method, id)
	switch {
	case err == v1.ErrNone:
		row = &v1.Row{Name: "none"}
	case err != nil:
		return err.Error()
	case row == nil:
		row = &v1.Row{Name: "nil"}
	}
	switch {
	case p.source.loads.Load() > loads:
		return row.Name + " source"
	case p.localHits() > localHits:
		return row.Name + " local"
	}
	return row.Name + " redis"
}

func (p peer) call(method string, id int64) (*v1.Row, error) {
	switch method {
	case "Get":
		return p.repo.Get(ctx, id, false)
	case "List":
		rows, err := p.repo.List(ctx, []int64{id})
		return append(rows, nil)[0], err
	case "Map":
		rows, err := p.repo.Map(ctx, []int64{id})
		return rows[id], err
	case "ByName":
		return p.repo.ByName(ctx, "acme", fmt.Sprint(id))
	case "Pair":
		row, _, err := p.repo.Pair(ctx, id)
		return row, err
	case "Ranked":
		return p.repo.Ranked(ctx, id)
	case "BinaryRanked":
		return p.repo.BinaryRanked(ctx, id)
	case "Stock":
		return p.repo.Stock(ctx, id)
	case "Generic":
		return p.generic.Stock(ctx, id)
	}
	return nil, fmt.Errorf("no such method: %s", method)
}
