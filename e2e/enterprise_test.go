package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sts"

	"terraform-provider-lakehouse/internal/acctest"
)

const identityCenterAdmin = "aws-reserved/sso.amazonaws.com/AWSReservedSSO_AdministratorAccess_3f9a1c7e5b2d8046"

func enterprise(t *testing.T) *acctest.Env {
	env := acctest.Sandbox(t)
	env.WithoutWaits()
	env.Switch("account_profile", "enterprise")
	return env
}

// runAs makes a role the caller of a workspace's later commands.
func runAs(t *testing.T, env *acctest.Env, w *acctest.Workspace, role string) {
	t.Helper()
	out, err := env.Clients().STS.AssumeRole(t.Context(), &sts.AssumeRoleInput{RoleArn: new(env.Role(role)), RoleSessionName: new("ci")})
	if err != nil {
		t.Fatal(err)
	}
	c := out.Credentials
	w.Environ = append(w.Environ,
		"AWS_ACCESS_KEY_ID="+*c.AccessKeyId, "AWS_SECRET_ACCESS_KEY="+*c.SecretAccessKey, "AWS_SESSION_TOKEN="+*c.SessionToken)
}

// expectCompleteReports fails the test if a lakehouse_lf_access in state has a gap,
// but for the one that every receiver of a share has.
func expectCompleteReports(t *testing.T, w *acctest.Workspace) {
	t.Helper()
	var state struct {
		Resources []struct {
			Type      string
			Instances []struct{ Attributes struct{ Gaps []string } }
		}
	}
	if err := json.Unmarshal([]byte(w.Read("terraform.tfstate")), &state); err != nil {
		t.Fatal(err)
	}
	avoidable := func(gap string) bool { return !strings.Contains(gap, "granted straight to a role or user") }
	for _, r := range state.Resources {
		if r.Type == "lakehouse_lf_access" && slices.ContainsFunc(r.Instances[0].Attributes.Gaps, avoidable) {
			t.Errorf("the report has gaps: %q", r.Instances[0].Attributes.Gaps)
		}
	}
}

func TestAccEnterpriseStacks(t *testing.T) {
	t.Parallel()
	for _, name := range slices.Sorted(maps.Keys(stacks)) {
		t.Run(name, func(t *testing.T) {
			env := enterprise(t)
			w, _ := stacks[name].start(env, name)
			if name == "hybrid-mode" {
				// Only these read rows through IAM. The auditors, who lose no more than the sight of a table, need no consent.
				w.Set("accept_lockout_of", fmt.Sprintf("[%q, %q, %q]", env.Role("pipeline"), env.Role("read-only"), env.Role(identityCenterAdmin)))
			}
			for _, phase := range stacks[name].phases {
				set(w, phase.variables)
				w.Run(phase.command("apply", "-auto-approve")...)
				expectCompleteReports(t, w)
			}
		})
	}
}

func TestAccEnterprisePipeline(t *testing.T) {
	t.Parallel()
	for _, name := range slices.Sorted(maps.Keys(stacks)) {
		t.Run(name, func(t *testing.T) {
			env := enterprise(t)
			w := env.Stack(name)
			runAs(t, env, w, "pipeline")
			stacks[name].keepProvider(w)
			out, err := w.Try("apply", "-auto-approve")
			if err == nil {
				return
			}
			if writes := env.Requests().Writes(); len(writes) > 0 {
				t.Fatalf("failed after %v: %s", writes, out)
			}
			cure := fmt.Sprintf(`resource "lakehouse_lf_admin" "caller" { principal = %q }`, env.Role("pipeline"))
			acctest.Says(t, out, cure)

			w.Write("admin.tf", cure)
			w.Apply("-target=lakehouse_lf_admin.caller")
			w.Apply()
			expectCompleteReports(t, w)
		})
	}
}

func TestAccTheCureNamesAnIdentityCenterRoleWithItsPath(t *testing.T) {
	env := enterprise(t)
	w := env.Stack("hybrid-mode")
	runAs(t, env, w, identityCenterAdmin)
	acctest.Says(t, w.Fail("plan"), fmt.Sprintf("principal = %q", env.Role(identityCenterAdmin)))
}
