//go:build unix && !linux

package dbtest

import (
	"os/exec"
	"syscall"
)

// Only Linux can end a child with its parent.
func dieWithParent(*exec.Cmd, syscall.Signal) {}
