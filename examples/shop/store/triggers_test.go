package store

import (
	"os/exec"
	"strings"
	"testing"
)

func TestTriggersAreCurrent(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the generator")
	}
	cmd := exec.CommandContext(t.Context(), "go", "tool", "cachegen", "-sql", "sqlite", ".")
	cmd.Stderr = t.Output()
	want, err := cmd.Output()
	must(t, err)
	if strings.ReplaceAll(triggers, "\r\n", "\n") != string(want) {
		t.Error("triggers.sql is out of date; run go generate")
	}
}
