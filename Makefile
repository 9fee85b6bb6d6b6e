FUZZTIME ?= 5m

LINTER_VERSION := v2.15.0
LINTER_DIR := $(CURDIR)/bin/golangci-lint-$(LINTER_VERSION)
LINTER := bin/golangci-lint-$(LINTER_VERSION)/golangci-lint

# Their output depends on the size of an int unless they take care.
WORD_SIZE_PACKAGES := ./runtime/internal/codec ./runtime/internal/keypart

.PHONY: demo test lint bench shop soak fuzz redis

demo:
	cd examples/quickstart && go generate && go run .

# Vetting is left to lint, so that it is done once.
test: redis
	CACHEGEN_REQUIRE_REDIS=1 scripts/each-module.sh go test -race -vet=off ./...
	@if [ "$$(go env GOHOSTOS)/$$(go env GOHOSTARCH)" = linux/amd64 ]; then \
		set -x; GOARCH=386 go test -vet=off $(WORD_SIZE_PACKAGES); \
	fi

lint: $(LINTER)
	scripts/each-module.sh go build -o /dev/null ./...
	scripts/each-module.sh go vet ./...
	scripts/each-module.sh "$(CURDIR)/$(LINTER)" run --allow-parallel-runners ./...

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

# Without debug information the linter links faster.
$(LINTER):
	GOBIN="$(LINTER_DIR)" go install -ldflags='-s -w' github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)
