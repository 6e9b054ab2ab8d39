package e2e

import (
	"slices"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
)

// readerTerminal has the provider installed, and the built programs on PATH.
func readerTerminal(t *testing.T) *terminal {
	t.Helper()
	env := acctest.Sandbox(t)
	term := newTerminal(t, env.Workspace("").Environ...)
	sandbox, err := acctest.SandboxProgram()
	must(t, err)
	term.install("lakehouse-sandbox", sandbox)
	term.install("lakehouse", env.LakehouseCommand().Path)
	return term
}

func TestAccTutorial(t *testing.T) {
	blocks := blocksOf(readFile(t, acctest.Root(), "docs/guides/tutorial.md"))
	if len(blocks) == 0 {
		t.Fatal("the tutorial has no code blocks")
	}
	readerTerminal(t).follow(blocks)
}

func TestAccStackOfTheReadme(t *testing.T) {
	blocks := blocksOf(readFile(t, acctest.Root(), "README.md"))
	stack := slices.IndexFunc(blocks, func(b block) bool { return b.language == "hcl" })
	if stack < 0 {
		t.Fatal("the README has no stack")
	}
	env := acctest.Sandbox(t)
	w := env.Workspace(acctest.RequiredProviders + blocks[stack].text)
	w.Apply()
	w.ExpectEmptyPlan()
}
