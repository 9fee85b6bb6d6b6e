package promises

import (
	"bufio"
	"bytes"
	"net"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// operation matches a call of the script that has the named operation.
func operation(name string, more ...string) func([]byte) bool {
	return redistest.Containing(append(more, "\r\n"+name+"\r\n")...)
}

// storing matches a call of the script that stores a value, in either way.
func storing(chunk []byte) bool { return operation("settle")(chunk) || operation("commit")(chunk) }

func TestAResentClaimDoesNotInstallItsTokensAgain(t *testing.T) {
	t.Parallel()
	for name, write := range map[string]func(Users) getter{
		"of the entry": func(u Users) getter { return rowless(u.Update) },
		"of a fence":   func(u Users) getter { return rowless(u.UpdateByTag) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, harness.Standalone(t))
			reader, writer := w.proxied(), w.node()
			var claim atomic.Pointer[[]byte]
			reader.proxy.Hold(func(chunk []byte) bool {
				if operation("claim")(chunk) {
					claim.Store(new(slices.Clone(chunk)))
				}
				return false
			})
			w.Check(w.Redis.Del(bg, w.EndKey()).Err()) // so that the read claims
			read := w.paused(reader.strict.Get, 1)
			w.version(bg, write(writer.strict), 1)

			conn := harness.Must(new(net.Dialer).DialContext(bg, "tcp", w.Addrs[0]))
			defer func() { _ = conn.Close() }()
			harness.Must(conn.Write(*claim.Load()))
			harness.Equal(t, "the type of the reply", harness.Must(bufio.NewReader(conn).ReadByte()), '*')

			read.finish()
			w.read(writer.strict.Get, 1, 1)
		})
	}
}

func TestOnAClusterAWriteIsLoggedBeforeItDeletes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.ReplicatedCluster(t))
	putter, rival := w.node(), w.proxied()
	put := w.paused(putter.strict.Save, 1)

	deleted := false
	lastAppend := rival.proxy.Hold(func(chunk []byte) bool {
		deleted = deleted || operation("delete")(chunk)
		return deleted && operation("append")(chunk)
	})
	update := w.start(bg, rowless(rival.strict.Update), 1)
	w.Await("the rival has deleted", lastAppend.Reached)
	put.finish()
	lastAppend.Release()
	update.finish()
	w.read(putter.strict.Get, 1, 2)
}

func TestOnAClusterAWriteIsLoggedAfterItDeletes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.ReplicatedCluster(t))
	reader, writer, third := w.node(), w.proxied(), w.node()
	w.miss(reader.users.Get, 1, 0)

	deletion := writer.proxy.Hold(operation("delete"))
	update := w.start(bg, rowless(writer.users.Update), 1)
	w.Await("the writer is about to delete", deletion.Reached)
	w.heard(reader, third)
	w.hit(reader.users.Get, 1, 0) // a new copy of the old entry
	deletion.Release()
	update.finish()
	w.heard(reader, third)
	w.read(reader.users.Get, 1, 1)
}

func TestAPutTakesItsTokensBeforeItChecksTheLog(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		putter, rival := w.proxied(), w.node()
		id := 0
		steps := []string{"delete", "seize", "commit"}
		if len(w.Addrs) == 1 {
			steps = []string{"settle", "commit"} // the second, since the putter guesses the token of the row's tag wrong
		}
		for _, step := range steps {
			for _, write := range []getter{rival.strict.Save, rowless(rival.strict.UpdateByTag), rowless(rival.strict.UpdateAll)} {
				id++
				w.miss(rival.strict.Get, id, 0)
				hold := putter.proxy.Hold(operation(step))
				put := w.start(bg, putter.strict.Save, id)
				w.Await("the put is about to "+step, hold.Reached)
				w.version(bg, write, id)
				hold.Release()
				put.finish()
				w.read(rival.strict.Get, id, 2)
			}
		}
	})
}

func TestATagFromTheResultIsTakenBeforeTheLogIsChecked(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		reader, writer := w.proxied(), w.node()
		first := operation("fence", "#tag:org")
		if len(w.Addrs) == 1 {
			first = operation("settle")
		}
		for id, match := range []func([]byte) bool{first, operation("commit")} {
			w.miss(writer.strict.Find, id+5, 0) // the tag has a token, which the reader cannot guess
			hold := reader.proxy.Hold(match)
			read := w.start(bg, reader.strict.Find, id)
			w.Await("the read is about to store", hold.Reached)
			w.Check(writer.strict.UpdateByOrg(bg, id))
			hold.Release()
			read.finish()
			w.read(writer.strict.Find, id, 1)
		}
	})
}

func TestTokensTakenLateNeedAnUnbrokenLog(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		a, b := w.proxied(), w.proxied()
		// A follower would begin the log again.
		for _, n := range []*node{a, b} {
			hold := n.proxy.Hold(redistest.Containing("xread"))
			defer hold.Release()
			w.Await("the follower is stopped", hold.Reached)
		}
		lose := func() { w.Check(w.Redis.Del(bg, w.LogKey()).Err()) }

		lose()
		w.read(a.strict.Save, 1, 1)
		w.hit(a.strict.Get, 1, 1)

		lose()
		w.version(harness.Meanwhile(func() { w.Check(b.strict.Update(bg, 2)); lose() }), a.strict.Save, 2)
		w.read(b.strict.Get, 2, 2)

		lose()
		w.version(harness.Meanwhile(func() { w.Check(b.strict.UpdateByOrg(bg, 3)); lose() }), a.strict.Find, 3)
		w.read(b.strict.Find, 3, 1)
	})
}

func TestAFollowerSeesAGapWithNoBreak(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		follower, writer := w.proxied(), w.node()
		for i, lose := range []func() error{
			func() error { return w.Redis.XTrimMaxLen(bg, w.LogKey(), 0).Err() },
			func() error { return w.Redis.Del(bg, w.LogKey()).Err() },
		} {
			copied, inFlight := 10*i+1, 10*i+2
			w.miss(follower.users.Get, copied, 0)
			read := w.paused(follower.private.Get, inFlight)
			hold := follower.proxy.Hold(redistest.Containing("xread"))
			w.Await("the follower is stopped", hold.Reached)

			w.Check(writer.users.Update(bg, copied))
			w.Check(writer.private.Update(bg, inFlight))
			w.Check(lose())
			w.Check(writer.users.Update(bg, 99))
			hold.Release()
			w.heard(follower, writer)

			w.read(follower.users.Get, copied, 1)
			read.finish()
			w.read(follower.private.Get, inFlight, 1)
			harness.Equal(t, "drops", follower.Health().LocalDrops, uint64(i+1))
		}
		harness.Equal(t, "breaks", follower.Health().BreakerOpens, 0)
	})
}

func TestTheFirstPositionVoidsWhatWasReadBeforeIt(t *testing.T) {
	on(t, everyRedis, func(t *testing.T, w *world) {
		proxy := redistest.StartProxy(t, w.Addrs...)
		proxy.Refuse(true)
		late, writer := w.node(harness.Using(w.Client(proxy.Dial))), w.node()
		w.miss(late.users.Get, 1, 0)
		w.hit(late.users.Get, 1, 0)
		read := w.paused(late.users.Get, 2)
		w.Check(writer.users.Update(bg, 1))
		w.Check(writer.users.Update(bg, 2))

		proxy.Refuse(false)
		w.recovered(late)
		read.finish()
		w.read(late.users.Get, 1, 1)
		w.read(late.users.Get, 2, 1)
	})
}

func TestWithRedisAPutKeepsNoLocalCopy(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		putter, rival := w.pair()
		put := w.paused(putter.users.Save, 1)
		w.read(rival.users.Save, 1, 2)
		w.heard(putter, rival) // so nothing is left in the log to drop a copy
		put.finish()
		w.read(putter.users.Get, 1, 2)

		w.read(putter.users.Save, 2, 1)
		w.hit(putter.users.Get, 2, 1)
		harness.Equal(t, "local hits", putter.Stats()["users"].LocalHits, 0)
	})
}

func TestAReplyThatCrossesAWriteLeavesNoCopy(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n, other := w.proxied(), w.node()
	for id, writer := range []*node{n, other} {
		w.miss(other.users.Get, id, 0)
		reply := n.proxy.HoldReply(redistest.Containing("mget", ":users:"))
		read := w.start(bg, n.users.Get, id)
		w.Await("Redis has answered", reply.Reached)
		w.Check(writer.users.Update(bg, id))
		w.heard(n, writer)
		reply.Release()
		harness.Equal(t, "the crossed read", read.finish(), 0)
		w.read(n.users.Get, id, 1)
	}
}

func TestAWriteIsCountedAfterItsRedisStep(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		n := w.proxied()
		w.miss(n.users.Get, 1, 0)
		deletion := n.proxy.Hold(operation("delete"))
		update := w.start(bg, rowless(n.users.Update), 1)
		w.Await("the writer is about to delete", deletion.Reached)
		w.hit(n.users.Get, 1, 0)
		deletion.Release()
		update.finish()
		w.read(n.users.Get, 1, 1)
	})
}

func TestAJoinerDistrustsAConfirmationSentBeforeItBegan(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n, writer := w.proxied(), w.node()
	// The log must not give the write away.
	follower := n.proxy.Hold(redistest.Containing("xread"))
	w.Await("the follower is stopped", follower.Reached)

	reply := n.proxy.HoldReply(storing)
	leader := w.start(bg, n.strict.Get, 1)
	w.Await("the value is stored", reply.Reached)
	w.Check(writer.strict.Update(bg, 1))
	joiner := w.waiting(n.strict.Get, 1)
	reply.Release()
	harness.Equal(t, "the leader's version", leader.finish(), 0)
	harness.Equal(t, "the joiner's version", joiner.finish(), 1)
}

func TestAJoinerDistrustsALoadThatBeganBeforeIt(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		n, writer := w.pair()
		for id, write := range []getter{rowless(writer.strict.Update), rowless(writer.strict.UpdateByTag), rowless(writer.strict.UpdateAll)} {
			before := w.db.Loads()
			leader := w.paused(n.strict.Get, id)
			w.version(bg, write, id)
			var joiners []*call
			for range 5 {
				joiners = append(joiners, w.waiting(n.strict.Get, id))
			}
			harness.Equal(t, "the leader's version", leader.finish(), 0)
			for _, joiner := range joiners {
				harness.Equal(t, "a joiner's version", joiner.finish(), 1)
			}
			harness.Equal(t, "loads", w.db.Loads()-before, 2)
		}
	})
}

func TestAJoinerTakesAConfirmedLoad(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		n := w.node()
		leader := w.paused(n.strict.Get, 1)
		joiner := w.waiting(n.strict.Get, 1)
		leader.finish()
		joiner.finish()
		harness.Equal(t, "joins", n.Stats()["strict"].Joins, 1)
	})
}

func TestAServiceDoesNotStoreItsRepositorysOldCopy(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		deaf, writer := w.proxied(), w.node()
		overPrivate := harness.Must(NewCachedPages(deaf.private, deaf.Manager))
		w.miss(deaf.users.Get, 1, 0)
		w.miss(deaf.private.Get, 2, 0)
		follower := deaf.proxy.Hold(redistest.Containing("xread"))
		w.Await("the follower is stopped", follower.Reached)

		w.Check(writer.users.UpdateByTag(bg, 1))
		w.Check(writer.users.UpdateByTag(bg, 2))
		w.hit(deaf.users.Get, 1, 0)
		w.hit(deaf.private.Get, 2, 0)
		w.read(deaf.pages.Get, 1, 1)
		w.read(overPrivate.Get, 2, 1)
		w.hit(writer.pages.Get, 1, 1)
		w.hit(writer.pages.Get, 2, 1)
	})
}

// On a Cluster the deletes of one write are not atomic.
func TestAServiceIsNotRefilledBetweenTheDeletesOfAWrite(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.ReplicatedCluster(t))
	reader, writer := w.node(), w.proxied()
	id := 1
	for w.master("pages", id) == w.master("users", id) {
		id++
	}
	w.miss(reader.pages.Get, id, 0)

	w.db.change(id)
	hold := writer.proxy.Hold(func(chunk []byte) bool { return operation("delete")(chunk) && bytes.Contains(chunk, []byte(":users:")) })
	evicted := make(chan error, 1)
	go func() { evicted <- writer.Evict(bg, cache.Key("users", id), cache.Key("pages", id)) }()
	w.Await("the repository's delete is stopped", hold.Reached)
	w.Eventually("the page is deleted", func() bool { return !w.Exists(keyOf("pages", id)) })
	w.read(w.node().pages.Get, id, 0)
	hold.Release()
	w.Check(<-evicted)
	w.read(w.node().pages.Get, id, 1)
}

func TestReadsLogNothing(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		n := w.node()
		before := harness.Must(w.Redis.XLen(bg, w.LogKey()).Result())
		for id := -5; id < 5; id++ {
			for _, get := range []getter{n.users.Get, n.users.Find, batched(n.strict.GetMany), n.private.Get, n.extras.GetLocked, n.accounts.Get} {
				w.read(get, id, 0)
				w.version(cache.WithForce(bg), get, id)
			}
		}
		harness.Equal(t, "records in the log", harness.Must(w.Redis.XLen(bg, w.LogKey()).Result()), before)
	})
}
