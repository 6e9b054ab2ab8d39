package e2e

import (
	"slices"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
	pt "terraform-provider-lakehouse/internal/provider/providertest"
)

// TestAccSharingStack makes both sides of a share in one apply, from empty accounts.
func TestAccSharingStack(t *testing.T) {
	env := acctest.Sandbox(t)
	w, accounts := stacks["sharing"].start(env, "sharing")
	empty, receiver := objects(accounts...), pt.NewGlueLake(t, env.Partner())
	const query = "SELECT * FROM partner_sales.orders ORDER BY id"
	receiver.Sales.Database = "default"

	plan := w.PlanJSON()
	acctest.Says(t, strings.Join(strings.Fields(env.Lakehouse("review", plan)), " "), "+ gain account "+receiver.Account+" sales.orders")
	theirs := strings.Join(strings.Fields(receiver.Lakehouse("review", plan)), " ")
	acctest.Says(t, theirs, "+ gain role/analyst "+env.Account+".sales.orders SELECT", "lakehouse_table.orders: it is in another account")
	if strings.Contains(theirs, "role/admin") {
		t.Errorf("the receiver's review takes the owner's resources for its own: %s", theirs)
	}

	w.Apply()
	receiver.ExpectResult("analyst", query, "1,a@example.com,120 2,b@example.com,80")
	receiver.ExpectResult("etl", query, "refused")
	w.ExpectEmptyPlan()

	w.Set("columns", `["id", "amount"]`)
	w.Apply()
	receiver.ExpectResult("analyst", query, "1,120 2,80")
	receiver.ExpectResult("etl", query, "refused")
	var readers []string
	if w.Output("readers", &readers); !slices.Equal(readers, []string{"analyst reads orders (id, amount)"}) {
		t.Errorf("lf_access lists %q", readers)
	}
	w.ExpectEmptyPlan()

	w.Destroy()
	expectSame(t, "objects after destroy", objects(accounts...), empty)
}

func TestAccSharingOfS3Tables(t *testing.T) {
	env := acctest.Sandbox(t)
	env.WithoutWaits()
	empty, receiver := objects(env, env.Partner()), pt.NewGlueLake(t, env.Partner())
	const query = "SELECT * FROM partner_sales.orders"
	receiver.Sales.Database = "default"
	w := env.Workspace(env.Config(`%s
variable "columns" {
  type    = list(string)
  default = null
}
data "lakehouse_streamlined_policy_document" "vendor" {
  allow = [{ access = "lake_formation_role" }]
}
resource "lakehouse_service_role" "vendor" {
  name    = "vendor"
  service = "lakeformation"
  policy  = data.lakehouse_streamlined_policy_document.vendor.json
}
resource "lakehouse_s3tables_iam_catalog" "this" {
  access_mode             = "lake_formation"
  lake_formation_role_arn = lakehouse_service_role.vendor.arn
}
resource "lakehouse_table_bucket" "lake" {
  name       = "lake"
  depends_on = [lakehouse_s3tables_iam_catalog.this]
}
resource "lakehouse_namespace" "sales" {
  bucket = lakehouse_table_bucket.lake.name
  name   = "sales"
}
resource "lakehouse_table" "orders" {
  bucket              = lakehouse_table_bucket.lake.name
  namespace           = lakehouse_namespace.sales.name
  name                = "orders"
  columns             = [{ name = "id", type = "int" }, { name = "email", type = "string" }]
  deletion_protection = false
}
resource "lakehouse_lf_grant" "load" {
  principals  = [%q]
  target      = { catalog = lakehouse_table.orders.catalog, database = "sales", table = lakehouse_table.orders.name }
  permissions = ["SELECT", "INSERT"]
}
resource "lakehouse_athena_statement" "load" {
  catalog    = lakehouse_table.orders.catalog
  database   = "sales"
  sql        = "INSERT INTO orders VALUES (1, 'a@example.com')"
  depends_on = [lakehouse_lf_grant.load]
}
resource "lakehouse_lf_settings" "this" {
  cross_account_version = 4
}
resource "lakehouse_share" "sales" {
  recipients = [%q]
  target = {
    catalog  = lakehouse_table.orders.catalog
    database = "sales"
    table    = var.columns == null ? null : "orders"
    columns  = var.columns
  }
  depends_on = [lakehouse_lf_settings.this]
}
# Nothing orders this after the owner's resources.
resource "lakehouse_shared_database" "sales" {
  provider      = lakehouse.receiver
  name          = "partner_sales"
  owner_catalog = "%s:s3tablescatalog/lake"
  database      = "sales"
  tables        = ["orders"]
  readers       = [%q]
}
`, receiver.Provider(`alias = "receiver"`), env.Role("admin"), receiver.Account, env.Account, receiver.Role("analyst")))

	w.Apply()
	receiver.ExpectResult("analyst", query, "1,a@example.com")
	receiver.ExpectResult("etl", query, "refused")
	w.ExpectEmptyPlan()

	w.Set("columns", `["id"]`)
	acctest.Says(t, w.Apply(), "may have to accept a new invitation")
	w.Apply()
	receiver.ExpectResult("analyst", query, "1")
	w.ExpectEmptyPlan()

	w.Destroy()
	expectSame(t, "objects after destroy", objects(env, env.Partner()), empty)
}
