# docs/contributing/testing.md says what each target is for.

FUZZTIME ?= 5m

LINTER_VERSION := 2.12.2
LINTER := bin/golangci-lint-$(LINTER_VERSION)/bin/golangci-lint

NEWEST_GO := go1.27.5
NEWEST_REDIS := redis-server-8.8.0
VALKEY := valkey-server-9.1.0
MYSQL := mysql-server-9.6.0

# Compiling is most of the time of a first run. So the tests, the go commands that they run and the
# linter share one set of flags, which leave out inlining and debug information. With -race in
# them, lint needs a C compiler too.
RACE := GOFLAGS="$(GOFLAGS) -race '-gcflags=all=-l -dwarf=false' '-ldflags=-s -w'"

# Without this, every program built with -race sleeps for a second as it ends.
export GORACE := atexit_sleep_ms=0 $(GORACE)
export CACHEGEN_REQUIRE_REDIS := 1
export CACHEGEN_REQUIRE_DATABASES := 1
export PATH := $(PATH):$(CURDIR)/bin/$(MYSQL)/bin

# Vetting is left to lint, so that it is done once.
TEST := -vet=off -timeout=30m $(TESTFLAGS)

# The packages of the root module whose tests start a server.
REDIS_TESTS = $$(go list -test -f '{{.ForTest}} {{.Imports}}' ./... | awk '/^[^ ].*\/internal\/redistest[] ]/ {print $$1}' | sort -u)

.PHONY: demo quick test lint newest servers valkey newest-redis fleet soak mutation fuzz cross bench feed-bench shop tour tidy redis postgres mariadb mysql browser

demo:
	cd examples/quickstart && go generate && go run .

quick: redis
	go test -short $(TESTFLAGS) $(or $(PACKAGES),./...)

test: redis postgres mariadb browser
	CACHEGEN_REQUIRE_BROWSER=1 $(RACE) scripts/each-module.sh go test $(TEST) ./...

lint: $(LINTER)
	$(RACE) scripts/each-module.sh go build -o /dev/null ./...
	$(RACE) scripts/each-module.sh go vet ./...
	$(RACE) scripts/each-module.sh "$(CURDIR)/$(LINTER)" run --allow-parallel-runners ./...

# The tests that -short leaves out build programs with go.mod's versions, so they would show nothing new.
# The last line fails if go.mod's x/tools cannot read what the newest Go compiles.
newest: redis
	$(RACE) scripts/with-newest.sh test -short $(TEST) $(or $(PACKAGES),./...)
	GOTOOLCHAIN=$(NEWEST_GO) go run ./cmd/cachegen -check ./examples/manual

servers: valkey newest-redis mysql

valkey: bin/$(VALKEY)/bin/redis-server
newest-redis: bin/$(NEWEST_REDIS)/bin/redis-server

# go test does not know that the server has changed, so -count=1.
valkey newest-redis: ON_SERVER = PATH="$(CURDIR)/$(<D):$$PATH" $(RACE)
valkey newest-redis:
	$< --version
	$(ON_SERVER) go test -count=1 $(TEST) $(or $(PACKAGES),$(REDIS_TESTS))
	$(if $(PACKAGES),,$(ON_SERVER) go test -C internal/history -count=1 $(TEST) ./...)

# make test runs these on MariaDB.
mysql: redis bin/$(MYSQL)/bin/mysqld
	CACHEGEN_MYSQLD="$(CURDIR)/bin/$(MYSQL)/bin/mysqld" $(RACE) go test -C internal/databases -run /mysql $(TEST) .

# Without -race, and one test at a time, since it checks bounds on time.
fleet: redis
	go test -count=1 -parallel=1 -timeout=30m -v $(TESTFLAGS) ./internal/scenario/lifetimes -full

soak: redis
	cd internal/history && go run ./soak

mutation:
	go run ./internal/mutation

fuzz:
	scripts/fuzz.sh $(FUZZTIME)

# The last line needs a machine that runs 32-bit programs.
cross:
	go test ./internal/install -run CrossBuild -cross -timeout 30m
	GOARCH=386 go test ./runtime/internal/codec ./runtime/internal/keypart

bench: redis
	cd examples/bench && go run .

feed-bench: redis postgres mariadb
	cd internal/databases && go run ./bench $(BENCHFLAGS)

shop: redis
	cd examples/shop && go run ./drill

tour: redis
	cd examples/shop && go run ./drill -tour

tidy:
	scripts/each-module.sh go mod tidy

browser:
	@scripts/ensure-browser.sh

redis postgres:
	@scripts/ensure-server.sh $@

# conda-forge has no MariaDB server, so MySQL is the other way.
mariadb:
	@scripts/ensure-server.sh $@ || $(MAKE) bin/$(MYSQL)/bin/mysqld

# conda-forge's build takes seconds to install, and building one takes minutes.
$(LINTER):
	if command -v micromamba >/dev/null; then \
		scripts/from-conda.sh golangci-lint-$(LINTER_VERSION); \
	else \
		GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINTER_VERSION); \
	fi

bin/$(MYSQL)/bin/mysqld:
	scripts/from-conda.sh $(MYSQL)

bin/$(NEWEST_REDIS)/bin/redis-server:
	scripts/from-conda.sh $(NEWEST_REDIS)

# The tests start whatever is called redis-server.
bin/$(VALKEY)/bin/redis-server:
	scripts/from-conda.sh $(VALKEY)
	ln -sf valkey-server $@
