// A plain WASI program as a plugin: config on standard input, Prometheus text on standard output.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
)

func main() {
	log.SetFlags(0)
	var config struct{ Path string }
	if err := json.NewDecoder(os.Stdin).Decode(&config); err != nil || config.Path == "" {
		log.Fatal("config: `path` must name a file")
	}
	contents, err := os.ReadFile(config.Path)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("# HELP wc_lines Newlines in the file.\n# TYPE wc_lines gauge")
	fmt.Println("wc_lines", bytes.Count(contents, []byte("\n")))
	fmt.Println("# HELP wc_size_bytes Size of the file.\n# TYPE wc_size_bytes gauge")
	fmt.Println("wc_size_bytes", len(contents))
}
