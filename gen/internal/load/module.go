package load

import (
	"maps"
	"runtime"
	"slices"
	"sync"
)

// Module is a module as go list prints it. A vendored one has no Dir.
type Module struct{ Path, Dir, GoVersion string }

// startIndex has a module searched while the go command compiles imports. The module may be nil.
func (p *Program) startIndex(module *Module) (wait func() index) {
	if module == nil || module.Dir == "" {
		return func() index { return nil }
	}
	if p.indexes[module.Dir] == nil {
		p.indexes[module.Dir] = sync.OnceValue(func() index { return buildIndex(p.ctx, module) })
		go p.indexes[module.Dir]()
	}
	return p.indexes[module.Dir]
}

// ModuleOf returns the module of an imported package, or nil.
func (p *Program) ModuleOf(pkgPath string) *Module {
	if meta := p.known[pkgPath]; meta != nil && meta.Module != nil {
		return &Module{Path: meta.Module.Path, Dir: meta.Module.Dir}
	}
	return nil
}

// Topics returns all that the directives of a module may be about.
func (p *Program) Topics(module *Module) []Topic {
	return slices.Collect(maps.Keys(p.startIndex(module)()))
}

// Mentioning returns the paths of the module's packages whose directives, outside tests, may be about a topic.
func (p *Program) Mentioning(module *Module, topic Topic) []string {
	return p.startIndex(module)()[topic]
}

// Others reads packages that the run may not have asked for, all in one load. It leaves out those
// that the go command cannot list, or whose files the build leaves out.
func (p *Program) Others(paths []string) (map[string]*Package, error) {
	if missing := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { _, ok := p.read[path]; return ok }); len(missing) > 0 {
		found, err := list(p.ctx, p.config, missing)
		if err != nil {
			return nil, err
		}
		for _, path := range missing {
			p.read[path] = nil
		}
		found = slices.DeleteFunc(found, func(l *listed) bool { return l.usable(runtime.Version()) != nil })
		for _, l := range found {
			l.TestGoFiles, l.XTestGoFiles = nil, nil
		}
		if _, err := p.add(found); err != nil {
			return nil, err
		}
	}
	others := map[string]*Package{}
	for _, path := range paths {
		if pkg := p.read[path]; pkg != nil {
			others[path] = pkg
		}
	}
	return others, nil
}
