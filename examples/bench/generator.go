package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	ourModule  = "github.com/cachegen/cachegen"
	moq        = "matryer/moq"
	moqVersion = "v0.8.1"
)

// generator times whole commands. Each works on a package of its own that holds its previous
// output, so moq does not pay for loading our runtime.
func generator(l *lab) (result, error) {
	dir, err := os.MkdirTemp("", "cachegen-bench")
	if err != nil {
		return result{}, err
	}
	defer os.RemoveAll(dir)
	if err := l.prepareModule(dir); err != nil {
		return result{}, err
	}
	tools := []struct {
		pkg, output, wrote string
		command            []string
	}{
		{"cached", "repo_cachegen.go", "func NewCachedRepo(", []string{filepath.Join(dir, "bin", "cachegen")}},
		{"mocked", "repo_moq.go", "type RepoMock struct", []string{filepath.Join(dir, "bin", "moq"), "-out", "repo_moq.go", ".", "Repo"}},
	}
	run := func(i int) (time.Duration, error) {
		tool, start := tools[i], time.Now()
		if _, err := l.execute(filepath.Join(dir, tool.pkg), nil, tool.command...); err != nil {
			return 0, err
		}
		elapsed := time.Since(start)
		output, err := os.ReadFile(filepath.Join(dir, tool.pkg, tool.output))
		return elapsed, judge(err, bytes.Contains(output, []byte(tool.wrote)))
	}

	// The first run writes the output, and the second fills the build cache for a run beside it.
	for i := range 2 * len(tools) {
		if _, err := run(i % len(tools)); err != nil {
			return result{}, err
		}
	}
	if _, err := l.execute(dir, nil, "go", "build", "./..."); err != nil {
		return result{}, err
	}
	ts := timings{{name: ours}, {name: moq}}
	for i := range turns(l.rounds, len(tools)) {
		elapsed, err := run(i)
		if err != nil {
			return result{}, err
		}
		ts[i].nanos = append(ts[i].nanos, float64(elapsed))
	}
	return result{timings: ts, findings: []finding{{"Time over " + moq, ts.ratio(ours, moq), "×", atMost(1.3)}}}, nil
}

// prepareModule builds both tools into dir/bin, and makes dir a module that depends on our runtime.
func (l *lab) prepareModule(dir string) error {
	for _, tool := range []string{ourModule + "/cmd/cachegen", "github.com/" + moq + "@" + moqVersion} {
		if _, err := l.execute(".", []string{"GOBIN=" + filepath.Join(dir, "bin")}, "go", "install", tool); err != nil {
			return err
		}
	}
	root, err := l.execute(".", nil, "go", "list", "-m", "-f", "{{.Dir}}", ourModule)
	if err != nil {
		return err
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return err
		}
	}
	for _, pkg := range []string{"cached", "mocked"} {
		if err := os.Mkdir(filepath.Join(dir, pkg), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, pkg, "repo.go"), repoSource(), 0o600); err != nil {
			return err
		}
	}
	_, err = l.execute(dir, nil, "go", "mod", "edit", "-module=example.com/app",
		"-require="+ourModule+"@v0.0.0", "-replace="+ourModule+"="+root)
	return err
}

func (l *lab) execute(dir string, env []string, command ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(l.ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// repoSource is an interface of 20 methods, each with a directive.
func repoSource() []byte {
	src := []byte(`package repo

import (
	"context"
	"database/sql"
	"time"
)

type User struct {
	ID        int64
	Name      sql.NullString
	Tags      []string
	CreatedAt time.Time
}

//cache:config ttl=10m notfound=sql.ErrNoRows
type Repo interface {
`)
	for i := range 5 {
		src = fmt.Appendf(src, `	//cache:cacheable name=users%[1]d condition=id > 0
	Get%[1]d(ctx context.Context, id int64) (*User, error)
	//cache:cacheable name=lists%[1]d tag=org(org)
	List%[1]d(ctx context.Context, org string, page int) ([]*User, error)
	//cache:put name=users%[1]d key=u.ID
	//cache:evict tag=org(org)
	Save%[1]d(ctx context.Context, org string, u *User) (*User, error)
	//cache:evict name=users%[1]d key=id
	Delete%[1]d(ctx context.Context, id int64) error
`, i)
	}
	return append(src, "}\n"...)
}
