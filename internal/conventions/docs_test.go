package conventions

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const root = "../.."

// filesEndingIn returns the text of the repository's own files, by path.
func filesEndingIn(t *testing.T, suffix string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if d.IsDir() && (d.Name() == "testdata" || d.Name() == ".git" || d.Name() == "bin") {
			return fs.SkipDir
		}
		if !d.IsDir() && strings.HasSuffix(path, suffix) {
			text, err := os.ReadFile(path)
			files[path] = string(text)
			return err
		}
		return nil
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files ending in %s: %v", len(files), suffix, err)
	}
	return files
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

// The Go in the docs is compiled because each of its paragraphs stands in a Go file.
func TestDocsQuoteCompiledCode(t *testing.T) {
	var code strings.Builder
	for _, text := range filesEndingIn(t, ".go") {
		code.WriteString(squeeze(text) + "\n")
	}
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```")
	for path, text := range filesEndingIn(t, ".md") {
		for _, block := range blocks.FindAllStringSubmatch(text, -1) {
			for paragraph := range strings.SplitSeq(block[1], "\n\n") {
				if !strings.Contains(code.String(), squeeze(paragraph)) {
					t.Errorf("%s quotes code that no Go file holds; put it in examples/manual:\n%s", path, paragraph)
				}
			}
		}
	}
}

func TestDocsLinkToWhatExists(t *testing.T) {
	var (
		links    = regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
		code     = regexp.MustCompile("(?s)```.*?```|`[^`\n]*\\]\\([^`\n]*`")
		notInIDs = regexp.MustCompile(`[^\w\n# -]`)
	)
	for path, text := range filesEndingIn(t, ".md") {
		for _, link := range links.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if link[2] != "" {
				page, _ := os.ReadFile(target)
				ids := strings.ReplaceAll(notInIDs.ReplaceAllString(strings.ToLower(string(page)), ""), " ", "-")
				if !strings.Contains(ids, "#-"+link[2]+"\n") {
					t.Errorf("%s: %s has no heading %s", path, target, link[2])
				}
			}
		}
	}
}
