package promises

import (
	"bufio"
	"bytes"
	"net"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
)

// operation matches a call of the script that has the named operation.
func operation(name string, more ...string) func([]byte) bool {
	return redistest.Containing(append(more, "\r\n"+name+"\r\n")...)
}

func TestAResentClaimDoesNotInstallItsTokensAgain(t *testing.T) {
	t.Parallel()
	for name, write := range map[string]func(Users) getter{
		"of the entry": func(u Users) getter { return rowless(u.Update) },
		"of a fence":   func(u Users) getter { return rowless(u.UpdateByTag) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, standalone(t))
			reader, writer := w.proxied(), w.node()
			var claim atomic.Pointer[[]byte]
			reader.proxy.Hold(func(chunk []byte) bool {
				if operation("claim")(chunk) {
					claim.Store(new(slices.Clone(chunk)))
				}
				return false
			})
			read := paused(t, reader.strict.Get, 1)
			w.version(bg, write(writer.strict), 1)

			conn := must(new(net.Dialer).DialContext(bg, "tcp", w.addrs[0]))
			defer func() { _ = conn.Close() }()
			must(conn.Write(*claim.Load()))
			equal(t, "the type of the reply", must(bufio.NewReader(conn).ReadByte()), '*')

			read.finish()
			w.read(writer.strict.Get, 1, 1)
		})
	}
}

func TestOnAClusterAWriteIsLoggedBeforeItDeletes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cluster(t))
	putter, rival := w.node(), w.proxied()
	put := paused(t, putter.strict.Save, 1)

	deleted := false
	lastAppend := rival.proxy.Hold(func(chunk []byte) bool {
		deleted = deleted || operation("delete")(chunk)
		return deleted && operation("append")(chunk)
	})
	update := start(bg, t, rowless(rival.strict.Update), 1)
	await(t, "the rival has deleted", lastAppend.Reached)
	put.finish()
	lastAppend.Release()
	update.finish()
	w.read(putter.strict.Get, 1, 2)
}

func TestOnAClusterAWriteIsLoggedAfterItDeletes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cluster(t))
	reader, writer, third := w.node(), w.proxied(), w.node()
	w.miss(reader.users.Get, 1, 0)

	deletion := writer.proxy.Hold(operation("delete"))
	update := start(bg, t, rowless(writer.users.Update), 1)
	await(t, "the writer is about to delete", deletion.Reached)
	w.heard(reader, third)
	w.hit(reader.users.Get, 1, 0) // a new copy of the old entry
	deletion.Release()
	update.finish()
	w.heard(reader, third)
	w.read(reader.users.Get, 1, 1)
}

func TestAPutTakesItsTokensBeforeItChecksTheLog(t *testing.T) {
	bothProtocols.run(t, func(t *testing.T, w *world) {
		putter, rival := w.proxied(), w.node()
		id := 0
		for _, step := range []string{"delete", "seize", "commit"} {
			for _, write := range []getter{rival.strict.Save, rowless(rival.strict.UpdateByTag), rowless(rival.strict.UpdateAll)} {
				id++
				hold := putter.proxy.Hold(operation(step))
				put := start(bg, t, putter.strict.Save, id)
				await(t, "the put is about to "+step, hold.Reached)
				w.version(bg, write, id)
				hold.Release()
				put.finish()
				w.read(rival.strict.Get, id, 2)
			}
		}
	})
}

func TestATagFromTheResultIsTakenBeforeTheLogIsChecked(t *testing.T) {
	bothProtocols.run(t, func(t *testing.T, w *world) {
		reader, writer := w.proxied(), w.node()
		for id, match := range []func([]byte) bool{operation("fence", "#tag:org"), operation("commit")} {
			hold := reader.proxy.Hold(match)
			read := start(bg, t, reader.strict.Find, id)
			await(t, "the read is about to store", hold.Reached)
			check(t, writer.strict.UpdateByOrg(bg, id))
			hold.Release()
			read.finish()
			w.read(writer.strict.Find, id, 1)
		}
	})
}

func TestTokensTakenLateNeedAnUnbrokenLog(t *testing.T) {
	bothProtocols.run(t, func(t *testing.T, w *world) {
		a, b := w.proxied(), w.proxied()
		// A follower would begin the log again.
		for _, n := range []*node{a, b} {
			hold := n.proxy.Hold(redistest.Containing("xread"))
			defer hold.Release()
			await(t, "the follower is stopped", hold.Reached)
		}
		lose := func() { check(t, w.redis.Del(bg, w.log()).Err()) }

		lose()
		w.read(a.strict.Save, 1, 1)
		w.hit(a.strict.Get, 1, 1)

		lose()
		w.version(meanwhile(func() { check(t, b.strict.Update(bg, 2)); lose() }), a.strict.Save, 2)
		w.read(b.strict.Get, 2, 2)

		lose()
		w.version(meanwhile(func() { check(t, b.strict.UpdateByOrg(bg, 3)); lose() }), a.strict.Find, 3)
		w.read(b.strict.Find, 3, 1)
	})
}

func TestAFollowerSeesAGapWithNoBreak(t *testing.T) {
	bothProtocols.run(t, func(t *testing.T, w *world) {
		follower, writer := w.proxied(), w.node()
		for i, lose := range []func() error{
			func() error { return w.redis.XTrimMaxLen(bg, w.log(), 0).Err() },
			func() error { return w.redis.Del(bg, w.log()).Err() },
		} {
			copied, inFlight := 10*i+1, 10*i+2
			w.miss(follower.users.Get, copied, 0)
			read := paused(t, follower.private.Get, inFlight)
			hold := follower.proxy.Hold(redistest.Containing("xread"))
			await(t, "the follower is stopped", hold.Reached)

			check(t, writer.users.Update(bg, copied))
			check(t, writer.private.Update(bg, inFlight))
			check(t, lose())
			check(t, writer.users.Update(bg, 99))
			hold.Release()
			w.heard(follower, writer)

			w.read(follower.users.Get, copied, 1)
			read.finish()
			w.read(follower.private.Get, inFlight, 1)
			equal(t, "drops", follower.Health().LocalDrops, uint64(i+1))
		}
		equal(t, "breaks", follower.Health().BreakerOpens, 0)
	})
}

func TestTheFirstPositionVoidsWhatWasReadBeforeIt(t *testing.T) {
	everyRedis.run(t, func(t *testing.T, w *world) {
		proxy := redistest.StartProxy(t, w.addrs...)
		proxy.Refuse(true)
		late, writer := w.node(using(w.client(proxy.Dial))), w.node()
		w.miss(late.users.Get, 1, 0)
		w.hit(late.users.Get, 1, 0)
		read := paused(t, late.users.Get, 2)
		check(t, writer.users.Update(bg, 1))
		check(t, writer.users.Update(bg, 2))

		proxy.Refuse(false)
		w.recovered(late)
		read.finish()
		w.read(late.users.Get, 1, 1)
		w.read(late.users.Get, 2, 1)
	})
}

func TestWithRedisAPutKeepsNoLocalCopy(t *testing.T) {
	bothProtocols.run(t, func(t *testing.T, w *world) {
		putter, rival := w.pair()
		put := paused(t, putter.users.Save, 1)
		w.read(rival.users.Save, 1, 2)
		w.heard(putter, rival) // so nothing is left in the log to drop a copy
		put.finish()
		w.read(putter.users.Get, 1, 2)

		w.read(putter.users.Save, 2, 1)
		w.hit(putter.users.Get, 2, 1)
		equal(t, "local hits", putter.Stats()["users"].LocalHits, 0)
	})
}

func TestAReplyThatCrossesAWriteLeavesNoCopy(t *testing.T) {
	t.Parallel()
	w := newWorld(t, standalone(t))
	n, other := w.proxied(), w.node()
	for id, writer := range []*node{n, other} {
		w.miss(other.users.Get, id, 0)
		reply := n.proxy.HoldReply(redistest.Containing("mget", ":users:"))
		read := start(bg, t, n.users.Get, id)
		await(t, "Redis has answered", reply.Reached)
		check(t, writer.users.Update(bg, id))
		w.heard(n, writer)
		reply.Release()
		equal(t, "the crossed read", read.finish(), 0)
		w.read(n.users.Get, id, 1)
	}
}

func TestAWriteIsCountedAfterItsRedisStep(t *testing.T) {
	bothProtocols.run(t, func(t *testing.T, w *world) {
		n := w.proxied()
		w.miss(n.users.Get, 1, 0)
		deletion := n.proxy.Hold(operation("delete"))
		update := start(bg, t, rowless(n.users.Update), 1)
		await(t, "the writer is about to delete", deletion.Reached)
		w.hit(n.users.Get, 1, 0)
		deletion.Release()
		update.finish()
		w.read(n.users.Get, 1, 1)
	})
}

func TestAJoinerDistrustsAConfirmationSentBeforeItBegan(t *testing.T) {
	t.Parallel()
	w := newWorld(t, standalone(t))
	n, writer := w.proxied(), w.node()
	// The log must not give the write away.
	follower := n.proxy.Hold(redistest.Containing("xread"))
	await(t, "the follower is stopped", follower.Reached)

	reply := n.proxy.HoldReply(operation("commit"))
	leader := start(bg, t, n.strict.Get, 1)
	await(t, "the value is stored", reply.Reached)
	check(t, writer.strict.Update(bg, 1))
	joiner := waiting(t, n.strict.Get, 1)
	reply.Release()
	equal(t, "the leader's version", leader.finish(), 0)
	equal(t, "the joiner's version", joiner.finish(), 1)
}

func TestAJoinerDistrustsALoadThatBeganBeforeIt(t *testing.T) {
	withAndWithout.run(t, func(t *testing.T, w *world) {
		n, writer := w.pair()
		for id, write := range []getter{rowless(writer.strict.Update), rowless(writer.strict.UpdateByTag), rowless(writer.strict.UpdateAll)} {
			before := w.db.loads.Load()
			leader := paused(t, n.strict.Get, id)
			w.version(bg, write, id)
			var joiners []*call
			for range 5 {
				joiners = append(joiners, waiting(t, n.strict.Get, id))
			}
			equal(t, "the leader's version", leader.finish(), 0)
			for _, joiner := range joiners {
				equal(t, "a joiner's version", joiner.finish(), 1)
			}
			equal(t, "loads", w.db.loads.Load()-before, 2)
		}
	})
}

func TestAJoinerTakesAConfirmedLoad(t *testing.T) {
	withAndWithout.run(t, func(t *testing.T, w *world) {
		n := w.node()
		leader := paused(t, n.strict.Get, 1)
		joiner := waiting(t, n.strict.Get, 1)
		leader.finish()
		joiner.finish()
		equal(t, "joins", n.Stats()["strict"].Joins, 1)
	})
}

func TestAServiceDoesNotStoreItsRepositorysOldCopy(t *testing.T) {
	bothProtocols.run(t, func(t *testing.T, w *world) {
		deaf, writer := w.proxied(), w.node()
		overPrivate := must(NewCachedPages(deaf.private, deaf.Manager))
		w.miss(deaf.users.Get, 1, 0)
		w.miss(deaf.private.Get, 2, 0)
		follower := deaf.proxy.Hold(redistest.Containing("xread"))
		await(t, "the follower is stopped", follower.Reached)

		check(t, writer.users.UpdateByTag(bg, 1))
		check(t, writer.users.UpdateByTag(bg, 2))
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
	w := newWorld(t, cluster(t))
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
	await(t, "the repository's delete is stopped", hold.Reached)
	eventually(t, "the page is deleted", func() bool { return !w.exists(keyOf("pages", id)) })
	w.read(w.node().pages.Get, id, 0)
	hold.Release()
	check(t, <-evicted)
	w.read(w.node().pages.Get, id, 1)
}

func TestReadsLogNothing(t *testing.T) {
	bothProtocols.run(t, func(t *testing.T, w *world) {
		n := w.node()
		before := must(w.redis.XLen(bg, w.log()).Result())
		for id := -5; id < 5; id++ {
			for _, get := range []getter{n.users.Get, n.users.Find, batched(n.strict.GetMany), n.private.Get, n.extras.GetLocked, n.accounts.Get} {
				w.read(get, id, 0)
				w.version(cache.WithForce(bg), get, id)
			}
		}
		equal(t, "records in the log", must(w.redis.XLen(bg, w.log()).Result()), before)
	})
}
