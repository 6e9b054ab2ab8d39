package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
)

// stack is the life of an example stack: its create, its updates and its destroy.
type stack struct {
	phases []phase
	// output names the output that shows the stack's rows or access.
	output string
	// passing are grants that exist between two steps of a run without faults: AWS's
	// defaults before an enforcement, or what restore_on_destroy puts back.
	passing []string
	// twoAccounts marks a stack that also works in the partner's account.
	twoAccounts bool
}

// start returns a workspace of the stack, and the accounts that it works in.
func (s stack) start(env *acctest.Env, name string) (*acctest.Workspace, []*acctest.Env) {
	env.WithoutWaits()
	w := env.Stack(name)
	s.keepProvider(w)
	if s.twoAccounts {
		return w, []*acctest.Env{env, env.Partner()}
	}
	return w, []*acctest.Env{env}
}

func (s stack) keepProvider(w *acctest.Workspace) {
	// One process can serve only one configuration of the provider.
	if !s.twoAccounts {
		w.KeepProvider()
	}
}

var stacks = map[string]stack{
	"materialized-view": {output: "summary", phases: []phase{
		{name: "create"},
		{name: "update", variables: map[string]string{"more_orders": "true"}},
		{name: "destroy", destroy: true},
	}},
	"hybrid-mode": {output: "readers", passing: []string{
		openToIAM("database:ID.hybrid"), openToIAM("table:ID.hybrid.table_001"), openToIAM("table:ID.hybrid.table_002"),
	}, phases: []phase{
		{name: "create"},
		{name: "enforce", variables: map[string]string{"grant_etl": "true", "enforce": "true"}},
		{name: "destroy", destroy: true},
	}},
	"medallion": {output: "revenue", phases: []phase{
		{name: "create"},
		{name: "update", variables: map[string]string{"lake_file": "lake-next.yaml"}},
		{name: "destroy", destroy: true},
	}},
	"mode-switch": {output: "readers", phases: []phase{
		{name: "create"},
		{name: "to Lake Formation", variables: map[string]string{"access_mode": "lake_formation"}},
		{name: "back to IAM", variables: map[string]string{"access_mode": "iam", "allow_permission_reset": "true"}},
		{name: "destroy", destroy: true},
	}},
	"sharing": {output: "readers", twoAccounts: true, passing: []string{openToIAM("database:ID.sales")}, phases: []phase{
		{name: "create"},
		{name: "narrow", variables: map[string]string{"columns": `["id", "amount"]`}},
		{name: "destroy", destroy: true},
	}},
	"row-column-security": {output: "readers", passing: []string{openToIAM("database:ID.secured")}, phases: []phase{
		{name: "create"},
		{name: "update", variables: map[string]string{"analyst_role": "etl", "etl_role": "analyst"}},
		{name: "destroy", destroy: true},
	}},
}

func openToIAM(resource string) string {
	return "lakeformation:grant IAM_ALLOWED_PRINCIPALS " + resource + " ALL"
}

func (s stack) data(w *acctest.Workspace, p phase) string {
	if p.destroy {
		return ""
	}
	var value json.RawMessage
	w.Output(s.output, &value)
	return generated.ReplaceAllString(string(value), "ID")
}

func TestEveryStackIsSwept(t *testing.T) {
	for _, example := range acctest.Examples(t) {
		if name, ok := strings.CutPrefix(example, "stacks/"); ok && !slices.ContainsFunc(stacks[name].phases, func(p phase) bool { return p.destroy }) {
			t.Errorf("add the life of %s to stacks", example)
		}
	}
}
