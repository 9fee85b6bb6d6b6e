package remote

import "time"

type schedule struct {
	conn *connection
	key  string
}

func (c *connection) Schedule(key string) Schedule { return schedule{c, key} }

func (s schedule) Add(entries []string, wait, life time.Duration) error {
	return s.each(entries, func(entry string) op { return newOp(s.key, "schedule", entry, millis(wait), millis(life)) })
}

// Taken is entries that one process has taken from a schedule.
type Taken struct {
	Entries []string
	// Next is the time until another is due. It is negative if the schedule is empty.
	Next time.Duration
	// Claim is the score that they have until they are added again.
	Claim string
}

func (s schedule) Take(most int, lease time.Duration) (Taken, error) {
	results, err := s.conn.run([]op{newOp(s.key, "due", most, millis(lease))})
	if err != nil {
		return Taken{}, err
	}
	taken := Taken{Claim: text(field(results[0], 0)), Next: duration(field(results[0], 1))}
	members, _ := field(results[0], 2).([]any)
	for _, member := range members {
		taken.Entries = append(taken.Entries, text(member))
	}
	return taken, nil
}

func (s schedule) Remove(claim string, entries []string) error {
	return s.each(entries, func(entry string) op { return newOp(s.key, "unschedule", entry, claim) })
}

func (s schedule) each(entries []string, toOp func(string) op) error {
	ops := make([]op, len(entries))
	for i, entry := range entries {
		ops[i] = toOp(entry)
	}
	_, err := s.conn.run(ops)
	return err
}
