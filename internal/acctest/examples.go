package acctest

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Examples lists the folders under examples/ that can be applied, such as "resources/lakehouse_table".
func Examples(t testing.TB) []string {
	t.Helper()
	return ExamplesIn(t, Root())
}

// ExamplesIn is Examples for another checkout, such as a release's.
func ExamplesIn(t testing.TB, checkout string) []string {
	t.Helper()
	root := filepath.Join(checkout, "examples")
	var dirs []string
	for _, kind := range []string{"resources", "data-sources", "actions", "stacks"} {
		files, _ := filepath.Glob(filepath.Join(root, kind, "*", "*.tf"))
		for _, file := range files {
			dirs = append(dirs, kind+"/"+filepath.Base(filepath.Dir(file)))
		}
	}
	if len(dirs) == 0 {
		t.Fatalf("no examples under %s", root)
	}
	return slices.Compact(dirs)
}

// Stack returns a Workspace that holds a copy of examples/stacks/name.
func (e *Env) Stack(name string) *Workspace {
	e.t.Helper()
	return e.Example("stacks/" + name)
}

// Example returns a Workspace that holds a copy of a folder under examples/,
// less its import blocks. A snippet gets the account's provider block.
func (e *Env) Example(dir string) *Workspace {
	e.t.Helper()
	return e.ExampleIn(Root(), dir)
}

// ExampleIn is Example for another checkout.
func (e *Env) ExampleIn(checkout, dir string) *Workspace {
	e.t.Helper()
	w := e.Workspace("")
	example := os.DirFS(filepath.Join(checkout, "examples", dir))
	e.must(fs.WalkDir(example, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".terraform":
			return fs.SkipDir
		case strings.HasPrefix(name, "import") || !slices.Contains([]string{".tf", ".yaml", ".hcl"}, filepath.Ext(name)) || name[0] == '.':
			return nil
		}
		text, err := fs.ReadFile(example, name)
		w.Write(name, string(text))
		return err
	}))
	if !strings.HasPrefix(dir, "stacks/") {
		w.Write("provider.tf", e.Config(""))
	}
	switch dir {
	case "stacks/sharing", "resources/lakehouse_share":
		w.Set("receiver_account", e.Partner().Account)
	case "resources/lakehouse_shared_database":
		e.Partner().ExampleIn(checkout, "resources/lakehouse_share").Apply()
		w.Set("owner_account", e.Partner().Account)
	}
	return w
}
