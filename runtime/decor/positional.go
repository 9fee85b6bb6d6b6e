package decor

import (
	"context"
	"errors"
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/engine"
)

// NewPositionalReader is NewSliceReader for a method that answers in the order asked, with nil for a
// gap. Under Read.ElementErrors, load returns the error of JoinErrors, and Get one for SplitErrors.
func NewPositionalReader[S, A, E, V any](
	p *Plan, read Read[A, V], each func(*A) (*[]E, *E),
	load func(context.Context, *Source[S], A) ([]V, error),
) *BatchReader[S, A, V, []V] {
	b := &batch[S, A, E, V, []V]{entries: newEntries(p, &read, true), read: read, each: each, load: load}
	b.place = placeInOrder[S, A, E, V]
	b.join = func(elements []element[E, V]) []V {
		results := make([]V, len(elements))
		for i := range elements {
			results[i] = elements[elements[i].first].value
		}
		return results
	}
	if read.ElementErrors {
		b.joinErrors = func(elements []element[E, V], ofCall error) error {
			errs := make([]error, len(elements))
			for i := range elements {
				errs[i] = elements[elements[i].first].errOr(ofCall)
			}
			return JoinErrors(errs)
		}
	}
	return b.declare(p)
}

var errLength = errors.New("a positional batch did not return one result, and one error if any, for each element asked for; check the source, or use match=")

// placeInOrder gives the results and errors of the answer to the elements that were asked for, in turn.
func placeInOrder[S, A, E, V any](c *batchCall[S, A, E, V, []V], asked int) error {
	errs, _ := c.answerErr.(elementErrors) //nolint:errorlint // JoinErrors made it, and nothing wraps it
	if !errs.fit(asked, len(c.answer)) {
		return errLength
	}
	next := 0
	for i := range c.elements {
		e := &c.elements[i]
		if !e.asked {
			continue
		}
		var zero V
		if e.value, e.err = zero, errs.at(next); next < len(c.answer) {
			e.value = c.answer[next]
		}
		next++
		if e.err == nil {
			e.null = c.isNull(e.value)
			e.present, e.gap = !e.null, e.null
		} else if e.null = c.entries.isNotFound(c.ctx, c.argsFor(e.it), e.err); e.null && len(errs) < asked {
			return engine.ErrUnsplit // it may mean that one is missing, or that all are
		}
		if e.null {
			e.value = zero // as a hit would have it
		}
	}
	return nil
}

// elementErrors has an error or nil for each element, or else one error for them all.
type elementErrors []error

func (elementErrors) Error() string { return "the source failed for some elements of a batch" }

// fit reports whether the errors, beside that many results, say something of each element asked for.
func (errs elementErrors) fit(asked, results int) bool {
	if len(errs) > 1 && len(errs) != asked {
		return false
	}
	return results == asked || len(errs) > 0 && !slices.Contains(errs, nil)
}

func (errs elementErrors) at(i int) error {
	if len(errs) == 0 {
		return nil
	}
	return errs[min(i, len(errs)-1)]
}

// JoinErrors carries the []error of a positional batch as one error, which is nil if they all are.
func JoinErrors(errs []error) error {
	if !slices.ContainsFunc(errs, func(err error) bool { return err != nil }) {
		return nil
	}
	return elementErrors(errs)
}

// SplitErrors undoes JoinErrors, for a batch that has n results.
func SplitErrors(err error, n int) []error {
	if errs, ok := err.(elementErrors); ok { //nolint:errorlint // as above
		return errs
	}
	return slices.Repeat([]error{err}, n)
}
