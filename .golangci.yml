version: "2"

linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  disable:
    - govet # make lint runs go vet itself
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      # Unchecked errors of Close, Flush, printing and the like.
      - std-error-handling
    rules:
      # Implementations of an interface name parameters that they do not use.
      - linters: [revive]
        text: "^unused-parameter:"
      # A test's helper keeps a parameter that reads well, though it never varies.
      - linters: [unparam]
        path: _test\.go$

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
