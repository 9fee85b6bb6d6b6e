package redis

import (
	"context"
	"strings"

	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
)

// findLayout finds out whether one address hides several servers. Until then the Cluster form of the
// protocol is used, which is right on any.
//
// It sets keys of many slots in one script, and then looks for each alone. A sharded endpoint either
// refuses the script, or runs it on the server of its first key, where the others are not looked for.
func (s *store) findLayout(ctx context.Context, conn *wire.Conn) error {
	if s.layoutKnown.Load() {
		return nil
	}
	var together []wire.Op
	var apart [][]wire.Op
	for _, name := range s.Space.Probes(wire.Nonce()) {
		together, apart = append(together, wire.NewOp(name, "probe", 1)), append(apart, []wire.Op{wire.NewOp(name, "probe", 0)})
	}
	err := wire.FirstError(conn.RunScripts(ctx, [][]wire.Op{together}))
	if err != nil && !wire.Refused(err) {
		return err
	}
	// After a refusal this tells a server that refuses keys of several slots from one that refuses all.
	// The end key is set on the way, so that even the first miss needs no claim.
	replies := conn.RunScripts(ctx, append(apart, []wire.Op{s.endOp()}))[:len(apart)]
	if err := wire.FirstError(replies); err != nil {
		return err
	}
	if err != nil && strings.Contains(err.Error(), "OOM") {
		return nil // a later connection tries again
	}
	for _, reply := range replies {
		if !reply.True() {
			s.layoutKnown.Store(true)
			return nil
		}
	}
	s.wire.SetOneServer()
	s.layoutKnown.Store(true)
	return nil
}
