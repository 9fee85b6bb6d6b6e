package backend

import (
	"context"
	"time"
)

// A Shape is the form of one reader's keys, or of one of its tags.
type Shape struct {
	Cache string
	// Tag is the kind of tag, or "" for the shape of the keys.
	Tag string
	// Source comes from key.Space.Source.
	Source string
	Scoped bool
	// Parts has the text of each part that is a constant, and "" for each other.
	Parts []string
	// Off and Shadow say that the reader's options, with no live override, disable it or set Verify to 1.
	Off, Shadow bool
	// Life is how long the shape stays published. To Publish, it counts from the end of the process.
	Life time.Duration
}

// A Catalog holds the shapes that the processes of one prefix declare.
type Catalog interface {
	// Publish adds the shapes, and keeps them there until Close. It does not wait.
	Publish(shapes []Shape)
	// AwaitPublished returns once Redis has taken all that was published, or has failed to. It comes
	// before anything is loaded. Otherwise:
	//
	//	reader: loads a row of a scoped cache, and stores it
	//	writer: changes the row, finds no shape, and evicts a key with no scope
	//	reader: publishes the shape
	AwaitPublished(ctx context.Context)
	// Published returns every shape, and an edition that changes when one is added. If that is still
	// the given edition, and not "", it returns no shapes.
	Published(ctx context.Context, edition string) (_ []Shape, current string, _ error)
}
