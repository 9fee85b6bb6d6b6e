package main

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/gen"
)

// A mutant is one directive or one reads, removed or spoiled.
type mutant struct {
	id, file      string
	iface, method string
	line          int // from 0
	was, now      string
	// comment is the line as it becomes, and writer the method that cachetest should name.
	comment, writer string
	// inDeclaration says that it shows in the func that declares the readers, and not in its own method.
	inDeclaration bool
	// round is its place among the mutants that show in the same func.
	round int

	refused bool
	body    string // of that func
}

func (m mutant) String() string {
	if m.now == "" {
		return fmt.Sprintf("%s.%s: without %s", m.iface, m.method, m.was)
	}
	return fmt.Sprintf("%s.%s: %s, for %s", m.iface, m.method, m.now, m.was)
}

func (m mutant) output() string { return strings.TrimSuffix(m.file, ".go") + "_cachegen.go" }

var writeDirective = regexp.MustCompile(`^//cache:((?:put|evict)\b.*?)\s*(?://.*)?$`)

// find returns the mutants of one file.
func find(path string) (mutants []mutant, err error) {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, path, nil, parser.ParseComments)
	if err != nil {
		return nil, err
	}
	for node := range ast.Preorder(file) {
		spec, ok := node.(*ast.TypeSpec)
		if !ok {
			continue
		}
		iface, ok := spec.Type.(*ast.InterfaceType)
		if !ok {
			continue
		}
		declarationRound := 0
		for _, method := range iface.Methods.List {
			if method.Doc == nil || len(method.Names) == 0 {
				continue
			}
			round := 0
			for _, comment := range method.Doc.List {
				m := mutant{file: path, iface: spec.Name.Name, method: method.Names[0].Name, line: fset.Position(comment.Pos()).Line - 1}
				for _, m := range m.ofReads(comment.Text) {
					m.round, m.id = declarationRound, fmt.Sprint(m.iface, declarationRound)
					mutants = append(mutants, m)
					declarationRound++
				}
				match := writeDirective.FindStringSubmatch(comment.Text)
				if match == nil {
					continue
				}
				m.was, m.writer = match[1], m.iface+"."+m.method
				name := m.iface + "." + m.method + " " + m.was
				if spoils[name] == "" {
					return nil, fmt.Errorf("add %q to the spoils in internal/mutation/subjects.go", name)
				}
				for _, m.now = range []string{"", spoils[name]} {
					if m.comment = "//"; m.now != "" {
						m.comment = "//cache:" + m.now
					}
					m.round, m.id = round, fmt.Sprint(m.iface, ".", m.method, round)
					mutants = append(mutants, m)
					round++
				}
			}
		}
	}
	return mutants, nil
}

// ofReads returns the mutants of the reads in a comment on m's method.
func (m mutant) ofReads(comment string) (mutants []mutant) {
	for _, m.was = range strings.Fields(comment) {
		if spoil, ok := spoiledReads[m.iface+"."+m.method+" "+m.was]; ok {
			for _, m.now = range []string{"", spoil.slip} {
				m.comment, m.writer, m.inDeclaration = strings.Replace(comment, m.was, m.now, 1), spoil.writer, true
				mutants = append(mutants, m)
			}
		}
	}
	return mutants
}

// mutate has the generator write each mutant's method, and puts them all into the package's
// decorators, where the variable MUTANT picks one. So the package is compiled only once.
func (s subject) mutate(ctx context.Context, dir string) (mutants []mutant, err error) {
	for _, name := range s.files {
		found, err := find(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		mutants = append(mutants, found...)
	}
	// A directive shows in only one func, so one run takes a mutant of each.
	for round := 0; ; round++ {
		var batch []*mutant
		for i := range mutants {
			if mutants[i].round == round {
				batch = append(batch, &mutants[i])
			}
		}
		if len(batch) == 0 {
			return mutants, splice(dir, mutants)
		}
		if err := generate(ctx, dir, batch); err != nil {
			return nil, err
		}
	}
}

func generate(ctx context.Context, dir string, batch []*mutant) (err error) {
	for _, m := range batch {
		var original string
		if err := edit(m.file, func(text string) string {
			original = text
			lines := strings.Split(text, "\n")
			lines[m.line] = m.comment
			return strings.Join(lines, "\n")
		}); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.WriteFile(m.file, []byte(original), 0o644)) }()
	}
	packages, err := gen.Generate(ctx, gen.Config{Dir: dir})
	if err != nil {
		return err
	}
	files := packages[0].Files
	for _, m := range batch {
		i := slices.IndexFunc(files, func(f gen.File) bool { return filepath.Base(f.Path) == filepath.Base(m.output()) })
		if m.refused = i < 0; m.refused && (len(batch) > 1 || m.now != "") {
			return fmt.Errorf("the generator refuses a spoiled directive: %v", packages[0].Diagnostics)
		}
		if !m.refused {
			from, to, _, err := m.bodyIn(string(files[i].New))
			if err != nil {
				return err
			}
			m.body = string(files[i].New[from:to])
		}
	}
	return nil
}

// bodyIn finds the statements of the mutant's func in a generated file.
func (m mutant) bodyIn(text string) (from, to int, pkg string, err error) {
	file, err := parser.ParseFile(token.NewFileSet(), m.output(), text, 0)
	if err != nil {
		return 0, 0, "", err
	}
	for _, decl := range file.Decls {
		f, ok := decl.(*ast.FuncDecl)
		if ok && m.showsIn(f, text[f.Pos()-file.FileStart:f.Name.Pos()-file.FileStart]) {
			return int(f.Body.Lbrace-file.FileStart) + 1, int(f.Body.Rbrace - file.FileStart), file.Name.Name, nil
		}
	}
	return 0, 0, "", fmt.Errorf("%s has no method for %v", m.output(), m)
}

// showsIn is given the text of f before its name.
func (m mutant) showsIn(f *ast.FuncDecl, head string) bool {
	if m.inDeclaration {
		return f.Name.Name == "declare"+m.iface
	}
	return f.Name.Name == m.method && strings.HasSuffix(head, "*cached"+m.iface+") ")
}

func splice(dir string, mutants []mutant) error {
	var pkg string
	for _, m := range mutants {
		var from int
		var failed error
		if err := edit(m.output(), func(text string) string {
			if from, _, pkg, failed = m.bodyIn(text); failed != nil || m.refused {
				return text
			}
			if !m.inDeclaration {
				m.body += "\nreturn\n"
			}
			return fmt.Sprintf("%s\nif mutantEnv(\"MUTANT\") == %q {%s}\n%s", text[:from], m.id, m.body, text[from:])
		}); err != nil || failed != nil {
			return errors.Join(err, failed)
		}
	}
	return os.WriteFile(filepath.Join(dir, "mutant.go"), []byte("package "+pkg+"\n\nimport \"os\"\n\nvar mutantEnv = os.Getenv\n"), 0o644)
}
