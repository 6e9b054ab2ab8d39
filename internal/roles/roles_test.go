package roles_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/roles"
)

func TestMain(m *testing.M) { acctest.Main(m) }

func reading(bucket string) string {
	return fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"arn:aws:s3:::%s/a+b c/*"}]}`, bucket)
}

func role(inline string, managed ...string) roles.Role {
	return roles.Role{Name: "definer", Path: "/lake/", Trusts: []roles.Service{roles.Glue}, Tags: map[string]string{"team": "data"}, Inline: inline, Managed: managed}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, m roles.Manager, want roles.Role) {
	t.Helper()
	got, err := m.Read(t.Context(), want.Name)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v, %v\nwant %+v", got, err, want)
	}
}

// leftovers lists what the account holds of the test's role.
func leftovers(env *acctest.Env) []string {
	inventory := env.Inventory()
	return slices.DeleteFunc(slices.Concat(inventory["iam:role"], inventory["iam:policy"]), func(name string) bool { return !strings.Contains(name, "definer") })
}

func TestPoliciesMoveBetweenInlineAndManaged(t *testing.T) {
	env := acctest.Sandbox(t)
	env.Switch("page_size", "1")
	env.Switch("empty_pages", "true")
	env.Switch("stale_reads", "1")
	m := roles.New(env.Clients())
	current := role(reading("a"))
	must(t, m.Create(t.Context(), current))
	steps := []roles.Role{role("", reading("a"), reading("b"), reading("c"))}
	for i := range 6 { // more rewrites than a policy has versions
		steps = append(steps, role("", reading(fmt.Sprint("v", i))))
	}
	for _, next := range append(steps, role(reading("z"))) {
		must(t, m.Update(t.Context(), current, next))
		expect(t, m, next)
		if left := leftovers(env); len(left) != 1+len(next.Managed) {
			t.Fatalf("the account holds %v for a role with %d managed policies", left, len(next.Managed))
		}
		current = next
	}
	last := role("", reading("y"))
	must(t, m.Update(t.Context(), current, last))
	must(t, m.Delete(t.Context(), last))
	if left := leftovers(env); len(left) > 0 {
		t.Fatalf("destroy left %v", left)
	}
}

// Each request of a role's life fails in turn. One more try must then reach the goal, with nothing left over.
func TestEveryFaultConverges(t *testing.T) {
	acctest.Exhaustive(t)
	first, second := role("", reading("a"), reading("b")), role("", reading("c"))
	second.Tags = map[string]string{"owner": "bi"}
	for _, kind := range []string{acctest.LostReply, acctest.AccessDenied} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			for skip, fired := 0, 1; fired > 0; skip++ {
				env := acctest.Account(t)
				env.Switch("stale_reads", "0") // the test reads straight after each failure
				m := roles.New(env.Clients())
				env.Inject(acctest.Fault{Kind: kind, Operation: "iam:*", WritesOnly: kind == acctest.LostReply, Skip: skip, Times: 1})
				again := func(err error) bool {
					if err != nil && kind == acctest.LostReply {
						t.Fatalf("request %d: a lost reply failed the step: %v", skip, err)
					}
					return err != nil
				}
				if again(m.Create(t.Context(), first)) {
					if left := leftovers(env); len(left) > 0 {
						t.Fatalf("request %d: a failed create left %v", skip, left)
					}
					must(t, m.Create(t.Context(), first))
				}
				if again(m.Update(t.Context(), first, second)) {
					read, err := m.Read(t.Context(), first.Name)
					must(t, err)
					must(t, m.Update(t.Context(), read, second))
				}
				if got, err := m.Read(t.Context(), second.Name); err == nil && !reflect.DeepEqual(got, second) {
					t.Fatalf("request %d: got %+v", skip, got)
				}
				if again(m.Delete(t.Context(), second)) {
					read, err := m.Read(t.Context(), first.Name)
					must(t, err)
					must(t, m.Delete(t.Context(), read))
				}
				if fired = env.ClearFaults(); len(leftovers(env)) > 0 {
					t.Fatalf("request %d: destroy left %v", skip, leftovers(env))
				}
			}
		})
	}
}

func TestCreateReportsWhatItCouldNotRemove(t *testing.T) {
	env := acctest.Sandbox(t)
	m := roles.New(env.Clients())
	env.Inject(acctest.Fault{Kind: acctest.AccessDenied, Operation: "iam:*RolePolicy"})
	if err := m.Create(t.Context(), role(reading("a"))); !errors.Is(err, roles.ErrLeftBehind) {
		t.Fatalf("got %v", err)
	}
	if err := m.Create(t.Context(), role(reading("a"))); !errors.Is(err, fault.ErrExists) {
		t.Fatalf("creating it again: %v", err)
	}
}

func TestOthersPartsOfTheRoleSurvive(t *testing.T) {
	env := acctest.Sandbox(t)
	env.Switch("stale_reads", "0") // the test reads straight after its own writes
	ctx, m := t.Context(), roles.New(env.Clients())
	want := role(reading("a"))
	want.Trusts = []roles.Service{roles.LakeFormation}
	must(t, m.Create(ctx, want))
	_, err := m.IAM.UpdateAssumeRolePolicy(ctx, &iam.UpdateAssumeRolePolicyInput{RoleName: &want.Name, PolicyDocument: aws.String(
		`{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"Service":["glue.amazonaws.com","lakeformation.amazonaws.com"]}}}`)})
	must(t, err)
	drifted, err := m.Read(ctx, want.Name)
	if err != nil || !slices.Equal(drifted.Trusts, []roles.Service{roles.Glue, roles.ViewDefiner}) {
		t.Fatalf("Lake Formation needs more than sts:AssumeRole, yet the role trusts %v (%v)", drifted.Trusts, err)
	}
	must(t, m.Update(ctx, drifted, want))
	want.Trusts = []roles.Service{roles.Glue, roles.LakeFormation, roles.ViewDefiner}
	expect(t, m, want)

	_, err = m.IAM.PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: &want.Name, PolicyName: aws.String("theirs"), PolicyDocument: aws.String(reading("b"))})
	must(t, err)
	if err := m.Delete(ctx, want); err == nil || !strings.Contains(err.Error(), "theirs") {
		t.Fatalf("deleting a role with another's policy: %v", err)
	}
	expect(t, m, want)
}

func TestNamesakePolicyIsNeitherOverwrittenNorDeleted(t *testing.T) {
	env := acctest.Sandbox(t)
	m := roles.New(env.Clients())
	_, err := m.IAM.CreatePolicy(t.Context(), &iam.CreatePolicyInput{PolicyName: aws.String("definer-lakehouse-1"), Path: aws.String("/lake/"), PolicyDocument: aws.String(reading("theirs"))})
	must(t, err)
	err = m.Create(t.Context(), role("", reading("a")))
	if left := leftovers(env); err == nil || !strings.Contains(err.Error(), "will not be overwritten") || len(left) != 1 || !strings.Contains(left[0], "lakehouse-1") {
		t.Fatalf("got %v, leaving %v", err, left)
	}
}
