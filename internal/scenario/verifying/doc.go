// Package verifying tests Options.Verify through generated code.
package verifying
