package policy

import (
	"testing"
	"time"
)

func TestAnOverrideTurnsNothingOn(t *testing.T) {
	defaults := Override{TTL: time.Minute, Local: 10 * time.Second, Null: 30 * time.Second}
	override := Override{TTL: time.Second, Local: time.Hour, Null: time.Hour}
	for _, c := range []struct {
		declared    Policy
		local, null time.Duration
	}{
		{Policy{TTL: time.Hour}, time.Hour, time.Second},
		{Policy{Local: -1, Null: -1}, 0, 0},
		{Policy{Sync: RWLock, ComputedTTL: true}, 0, time.Second},
	} {
		p, err := c.declared.Resolve(defaults, override)
		if err != nil || p.TTL != time.Second || p.Local != c.local || p.Null != c.null {
			t.Errorf("%+v gave %+v, %v", c.declared, p, err)
		}
	}
	if p, err := (Policy{TTL: time.Hour, Refresh: time.Minute}).Resolve(defaults, override); err != nil || p.Refresh != time.Second/2 {
		t.Errorf("an override under the refresh period gave %+v, %v", p, err)
	}
	if _, err := (Policy{TTL: time.Second, Refresh: time.Minute}).Resolve(defaults, Override{}); err == nil {
		t.Error("a ttl under the refresh period passed")
	}
}

func TestJitterLeavesTimeToRefresh(t *testing.T) {
	p := Policy{Jitter: 100, Refresh: 50 * time.Second}
	lives := map[time.Duration]bool{}
	for range 1000 {
		life := p.Shorten(time.Minute)
		if lives[life] = true; life < 55*time.Second || life > time.Minute {
			t.Fatalf("got a life of %v", life)
		}
	}
	if len(lives) < 100 {
		t.Errorf("only %d different lives", len(lives))
	}
}
