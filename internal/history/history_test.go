package history

import (
	"flag"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
)

var seed = flag.Uint64("seed", 1, "seed of the rounds")

func TestPromisesHold(t *testing.T) {
	local := []Count{HeldToOwnWrite, Linearized, LocalHits, NullHits, StaleHits, Joins, Reloads, Puts, Superseded}
	shared := []Count{HeldToOwnWrite, HeldWithoutCopies, HeldByLog, Linearized, LocalHits, RemoteHits, NullHits, Joins, Puts, Superseded}
	// On a busy machine, a round with faults may be one long outage.
	faulty := []Count{HeldToOwnWrite, Linearized, CallsDuringFaults, QueuedWrites, BreakerOpens}
	for _, test := range []struct {
		Round
		needs []Count // or the round proves less than it seems to
	}{
		{Round{Topology: InProcess, Calls: 12_000}, local},
		{Round{Topology: Standalone, Calls: 6000}, shared},
		{Round{Topology: Standalone, Faults: NetworkFaults, Calls: 4000}, faulty},
		{Round{Topology: Standalone, Faults: AllFaults, Calls: 4000}, append([]Count{LocalDrops}, faulty...)},
		{Round{Topology: InProcess, Calls: 3000, Verify: 0.5}, []Count{HeldToOwnWrite, Verified}},
		{Round{Topology: Standalone, Calls: 3000, Verify: 1}, []Count{HeldToOwnWrite, Linearized, Verified}},
		{Round{Topology: Standalone, Faults: OlderData, Calls: 1}, []Count{HeldToOwnWrite, Linearized, Rollbacks}},
		{Round{Topology: Standalone, Feed: true, Calls: 2400}, []Count{HeldToOwnWrite, HeldByFeed, LocalHits, RemoteHits, NullHits}},
		{Round{Topology: Standalone, Feed: true, Faults: AllFaults, Calls: 1}, []Count{HeldToOwnWrite, HeldByFeed, QueuedWrites, PollersKilled}},
		{Round{Topology: Standalone, ReplicaLag: 20 * time.Millisecond, Calls: 3000}, []Count{HeldToOwnWrite, ReplicaReads, SavedByPrimary}},
		{Round{Topology: Standalone, Faults: AllFaults, ReplicaLag: 20 * time.Millisecond, Calls: 3000}, []Count{HeldToOwnWrite, SavedByPrimary}},
	} {
		test.Seed, test.Recovery = *seed, 30*time.Second // the soak holds it to 2 s
		t.Run(test.String(), func(t *testing.T) {
			if test.Topology != InProcess {
				redistest.Start(t).Close() // skips the test if there is no redis-server
			}
			result, err := test.Run(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if t.Logf("\n%v", result); len(result.Violations) > 0 {
				t.Fail()
			}
			for _, count := range test.needs {
				if result.Counts[count] == 0 {
					t.Errorf("none of: %s", count)
				}
			}
		})
	}
}

func TestVerifyFindsARemovedEvict(t *testing.T) {
	redistest.Start(t).Close()
	result, err := Round{Topology: Standalone, Seed: *seed, Calls: 600, Recovery: 30 * time.Second, Verify: 0.5, Forgetful: true}.Run(t.Context())
	if err != nil || result.Counts[UnexplainedMismatches] == 0 {
		t.Errorf("no mismatch was reported: %v\n%v", err, result)
	}
}

func TestFaultsMustSuitTheTopology(t *testing.T) {
	for _, round := range []Round{
		{Topology: InProcess, Faults: NetworkFaults}, {Topology: Standalone, Faults: MasterLoss},
		{Topology: Cluster, Faults: Failover}, {Topology: Sentinel, Faults: OlderData},
	} {
		if _, err := round.Run(t.Context()); err == nil {
			t.Errorf("%v ran", round)
		}
	}
}
