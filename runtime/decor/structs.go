package decor

import "fmt"

// Unbound returns what a struct's generated method panics with if its field, as in "Store.caches",
// is zero or else was made for another store.
func Unbound(field, constructor string, other bool) error {
	if other {
		return fmt.Errorf("cachegen: %s was made for another store, of which this may be a copy; set it again with %s, "+
			"and pass cache.ForTx(ctx) if the copy is for a transaction, so that it evicts after the commit", field, constructor)
	}
	return fmt.Errorf("cachegen: %s is not set; set it with %s when the store is made, "+
		"and pass cache.ForTx(ctx) if the store is for a transaction", field, constructor)
}

// Joined is for a struct that a method with //cache:tx hands its callback, and that has caches of
// its own. Others may be using those, so they cannot be replaced: it fails unless they are in a transaction.
func (s *Source[S]) Joined(name string) error {
	if s.tx.Open() {
		return nil
	}
	return fmt.Errorf("cachegen: a method with //cache:tx handed its callback a %s whose caches are outside the transaction, "+
		"and would evict before the commit; hand it a copy, as in c := *s, which gets caches of its own", name)
}
