package main

import (
	"bytes"

	"github.com/allegro/bigcache/v3"
)

// A floor fetches the bytes of one of our entries, with its key made ahead, and decodes nothing.
const (
	bareBigcache = "bare bigcache.Get"
	bareRedis    = "bare Redis GET"
)

// The Redis keys of our entries start with these.
const (
	userHead    = prefix + ":users:"
	listHead    = prefix + ":lists:"
	farUserHead = prefix + ":farUsers:"
	farListHead = prefix + ":farLists:"
)

// floor returns a side with the keys of like, those keys, and the entry that like stores for the first.
func (l *lab) floor(name string, like side, head string) (s side, keys []string, entry []byte) {
	for id := range like.keys {
		keys = append(keys, keyOf(head, id))
	}
	s = side{
		name: name, from: like.from, keys: like.keys, readsPerCall: 1, goroutines: like.goroutines,
		source: new(source), reference: true,
	}
	return s, keys, must(l.admin.Get(l.ctx, must(keys[0], like.verify(0))).Bytes())
}

func (l *lab) bigcacheFloor(like side, head string) side {
	s, keys, entry := l.floor(bareBigcache, like, head)
	// Sized for its contents: the default would put 300 MB in the heap, and hide the cost of garbage.
	table := must(bigcache.New(l.ctx, bigcache.Config{
		Shards: 16, LifeWindow: life, MaxEntriesInWindow: len(keys), MaxEntrySize: len(entry),
	}))
	for _, key := range keys {
		must(key, table.Set(key, entry))
	}
	return fetching(s, entry, func(id int64) ([]byte, error) { return table.Get(keys[id]) })
}

func (l *lab) redisFloor(like side, head string) side {
	s, keys, entry := l.floor(bareRedis, like, head)
	client := l.server.Client()
	pipe := client.Pipeline()
	for i := range keys {
		keys[i] = "bare:" + keys[i]
		pipe.Set(l.ctx, keys[i], entry, life)
	}
	must(pipe.Exec(l.ctx))
	return fetching(s, entry, func(id int64) ([]byte, error) { return client.Get(l.ctx, keys[id]).Bytes() })
}

func fetching(s side, entry []byte, get func(id int64) ([]byte, error)) side {
	s.call = func(id int64) error {
		data, err := get(id)
		return judge(err, len(data) == len(entry))
	}
	s.verify = func(id int64) error {
		data, err := get(id)
		return judge(err, bytes.Equal(data, entry))
	}
	return s
}
