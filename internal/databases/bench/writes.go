//go:build unix

package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/cachegen/cachegen/internal/databases"
)

// smallUpdates has one writer, and a poller that runs beside it.
func smallUpdates(server *databases.Server) string {
	rate := func(triggers bool) float64 {
		s := newSite(server, triggers)
		defer s.close()
		s.exec("INSERT INTO users SELECT i + 10, 1, 'x' FROM " + databases.Series(1000))
		if triggers {
			s.follow(s.open())
		}
		statement := "UPDATE users SET name = ? WHERE id = ?"
		if s.Dialect == "postgres" {
			statement = "UPDATE users SET name = $1 WHERE id = $2"
		}
		update := must(s.db.Prepare(statement))
		defer update.Close()
		n, began := 0, time.Now()
		for ; time.Since(began) < *period; n++ {
			must(update.Exec(fmt.Sprint(n), 11+n%1000))
		}
		return float64(n) / time.Since(began).Seconds()
	}
	plain, watched := rate(false), rate(true)
	return fmt.Sprintf("%.0f, %.0f (%+.0f%%)", plain, watched, 100*(watched/plain-1))
}

// largeUpdate takes the two kinds in turn, and gives the median of each.
func largeUpdate(server *databases.Server) string {
	const rounds = 7
	sites := []*site{newSite(server, false), newSite(server, false)}
	for _, s := range sites {
		defer s.close()
		s.exec("INSERT INTO users SELECT i + 10, 1, 'x' FROM " + databases.Series(*rows))
	}
	sites[1].install()
	times := make([][]time.Duration, len(sites))
	for round := range rounds {
		sites[1].exec("DELETE FROM cachegen_outbox")
		for i, s := range sites {
			if s.Dialect == "postgres" {
				s.exec("VACUUM")
			}
			began := time.Now()
			s.exec(fmt.Sprintf("UPDATE users SET name = '%d'", round))
			times[i] = append(times[i], time.Since(began))
		}
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	plain, watched := times[0][rounds/2], times[1][rounds/2]
	return fmt.Sprintf("%s, %s (%.2f times)", ms(plain), ms(watched), float64(watched)/float64(plain))
}
