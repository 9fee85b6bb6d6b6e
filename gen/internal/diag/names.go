package diag

// Name is what //cache:allow calls a warning. Users write it in their source, so it never changes.
type Name string

// Names lists every warning.
var Names []Name

func named(name Name) Name {
	Names = append(Names, name)
	return name
}

// The warnings. docs/command.md describes each.
var (
	KeyOrder         = named("key-order")
	ComputedKey      = named("computed-key")
	MissedReader     = named("missed-reader")
	ReplacedReader   = named("replaced-reader")
	GenericReader    = named("generic-reader")
	External         = named("external")
	NoLock           = named("no-lock")
	TimeZone         = named("time-zone")
	UndecoratedStore = named("undecorated-store")
	SelfCall         = named("self-call")
	ContextType      = named("context-type")
	SharedName       = named("shared-name")
	PartialKey       = named("partial-key")
	NoScope          = named("no-scope")
	Iterator         = named("iterator")
	MissedInsert     = named("missed-insert")
	SchemaOrColumn   = named("schema-or-column")
	NoEffect         = named("no-effect")
	UnusedImport     = named("unused-import")
	NearMiss         = named("near-miss")
)
