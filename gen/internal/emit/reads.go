package emit

import (
	"fmt"

	"github.com/cachegen/cachegen/gen/internal/model"
)

// reads returns the statements of a reads option.
func (f *closure) reads(read *model.Read) []string {
	if read.Value == nil {
		return []string{fmt.Sprintf("%s(%s, %q)", f.d.decor("AnyRow"), f.key, read.FullTable())}
	}
	return f.forEachRow(read.Over, func() []string {
		return []string{fmt.Sprintf("%s(%s, %q, %q, %s)", f.d.decor("Row"), f.key, read.FullTable(), read.Column, f.owners(read.Value))}
	})
}
