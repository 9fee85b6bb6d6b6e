package main

import (
	"fmt"
	"go/build/constraint"
	"go/format"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/cachegen/cachegen/gen"
)

// readHeader returns a file as a comment. One that is not Go comments already gets // before each line.
func (c *command) readHeader(name string) (string, error) {
	if name == "" {
		return "", nil
	}
	path := name
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.dir, path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text := strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(string(data))
	switch text = strings.Trim(text, "\n"); {
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		return "", fmt.Errorf("%s is not UTF-8 text; save it as that", name)
	case strings.TrimSpace(text) == "":
		return "", fmt.Errorf("%s is empty; put the text in it, or leave out the flag", name)
	}
	if _, err := parser.ParseFile(token.NewFileSet(), "", text+"\npackage p", 0); err != nil {
		text = "// " + strings.ReplaceAll(text, "\n", "\n// ")
	}
	for line := range strings.SplitSeq(text, "\n") {
		if line = strings.TrimSpace(line); constraint.IsPlusBuild(line) || strings.HasPrefix(line, "//go:") || strings.HasPrefix(line, "//cache:") {
			return "", fmt.Errorf("%s has the line %q, which would act on every output; remove it", name, line)
		}
	}
	return text + "\n\n", nil
}

// addHeader puts a comment above each output, and leaves it as gofmt would.
func addHeader(packages []gen.Package, header string) (err error) {
	for _, pkg := range packages {
		for i, f := range pkg.Files {
			if header == "" || f.New == nil {
				continue
			}
			if pkg.Files[i].New, err = format.Source(append([]byte(header), f.New...)); err != nil {
				return fmt.Errorf("%s does not parse under the header: %w", f.Path, err)
			}
		}
	}
	return nil
}
