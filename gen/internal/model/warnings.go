package model

import (
	"fmt"
	"go/token"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/diag"
	"github.com/cachegen/cachegen/gen/internal/directive"
)

// doubt is a warning that has no place yet. The zero value is none.
type doubt struct {
	name    diag.Name
	message string
}

func doubtf(name diag.Name, format string, args ...any) doubt {
	return doubt{name, fmt.Sprintf(format, args...)}
}

func (d doubt) isZero() bool { return d.name == "" }

// warn reports a doubt that is about no one method, so that nothing can allow it.
func (b *builder) warn(strict bool, pos token.Pos, subject string, d doubt) {
	if strict {
		d.message += "; under strict this is a fault"
	}
	b.warnings = append(b.warnings, &diag.Fault{Pos: pos, Subject: subject, Message: d.message, Name: d.name, Warning: !strict})
}

// warnUnless reports a doubt about a method that allows those warnings.
func (b *builder) warnUnless(allowed []diag.Name, strict bool, pos token.Pos, subject string, d doubt) {
	if d.isZero() || slices.Contains(allowed, d.name) {
		return
	}
	if b.warn(strict, pos, subject, d); strict {
		b.warnings[len(b.warnings)-1].Message += ", unless the method has //cache:allow " + string(d.name)
	}
}

// warn reports a doubt about the site's method. One in another package is put where the user can act.
func (s site) warn(pos token.Pos, d doubt) {
	m, subject := s.method, s.subject()
	if s.isForeign() {
		pos, subject = m.pos, m.String()
	}
	s.b.warnAbout(m, pos, subject, d)
}

func (b *builder) warnAbout(m *Method, pos token.Pos, subject string, d doubt) {
	before := len(b.warnings)
	if b.warnUnless(m.allowed, m.Interface.strict, pos, subject, d); len(b.warnings) > before {
		b.foundIn[b.warnings[before]] = m.Interface
	}
}

// once keeps, of what is said about one place, what the first decorator found. An embedded method
// is checked in every interface that has it, and their messages differ only in those names.
func (b *builder) once(faults []*diag.Fault) []*diag.Fault {
	first := map[diag.Fault]*Interface{}
	return slices.DeleteFunc(faults, func(f *diag.Fault) bool {
		in, place := b.foundIn[f], diag.Fault{Pos: f.Pos, Name: f.Name, Warning: f.Warning}
		if first[place] == nil {
			first[place] = in
		}
		return in != nil && in != first[place]
	})
}

// warnOfComments passes on the warnings that reading the files gave.
func (b *builder) warnOfComments() {
	for _, file := range b.unit.Files {
		for _, fault := range file.Directives.Faults {
			if !fault.Warning {
				continue
			}
			decl, d := b.typeAt(file, fault.Pos), doubt{fault.Name, fault.Message}
			strict := b.isStrict(file, decl, b.unit.Types)
			if i := slices.IndexFunc(decl.Methods, func(m *directive.Method) bool { return m.Contains(fault.Pos) }); i >= 0 {
				b.warnUnless(decl.Methods[i].Allowed, strict, fault.Pos, fault.Subject, d)
			} else {
				b.warn(strict, fault.Pos, fault.Subject, d)
			}
		}
	}
}
