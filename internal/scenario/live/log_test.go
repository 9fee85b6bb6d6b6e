package live

import (
	"fmt"
	"log/slog"
	"strings"
	"syscall"
	"testing"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestAnOverrideIsLoggedInWords(t *testing.T) {
	run(t, standalone, func(w *world) {
		s := w.service()
		w.Check(s.Override(bg, "", cache.Override{Verify: -1}))
		w.logs(s.Node, 1, `a live override is in force" cache=(all) Verify=off`)
		w.Check(s.Override(bg, "pirces", off))
		w.logs(s.Node, 1, `a mistake in a directive, an override or a call" event=fault cache=pirces`)
	})
}

func TestOnlyLogKeysLogsUsersData(t *testing.T) {
	for logKeys, want := range map[bool][]string{
		false: {`error="connection refused (set Options.LogKeys`},
		true:  {"key=shop:orders/" + ann + ":1 ", `error="orders of ` + ann + `: connection refused"`},
	} {
		var logged strings.Builder
		logger := slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug}))
		m := harness.Must(cache.New(cache.Options{Prefix: "shop", Logger: logger, LogKeys: logKeys}))
		shop := harness.Must(NewCachedShop(&database{}, m))
		_, _ = shop.Order(harness.Failing(bg, fmt.Errorf("orders of %s: %w", ann, syscall.ECONNREFUSED)), 1)
		_ = m.Close()

		_, line, _ := strings.Cut(logged.String(), "event=load_error")
		line, _, _ = strings.Cut(line, "\n")
		for _, text := range want {
			if !strings.Contains(line, text) {
				t.Errorf("LogKeys is %v, and the line lacks %s: %s", logKeys, text, line)
			}
		}
		harness.Equal(t, "the log has the tenant", strings.Contains(logged.String(), secret), logKeys)
	}
}
