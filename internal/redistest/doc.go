// Package redistest runs real redis-server processes (7.0 or later) on free
// loopback ports, and breaks the network in front of them.
//
// [Launch], [LaunchCluster], [LaunchSentinel] and [NewProxy] return errors, for
// programs. [Start], [StartCluster], [StartSentinel] and [StartProxy] are the
// same for tests, and close what they start when the test ends. Without
// redis-server on the PATH they skip the test, or fail it if the environment
// variable CACHEGEN_REQUIRE_REDIS is set.
package redistest
