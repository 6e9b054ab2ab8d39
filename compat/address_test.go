//go:build release

package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
)

const otherAddress = "example.com/example/lakehouse"

// TestReplaceProvider moves each state of each release to another provider address, as docs/guides/installing.md says to.
func TestReplaceProvider(t *testing.T) { eachState(t, replaceProvider) }

func replaceProvider(t *testing.T, dir string) {
	l := newLake(t)
	tr := replay(t, l.Env, filepath.Join(dir, requestsFile))
	released := parseState(t, tr.apply(read(t, dir, stateFile)))
	l.Workspace = l.Env.Workspace(read(t, dir, configFile))
	l.AddProvider(otherAddress, "0.0.1", filepath.Join(os.Getenv("LAKEHOUSE_BIN"), "terraform-provider-lakehouse"))
	l.Write("provider.tf", l.Config(""))
	l.Write("terraform.tfstate", released.packed(t))
	acctest.Says(t, l.Run("version"), acctest.ProviderAddress)

	l.ResetRequests()
	l.Write("provider.tf", strings.Replace(l.Config(""), acctest.ProviderAddress, otherAddress, 1))
	l.Run("state", "replace-provider", "-auto-approve", acctest.ProviderAddress, otherAddress)
	l.Run("init")
	for _, file := range []string{"terraform.tfstate", ".terraform.lock.hcl"} {
		if text := l.Read(file); strings.Contains(text, acctest.ProviderAddress) || !strings.Contains(text, otherAddress) {
			t.Fatalf("%s has not moved to %s:\n%s", file, otherAddress, text)
		}
	}

	// Only a state that a failed apply left has work pending.
	pending := scenarios[filepath.Base(dir)].pending
	if changes := l.expectPlan(pending); len(pending) == 0 {
		expectWhole(t, released, changes)
	}
	if writes := l.Requests().Writes(); len(writes) > 0 {
		t.Errorf("the move wrote to AWS: %v", writes)
	}
}
