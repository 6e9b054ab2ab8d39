package provider_test

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/provider/providertest"
)

func TestAccLateValuesReplaceNothing(t *testing.T) {
	env := acctest.Sandbox(t)
	env.CatalogDatabase("crm", "people")
	w := env.Workspace(providertest.ViewLake(env, "local.policy") + `
variable "run" { default = 1 }
variable "name" { default = "v" }
resource "terraform_data" "late" {
  input = {
    run = var.run, name = var.name, no = false, account = "` + env.Account + `", database = "crm", table = "people"
    catalog = "s3tablescatalog/lake", namespace = "sales"
  }
}
locals { late = terraform_data.late.output }

resource "lakehouse_lf_tag" "t" {
  key    = local.late.name
  values = ["a"]
}
resource "lakehouse_lf_tag_expression" "e" {
  name = local.late.name
  tags = { (lakehouse_lf_tag.fixed.key) = ["a"] }
}
resource "lakehouse_lf_tag" "fixed" {
  key    = "fixed"
  values = ["a"]
}
resource "lakehouse_lf_data_filter" "f" {
  catalog  = local.late.account
  database = local.late.database
  table    = local.late.table
  name     = local.late.name
  columns  = ["id"]
}
resource "lakehouse_lf_tag_assignment" "uses_tag" {
  target     = { database = "crm" }
  tags       = { v = "a" }
  depends_on = [lakehouse_lf_tag.t]
}
resource "lakehouse_lf_grant" "uses_expression" {
  principals  = ["` + env.Role("analyst") + `"]
  target      = { tag_policy = { resource_type = "table", expression = "v" } }
  permissions = ["DESCRIBE"]
  depends_on  = [lakehouse_lf_tag_expression.e]
}
resource "lakehouse_lf_grant" "uses_filter" {
  principals  = ["` + env.Role("analyst") + `"]
  target      = { database = "crm", table = "people", data_filter = "v" }
  permissions = ["SELECT"]
  depends_on  = [lakehouse_lf_data_filter.f]
}
resource "lakehouse_lf_location" "l" {
  location = "s3://lake-data/${local.late.name}"
  hybrid   = local.late.no
}
resource "lakehouse_namespace" "n" {
  bucket = trimprefix(local.late.name == "v" ? local.late.catalog : "other", "s3tablescatalog/")
  name   = "empty"
  depends_on = [lakehouse_table_bucket.this, lakehouse_table_bucket.other]
}
resource "lakehouse_table_bucket" "other" { name = "other" }
resource "lakehouse_materialized_view" "v" {
  catalog          = local.late.catalog
  database         = local.late.namespace
  name             = local.late.name
  definer_role_arn = lakehouse_service_role.definer.arn
  query            = "` + providertest.ViewTotals + `"
  depends_on       = [lakehouse_athena_statement.load]
}`)
	w.Apply()
	before := env.Inventory()
	env.ResetRequests()

	out := w.Apply("-var=run=2")
	acctest.Says(t, out, "not known until apply", "the provider assumes that its", "is unchanged", "0 added", "0 destroyed")
	if strings.Contains(out, "rebuilt") {
		t.Errorf("a late name is said to rebuild the view:\n%s", out)
	}

	// The JSON form does not fold errors that are alike.
	out = w.Fail("apply", "-auto-approve", "-json", "-var=name=w")
	for _, object := range []string{
		"LF-tag v", "tag expression v", "data filter v", "the registration of s3://lake-data/v",
		"namespace empty", "materialized view sales.v",
	} {
		summary := regexp.QuoteMeta(object + " will be replaced")
		if !regexp.MustCompile(`(?i)"summary":"` + summary + `","detail":".*unknown at plan.*-replace`).MatchString(out) {
			t.Errorf("no warning that %s will be replaced, with the cure, in:\n%s", object, out)
		}
	}
	if writes := env.Requests().Writes(); len(writes) > 0 || !reflect.DeepEqual(env.Inventory(), before) {
		t.Errorf("the account changed, by %v", writes)
	}
	acctest.Says(t, w.Run("plan", "-var=name=w"), "6 to add, 0 to change, 6 to destroy")
	acctest.Says(t, w.Run("plan", "-var=name=w", "-refresh=false"), "6 to add, 0 to change, 6 to destroy")
}

func TestAccLateValuesReplaceWhatHasNothingToLose(t *testing.T) {
	env := acctest.Sandbox(t)
	env.CatalogDatabase("crm", "people")
	w := env.Workspace(env.Config(`
variable "generation" { default = "a" }
resource "terraform_data" "late" { input = var.generation }
locals { name = "job_${terraform_data.late.output}" }

resource "lakehouse_service_role" "by_name" {
  name    = local.name
  service = "glue"
}
resource "lakehouse_service_role" "by_path" {
  name    = "job"
  path    = "/${local.name}/"
  service = "glue"
}
resource "lakehouse_lf_admin" "a" { principal = lakehouse_service_role.by_name.arn }
resource "lakehouse_lf_tag" "t" {
  key    = local.name
  values = ["a"]
}
resource "lakehouse_lf_tag" "fixed" {
  key    = "fixed"
  values = ["a"]
}
resource "lakehouse_lf_tag_expression" "e" {
  name = local.name
  tags = { (lakehouse_lf_tag.fixed.key) = ["a"] }
}
resource "lakehouse_lf_data_filter" "f" {
  database = "crm"
  table    = "people"
  name     = local.name
  columns  = ["id"]
}
`))
	w.Apply()
	w.Set("generation", "b")
	acctest.Says(t, w.Apply(), "6 added, 1 changed, 6 destroyed")
	w.ExpectEmptyPlan()

	w.Set("generation", "c")
	w.Run("plan", "-out=while-unused", "-target=lakehouse_lf_tag.t")
	env.Workspace(env.Config(`resource "lakehouse_lf_tag_assignment" "it" {
  target = { database = "crm" }
  tags   = { job_b = "a" }
}`)).Apply()
	env.Settle()
	acctest.Says(t, w.Fail("apply", "while-unused"), "Object may be in use now")
}
