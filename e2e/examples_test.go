package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
)

// TestAccExamples applies the snippet of each page of the docs to an empty account.
func TestAccExamples(t *testing.T) {
	t.Parallel()
	for _, example := range acctest.Examples(t) {
		if strings.HasPrefix(example, "stacks/") {
			continue
		}
		t.Run(example, func(t *testing.T) {
			env := acctest.Sandbox(t)
			if strings.HasPrefix(example, "actions/") {
				acctest.RequireTerraform(t, 14)
			}
			env.WithoutWaits()
			w := env.Example(example)
			w.KeepProvider()
			w.Apply()
			w.ExpectEmptyPlan()
		})
	}
}

func TestAccModuleTests(t *testing.T) {
	env := acctest.Sandbox(t)
	empty := objects(env)
	w := env.Workspace("")
	err := os.Remove(filepath.Join(w.Dir, "main.tf"))
	if err == nil {
		err = os.CopyFS(w.Dir, os.DirFS(filepath.Join(acctest.Root(), "examples", "modules", "dataset")))
	}
	if err != nil {
		t.Fatal(err)
	}
	acctest.Says(t, w.Run("test"), "5 passed, 0 failed")
	expectSame(t, "objects after the module's tests", objects(env), empty)
}

func TestAccMedallionTests(t *testing.T) {
	env := acctest.Sandbox(t)
	env.WithoutWaits()
	empty := objects(env)
	acctest.Says(t, env.Stack("medallion").Run("test"), "2 passed, 0 failed")
	expectSame(t, "objects after the stack's tests", objects(env), empty)
}
