package codec

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// This runs inside the first release. It must write the trees as today's codec does, and refuse the rest.
func TestV1(t *testing.T) {
	sample(t, "graph/ring", newRing(2))
	sample(t, "graph/orders", newOrders(2))
	sample(t, "graph/order", newOrders(1)[0])
	sample(t, "graph/web", newWeb())
	sample(t, "fields/option", some(0))
	sample(t, "tree/shared", newDiamond())
	sample(t, "tree/option", some(7))
}

func sample[T any](t *testing.T, name string, v T) {
	_, line, _ := strings.Cut(string(must(os.ReadFile("values_graph.txt"))), name+" ")
	var fingerprint uint64
	var data string
	must(fmt.Sscanf(line, "%x %q", &fingerprint, &data))
	c := must(Binary[T]())
	wantEqual(t, c.Fingerprint(), fingerprint)
	if strings.HasPrefix(name, "tree/") {
		wantEqual(t, encode(t, c, v), data)
	} else if _, err := c.Decode(data); err == nil {
		t.Errorf("%s was read", name)
	}
}
