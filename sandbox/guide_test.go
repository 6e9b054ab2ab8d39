package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"lakehouse-sandbox/internal/server"
	"lakehouse-sandbox/internal/wire"
)

var update = flag.Bool("update", false, "rewrite the generated tables of the sandbox's guide")

// TestGuideListsEverySwitchAndOperation keeps the guides' two long tables equal to what the program has.
func TestGuideListsEverySwitchAndOperation(t *testing.T) {
	checkTable(t, "sandbox-switches", "| Switch | Default | Other values | Meaning |\n|---|---|---|---|\n", switchRows())
	checkTable(t, "sandbox-reference", "| Service | Operations |\n|---|---|\n", operationRows(t))
}

func checkTable(t *testing.T, page, header, rows string) {
	path := "../templates/guides/" + page + ".md.tmpl"
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	guide := withTable(t, string(file), header, rows)
	switch {
	case guide == string(file):
	case *update:
		if err := os.WriteFile(path, []byte(guide), 0o644); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("%s is out of date: run `go test . -run Guide -update` in sandbox/, then `make docs`", path)
	}
}

// withTable replaces the rows under a table's header.
func withTable(t *testing.T, guide, header, rows string) string {
	before, rest, found := strings.Cut(guide, header)
	if !found {
		t.Fatalf("the guide has no table that starts %q", header)
	}
	for strings.HasPrefix(rest, "|") {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	return before + header + rows + rest
}

func switchRows() string {
	var rows strings.Builder
	switches := wire.NewAccount().Switches()
	for _, name := range slices.Sorted(maps.Keys(switches)) {
		s := switches[name]
		others := strings.Join(s.Choices, ", ")
		if i := slices.Index(s.Choices, s.Default); i >= 0 {
			others = "`" + strings.Join(slices.Concat(s.Choices[:i], s.Choices[i+1:]), "`, `") + "`"
		}
		fmt.Fprintf(&rows, "| `%s` | `%s` | %s | %s |\n", name, s.Default, others, strings.ReplaceAll(s.Meaning, "|", `\|`))
	}
	return rows.String()
}

func operationRows(t *testing.T) string {
	sandbox, err := server.New(server.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer sandbox.Close()
	res := httptest.NewRecorder()
	sandbox.ServeHTTP(res, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/_sandbox/operations", nil))
	var operations []string
	if err := json.Unmarshal(res.Body.Bytes(), &operations); err != nil {
		t.Fatal(err)
	}
	byService := map[string][]string{}
	for _, operation := range operations {
		service, name, _ := strings.Cut(operation, ":")
		byService[service] = append(byService[service], name)
	}
	var rows strings.Builder
	for _, service := range slices.Sorted(maps.Keys(byService)) {
		fmt.Fprintf(&rows, "| `%s` | %s |\n", service, strings.Join(byService[service], ", "))
	}
	return rows.String()
}
