package main

import (
	"strings"
	"testing"
	"testing/synctest"
)

func TestEachStepCostsWhatItsLabelSays(t *testing.T) {
	const want = `call result source calls time
miss Get(1) Ada 1 20ms
hit Get(1) Ada 1 0s
miss Get(2) no such user 2 20ms
cached not found Get(2) no such user 2 0s
put Save(1, Grace) Grace 3 20ms
hit Get(1) Grace 3 0s
evict Delete(1) ok 4 20ms
miss Get(1) no such user 5 20ms`

	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		if err := run(t.Context(), &out); err != nil {
			t.Fatal(err)
		}
		var got []string
		for line := range strings.Lines(out.String()) {
			got = append(got, strings.Join(strings.Fields(line), " "))
		}
		if strings.Join(got, "\n") != want {
			t.Errorf("got:\n%swant:\n%s", &out, want)
		}
	})
}
