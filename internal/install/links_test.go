package install

import (
	"strings"
	"testing"
)

func TestAProgramLinksOnlyWhatItImports(t *testing.T) {
	t.Parallel()
	heavy := []string{"github.com/prometheus/", "go.opentelemetry.io/", "google.golang.org/protobuf/", "golang.org/x/tools/"}
	for pkg, want := range map[string]string{
		"./examples/quickstart": "", // runtime/cache and generated code
		"./runtime/cacheprom":   "github.com/prometheus/ google.golang.org/protobuf/",
		"./runtime/cacheotel":   "go.opentelemetry.io/",
		"./runtime/cacheproto":  "google.golang.org/protobuf/",
		"./cmd/cachegen":        "golang.org/x/tools/",
	} {
		linked := "\n" + shell{t: t, dir: root}.run("go", "list", "-deps", pkg)
		var got []string
		for _, library := range heavy {
			if strings.Contains(linked, "\n"+library) {
				got = append(got, library)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s links %v, want [%s]", pkg, got, want)
		}
		if strings.Contains(linked, "\ngo.opentelemetry.io/otel/sdk") {
			t.Errorf("%s links the OpenTelemetry SDK, which is the application's to choose", pkg)
		}
	}
}
