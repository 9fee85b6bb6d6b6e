package history

import (
	"math/rand/v2"
	"sync"
	"time"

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
	mu   sync.Mutex
	rows [][]version
	// random has a lock of its own, so that a read of SQLite does not wait for a commit.
	randomMu sync.Mutex
	random   *rand.Rand
	// steady turns off delays, failures and deletions.
	steady bool

	// lag is how far its replica is behind, or 0 if it has none.
	lag time.Duration
	// savedByPrimary counts the reads of the primary that the replica would have got wrong.
	savedByPrimary, replicaReads int

	// With a file, the primary's rows are read from its table called name, and rows is only the record.
	file *sqliteFile
	name string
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
	db.randomMu.Lock()
	defer db.randomMu.Unlock()
	return db.random.IntN(n)
}

// read returns the rows that exist, on the primary or on the replica.
func (db *database) read(replica bool, ids ...int) (rows []*tables.Row) {
	if db.lag > 0 {
		if rows = db.readReplica(replica, ids); replica {
			return rows
		}
	}
	if db.file == nil {
		db.mu.Lock()
		defer db.mu.Unlock()
		rows, _ = db.rowsAt(never, ids)
		return rows
	}
	found := db.file.read(db.name)
	for _, id := range ids {
		if found[id] != nil {
			rows = append(rows, found[id])
		}
	}
	return rows
}

// readReplica counts the read, and returns nothing if the replica is not the one that was asked.
func (db *database) readReplica(asked bool, ids []int) []*tables.Row {
	db.mu.Lock()
	defer db.mu.Unlock()
	rows, behind := db.rowsAt(now()-db.lag, ids)
	if asked {
		db.replicaReads++
		return rows
	}
	if behind {
		db.savedByPrimary++
	}
	return nil
}

// rowsAt returns the rows that existed at a moment, and whether any has changed since.
func (db *database) rowsAt(at moment, ids []int) (rows []*tables.Row, changed bool) {
	for _, id := range ids {
		number := len(db.rows[id]) - 1
		for ; number > 0 && db.rows[id][number].committed > at; number-- {
			changed = true
		}
		if v := db.rows[id][number]; !v.absent {
			rows = append(rows, &tables.Row{ID: id, Version: number, Owner: v.owner})
		}
	}
	return rows, changed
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
	var script string
	for _, s := range statements {
		for _, id := range s.ids {
			number := len(db.rows[id])
			if old := db.rows[id][number-1]; s.owner != anyOwner && (old.absent || old.owner != s.owner) {
				continue
			}
			next := version{absent: s.mayDelete && !db.steady && db.roll(5) == 0, owner: db.roll(owners) + 1, committed: now()}
			db.rows[id] = append(db.rows[id], next)
			if db.file != nil {
				script += db.statementFor(id)
			}
			last = &tables.Row{ID: id, Version: number, Owner: next.owner}
			if c != nil {
				c.wrote = append(c.wrote, change{id: id, version: number, owner: s.owner})
			}
		}
	}
	if script != "" {
		c.outboxID = db.file.commit(script)
	}
	return last
}
