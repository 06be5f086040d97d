// Command generate writes the reference and the JSON Schemas into the folder that it is given.
package main

import (
	"log"
	"os"
	"path/filepath"

	"github.com/undercover/undercover/internal/config/schema"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate FOLDER")
	}
	for name, content := range schema.Files() {
		if err := os.WriteFile(filepath.Join(os.Args[1], name), content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
