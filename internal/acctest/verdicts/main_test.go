package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const page = "# Assumptions\n\n| Assumption | Test that settles it |\n|---|---|\n" +
	"| Holds | `TestAccA`, `TestAccB/part` |\n" +
	"| Shares one | `TestAccShared` |\n" +
	"| Shares two | `TestAccA`, `TestAccShared` |\n" +
	"| Is wrong | `TestAccB/other` |\n" +
	"| Half run | `TestAccA`, `TestAccSkipped` |\n" +
	"| Left out | `TestAccAbsent` |\n" +
	"| Sandbox only | None; `TestAccA` runs both ways on the sandbox |\n"

func runOn(t *testing.T, events string) (string, error) {
	file := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(file, []byte(page), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err := run(file, strings.NewReader(events), &out)
	return out.String(), err
}

func TestEachRowGetsItsVerdict(t *testing.T) {
	got, err := runOn(t, `
{"Action":"output","Test":"TestAccA","Output":"=== RUN TestAccA\n"}
{"Action":"pass","Test":"TestAccA"}
{"Action":"pass","Test":"TestAccB/part"}
{"Action":"fail","Test":"TestAccB/other"}
{"Action":"fail","Test":"TestAccB"}
{"Action":"fail","Test":"TestAccShared"}
{"Action":"skip","Test":"TestAccSkipped"}
{"Action":"fail"}`)
	const want = `=== RUN TestAccA

| Result | Assumption | Tests |
|---|---|---|
| refuted | Is wrong | TestAccB/other |
| in doubt | Shares one | TestAccShared |
| in doubt | Shares two | TestAccA, TestAccShared |
| confirmed | Holds | TestAccA, TestAccB/part |
| not run | Half run | TestAccA, TestAccSkipped |
| not run | Left out | TestAccAbsent |
| no test | Sandbox only |  |

refuted: 1; in doubt: 2; confirmed: 1; not run: 2; no test: 1
`
	if err != nil || got != want {
		t.Errorf("got %v, and:\n%s\nwant:\n%s", err, got, want)
	}
}

func TestARunThatIsCutOffStillGivesItsTable(t *testing.T) {
	out, err := runOn(t, `{"Action":"fail","Test":"TestAccB/other"}{"Act`)
	if err == nil || !strings.Contains(out, "| refuted | Is wrong |") {
		t.Errorf("got %v, and:\n%s", err, out)
	}
}

// A row whose test was renamed would read "not run" for ever.
func TestThePageNamesTestsThatExist(t *testing.T) {
	checkout := os.DirFS("../../..")
	var source strings.Builder
	for _, dir := range []string{"internal", "e2e"} {
		err := fs.WalkDir(checkout, dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, "_test.go") {
				return err
			}
			text, err := fs.ReadFile(checkout, path)
			source.Write(text)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	text, err := fs.ReadFile(checkout, "contributing/assumptions.md")
	if err != nil {
		t.Fatal(err)
	}
	if rows := readAssumptions(string(text)); len(rows) != strings.Count(string(text), "\n| ")-strings.Count(string(text), "\n|---") {
		t.Errorf("only %d rows were read", len(rows))
	}
	for _, name := range testName.FindAllStringSubmatch(string(text), -1) {
		test, part, _ := strings.Cut(name[1], "/")
		_, body, found := strings.Cut(source.String(), "\nfunc "+test+"(")
		body, _, _ = strings.Cut(body, "\n}\n")
		if !found || part != "" && !strings.Contains(body, `t.Run("`+part+`"`) {
			t.Errorf("there is no test %s", name[1])
		}
	}
}
