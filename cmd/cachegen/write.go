package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/cachegen/cachegen/gen"
)

// write brings the files of one package up to date. All are written before any is renamed into
// place, so a full disk changes nothing, and a tool that loads the package never sees half a file.
func write(files []gen.File) error {
	for _, f := range files {
		if f.New == nil {
			continue
		}
		defer os.Remove(temporary(f))
		if err := os.WriteFile(temporary(f), f.New, 0o666); err != nil {
			return err
		}
	}
	for _, f := range files {
		var err error
		if f.New == nil {
			err = os.Remove(f.Path)
		} else {
			err = os.Rename(temporary(f), f.Path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// temporary returns a name that the go command ignores, and that another run does not use.
func temporary(f gen.File) string {
	dir, name := filepath.Split(f.Path)
	return filepath.Join(dir, fmt.Sprintf(".%s.%d.tmp", name, os.Getpid()))
}
