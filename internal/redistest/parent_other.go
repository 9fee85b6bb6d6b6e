//go:build !linux

package redistest

import "os/exec"

// dieWithParent does nothing: the parent-death signal is Linux's.
func dieWithParent(*exec.Cmd) {}
