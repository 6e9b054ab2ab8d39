package compat

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
)

// lake is an account and a workspace as a scenario leaves them.
type lake struct {
	*acctest.Env
	*acctest.Workspace
	t *testing.T
	// fixtures is the folder of the scenario that is being carried on.
	fixtures string
}

func newLake(t *testing.T) lake {
	t.Helper()
	acctest.RequireCLI(t)
	env := acctest.OwnSandbox(t)
	env.WithoutWaits()
	return lake{Env: env, t: t}
}

// open starts the provider on a configuration.
func (l *lake) open(config string) {
	l.t.Helper()
	l.Workspace = l.Env.Workspace(config)
	l.Write("provider.tf", l.Config(""))
	l.KeepProvider()
}

// edit replaces text in the configuration, given pairs of old and new.
func (l lake) edit(pairs ...string) {
	l.t.Helper()
	config := l.Read(configFile)
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(config, pair[0]) {
			l.t.Fatalf("the configuration lacks %q", pair[0])
		}
		config = strings.ReplaceAll(config, pair[0], pair[1])
	}
	l.Write(configFile, config)
}

// change is what a plan does to one resource.
type change struct {
	Actions  []string `json:"actions"`
	Before   any      `json:"before"`
	After    any      `json:"after"`
	Identity any      `json:"before_identity"`
}

func (c change) action() string { return strings.Join(c.Actions, "+") }

// plan returns every resource's change by address, and the plan as the CLI prints it.
func (l lake) plan(args ...string) (map[string]change, string) {
	l.t.Helper()
	printed := l.Run(append([]string{"plan", "-out=plan"}, args...)...)
	var plan struct {
		Changes []struct {
			Address string `json:"address"`
			Change  change `json:"change"`
		} `json:"resource_changes"`
	}
	runJSON(l.t, l.Workspace, &plan, "show", "-json", "plan")
	changes := map[string]change{}
	for _, c := range plan.Changes {
		changes[c.Address] = c.Change
	}
	return changes, printed
}

// expectPlan fails unless a plan does just what want says, by address.
func (l lake) expectPlan(want map[string]string, args ...string) map[string]change {
	l.t.Helper()
	changes, printed := l.plan(args...)
	got := map[string]string{}
	for address, c := range changes {
		if c.action() != "no-op" && !c.onlyAddsToPolicy() {
			got[address] = c.action()
		}
	}
	if !maps.Equal(got, want) {
		l.t.Fatalf("plan %v does %v, want %v:\n%s", args, got, want, printed)
	}
	return changes
}

// objects lists what the account holds, less its files: results and data outlive a destroy.
func (l lake) objects() []string {
	var all []string
	for kind, names := range l.Inventory() {
		for _, name := range names {
			if kind != "s3:object" {
				all = append(all, kind+" "+name)
			}
		}
	}
	slices.Sort(all)
	return all
}

// TestAccReleasedStates rebuilds the account behind each state of each release, and carries on from there.
func TestAccReleasedStates(t *testing.T) {
	t.Parallel()
	eachState(t, carryOn)
}

// eachState runs test on the folder of each state of each pinned release.
func eachState(t *testing.T, test func(t *testing.T, dir string)) {
	eachRelease(t, func(t *testing.T, release string) {
		states, err := filepath.Glob(filepath.Join(release, "*", stateFile))
		if err != nil || len(states) == 0 {
			t.Fatalf("%s has no states: %v", release, err)
		}
		for _, file := range states {
			dir := filepath.Dir(file)
			t.Run(filepath.Base(dir), func(t *testing.T) {
				t.Parallel()
				test(t, dir)
			})
		}
	})
}

func carryOn(t *testing.T, dir string) {
	s, ok := scenarios[filepath.Base(dir)]
	if !ok {
		t.Fatalf("scenarios does not say what to expect of %s", dir)
	}
	l := newLake(t)
	l.fixtures = dir
	empty := l.objects()
	tr := replay(t, l.Env, filepath.Join(dir, requestsFile))
	released := parseState(t, tr.apply(read(t, dir, stateFile)))
	l.open(read(t, dir, configFile))
	l.Write("terraform.tfstate", released.packed(t))

	l.ResetRequests()
	expectWhole(t, released, l.expectPlan(s.pending, "-refresh=false"))
	refreshed := l.expectPlan(s.pending)
	if len(s.pending) == 0 {
		expectWhole(t, released, refreshed)
	}
	if writes := l.Requests().Writes(); len(writes) > 0 {
		t.Errorf("planning wrote to AWS: %v", writes)
	}
	if _, err := os.Stat(filepath.Join(dir, importsFile)); err == nil {
		l.expectImports(read(t, dir, importsFile), released)
	}
	if s.then != nil {
		s.then(l)
	}

	l.Destroy()
	if left := l.objects(); !slices.Equal(left, empty) {
		t.Errorf("after the destroy the account holds:\n%s\nwant:\n%s", strings.Join(left, "\n"), strings.Join(empty, "\n"))
	}
}

// expectWhole fails if a plan starts from other values than the release stored. It may have more.
func expectWhole(t *testing.T, released state, changes map[string]change) {
	t.Helper()
	for address, instance := range released.instances() {
		c := changes[address]
		expectLeaves(t, address, c.Before, instance["attributes"])
		// OpenTofu, and Terraform before 1.12, have no identities.
		if acctest.IsTerraform(12) {
			expectLeaves(t, "the identity of "+address, c.Identity, instance["identity"])
		}
	}
}

func expectLeaves(t *testing.T, what string, got, want any) {
	t.Helper()
	have := leaves(got)
	for path, value := range leaves(want) {
		if have[path] != value {
			t.Errorf("%s has %q at %s, and the release had %q", what, have[path], path, value)
		}
	}
}

// importForm is one way to name an object of the state in an import block.
type importForm struct {
	address string
	// argument is the block's id or identity.
	argument string
	// action is what the release planned after the import.
	action string
}

// planImports imports each form into a copy of its resource's block, all in one plan.
func (l lake) planImports(forms []importForm) []change {
	l.t.Helper()
	var blocks strings.Builder
	config := l.Read(configFile)
	for i, form := range forms {
		kind, name, _ := strings.Cut(form.address, ".")
		block := regexp.MustCompile(fmt.Sprintf(`(?ms)^resource %q %q (\{\}$|\{$.*?^\})`, kind, name)).FindStringSubmatch(config)
		if block == nil {
			l.t.Fatalf("the configuration has no %s", form.address)
		}
		fmt.Fprintf(&blocks, "resource %q \"%s_%d\" %s\n", kind, name, i, block[1])
		fmt.Fprintf(&blocks, "import {\n  to = %s_%d\n  %s\n}\n", form.address, i, form.argument)
	}
	l.Write("imports.tf", blocks.String())
	defer l.Write("imports.tf", "")
	changes, _ := l.plan()
	imported := make([]change, len(forms))
	for i, form := range forms {
		imported[i] = changes[fmt.Sprintf("%s_%d", form.address, i)]
	}
	return imported
}

// expectImports takes lines of ADDRESS ACTION ID. It imports each object by those ids and by its identity.
func (l lake) expectImports(lines string, released state) {
	l.t.Helper()
	var forms []importForm
	instances, seen := released.instances(), map[string]bool{}
	for line := range strings.Lines(lines) {
		fields := strings.Fields(line)
		address, action, id := fields[0], fields[1], fields[2]
		forms = append(forms, importForm{address, fmt.Sprintf("id = %q", id), action})
		if acctest.IsTerraform(12) && !seen[address] {
			forms = append(forms, importForm{address, "identity = " + encode(l.t, instances[address]["identity"]), action})
		}
		seen[address] = true
	}
	for i, c := range l.planImports(forms) {
		form := forms[i]
		what := fmt.Sprintf("%s, imported by %s,", form.address, form.argument)
		if c.action() != "no-op" && c.action() != form.action && !c.onlyAddsToPolicy() {
			l.t.Errorf("%s plans %q, and with the release it planned %q", what, c.action(), form.action)
		}
		if acctest.IsTerraform(12) {
			expectLeaves(l.t, what, c.Identity, instances[form.address]["identity"])
		}
	}
}
