// Command verdicts ends make testacc. It prints the tests' output as it comes, and
// then what the run showed of each row of the assumptions page.
//
//	go test -json ... | verdicts contributing/assumptions.md
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
)

// outcome is how a test ended, in the words of go test -json.
type outcome string

const (
	passed outcome = "pass"
	failed outcome = "fail"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: go test -json ... | verdicts PAGE")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "verdicts:", err)
		os.Exit(1)
	}
}

func run(pageFile string, events io.Reader, out io.Writer) error {
	page, err := os.ReadFile(pageFile)
	if err != nil {
		return err
	}
	tests, err := follow(events, out)
	printTable(out, readAssumptions(string(page)), tests)
	return err
}

// follow copies the tests' output, and returns how each ended.
func follow(events io.Reader, out io.Writer) (map[string]outcome, error) {
	tests := map[string]outcome{}
	for decoder := json.NewDecoder(events); decoder.More(); {
		var event struct {
			Action       outcome
			Test, Output string
		}
		if err := decoder.Decode(&event); err != nil {
			return tests, fmt.Errorf("reading go test -json: %w", err)
		}
		fmt.Fprint(out, event.Output)
		if ended := event.Action == passed || event.Action == failed; ended && tests[event.Test] != failed {
			tests[event.Test] = event.Action
		}
	}
	return tests, nil
}
