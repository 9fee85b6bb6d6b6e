package mode

import (
	"testing"

	"github.com/cachegen/cachegen/runtime/internal/gate"
)

// Redis may free it at any moment, so a call that shared it would run with no lock.
func TestASealedLockIsSharedNoMore(t *testing.T) {
	l := NewLock(&gate.Held{})
	if l.Seal(); l.Share() {
		t.Error("it was shared")
	}
}
