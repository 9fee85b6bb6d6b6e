package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
)

// shownModules are those whose versions the report gives, with the names that it uses.
var shownModules = map[string]string{
	"github.com/allegro/bigcache/v3":        "bigcache",
	"github.com/go-redis/cache/v9":          goRedisCache,
	"github.com/redis/go-redis/v9":          "go-redis",
	"github.com/redis/rueidis/rueidisaside": rueidisAside,
	"github.com/viccon/sturdyc":             sturdy,
}

// describeRun names the hardware, the versions and the length of the run.
func describeRun(ctx context.Context, size scale) (string, error) {
	redis, err := exec.CommandContext(ctx, "redis-server", "--version").Output()
	if err != nil {
		return "", fmt.Errorf("%w; run `make bench`, which installs Redis", err)
	}
	var versions []string
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, dep := range build.Deps {
			if name, ok := shownModules[dep.Path]; ok {
				versions = append(versions, name+" "+dep.Version)
			}
		}
	}
	cpus, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	return fmt.Sprintf("%s, %d cores, %s/%s, %s, Redis %s on this machine. Medians of %d interleaved rounds of %v, or in mixed rows %d of %v.\n%s, %s %s.\n",
		find(`model name\s*: (.*)`, cpus, "Unnamed processor"), runtime.GOMAXPROCS(0), runtime.GOOS, runtime.GOARCH, runtime.Version(),
		find(`v=(\S+)`, redis, "of unknown version"), size.rounds, size.slice, size.longRounds(), 4*size.slice,
		strings.Join(versions, ", "), moq, moqVersion), nil
}

func find(pattern string, text []byte, otherwise string) string {
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return otherwise
}
