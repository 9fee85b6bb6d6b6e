package load

import (
	"context"
	"os"
)

type overlayKey struct{}

// WithOverlay returns a context in which Load takes these files, by path, in place of those on
// disk. An editor has such files. It is no option of package gen, where it would be public.
func WithOverlay(ctx context.Context, files map[string][]byte) context.Context {
	return context.WithValue(ctx, overlayKey{}, files)
}

func (p *Program) readFile(path string) ([]byte, error) {
	files, _ := p.ctx.Value(overlayKey{}).(map[string][]byte)
	if src, ok := files[path]; ok {
		return src, nil
	}
	return os.ReadFile(path)
}
