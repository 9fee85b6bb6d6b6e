// Package install tests that users can get cachegen, and what that brings with it.
//
// Linux, macOS and Windows, without cgo, are only type-checked by default. Building takes minutes:
//
//	go test ./internal/install -run CrossBuild -cross
package install
