package cacheotel

import (
	"context"
	"fmt"
	"io/fs"
	"testing"
)

func TestErrorTypeLooksPastWrappers(t *testing.T) {
	for want, cause := range map[string]error{
		"context deadline exceeded": context.DeadlineExceeded,
		"*fs.PathError":             &fs.PathError{Path: "secret", Err: fs.ErrInvalid},
	} {
		if got := errorType(fmt.Errorf("secret: %w", cause)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
