// Command mutation measures what package cachetest catches. It removes and spoils each put and evict
// of the examples, and the reads in spoiledReads, one at a time. It runs plain tests that know nothing
// of the cache, with priming and without. It exits with 1 on a false alarm, or if it catches too few.
// Run it from the repository's root.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// goal is the share of mutants that must be caught, with the right writer named.
const goal = 0.9

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "mutation:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	root, err := os.MkdirTemp("", "mutation")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	if err := copyRepository(ctx, root); err != nil {
		return err
	}

	var all, reads, refused, primed, unprimed int
	for _, s := range subjects {
		dir := filepath.Join(root, s.dir)
		mutants, err := s.mutate(ctx, dir)
		if err != nil {
			return fmt.Errorf("%s: %w", s.dir, err)
		}
		test, err := build(ctx, dir)
		if err != nil {
			return fmt.Errorf("%s: %w", s.dir, err)
		}
		for _, priming := range []bool{true, false} {
			if out, passed := test("", priming); !passed {
				return fmt.Errorf("%s fails unspoiled:\n%s", s.dir, out)
			}
		}
		for _, m := range mutants {
			if m.inDeclaration {
				reads++
			}
			if m.refused {
				refused++
				fmt.Printf("%-8s %-8s %s\n", "refused", "refused", m)
				continue
			}
			with, without := m.verdict(test(m.id, true)), m.verdict(test(m.id, false))
			fmt.Printf("%-8s %-8s %s\n", with, without, m)
			all++
			if with == caught {
				primed++
			}
			if without == caught {
				unprimed++
			}
		}
	}
	if want := 2 * len(spoiledReads); reads != want {
		return fmt.Errorf("%d mutants of reads, not %d; mend spoiledReads in internal/mutation/subjects.go", reads, want)
	}
	share := func(n int) float64 { return float64(n) / float64(all) }
	fmt.Printf("\nOf %d mutants that generate, %d (%.0f%%) are caught with priming, and %d (%.0f%%) without. The generator refuses %d more. No false alarm.\n",
		all, primed, 100*share(primed), unprimed, 100*share(unprimed), refused)
	if share(primed) < goal {
		return fmt.Errorf("the goal is %.0f%%", 100*goal)
	}
	return nil
}

const caught = "caught"

// blamed matches what stands where cachetest names a writer: after a write, or after a read.
var blamed = regexp.MustCompile(`(?m)cachetest: (.*) (?:changed the answer|put a value)|out of date since (.*); look`)

var method = regexp.MustCompile(`(?:^| or )(\w+\.\w+)\(`)

// verdict counts a mutant as caught only if the first failure names its writer, and no other.
func (m mutant) verdict(out string, passed bool) string {
	if passed {
		return "missed"
	}
	match := blamed.FindStringSubmatch(out)
	if match == nil {
		return "unnamed"
	}
	for _, named := range method.FindAllStringSubmatch(match[1]+match[2], -1) {
		if named[1] != m.writer {
			return "misnamed"
		}
	}
	return caught
}

func copyRepository(ctx context.Context, to string) error {
	names, err := exec.CommandContext(ctx, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").Output()
	if err != nil {
		return fmt.Errorf("git ls-files: %w", err)
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(string(names), "\x00"), "\x00") {
		data, err := os.ReadFile(name)
		if errors.Is(err, os.ErrNotExist) {
			continue // deleted, and not yet committed
		}
		path := filepath.Join(to, name)
		if err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// build compiles a package's tests once. The func runs the plain ones, under a mutant or with "" none.
func build(ctx context.Context, dir string) (func(id string, priming bool) (out string, passed bool), error) {
	err := edit(filepath.Join(dir, "plain_test.go"), func(text string) string {
		return strings.ReplaceAll(text, "cachetest.New(t)", "cachetest.New(t, mutantOptions()...)") + `
func mutantOptions() []cachetest.Option {
	if mutantEnv("PRIMING") == "false" {
		return []cachetest.Option{cachetest.NoPriming()}
	}
	return nil
}
`
	})
	if err != nil {
		return nil, err
	}
	binary := filepath.Join(dir, "plain.exe")
	compile := exec.CommandContext(ctx, "go", "test", "-c", "-vet=off", "-o", binary)
	compile.Dir = dir
	if out, err := compile.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, out)
	}
	return func(id string, priming bool) (string, bool) {
		cmd := exec.CommandContext(ctx, binary, "-test.run=^TestPlain")
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "MUTANT="+id, fmt.Sprint("PRIMING=", priming))
		out, err := cmd.CombinedOutput()
		return string(out), err == nil
	}, nil
}

func edit(path string, change func(string) string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(change(string(text))), 0o644)
}
