package main

// A row is one question that the benchmark answers.
type row struct {
	id, title string
	run       func(*lab) (result, error)
	charted   bool
}

var rows = []row{
	{"local-one", "Local hit, one user, own copy", localOne, true},
	{"local-list", "Local hit, 100 users, own copy", localList, true},
	{"immutable", "Local hit, one user, shared value", immutableHit, true},
	{"cores-hot", "Shared hits of one hot key", hotKeyOnCores, false},
	{"cores-copy", "Hits that copy", copiesOnCores, false},
	{"redis-one", "Redis hit, 1 goroutine", redisOne, true},
	{"redis-64", "Redis hit, 64 goroutines", redisCrowd, true},
	{"redis-list", "Redis hit, 100 users", redisList, true},
	{"miss", "Miss with an instant source", miss, true},
	{"batch", "Warm batch of 100 from Redis", batch, false},
	{"passthrough", "Method with no directive", passThrough, false},
	{"generator", "Generator, 20 methods", generator, false},
	{"memory-new", "New manager", newManagerHeap, false},
	{"memory-small", "Overfilled with 100-byte values", overfilledHeap(100), false},
	{"memory-large", "Overfilled with 16 KiB values", overfilledHeap(16 << 10), false},
	{"million", "Local hit in a large table, no Redis", largeTable, false},
	{"hit-ratio", "Zipf reads, 1% writes, 4 managers", hitRatio, false},
	{"cost", "Cost in Redis", redisCost, false},
	{"followers", "Following the log", followers, false},
}
