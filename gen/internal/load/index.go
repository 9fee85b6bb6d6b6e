package load

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// A Topic is what directives of different packages can have in common: a cache, or a kind of tag.
type Topic struct {
	Name string
	Tag  bool
}

// Reads is the topic of every reads option. No cache can have its name.
var Reads = Topic{Name: "(reads)"}

// An index lists the packages of a module whose directives may be about each topic. It comes from a
// search of the text, so a package that shares no topic with another never waits for one to be loaded.
type index map[Topic][]string

type indexer struct {
	ctx    context.Context
	module *Module
	// ignored has the ignore lines of go.mod.
	ignored []*modfile.Ignore
	buffer  bytes.Buffer
	index   index
}

func buildIndex(ctx context.Context, module *Module) index {
	x := &indexer{ctx: ctx, module: module, index: index{}}
	// The go command has read go.mod, and reported what is wrong with it.
	if data, err := os.ReadFile(filepath.Join(module.Dir, "go.mod")); err == nil {
		if mod, err := modfile.ParseLax("go.mod", data, nil); err == nil {
			x.ignored = mod.Ignore
		}
	}
	x.walk(".")
	return x.index
}

// walk visits the directories that ./... would. What cannot be read cannot be built either, and is skipped.
func (x *indexer) walk(dir string) {
	full := filepath.Join(x.module.Dir, dir)
	entries, _ := os.ReadDir(full)
	if x.ctx.Err() != nil || dir != "." && slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == "go.mod" }) {
		return
	}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name[0] == '.' || name[0] == '_':
		case entry.IsDir():
			if sub := path.Join(dir, name); !x.skips(sub) {
				x.walk(sub)
			}
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && entry.Type()&^os.ModeSymlink == 0:
			x.search(filepath.Join(full, name), path.Join(x.module.Path, dir))
		}
	}
}

func (x *indexer) skips(dir string) bool {
	return slices.Contains([]string{"testdata", "vendor", "node_modules"}, path.Base(dir)) ||
		slices.ContainsFunc(x.ignored, func(ignore *modfile.Ignore) bool {
			pattern := path.Clean(ignore.Path)
			return dir == pattern || !strings.HasPrefix(ignore.Path, "./") && strings.HasSuffix(dir, "/"+pattern)
		})
}

var topicOption = regexp.MustCompile(`(name|tag)=([\w.-]+)|\breads=`)

func (x *indexer) search(file, pkg string) {
	f, err := os.Open(file)
	if err != nil {
		return
	}
	defer f.Close()
	x.buffer.Reset()
	_, _ = x.buffer.ReadFrom(f)
	for rest := x.buffer.Bytes(); ; {
		_, after, found := bytes.Cut(rest, []byte("//cache:"))
		if rest = after; !found {
			return
		}
		line, _, _ := bytes.Cut(rest, []byte("\n"))
		for _, m := range topicOption.FindAllSubmatch(line, -1) {
			topic := Topic{string(m[2]), string(m[1]) == "tag"}
			if m[1] == nil {
				topic = Reads
			}
			if !slices.Contains(x.index[topic], pkg) {
				x.index[topic] = append(x.index[topic], pkg)
			}
		}
	}
}
