package main

import "time"

// A row is one question that the benchmark answers.
type row struct {
	id, title string
	run       func(*lab) (result, error)
}

var rows = []row{
	{"mixed-loopback", "Redis on loopback", mixed(0)},
	{"mixed-1ms", "Redis 1 ms away", mixed(time.Millisecond)},
	{"trips", "Round trips that a caller waits for", roundTrips},
	{"slow-puts", "Writes with a slow method", slowPuts},
	{"fleet", "A fleet with one writer", fleets},
	{"tails", "One key, 1,000 writes a second, 256 readers", tails},
	{"local-one", "Local hit, one user, own copy", localOne},
	{"local-list", "Local hit, 100 users, own copy", localList},
	{"immutable", "Local hit, one user, shared value", immutableHit},
	{"cores-hot", "Shared hits of one hot key", hotKeyOnCores},
	{"cores-copy", "Hits that copy", copiesOnCores},
	{"redis-one", "Redis hit, 1 goroutine", redisOne},
	{"redis-64", "Redis hit, 64 goroutines", redisCrowd},
	{"redis-list", "Redis hit, 100 users", redisList},
	{"miss", "Miss with an instant source", miss},
	{"miss-among-hits", "Miss among Redis hits", missAmongHits},
	{"batch", "Warm batch of 100 from Redis", batch},
	{"passthrough", "Method with no directive", passThrough},
	{"generator", "Generator, 20 methods", generator},
	{"memory-new", "New manager", newManagerHeap},
	{"memory-small", "Overfilled with 100-byte values", overfilledHeap(100)},
	{"memory-large", "Overfilled with 16 KiB values", overfilledHeap(16 << 10)},
	{"million", "Local hit in a large table, no Redis", largeTable},
	{"hit-ratio", "Zipf reads, 1% writes, 4 managers", hitRatio},
	{"cost", "Cost in Redis", redisCost},
	{"followers", "Following the log", followers},
}
