package lakeformation_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	pt "terraform-provider-lakehouse/internal/provider/providertest"
)

func exclusiveLake(l *pt.GlueLake, arguments ...string) {
	grant := func(label, permissions, target string) string {
		return pt.Block("lf_grant", label, "principals = [local.analyst]", "permissions = ["+permissions+"]",
			"target = { database = local.name, table = lakehouse_table."+target+" }")
	}
	table := func(name string) string {
		return pt.InSales("table", name, `columns = [{ name = "id", type = "int" }, { name = "email", type = "string" }]`, "deletion_protection = false")
	}
	l.Define(pt.SalesBlock("grant_iam_access = false"), table("orders"), table("notes"),
		grant("ids", `"SELECT"`, `orders.name, columns = ["id"]`), grant("notes", `"ALL"`, "notes.name"),
		pt.Block("lf_grants_exclusive", "sales", append(arguments, "target = { database = lakehouse_database.sales.name }",
			"grants = [lakehouse_lf_grant.ids, lakehouse_lf_grant.notes]")...))
}

func TestAccGrantsExclusive(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	l.Switch("lf_all_readback", "expanded")
	exclusiveLake(l)
	l.Apply()
	l.ExpectEmptyPlan()
	orders, etl := lakeformation.TableTarget(l.Named("orders")), l.Principal("etl")
	declared := l.Grants(orders) + l.Grants(l.Sales)

	email := orders
	email.Kind, email.Columns = lakeformation.KindColumns, []string{"email"}
	l.Grant(l.Principal("analyst"), email, lakeformation.Select)
	l.Grant(etl, l.Sales, lakeformation.CreateTable)
	l.Grant(etl, lakeformation.AllTablesTarget(l.Default(), "sales"), lakeformation.Select)
	l.Settle()
	acctest.Says(t, l.Run("plan"), "will be revoked", "columns email of table sales.orders", "CREATE_TABLE on database sales", "1 to change")
	acctest.Says(t, l.Lakehouse("review", l.PlanJSON()), "SELECT (email)", "lakehouse_lf_grants_exclusive.sales")
	l.ResetRequests()
	l.Apply()
	if slices.ContainsFunc(l.Requests().Log, func(r acctest.Request) bool { return r.Write && !strings.Contains(r.Operation, "Revoke") }) {
		t.Errorf("it did more than revoke: %v", l.Requests().Log)
	}
	if now := l.Grants(orders) + l.Grants(l.Sales); now != declared {
		t.Errorf("the grants are\n%s\nwant\n%s", now, declared)
	}
	l.ExpectResult("etl", "SELECT * FROM orders", "refused")
	l.ExpectEmptyPlan()

	l.Grant(etl, l.Sales, lakeformation.CreateTable)
	exclusiveLake(l, `ignore_principals = ["role/e*"]`)
	l.ResetRequests()
	l.Apply()
	l.ExpectEmptyPlan()
	l.Destroy("-target=lakehouse_lf_grants_exclusive.sales")
	l.ExpectWrites()

	exclusiveLake(l)
	l.Run("import", "lakehouse_lf_grants_exclusive.sales", "database=SALES")
	plan := l.Run("plan")
	_, warning, _ := strings.Cut(plan, "These are not listed:")
	if !strings.Contains(warning, "CREATE_TABLE") || strings.Contains(warning, "role/analyst") {
		t.Errorf("after an import: %s", plan)
	}
}

func TestAccGrantsExclusiveOnlyReportsWhatIsNotItsOwn(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	ctx, etl := t.Context(), l.Principal("etl")
	l.Database(l.Default(), "sales")
	orders := l.EmptyTable(l.Sales, "orders")
	l.Must(l.LF.CreateTag(ctx, "pii", []string{"yes", "no"}))
	l.Must(l.LF.Assign(ctx, []lakeformation.Assignment{{Target: l.Sales, Tags: map[string]string{"pii": "no"}}}))
	for _, value := range []string{"yes", "no"} {
		l.Grant(etl, lakeformation.Target{
			Kind: lakeformation.KindTagPolicy, Catalog: l.Default(), ResourceType: lakeformation.KindTable, Tags: lakeformation.Expression{"pii": {value}},
		}, lakeformation.Select)
	}
	l.Must(l.LF.Grant(ctx, []lakeformation.Grant{{
		Principal: principal.ID(l.Account + ":IAMPrincipals"), Target: orders, Permissions: lakeformation.Permissions{lakeformation.Select},
		Condition: `context.iam.principalTags.hasTag("team")`,
	}}))
	// As the creator of a table, etl holds all of it.
	pt.Sent(t)(l.ClientsAs(string(etl)).Glue.CreateTable(ctx, &glue.CreateTableInput{
		DatabaseName: new("sales"), TableInput: &gluetypes.TableInput{Name: new("theirs")},
	}))
	l.Settle()

	l.Define(pt.Block("lf_grants_exclusive", "sales", "target = { database = local.name }",
		"grants = [{ principals = [local.analyst], target = { database = local.name } }]"))
	acctest.Says(t, l.Fail("plan"), "Incomplete grant")

	l.Define(pt.Block("lf_grants_exclusive", "sales", "target = { database = local.name }", "grants = []"))
	l.ResetRequests()
	l.Apply()
	l.ExpectWrites()
	plan := l.Run("plan", "-detailed-exitcode")
	acctest.Says(t, plan, "IAM alone decides in database sales", "lakehouse_lf_enforcement", "Tag policies reach", "pii = no", "are left alone")
	if strings.Contains(plan, "pii = yes") || !strings.Contains(l.Grants(lakeformation.TableTarget(l.Named("theirs"))), "role/etl") {
		t.Errorf("the plan says %s", plan)
	}
}
