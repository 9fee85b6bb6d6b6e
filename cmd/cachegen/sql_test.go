package main

import (
	"strings"
	"testing"
)

func reader(pkg, reads string) string {
	return "package " + pkg + "\n\ntype Repo interface {\n\t//cache:cacheable name=" + pkg + " reads=" + reads + "\n\tGet(id int) (string, error)\n}\n"
}

// printed is run, with what went to each stream. It checks that no file changed.
func (p project) printed(code int, args ...string) (stdout, stderr string) {
	p.Helper()
	var out, errs strings.Builder
	before := len(p.files())
	if got := run(p.Context(), p.dir, args, &out, &errs); got != code || len(p.files()) != before {
		p.Fatalf("cachegen %v exits %d with %d files, want %d with %d\n%s", args, got, len(p.files()), code, before, &errs)
	}
	return out.String(), errs.String()
}

func TestSQLIsForAllThatThePackagesRead(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"a/a.go":       reader("a", `shop."Order ""Items""".id(id)`),
		"b/b.go":       reader("b", "teams"),
		"b/b_test.go":  reader("b_test", "fixtures"),
		"b/special.go": "//go:build special\n\n" + strings.Replace(reader("b", "specials"), "Repo", "Special", 1),
	})
	install, notes := p.printed(exitOK, "-sql", "postgres", "-feed", "east", "./...")
	for text, want := range map[string]bool{`"shop"."Order ""Items"""`: true, `"teams"`: true, "cachegen_outbox_east": true, "fixtures": false, "specials": false} {
		if strings.Contains(install, text) != want {
			t.Errorf("whether the SQL has %s should be %t:\n%s", text, want, install)
		}
	}
	if !strings.Contains(notes, "special.go; if it has reads=, pass -tags") {
		t.Errorf("nothing says that a file was left out: %q", notes)
	}
	if drop, _ := p.printed(exitOK, "-sql-drop", "sqlite", "./b"); !strings.HasPrefix(drop, "-- Written by cachegen -sql-drop sqlite") {
		t.Errorf("-sql-drop prints:\n%s", drop)
	}
}

func TestSQLIsWholeOrAbsent(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"repo.go": source, "a/a.go": reader("a", "users"), "b/b.go": reader("b", "users.id(nothing)")})
	for _, c := range []struct {
		args string
		code int
		want string
	}{
		{"-sql oracle ./a", exitFault, `"oracle" is not a dialect; use postgres, mysql or sqlite`},
		{"-sql ./a", exitFault, `"./a" is not a dialect`},
		{"-sql= ./a", exitFault, `"" is not a dialect`},
		{"-sql mysql -feed East ./a", exitFault, `"East" cannot name a feed`},
		{"-sql mysql", exitFault, "no cacheable in these packages has reads="},
		{"-sql-drop mysql", exitFault, "no cacheable in these packages has reads="},
		{"-sql mysql ./...", exitFault, "undefined: nothing"},
		{"-feed east ./a", exitUsage, "-feed names the outbox of -sql"},
		{"-sql mysql -sql-drop mysql ./a", exitUsage, "-sql-drop would undo -sql"},
		{"-sql mysql -check ./a", exitUsage, "-check does not go with -sql"},
	} {
		if out, errs := p.printed(c.code, strings.Fields(c.args)...); out != "" || !strings.Contains(errs, c.want) {
			t.Errorf("cachegen %s prints %q, and says %q; want nothing, and %q", c.args, out, errs, c.want)
		}
	}
}
