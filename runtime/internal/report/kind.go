package report

import "log/slog"

// Kind is one outcome. events.go declares each.
type Kind uint8

// A Description is all that is said of one kind, in code, logs, metrics and docs.
type Description struct {
	// Heading, if set, starts a new block of constants in package cache, and is its comment.
	Heading string
	// Name is used in events, logs and labels. It also names the constant: "bad_entry" is EventBadEntry.
	Name string
	// Timed says that the events have a Duration.
	Timed bool
	// Doc is the comment of the constant, after its name.
	Doc string
	// Meaning is the text in the manual's table, in Markdown.
	Meaning string

	// Level and Message make the log line.
	Level   slog.Level
	Message string
	// Foreign marks errors of the source. Their text may quote a key or a row, so only LogKeys logs it.
	Foreign bool

	// Field is the field of Stats that counts the events, and NanosField the one that sums their
	// durations. A kind that belongs to no one cache has neither, and no Metric.
	Field, NanosField string
	// FieldDoc, if set, starts a new line of fields in Stats, and is its comment.
	FieldDoc string

	// Metric is the name in Prometheus, after "cachegen_". With a NanosField it is a summary.
	Metric string
	// Label is set by kinds that share a Metric. Its value is the Name.
	Label string
	// Help describes the Metric. Of the kinds that share one, the first gives it.
	Help string
}

// table is indexed by Kind. It does not change once the package is initialized.
var table []Description

func declare(about Description) Kind {
	table = append(table, about)
	return Kind(len(table) - 1)
}

// Kinds iterates over the kinds, in the order of their declaration.
func Kinds(yield func(Kind, Description) bool) {
	for kind, about := range table {
		if !yield(Kind(kind), about) {
			return
		}
	}
}

// String returns the kind's name in events, logs and labels.
func (k Kind) String() string { return table[k].Name }
