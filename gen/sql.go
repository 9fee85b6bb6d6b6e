package gen

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/model"
	"github.com/cachegen/cachegen/gen/internal/sqltext"
)

// SQL returns the script that installs an outbox and the triggers for all that the packages read outside
// their tests, and the script that removes them. The dialect is postgres, mysql or sqlite, and the feed ""
// is the default one.
func SQL(packages []Package, dialect, feed string) (install, drop string, err error) {
	var reads []sqltext.Read
	for _, pkg := range packages {
		reads = append(reads, pkg.reads...)
	}
	if install, err = sqltext.Install(dialect, feed, reads); err != nil {
		return "", "", err
	}
	// A script replaces the one before, so one that lacks a package would remove that package's triggers.
	for _, pkg := range packages {
		if slices.ContainsFunc(pkg.Diagnostics, func(d Diagnostic) bool { return !d.Warning }) {
			return "", "", fmt.Errorf("package %s has faults, so the SQL could lack its tables; fix those first", pkg.Path)
		}
	}
	if len(reads) == 0 {
		return "", "", errors.New("no cacheable in these packages has reads=, outside their tests; add one, or give a pattern such as ./... that names its package")
	}
	drop, err = sqltext.Drop(dialect, feed, reads)
	return install, drop, err
}

func readsOf(pkg *model.Package) (reads []sqltext.Read) {
	for _, iface := range pkg.Interfaces {
		if iface.File.IsTest() {
			continue
		}
		for _, m := range iface.Methods {
			for _, r := range m.Readers {
				for _, read := range r.Reads {
					reads = append(reads, sqltext.Read{Schema: read.Schema, Table: read.Table, Column: read.Column})
				}
			}
		}
	}
	return reads
}
