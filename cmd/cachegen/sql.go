package main

import (
	"errors"
	"flag"
	"fmt"

	"github.com/cachegen/cachegen/gen"
)

// sqlFlags asks for SQL in place of Go.
type sqlFlags struct {
	install, drop, feed string
	// wanted says that -sql or -sql-drop is given, if only with an empty dialect.
	wanted bool
}

func (s *sqlFlags) declare(flags *flag.FlagSet) {
	flags.StringVar(&s.install, "sql", "", "write nothing; print the outbox and the triggers for reads=, in a `dialect`: postgres, mysql or sqlite")
	flags.StringVar(&s.drop, "sql-drop", "", "write nothing; print what removes all that -sql installs, in a `dialect`")
	flags.StringVar(&s.feed, "feed", "", "with -sql or -sql-drop, the `name` of a second outbox in one database")
}

// check is called once the flags are parsed.
func (s *sqlFlags) check(flags *flag.FlagSet) error {
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	switch s.wanted = given["sql"] || given["sql-drop"]; {
	case given["sql"] && given["sql-drop"]:
		return errors.New("-sql-drop would undo -sql; run cachegen once for each")
	case given["feed"] && !s.wanted:
		return errors.New("-feed names the outbox of -sql or -sql-drop, and decorators are the same for every feed; add one of those, or remove -feed")
	}
	for _, other := range []string{"check", "explain", "header"} {
		if s.wanted && given[other] {
			return fmt.Errorf("-%s does not go with -sql or -sql-drop, which print only SQL; run cachegen once for each", other)
		}
	}
	return nil
}

// printSQL prints all of the script or none of it.
func (c *command) printSQL(s sqlFlags, packages []gen.Package) error {
	for _, pkg := range packages {
		c.printDiagnostics(pkg)
		for _, path := range pkg.Excluded {
			fmt.Fprintf(c.stderr, "cachegen: build constraints leave out %s; if it has reads=, pass -tags, or the SQL lacks its tables\n", c.relative(path))
		}
	}
	script, drop, err := gen.SQL(packages, s.install+s.drop, s.feed)
	if err != nil {
		return err
	}
	if s.drop != "" {
		script = drop
	}
	_, err = fmt.Fprint(c.stdout, script)
	return err
}
