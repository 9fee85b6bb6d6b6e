//go:build !unix

package redistest

import (
	"errors"
	"fmt"
)

var errNoSignals = fmt.Errorf("redistest: freezing a process needs Unix signals, so use a Proxy: %w", errors.ErrUnsupported)

func (*process) freeze() error { return errNoSignals }

func (*process) thaw() error { return errNoSignals }
