// Package conventions tests the repository itself: its imports, its docs and its generated files.
package conventions
