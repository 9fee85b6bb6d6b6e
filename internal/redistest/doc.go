// Package redistest runs real redis-server processes (7.0 or later) on free
// loopback ports, and breaks the network in front of them.
//
// The servers are one [Server], a [Cluster], a [Sentinel], or a sharded endpoint
// for a plain client: [LaunchOneMaster] refuses keys of several slots, and
// [Shards] misplaces them in silence. In front of them go a [Proxy] to hold and
// cut commands, a [SlowLink] for distance, and a [TLSFront].
//
// The functions named Launch and New return errors, for programs. Those named
// Start are the same for tests, and close what they start when the test ends.
// Without redis-server on the PATH they skip the test, or fail it if the
// environment variable CACHEGEN_REQUIRE_REDIS is set.
package redistest
