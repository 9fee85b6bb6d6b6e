// Package load finds, parses and type-checks the packages of a run.
//
// The packages that were asked for are checked here, from source and without function bodies or
// our old output. Only their imports go through go/packages, in one load. So the old output is never
// compiled, however broken it is, and the runtime that it imports costs nothing.
package load

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"go/version"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Config says where and how the go command runs.
type Config struct {
	Dir  string
	Tags string
}

func (c Config) buildFlags() []string {
	if c.Tags == "" {
		return nil
	}
	return []string{"-tags=" + c.Tags}
}

// listed is a package as go list prints it.
type listed struct {
	Dir, ImportPath string

	GoFiles, CgoFiles, TestGoFiles, XTestGoFiles, IgnoredGoFiles, InvalidGoFiles []string

	Module *Module
	Error  *struct{ Err string }
}

const listedFields = "Dir,ImportPath,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles,IgnoredGoFiles,InvalidGoFiles,Module,Error"

// Load reads the packages that match the patterns, and finds the imports of those that have directives.
func Load(ctx context.Context, config Config, patterns []string) (*Program, error) {
	found, err := list(ctx, config, patterns)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("no package matches %s", strings.Join(patterns, " "))
	}
	for _, l := range found {
		if err := l.usable(runtime.Version()); err != nil {
			return nil, err
		}
	}
	p := newProgram(ctx, config)
	if p.Packages, err = p.add(found); err != nil {
		return nil, err
	}
	return p, nil
}

// add reads packages, and finds the imports of those that have directives.
func (p *Program) add(found []*listed) ([]*Package, error) {
	read := make([]*Package, len(found))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, l := range found {
		group.Go(func() (err error) {
			read[i], err = p.readPackage(l)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var imports []string
	for _, pkg := range read {
		p.read[pkg.Path] = pkg
		for _, unit := range pkg.Units {
			p.startIndex(unit.Module)
			imports = append(imports, unit.imports()...)
		}
	}
	return read, p.require(imports)
}

// list runs go list -find, which resolves no imports. go/packages cannot name test files so cheaply.
func list(ctx context.Context, config Config, patterns []string) ([]*listed, error) {
	args := append([]string{"list", "-e", "-find", "-json=" + listedFields}, config.buildFlags()...)
	cmd := exec.CommandContext(ctx, "go", append(append(args, "--"), patterns...)...)
	cmd.Dir = config.Dir
	// It lives for milliseconds, a fifth of which would go to collecting garbage.
	cmd.Env = append(cmd.Environ(), "GOGC=400")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, errors.New(strings.TrimSpace(fmt.Sprintf("go list: %v\n%s", err, &stderr)))
	}
	var found []*listed
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		l := new(listed)
		if err := decoder.Decode(l); err != nil {
			return nil, fmt.Errorf("go list: %w", err)
		}
		found = append(found, l)
	}
	return found, nil
}

// usable reports why a tool that was built with that Go release cannot work on the package.
func (l *listed) usable(builtWith string) error {
	files := len(l.GoFiles) + len(l.CgoFiles) + len(l.TestGoFiles) + len(l.XTestGoFiles) + len(l.InvalidGoFiles)
	switch {
	case l.Error != nil && files == 0:
		return errors.New(l.Error.Err)
	case l.ImportPath == "command-line-arguments":
		return errors.New("the arguments are files, but readers and writers are checked across a package; name its directory")
	case l.Module == nil || !version.IsValid(builtWith):
		return nil
	case version.Compare(version.Lang(builtWith), version.Lang("go"+l.Module.GoVersion)) < 0:
		return fmt.Errorf("module %s needs Go %s, but cachegen was built with %s; run it as go tool cachegen, or install it again with the newer Go",
			l.Module.Path, l.Module.GoVersion, builtWith)
	}
	return nil
}

// Position returns where pos is in its file, whatever //line comments say.
func (p *Program) Position(pos token.Pos) token.Position { return p.Fset.PositionFor(pos, false) }
