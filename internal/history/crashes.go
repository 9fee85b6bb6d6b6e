package history

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
)

// These faults take seconds, so they have rounds of their own.
var (
	olderData = []fault{
		{name: "restart from older data", run: func(s *saboteur) error { return s.restartOlder(s.servers[0]) }},
	}
	olderDataOnACluster = []fault{
		{name: "restart the log's master from older data", run: func(s *saboteur) error { return s.restartOlder(s.logMaster()) }},
		{name: "restart another master from older data", run: func(s *saboteur) error { return s.restartOlder(s.otherMaster()) }},
	}
	masterLoss = []fault{
		{name: "freeze the log's master", run: func(s *saboteur) error { return s.freezeMaster(s.logMaster()) }},
		{name: "freeze another master", run: func(s *saboteur) error { return s.freezeMaster(s.otherMaster()) }},
		{name: "kill the log's master", run: func(s *saboteur) error { return s.killMaster(s.logMaster()) }},
		{name: "kill another master", run: func(s *saboteur) error { return s.killMaster(s.otherMaster()) }},
	}
	failover        = []fault{{name: "kill a master that is ahead of its replica", run: (*saboteur).failOver}}
	plannedFailover = []fault{{name: "fail over from a live master", run: (*saboteur).switchOver}}
)

func (s *saboteur) logMaster() *redistest.Server { return s.cluster.MasterOf(prefix + ":#log") }

func (s *saboteur) otherMaster() *redistest.Server {
	return pick(s, slices.DeleteFunc(slices.Clone(s.servers), func(m *redistest.Server) bool { return m == s.logMaster() }))
}

func (s *saboteur) kill(server *redistest.Server) span {
	from := now()
	server.Stop()
	killed := span{from, now()}
	s.lockLosses = append(s.lockLosses, killed)
	return killed
}

// stayDown lets the loss of a master last, as often past the lease of a lock as not.
func (s *saboteur) stayDown() {
	from := now()
	time.Sleep(lockLease/2 + time.Duration(s.random.Int64N(int64(lockLease))))
	s.masterDown = append(s.masterDown, span{from, now()})
}

func (s *saboteur) freezeMaster(master *redistest.Server) error {
	if err := master.Freeze(); err != nil {
		return err
	}
	s.stayDown()
	defer s.visitEveryTable()
	return master.Thaw()
}

// killMaster brings the master back empty, which loses no eviction.
func (s *saboteur) killMaster(master *redistest.Server) error {
	s.kill(master)
	s.stayDown()
	if err := master.Restart(); err != nil {
		return err
	}
	defer s.visitEveryTable()
	return s.cluster.AwaitServing()
}

func (s *saboteur) restartOlder(server *redistest.Server) error {
	// A manager that is cut off misses what is lost, and must rely on the others to notice.
	var cutOff *redistest.Proxy
	if s.random.IntN(3) == 0 {
		cutOff = pick(s, s.proxies)
		cutOff.Refuse(true)
		cutOff.Cut()
	}
	b := rollback{kept: now()}
	snapshot, err := server.Snapshot()
	if err != nil {
		return err
	}
	s.runAhead()
	b.loss = s.kill(server)
	if err = server.RestartFrom(snapshot); err == nil && s.cluster != nil {
		err = s.cluster.AwaitServing()
	}
	if cutOff != nil {
		cutOff.Refuse(false)
	}
	return s.heal(b, err)
}

func (s *saboteur) failOver() error {
	kept, err := s.replicated()
	if err != nil {
		return err
	}
	if err := s.sentinel.CutReplication(); err != nil {
		return err
	}
	s.runAhead()
	b := rollback{kept: kept, loss: s.kill(s.sentinel.Master())}
	if err := s.heal(b, s.sentinel.KillMaster()); err != nil {
		return err
	}
	return s.sentinel.Replica().Restart()
}

// switchOver leaves two masters for a moment. What the old one takes in that time is lost.
func (s *saboteur) switchOver() error {
	kept, err := s.replicated()
	if err != nil {
		return err
	}
	// Some tables are spared from the middle of that time, so that their last writes are in it.
	spared, timer := s.someTables(), time.Duration(s.random.IntN(1000))*time.Millisecond
	sparing := make(chan struct{})
	time.AfterFunc(timer, func() { s.spared.Store(&spared); close(sparing) })
	err = s.sentinel.Failover()
	b := rollback{kept: kept, loss: span{kept, now()}}
	s.lockLosses = append(s.lockLosses, b.loss)
	<-sparing
	return s.heal(b, err)
}

// replicated returns a recent moment by which the replica is known to have all that its master had.
func (s *saboteur) replicated() (moment, error) {
	err := s.sentinel.AwaitReplicated() // may be long, after a failover
	s.visitEveryTable()
	kept := now()
	return kept, errors.Join(err, s.sentinel.AwaitReplicated())
}

// runAhead lets every table take writes that are about to be lost, and then spares some.
func (s *saboteur) runAhead() {
	time.Sleep(time.Duration(s.random.Int64N(int64(time.Second))))
	s.visitEveryTable()
	s.spared.Store(new(s.someTables()))
}

func (s *saboteur) someTables() (some []*table) {
	for _, i := range s.random.Perm(len(s.tables))[:len(s.tables)*2/3] {
		some = append(some, s.tables[i])
	}
	return some
}

// spares reports whether a table must not be written now. Otherwise a write would soon end each old
// value that a rollback brought back, and hide that no manager had noticed.
func (s *saboteur) spares(t *table) bool {
	spared := s.spared.Load()
	return spared != nil && slices.Contains(*spared, t)
}

// heal ends a rollback, once Redis serves again or has failed to. The spared tables are then read
// with no excuse.
func (s *saboteur) heal(b rollback, failed error) error {
	defer s.spared.Store(nil)
	if failed != nil {
		return failed
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.recovery)
	defer cancel()
	if await(ctx, func() bool {
		return slices.ContainsFunc(s.seats, func(seat *seat) bool {
			n := seat.node
			return n.noticed(b.loss.to) != never && n.manager.Health().QueuedEvictions == 0
		})
	}) {
		s.noticed++
	}
	b.healed = now()
	s.rollbacks = append(s.rollbacks, b)
	s.visitEveryTable()
	return nil
}

// visitEveryTable waits until the callers have been through a phase of each table.
func (s *saboteur) visitEveryTable() {
	until := s.calls.Load() + int64(callsPerPhase*(len(s.tables)+1))
	await(context.Background(), func() bool { return s.calls.Load() >= until })
}
