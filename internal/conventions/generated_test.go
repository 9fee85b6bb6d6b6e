package conventions

import (
	"os/exec"
	"path/filepath"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	tool := filepath.Join(t.TempDir(), "cachegen.exe") // the suffix is for Windows, and harms no other
	if out, err := exec.Command("go", "build", "-o", tool, module+"cmd/cachegen").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for path := range filesEndingIn(t, "go.mod") {
		check := exec.Command(tool, "-check", "./...")
		check.Dir = filepath.Dir(path)
		if out, err := check.CombinedOutput(); err != nil {
			t.Errorf("in %s: %v\n%s", check.Dir, err, out)
		}
	}
}
