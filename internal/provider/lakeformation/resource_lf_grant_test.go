package lakeformation_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/lakeformation"
)

const lfGrantConfig = `
resource "lakehouse_lf_grant" "g" {
  principals  = %s
  target      = %s
  permissions = [%s]
  %s
}
`

// expectGrants checks what the two roles hold on the table orders, as "ROLE PERMISSIONS".
func (l *lfLake) expectGrants(want ...string) {
	l.t.Helper()
	rows, err := l.outside().GrantsOn(l.t.Context(), l.orders)
	l.must(err)
	var got []string
	for _, role := range []string{"analyst", "etl"} {
		for _, g := range rows {
			if g.Principal == l.who(role) {
				got = append(got, strings.Join(slices.Concat([]string{role}, g.Permissions.Strings(), g.Target.Columns), " "))
			}
		}
	}
	if !slices.Equal(got, want) {
		l.t.Fatalf("grants: %q, want %q", got, want)
	}
}

func TestAccLFGrant(t *testing.T) {
	l := newLFLake(t, acctest.New(t))
	const both = "[local.analyst, local.etl]"
	l.configure(lfGrantConfig, both, "local.orders", `"SELECT", "INSERT"`, `grantable = ["SELECT"]`)
	l.Apply()
	l.expectGrants("analyst INSERT SELECT", "etl INSERT SELECT")
	l.importAgain(lfImport("grant.g", "database="+l.db+";table=orders;principals="+l.Role("analyst")+","+l.Role("etl")))

	equal := fmt.Sprintf(`{ catalog = %q, database = upper(local.db), table = "Orders" }`, l.Account)
	l.configure(lfGrantConfig, "[local.etl, local.analyst, local.etl]", equal, `"select", "Insert"`, `grantable = ["select"]`)
	l.ExpectEmptyPlan()

	// etl loses one permission outside, and leaves the configuration before that is repaired.
	l.must(l.outside().Revoke(t.Context(), []lakeformation.Grant{{Principal: l.who("etl"), Target: l.orders, Permissions: lakeformation.Permissions{lakeformation.Insert}}}))
	l.Apply("-refresh-only")
	l.configure(lfGrantConfig, "[local.analyst]", "local.orders", `"SELECT", "INSERT"`, "")
	acctest.Says(t, l.Apply(), "leftovers", "Removing a grant option may interrupt access", "0 added, 1 changed, 0 destroyed")
	l.expectGrants("analyst INSERT SELECT")

	l.configure(lfGrantConfig, both, `merge(local.orders, { columns = ["id", "name"] })`, `"SELECT"`, "")
	acctest.Says(t, l.Apply(), "0 added, 1 changed, 0 destroyed")
	l.expectGrants("analyst SELECT id name", "etl SELECT id name")
	l.ExpectEmptyPlan()
	l.Destroy()
	l.expectGrants()
}

func TestAccLFGrantFailuresDoNotBlink(t *testing.T) {
	l := newLFLake(t, acctest.Sandbox(t))
	expectNoRevoke := func() {
		t.Helper()
		if slices.Contains(l.Requests().Writes(), "lakeformation:BatchRevokePermissions") {
			t.Errorf("wrote %v", l.Requests().Writes())
		}
	}
	// The wrong path fails one entry of the batch.
	l.configure(lfGrantConfig, `[local.analyst, replace(local.etl, "role/", "role/x/")]`, "local.orders", `"SELECT"`, "")
	acctest.Says(t, l.Fail("apply", "-auto-approve"), "Invalid path for user", "wrong path")
	if state := l.Run("state", "show", "lakehouse_lf_grant.g"); !strings.Contains(state, "role/analyst") || strings.Contains(state, "role/x/etl") {
		t.Errorf("state is %s", state)
	}

	l.configure(lfGrantConfig, "[local.analyst, local.etl]", "local.orders", `"SELECT"`, "")
	l.Run("plan", "-out=saved")
	acctest.Says(t, l.Run("apply", "saved"), "1 added, 0 changed, 1 destroyed")
	expectNoRevoke()

	l.configure(lfGrantConfig, "[local.analyst, local.etl]", "local.orders", `"SELECT"`, "lifecycle { create_before_destroy = true }")
	l.Apply("-replace=lakehouse_lf_grant.g")
	expectNoRevoke()
	l.expectGrants("analyst SELECT", "etl SELECT")

	// A replacement whose destroy fails must not leave the later, real destroy anything to spare.
	l.configure(lfGrantConfig, "[local.analyst]", "local.orders", `"SELECT"`, "")
	l.Inject(acctest.Fault{Kind: acctest.AccessDenied, Operation: "lakeformation:BatchRevokePermissions"})
	l.Fail("apply", "-auto-approve", "-replace=lakehouse_lf_grant.g")
	l.ClearFaults()
	l.Destroy()
	l.expectGrants()
}

func TestAccLFGrantOnWithdrawnShare(t *testing.T) {
	env := acctest.Sandbox(t)
	// The last check wants no grant at all, so the creator's must not be ordinary ones.
	env.Switch("lf_creator_grants", "implicit")
	l := newLFLake(t, env)
	l.Switch("lf_foreign_catalogs", "grant_only")
	l.configure(lfGrantConfig, "[local.analyst]", `{ catalog = "999988887777", database = "theirs", table = "t" }`, `"SELECT"`, "")
	acctest.Says(t, l.Apply(), "Cannot read the grant back", "ListPermissions", "1 added")
	l.Switch("lf_foreign_catalogs", "unshared")
	acctest.Says(t, l.Run("plan"), "Cannot see the grant", "No changes")
	acctest.Says(t, l.Destroy(), "1 destroyed")
	l.ExpectLakeFormation("grant")
}

func TestAccLFGrantRequestBudgets(t *testing.T) {
	l := newLFLake(t, acctest.Sandbox(t))
	l.ForCounting()
	roles := accesstest.New(t, l.Env)
	for i := range 100 {
		roles.NewRole(fmt.Sprint("r", i))
	}
	l.configure(lfGrantConfig, `[for i in range(100) : "`+l.IAMARN("role/r${i}")+`"]`, "local.orders", `"SELECT"`, "")
	l.ResetRequests()
	l.Apply()
	if l.Requests().Total > 10 {
		t.Errorf("one grant to 100 principals sent %v", l.Requests().Operations)
	}

	var tables []string
	for i := range 100 {
		tables = append(tables, fmt.Sprint("t", i))
	}
	l.CatalogDatabase("wide", tables...)
	l.configure(lfGrantConfig, "[local.analyst]", `{ database = "wide", table = "t${count.index}" }`, `"SELECT"`, "count = 100")
	l.Apply()
	l.ResetRequests()
	l.ExpectEmptyPlan()
	if l.Requests().Total > 10 {
		t.Errorf("an empty plan of 100 grants sent %v", l.Requests().Operations)
	}
}

func TestAccLFGrantWhoseUnknownPartTurnsOutTheSame(t *testing.T) {
	l := newLFLake(t, acctest.Sandbox(t))
	l.configure(lfGrantConfig, "[local.etl, local.analyst]", "local.orders", `"SELECT"`, "")
	l.Apply()
	l.Write("late.tf", `resource "terraform_data" "late" { input = { role = local.etl, table = "orders" } }`)
	l.configure(lfGrantConfig, "[local.analyst, terraform_data.late.output.role]", "{ database = upper(local.db), table = terraform_data.late.output.table }", `"SELECT"`, "")
	l.ResetRequests()
	l.Apply()
	l.expectNoWrites()
}

func TestAccLFOverlapIsWarnedOfAndUpdatesRepairWhatLapsed(t *testing.T) {
	l := newLFLake(t, acctest.Sandbox(t))
	l.must(l.outside().CreateTag(t.Context(), "team", []string{"a"}))
	const config = `
resource "lakehouse_lf_grant" "g" {
  count       = %[1]d
  principals  = %[2]s
  target      = local.orders
  permissions = ["SELECT"]
}
resource "lakehouse_lf_optin" "o" {
  count      = %[1]d
  principals = %[2]s
  target     = local.orders
}
resource "lakehouse_lf_tag_assignment" "a" {
  count  = %[1]d
  target = local.orders
  tags   = { team = "a" }
}`
	l.configure(config, 3, "[local.analyst]")
	l.Apply()

	l.configure(config, 2, "[local.analyst]")
	acctest.Says(t, l.Run("plan"), "declare the same grant", "declare the same opt-in", "declare the same LF-tag assignment")
	// The cure that the warning gives.
	l.Apply("-replace=lakehouse_lf_grant.g[0]", "-replace=lakehouse_lf_optin.o[0]", "-replace=lakehouse_lf_tag_assignment.a[0]")
	l.expectGrants("analyst SELECT")
	l.expectOptedIn(l.orders, l.who("analyst"))

	// Between plan and apply the analyst loses both, as when the table is replaced.
	l.configure(config, 2, "[local.analyst, local.etl]")
	if plan := l.Run("plan", "-out=saved"); strings.Contains(plan, "declare the same") {
		t.Errorf("a plan that removes nothing says %s", plan)
	}
	l.must(l.outside().Revoke(t.Context(), []lakeformation.Grant{{Principal: l.who("analyst"), Target: l.orders, Permissions: lakeformation.Permissions{lakeformation.Select}}}))
	l.optOut(l.who("analyst"), l.orders)
	l.Run("apply", "saved")
	l.expectGrants("analyst SELECT", "etl SELECT")
	l.expectOptedIn(l.orders, l.who("analyst"), l.who("etl"))
}

func TestAccLFNoPrincipalsMeansNobody(t *testing.T) {
	l := newLFLake(t, acctest.Sandbox(t))
	const config = `
resource "lakehouse_lf_grant" "g" {
  principals  = %[1]s
  target      = merge(local.orders, { namespace = local.db })
  permissions = ["SELECT"]
}
resource "lakehouse_lf_optin" "o" {
  principals = lakehouse_lf_grant.g.principals
  target     = lakehouse_lf_grant.g.target
}
data "lakehouse_lf_access" "a" {
  principals = []
  target     = local.orders
}
output "entries" { value = length(data.lakehouse_lf_access.a.access) }`
	l.configure(config, "[]")
	l.ResetRequests()
	acctest.Says(t, l.Apply(), "2 added", "entries = 0")
	l.expectNoWrites()

	l.configure(config, "[local.analyst]")
	acctest.Says(t, l.Apply(), "0 added, 2 changed, 0 destroyed")
	l.expectGrants("analyst SELECT")
	l.expectOptedIn(l.orders, l.who("analyst"))

	l.configure(config, "[]")
	acctest.Says(t, l.Apply(), "0 added, 2 changed, 0 destroyed")
	l.expectGrants()
	l.expectOptedIn(l.orders)
	l.ExpectEmptyPlan()
	acctest.Says(t, l.Destroy(), "2 destroyed")
}

func TestAccLFGrantThatAWSRefusesFailsAtPlan(t *testing.T) {
	l := newLFLake(t, acctest.New(t))
	l.configure(lfGrantConfig, "[local.analyst]", `merge(local.orders, { excluded_columns = ["name"] })`,
		`"SELECT"`, `grantable = ["SELECT"]`)
	acctest.Says(t, l.Fail("plan"), "Grant option does not fit the target", "in columns")
	l.configure(lfGrantConfig, `[local.analyst, "999988887777"]`, "{ database = local.db }", `"ALL"`, "")
	acctest.Says(t, l.Fail("plan"), "Permission does not fit the principal", "999988887777")
}
