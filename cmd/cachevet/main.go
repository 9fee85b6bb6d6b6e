// Cachevet checks the use of cachegen: its directives, its output, and code that loses evictions.
// It runs under go vet, or by itself:
//
//	go vet -vettool="$(go tool -n cachevet)" ./...
//	go tool cachevet ./...
//
// Package gen/analyzer lists what it reports.
package main

import (
	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/cachegen/cachegen/gen/analyzer"
)

func main() { singlechecker.Main(analyzer.Analyzer) }
