// Package history looks for violations of the promises in docs/consistency.md.
//
// A round runs seeded random calls on several managers, through the generated decorators of package
// tables and over a source whose rows carry versions, while their network and Redis are broken in
// turn. Every call is recorded with its start and end, and the record is then checked:
//
//   - order.go holds each read to the writes that came before it (promises 1 and 2);
//   - linear.go gives the table under sync=rwlock to porcupine (promise 3);
//   - errors.go accounts for every error (promise 4);
//   - feed.go adds a real outbox, raw SQL and the death of processes, for order.go to judge (promise 5);
//   - mismatch.go accounts for every mismatch that Verify reports;
//   - rollback.go says what a failover or a restart from older data excuses, and for how long.
//
// A seed fixes each caller's choices and the order of the faults. It cannot fix how goroutines and
// packets interleave, so a violation carries the calls that show it.
package history
