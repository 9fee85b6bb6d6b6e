package hosted

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// The commands that a Redis user needs, by the words that the manual has for each case.
var needed = map[string]string{
	"Always": "ping eval evalsha time mget set setrange del pttl pexpire pexpireat " +
		"xadd xread xrange xrevrange zadd zrem zscore zrange zrangebyscore",
	"On a Cluster":      "asking cluster|shards",
	"With `DB`":         "select",
	"With `ClientName`": "client|setname",
}

func TestTheManualListsTheCommands(t *testing.T) {
	t.Parallel()
	manual := string(harness.Must(os.ReadFile("../../../docs/operations.md")))
	_, section, _ := strings.Cut(manual, "### Commands")
	section, _, _ = strings.Cut(section, "\n#")
	listed := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| (.+?) \\| `(.+)` \\|").FindAllStringSubmatch(section, -1) {
		listed[row[1]] = strings.ReplaceAll(row[2], `\|`, "|")
	}
	harness.Equal(t, "the manual's table", listed, needed)
}

// commandsFor returns the commands of some cases, and the rules of a user who has only those.
func (w *world) commandsFor(cases ...string) (commands []string, rules string) {
	for _, c := range cases {
		commands = append(commands, strings.Fields(needed[c])...)
	}
	return commands, "~" + w.Key("*") + " +" + strings.Join(commands, " +")
}

// useEverything makes every kind of call.
func (w *world) useEverything(a, b *node) {
	w.Helper()
	w.storesAndEvicts(a, b)
	kept := harness.Must(NewCachedKept(w.db, a.Manager))
	w.read(kept.Get, 1, 2)
	w.Check(a.Evict(bg, cache.Key("kept", 2)))
	w.Eventually("one entry is reloaded, and the other leaves the schedule", func() bool {
		return a.Stats()["kept"].Refreshes > 0 && slices.ContainsFunc(w.Masters, func(s *redistest.Server) bool {
			return harness.Must(s.CommandCounts())["zrem"] > 0
		})
	})
	w.read(harness.Must(NewCachedKept(w.db, b.Manager)).Get, 1)
}

// expectExactly checks that the user was denied nothing, and that each command has run.
func (w *world) expectExactly(user *redistest.User, commands []string) {
	w.Helper()
	harness.Equal(w, "denials", harness.Must(user.Denials()), nil)
	for _, master := range w.Masters {
		counts := harness.Must(master.CommandCounts())
		commands = slices.DeleteFunc(commands, func(command string) bool { return counts[command] > 0 })
	}
	harness.Equal(w, "commands that were not needed", strings.Join(commands, " "), "")
}

func TestTheCommandsOnOneServer(t *testing.T) {
	server, w := ownServer(t)
	commands, rules := w.commandsFor("Always", "With `DB`", "With `ClientName`")
	user := harness.Must(server.AddUser("app", rules))
	asUser := w.using(redis.NewClient(&redis.Options{Addr: server.Addr, Username: user.Name, Password: user.Password, DB: 3, ClientName: "app"}))
	w.useEverything(w.node(asUser), w.node(asUser))
	w.expectExactly(user, commands)
}

func TestTheCommandsWithSentinel(t *testing.T) {
	t.Parallel()
	s := redistest.StartSentinel(t)
	w := newWorld(t, harness.OnSentinel(s))
	commands, rules := w.commandsFor("Always")
	user := harness.Must(s.Master().AddUser("app", rules))
	options := s.Options(nil)
	options.Username, options.Password = user.Name, user.Password
	asUser := w.using(redis.NewFailoverClient(options))
	w.useEverything(w.node(asUser), w.node(asUser))
	w.expectExactly(user, commands)
}

func TestTheCommandsOnACluster(t *testing.T) {
	c, w := ownCluster(t)
	commands, rules := w.commandsFor("Always", "On a Cluster", "With `ClientName`")
	user := harness.Must(c.AddUser("app", rules))
	asUser := w.with(func(o *redis.Options) { o.Username, o.Password, o.ClientName = user.Name, user.Password, "app" })
	a, b := w.node(asUser), w.node(asUser)
	w.useEverything(a, b)

	w.warm(a.rows.Get, 100)
	for _, key := range []string{w.rowKey(100), w.LogKey()} {
		move := harness.Must(c.BeginMove(key))
		for _, step := range []func() error{move.Finish, func() error { return nil }} {
			w.hit(b.rows.Get, 100)
			harness.Must(a.rows.Save(bg, 100))
			w.Check(step())
		}
	}
	w.expectExactly(user, commands)
}
