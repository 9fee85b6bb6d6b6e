package engine

import "testing"

func TestWhatGeneratedCodeLeavesOutOfALayout(t *testing.T) {
	for _, c := range []struct {
		params       []string
		layout, want string
		parts        []any
		wantParts    int
	}{
		{params: []string{"a", "b"}, want: "$1, $2", wantParts: 2},
		{params: []string{}},
		{params: []string{"a"}, parts: []any{}},
		{layout: "$1", want: "$1", parts: []any{nil}, wantParts: 1},
		{layout: "$1.Org, nil==$2 only=IDs,Org", want: "$1.Org, nil==$2 only=IDs,Org", wantParts: 2},
		{layout: "scope=$1 tag=a($1, $2)", want: "scope=$1 tag=a($1, $2)"},
		{layout: `min($1,$2), f($1,", tag=") tag=a($1, $2)`, want: `min($1,$2), f($1,", tag=") tag=a($1, $2)`, wantParts: 2},
	} {
		r := Reader{Params: c.params}
		if r.SetLayout(c.layout, c.parts); r.Layout != c.want || len(r.Parts) != c.wantParts {
			t.Errorf("%+v gives the layout %q with %d parts", c, r.Layout, len(r.Parts))
		}
	}
}
