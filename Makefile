FUZZTIME ?= 5m

LINTER_VERSION := 2.12.2
LINTER_DIR := $(CURDIR)/bin/golangci-lint-$(LINTER_VERSION)
LINTER := bin/golangci-lint-$(LINTER_VERSION)/bin/golangci-lint
LINT := "$(CURDIR)/$(LINTER)" run --allow-parallel-runners

# Compiling is most of the time of a first run. So the tests, the go commands that they run and the
# linter share one set of flags, which leave out inlining and debug information. With -race in
# them, lint needs a C compiler too.
EACH_MODULE := GOFLAGS="$(GOFLAGS) -race '-gcflags=all=-l -dwarf=false' '-ldflags=-s -w'" scripts/each-module.sh

.PHONY: demo test lint staticcheck cross bench shop soak fuzz redis

demo:
	cd examples/quickstart && go generate && go run .

# Vetting is left to lint, so that it is done once.
test: redis
	CACHEGEN_REQUIRE_REDIS=1 $(EACH_MODULE) go test -vet=off $(TESTFLAGS) ./...

lint: $(LINTER)
	$(EACH_MODULE) go build -o /dev/null ./...
	$(EACH_MODULE) go vet ./...
	$(EACH_MODULE) $(LINT) ./...

# These two analyse every dependency as well, which takes minutes.
staticcheck: $(LINTER)
	$(EACH_MODULE) $(LINT) --enable-only staticcheck,unparam ./...

# The last line needs a machine that runs 32-bit programs.
cross:
	go test ./internal/install -run CrossBuild -cross -timeout 30m
	GOARCH=386 go test ./runtime/internal/codec ./runtime/internal/keypart

bench: redis
	cd examples/bench && go run .

shop: redis
	cd examples/shop && go run ./drill

soak: redis
	go run ./internal/history/soak

fuzz:
	scripts/fuzz.sh $(FUZZTIME)

redis:
	@scripts/ensure-redis.sh

# conda-forge's build takes seconds to install, and building one takes minutes.
$(LINTER):
	if command -v micromamba >/dev/null; then \
		micromamba create -qy -p "$(LINTER_DIR)" --override-channels -c conda-forge golangci-lint=$(LINTER_VERSION); \
	else \
		GOBIN="$(LINTER_DIR)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINTER_VERSION); \
	fi
