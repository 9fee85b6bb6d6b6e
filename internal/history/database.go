package history

import (
	"math/rand/v2"
	"sync"

	"github.com/cachegen/cachegen/internal/history/tables"
)

// A version is one state of a row. Its number is its index.
type version struct {
	absent    bool
	owner     int
	committed moment
}

// A database holds every version of the rows of one table.
type database struct {
	mu     sync.Mutex
	random *rand.Rand
	rows   [][]version
	// steady turns off delays, failures and deletions.
	steady bool
}

func newDatabase(rows int, random *rand.Rand) *database {
	db := &database{random: random, rows: make([][]version, rows)}
	for id := range db.rows {
		db.rows[id] = []version{{owner: id%owners + 1}}
	}
	return db
}

// roll returns a number below n.
func (db *database) roll(n int) int {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.random.IntN(n)
}

// read returns the rows that exist.
func (db *database) read(ids ...int) (rows []*tables.Row) {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, id := range ids {
		if last := len(db.rows[id]) - 1; !db.rows[id][last].absent {
			rows = append(rows, &tables.Row{ID: id, Version: last, Owner: db.rows[id][last].owner})
		}
	}
	return rows
}

// A statement gives some rows a new version.
type statement struct {
	ids []int
	// owner, if set, narrows ids to the rows that have that owner at the commit.
	owner     int
	mayDelete bool
}

// commit applies the statements at once, and records that in c. It returns the last row written.
func (db *database) commit(c *call, statements ...statement) (last *tables.Row) {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, s := range statements {
		for _, id := range s.ids {
			number := len(db.rows[id])
			if old := db.rows[id][number-1]; s.owner != anyOwner && (old.absent || old.owner != s.owner) {
				continue
			}
			next := version{absent: s.mayDelete && !db.steady && db.random.IntN(5) == 0, owner: db.random.IntN(owners) + 1, committed: now()}
			db.rows[id] = append(db.rows[id], next)
			last = &tables.Row{ID: id, Version: number, Owner: next.owner}
			if c != nil {
				c.wrote = append(c.wrote, change{id: id, version: number, owner: s.owner})
			}
		}
	}
	return last
}
