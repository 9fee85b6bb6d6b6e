// Command fold folds a JSON list of texts. It lets internal/databases, which may not import
// package key, check it against real servers.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/cachegen/cachegen/runtime/internal/key"
)

func main() {
	var texts []string
	if err := json.NewDecoder(os.Stdin).Decode(&texts); err != nil {
		log.Fatal(err)
	}
	for i, text := range texts {
		texts[i] = key.Fold(text)
	}
	if err := json.NewEncoder(os.Stdout).Encode(texts); err != nil {
		log.Fatal(err)
	}
}
