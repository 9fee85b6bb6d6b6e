package directive

import (
	"go/parser"
	"slices"
	"strings"
	"testing"
	"time"
)

// splits has, for each line, its options with their expressions in angle brackets.
var splits = map[string]string{
	`cacheable condition=id > 0 && !fresh sync=lock`:          `condition<id > 0 && !fresh> sync`,
	`cacheable key=a, b.ID , f(c, d) immutable`:               `key<a><b.ID><f(c, d)> immutable`,
	`cacheable condition=a ==b unless=a == b || c!=d`:         `condition<a ==b> unless<a == b || c!=d>`,
	`cacheable condition=x && y==z background`:                `condition<x && y==z> background`,
	`cacheable key="a b ttl=1m // c", ' ' ttl=1m // d`:        `key<"a b ttl=1m // c"><' '> ttl`,
	`cacheable key=id/* why */ ttl=d / 2// why`:               `key<id> ttl<d / 2>`,
	`cacheable key=T{A: a, B: b}, m[k] local=off`:             `key<T{A: a, B: b}><m[k]> local`,
	`cacheable key=(func() int { x := 1; return x })()`:       `key<(func() int { x := 1; return x })()>`,
	`cacheable tag=type(a, f(b)) tag=a.b-c() codec=json`:      `tag<a><f(b)> tag codec`,
	`cacheable codec=json.Codec{} scope=off notfound=off.Err`: `codec<json.Codec{}> scope notfound<off.Err>`,
	"evict\tkey=größe\u00a0before  external ":                 `key<größe> before external`,
	`evict key=all before`:                                    `key<all> before`,
	`put`:                                                     ``,
}

func TestOptionsEndWhereTheNextBegins(t *testing.T) {
	for line, want := range splits {
		d, faults := Parse(prefix+line, 1)
		if len(faults) > 0 {
			t.Errorf("%s: %s", line, faults[0].Message)
			continue
		}
		var got []string
		for _, o := range d.Options {
			text := o.Name
			for _, e := range o.Exprs {
				text += "<" + e.Text + ">"
			}
			got = append(got, text)
		}
		if got := strings.Join(got, " "); got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"200ms": 200 * time.Millisecond, "1h30m": 90 * time.Minute, "7d": 168 * time.Hour, "1.5d": 36 * time.Hour,
		".5s": 500 * time.Millisecond, "1d12h": 36 * time.Hour, "106751d": 106751 * 24 * time.Hour,
		"106752d": 0, "106751d24h": 0, "1d1d": 0, "1d-1h": 0, "1d5": 0, "d": 0, "1,5h": 0,
	} {
		var got time.Duration
		if d, faults := Parse(prefix+"config stale="+text, 1); len(faults) == 0 {
			got = d.Option("stale").Duration
		}
		if got != want {
			t.Errorf("%s is %v, want %v (zero for refused)", text, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for line := range splits {
		f.Add(prefix + line)
	}
	for _, comment := range []string{
		`//cache:import x "a/b"`, `//cache:allow no-scope // why`, `// cache: none`, `//cache:config strict eventual=off`, `// cache: evict all`, `/*cache:put*/`, `//cache:config ttl=1d2h jitter=5% wait=0`,
		`//cache:cacheable key="#id" sync=true`, `//cache:evict tag=a((`, `//cache:put key=, value=)`, "//cache:put key=`", "//cache:put key=\xff\x00", `//cache: 0`, `//cache:as A`,
	} {
		f.Add(comment)
	}
	f.Fuzz(func(t *testing.T, comment string) {
		if strings.ContainsAny(comment, "\r\n") {
			return // the scanner leaves neither in a line comment
		}
		const base = 100
		d, faults := Parse(comment, base)
		if strings.HasPrefix(comment, prefix) && !isField(comment) && d == nil && len(faults) == 0 {
			t.Fatal("neither used nor refused")
		}
		for _, fault := range faults {
			if at := int(fault.Pos) - base; at < 0 || at > len(comment) {
				t.Fatalf("%q is outside the comment, at %d", fault.Message, at)
			}
		}
		if d == nil || d.Broken {
			return
		}
		var options []string
		for _, o := range d.Options {
			options = append(options, o.String())
			for _, e := range o.Exprs {
				if _, err := parser.ParseExpr(e.Text); err != nil || !strings.HasPrefix(comment[e.Pos-base:], e.Text) {
					t.Fatalf("%q is not an expression at its position: %v", e.Text, err)
				}
			}
		}
		if d.Verb == Import || d.Verb == Allow || d.Verb == As {
			return
		}
		again, faults := Parse(prefix+string(d.Verb)+" "+strings.Join(options, " /**/ "), base)
		if len(faults) > 0 || !slices.EqualFunc(d.Options, again.Options, func(a, b *Option) bool { return a.String() == b.String() }) {
			t.Fatalf("its options %q do not read back the same", options)
		}
	})
}
