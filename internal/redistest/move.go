package redistest

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// A Move is a slot on its way from one master to the next. Until Finish, the first answers ASK.
type Move struct {
	cluster  *Cluster
	slot     int
	from, to *Server
}

// BeginMove sends all the keys of key's slot to the next of Masters. Each slot can be moved once.
func (c *Cluster) BeginMove(key string) (*Move, error) {
	m := &Move{cluster: c, slot: slotOf(key), from: c.MasterOf(key)}
	m.to = c.Masters[(slices.Index(c.Masters, m.from)+1)%len(c.Masters)]
	if err := errors.Join(m.setSlot(m.to, "IMPORTING", m.from), m.setSlot(m.from, "MIGRATING", m.to)); err != nil {
		return nil, err
	}
	ctx := context.Background()
	keys, err := m.from.admin.ClusterGetKeysInSlot(ctx, m.slot, 1<<20).Result()
	for _, key := range keys {
		err = errors.Join(err, m.from.admin.Do(ctx, "MIGRATE", loopback, m.to.port, key, 0, 10_000).Err())
	}
	if err != nil {
		return nil, fmt.Errorf("redistest: move slot %d: %w", m.slot, err)
	}
	return m, nil
}

// Finish gives the slot to its new master. The old one then answers MOVED.
func (m *Move) Finish() error {
	err := m.setSlot(m.to, "NODE", m.to)
	for _, master := range m.cluster.Masters {
		if master != m.to {
			err = errors.Join(err, m.setSlot(master, "NODE", m.to))
		}
	}
	return err
}

func (m *Move) setSlot(on *Server, state string, other *Server) error {
	ctx := context.Background()
	id, err := other.admin.Do(ctx, "CLUSTER", "MYID").Text()
	if err == nil {
		err = on.admin.Do(ctx, "CLUSTER", "SETSLOT", m.slot, state, id).Err()
	}
	if err != nil {
		return fmt.Errorf("redistest: CLUSTER SETSLOT %d %s: %w", m.slot, state, err)
	}
	return nil
}

// SameSlot reports whether a Cluster keeps two keys in one slot.
func SameSlot(a, b string) bool { return slotOf(a) == slotOf(b) }
