package report

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestGeneratedFilesFollowTheTable(t *testing.T) {
	read(t, "../../cache/generate.go") // so that go test runs this again when the program changes
	fresh := t.TempDir()
	generate := exec.Command("go", "run", "generate.go", "-o", fresh)
	generate.Dir = "../../cache"
	if out, err := generate.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, path := range []string{"runtime/cache/event_gen.go", "docs/observability.md"} {
		if read(t, "../../../"+path) != read(t, filepath.Join(fresh, filepath.Base(path))) {
			t.Errorf("%s is out of date; run go generate ./runtime/cache", path)
		}
	}
}

func TestEveryRowIsComplete(t *testing.T) {
	first := map[string]Description{} // by metric
	for _, about := range Kinds {
		if about.Meaning == "" || about.Message == "" {
			t.Errorf("%s needs a Meaning and a Message", about.Name)
		}
		if (about.Field == "") != (about.Metric == "") {
			t.Errorf("%s needs both a Field and a Metric, or neither", about.Name)
		}
		if about.NanosField != "" && (!about.Timed || about.Field == "") {
			t.Errorf("%s has a NanosField, so it needs Timed and a Field", about.Name)
		}
		if about.Metric == "" {
			continue
		}
		other, shared := first[about.Metric]
		switch {
		case !shared:
			first[about.Metric] = about
			if about.Help == "" {
				t.Errorf("%s needs a Help", about.Name)
			}
		case about.Label == "" || about.Label != other.Label:
			t.Errorf("%s shares a Metric with %s, so the two need the same Label", about.Name, other.Name)
		}
	}
}
