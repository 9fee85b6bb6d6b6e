// Package install tests that users can get cachegen, what that brings with it, and that they can follow the tutorial.
//
// Linux, macOS and Windows, without cgo, are only type-checked by default. Building takes minutes:
//
//	go test ./internal/install -run CrossBuild -cross
package install
