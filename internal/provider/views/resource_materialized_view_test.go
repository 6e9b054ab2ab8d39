package views_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/catalog"
	lf "terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/providertest"
)

const (
	viewAddress = "lakehouse_materialized_view.v"
	viewLargest = "SELECT customer, MAX(amount) AS largest FROM ${lakehouse_table.orders.spark_name} GROUP BY customer"
)

const viewReaders = `
data "lakehouse_materialized_view" "v" {
  catalog    = lakehouse_table_bucket.this.arn
  database   = "sales"
  name       = "v"
  depends_on = [lakehouse_materialized_view.v]
}
data "lakehouse_athena_query" "v" {
  catalog    = lakehouse_table.orders.catalog
  sql        = "SELECT * FROM sales.v"
  depends_on = [lakehouse_materialized_view.v]
}
`

func TestAccMaterializedView(t *testing.T) {
	env := acctest.New(t)
	accesstest.RequireIAMMode(t, env)
	config := func(query, arguments string) string {
		return providertest.ViewLake(env, "local.policy") + providertest.ViewBlock(query, arguments) + viewReaders
	}
	const rows = "data.lakehouse_athena_query.v"
	providertest.RunSteps(t,
		resource.TestStep{
			Config: config(providertest.ViewTotals, `refresh_every = "6h"`),
			ConfigPlanChecks: resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{
				plancheck.ExpectKnownValue(viewAddress, tfjsonpath.New("incremental_blockers"), knownvalue.ListSizeExact(0)),
			}},
			Check: resource.ComposeAggregateTestCheckFunc(
				resource.TestCheckResourceAttr(viewAddress, "columns.#", "2"),
				resource.TestCheckResourceAttr(viewAddress, "columns.1.name", "total"),
				resource.TestCheckResourceAttr(rows, "rows.0.total", "30"),
				resource.TestCheckResourceAttrPair("data."+viewAddress, "location", viewAddress, "location"),
				resource.TestCheckResourceAttr("data."+viewAddress, "refresh_every", "6h"),
			),
		},
		resource.TestStep{
			Config:           config(`\uFEFFselect customer,\r\n  sum( amount ) as total -- ORDER BY\r\nfrom S3T_CATALOG.sales.orders group by customer;\r\n`, `refresh_every = "360m"`),
			ConfigPlanChecks: providertest.ExpectNoChanges(),
		},
		resource.TestStep{
			ResourceName: viewAddress, ImportState: true, ImportStateId: env.Name("lake") + "/sales/v",
			ImportStateVerify: true, ImportStateVerifyIdentifierAttribute: "name",
			// An import takes on the layout that this configuration leaves out.
			ImportStateVerifyIgnore: []string{"managed", "properties"},
		},
		resource.TestStep{
			Config: config(providertest.ViewTotals, `refresh_every = "1d"`),
			ConfigPlanChecks: resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{
				plancheck.ExpectResourceAction(viewAddress, plancheck.ResourceActionUpdate),
				plancheck.ExpectKnownValue(viewAddress, tfjsonpath.New("location"), knownvalue.NotNull()),
			}},
			Check: resource.TestCheckResourceAttr("data."+viewAddress, "refresh_every", "1d"),
		},
		resource.TestStep{
			Config:           config(viewLargest, ""),
			ConfigPlanChecks: providertest.ExpectAction(viewAddress, plancheck.ResourceActionUpdate),
			Check: resource.ComposeAggregateTestCheckFunc(
				resource.TestCheckResourceAttr(rows, "rows.0.largest", "20"),
				resource.TestMatchResourceAttr(viewAddress, "incremental_blockers.0", providertest.Saying("MAX")),
				resource.TestCheckNoResourceAttr("data."+viewAddress, "refresh_every"),
			),
		},
	)
}

func TestAccMaterializedViewMistakesAreCaughtAtPlan(t *testing.T) {
	env := acctest.Sandbox(t)
	config := env.Config("")
	var phrases []string
	for i, c := range []struct{ arguments, want string }{
		{`query = "SELECT a FROM glue_catalog.d.t ORDER BY a"`, "cannot have ORDER BY"},
		{`query = "SELECT a FROM glue_catalog.d.t LIMIT 1"`, "cannot have LIMIT"},
		{`query = "SELECT a AS __ivm_a FROM glue_catalog.d.t"`, "starts with __ivm"},
		{`query = "SELECT a FROM s3t_catalog.d.t"`, "no catalog is called s3t_catalog"},
		{`query = "SELECT a FROM d.t"`, "Source table without a catalog"},
		{"query = \"SELECT 1\"\njob = { worker_type = \"large\" }", "not a worker type"},
		{"query = \"SELECT 1\"\njob = { number_of_workers = 4 }", "write `workers`"},
		{"query = \"SELECT 1\"\njob = { spark_conf = { \"spark.sql.catalog.a\" = \"b\" } }", "sets spark.sql.catalog.a itself"},
		{"query = \"SELECT 1\"\njob = { spark_conf = { a = \"b c\" } }", "has white space or quotes"},
		{"query = \"SELECT 1\"\nglue_version = \"5.0\"", "use 5.1 or later"},
		{"query = \"SELECT 1\"\nrefresh_every = \"30m\"", `set glue_version = "6.0"`},
		{"query = \"SELECT 1\"\ncatalog_aliases = { \"my-lake\" = \"s3tablescatalog/lake\" }", "letters, digits and underscores"},
		{"query = \"SELECT 1\"\ncatalog_aliases = { lake = \"lake\" }", `write "s3tablescatalog/lake"`},
	} {
		config += fmt.Sprintf("resource \"lakehouse_materialized_view\" \"v%d\" {\ndatabase = \"d\"\nname = \"v\"\ndefiner_role_arn = %q\n%s\n}\n", i, env.Role("etl"), c.arguments)
		phrases = append(phrases, c.want)
	}
	w := env.Workspace(config)
	acctest.Says(t, w.Fail("validate"), phrases...)

	w.Write("main.tf", acctest.RequiredProviders+fmt.Sprintf(`
resource "lakehouse_materialized_view" "v" {
  database         = "d"
  name             = "v"
  definer_role_arn = %q
  query            = "SELECT MAX(a) FROM t"
}`, env.Role("etl")))
	acctest.Says(t, w.Fail("plan"), "Missing scratch_location", "Invalid query", "MAX(a) AS NAME", "glue_catalog.DATABASE.t")
	if total := env.Requests().Total; total > 0 {
		t.Errorf("%d requests were sent", total)
	}
}

func TestAccMaterializedViewNeedsPassRole(t *testing.T) {
	env := acctest.Sandbox(t)
	w := env.Workspace(providertest.ViewLake(env, `replace(local.policy, "iam:PassRole", "iam:GetRole")`) + providertest.ViewBlock(providertest.ViewTotals, ""))
	acctest.Says(t, w.Fail("apply", "-auto-approve"), "Cannot create materialized view", env.Role("definer"), "not allowed", "iam:PassRole")
	if operations := env.Requests().Operations; operations["glue:CreateJob"]+operations["glue:StartJobRun"] > 0 {
		t.Errorf("a job was made: %v", operations)
	}
}

func TestAccMaterializedViewWithUnknownValuesAndDrift(t *testing.T) {
	env := acctest.Sandbox(t)
	env.Switch("mv_query_text", "respaced")
	w := env.Workspace(providertest.ViewLake(env, "local.policy") + `
resource "terraform_data" "late" {
  input = {
    catalog = lakehouse_table.orders.catalog, name = "v", every = "30m", glue = "6.0", open = true, scratch = "s3://scratch/glue/"
    aliases = { lake = lakehouse_table_bucket.this.arn }
    query   = "SELECT customer, SUM(amount) AS total FROM lake.sales.orders GROUP BY customer"
  }
}
resource "lakehouse_materialized_view" "v" {
  catalog          = terraform_data.late.output.catalog
  database         = "sales"
  name             = terraform_data.late.output.name
  definer_role_arn = lakehouse_service_role.definer.arn
  query            = terraform_data.late.output.query
  refresh_every    = terraform_data.late.output.every
  glue_version     = terraform_data.late.output.glue
  grant_iam_access = terraform_data.late.output.open
  scratch_location = terraform_data.late.output.scratch
  catalog_aliases  = terraform_data.late.output.aliases
}
`)
	w.Apply()
	env.ResetRequests()
	w.ExpectEmptyPlan()
	if got := env.Requests().Operations; got["glue:GetTable"] != 1 || got["glue:GetJob"] != 1 {
		t.Errorf("an empty plan sent %v", got)
	}

	// Someone else rebuilds the view with another query, no schedule, and closed.
	view := catalog.Table{Catalog: catalog.ID{Account: env.Account, Bucket: "lake"}, Database: "sales", Name: "v"}
	query, _ := mv.ParseQuery("SELECT COUNT(*) AS n FROM s3t_catalog.sales.orders")
	other := mv.Spec{
		View: view, Query: query, Definer: env.Role("definer"), Glue: mv.DefaultGlueVersion,
		Scratch: catalog.Location{Bucket: "scratch", Prefix: "glue"}, IAMAccess: new(false),
	}
	if _, err := accesstest.Services(env.Clients()).MaterializedViews.Update(t.Context(), mv.Spec{View: view}, other, false); err != nil {
		t.Fatal(err)
	}
	acctest.Says(t, w.Apply(), "will be rebuilt", `~ query = "SELECT COUNT`, `+ refresh_every = "30m"`, "grant_iam_access = false -> true", "0 added, 1 changed")
	w.ExpectEmptyPlan()

	// A missing grant is no drift to a caller who may only be unable to see it.
	env.Inject(acctest.Fault{Kind: acctest.AccessDenied, Operation: "lakeformation:GetDataLakeSettings"})
	if err := accesstest.Services(env.Clients()).LakeFormation.Revoke(t.Context(), []lf.Grant{{Principal: principal.IAMAllowed, Target: lf.TableTarget(view), Permissions: lf.Permissions{lf.All}}}); err != nil {
		t.Fatal(err)
	}
	w.ExpectEmptyPlan()
}

// refuseGrantsAfterTheDrop lets pass the one request with which a rebuild proves that it may grant.
func refuseGrantsAfterTheDrop(env *acctest.Env) {
	env.Switch("lf_conflict_every", "0")
	env.Inject(acctest.Fault{Kind: acctest.AccessDenied, Operation: "lakeformation:*GrantPermissions", Skip: 1})
}

func TestAccMaterializedViewJobAndDoubts(t *testing.T) {
	env := acctest.Sandbox(t)
	config := func(job string) string {
		return providertest.ViewLake(env, "local.policy") +
			providertest.ViewBlock("WITH x AS ("+providertest.ViewTotals+") SELECT * FROM x", "refresh_every = \"90m\"\njob = "+job)
	}
	w := env.Workspace(config(`{ worker_type = "G.2X", workers = 7, spark_conf = { "spark.sql.shuffle.partitions" = 8 }, connections = ["vpc"] }`))
	env.Inject(acctest.Fault{Kind: acctest.Latency, LatencyMS: 1, Operation: "glue:CreateJob", BodyContains: `"NumberOfWorkers":7`})
	acctest.Says(t, w.Apply(), "AWS may refuse this schedule", "AWS may be unable to refresh this view")
	if env.ClearFaults() == 0 {
		t.Error("no job had 7 workers")
	}
	w.Write("main.tf", config("{ workers = 3 }"))
	env.ResetRequests()
	acctest.Says(t, w.Apply(), "0 added, 1 changed")
	if writes := env.Requests().Writes(); len(writes) > 0 {
		t.Errorf("a change of job alone wrote: %v", writes)
	}
}

func TestAccMaterializedViewUnfinishedRebuild(t *testing.T) {
	env := acctest.Sandbox(t)
	// The runs are counted, and one that meets a new role is repeated.
	env.Switch("iam_propagation", "0s")
	env.Switch("glue_mv_text", "absent")
	w := env.Workspace(providertest.ViewLake(env, "local.policy") + providertest.ViewBlock(providertest.ViewTotals, ""))
	w.Apply()
	grants := env.Inventory()["lakeformation:grant"]

	w.Write("main.tf", providertest.ViewLake(env, "local.policy")+providertest.ViewBlock(viewLargest, ""))
	refuseGrantsAfterTheDrop(env)
	acctest.Says(t, w.Fail("apply", "-auto-approve"), "Cannot update materialized view", "not all of its grants", "lakehouse-mv-v-")
	env.ClearFaults()
	acctest.Says(t, w.Apply(), "has unfinished work")
	w.ExpectEmptyPlan()
	objects := env.Inventory()
	if !slices.Equal(objects["lakeformation:grant"], grants) || len(objects["glue:job"]) > 0 || len(env.History()["glue_job"]) != 5 {
		t.Errorf("the account holds %v after the runs %q", objects, env.History()["glue_job"])
	}

	renamed := strings.Replace(providertest.ViewBlock(viewLargest, ""), `= "v"`, `= "w"`, 1)
	w.Write("main.tf", providertest.ViewLake(env, "local.policy")+renamed)
	acctest.Says(t, w.Run("plan"), "Materialized view sales.v will be replaced", "opt-ins", "1 to add, 0 to change, 1 to destroy")
	w.Write("main.tf", providertest.ViewLake(env, "local.policy")+providertest.ViewBlock(viewLargest, ""))

	// A view that someone closed stays closed through -replace.
	view := lf.TableTarget(catalog.Table{Catalog: catalog.ID{Account: env.Account, Bucket: "lake"}, Database: "sales", Name: "v"})
	if err := accesstest.Services(env.Clients()).LakeFormation.Revoke(t.Context(), []lf.Grant{{Principal: principal.IAMAllowed, Target: view, Permissions: lf.Permissions{lf.All}}}); err != nil {
		t.Fatal(err)
	}
	grants = env.Inventory()["lakeformation:grant"]
	acctest.Says(t, w.Apply("-replace="+viewAddress), "1 added, 0 changed, 1 destroyed")
	if now := env.Inventory()["lakeformation:grant"]; !slices.Equal(now, grants) {
		t.Errorf("the grants went from %q to %q", grants, now)
	}
	w.Write("main.tf", providertest.ViewLake(env, "local.policy")+providertest.ViewBlock(providertest.ViewTotals, ""))
	// The warning is given where the database's defaults can be seen to be open.
	env.Switch("glue_child_defaults", "mirror")
	acctest.Says(t, w.Run("plan"), "will be rebuilt", "can be open while it is built")

	env.Settle()
	if _, err := env.Clients().Glue.DeleteCatalog(t.Context(), &glue.DeleteCatalogInput{CatalogId: new(catalog.ParentName)}); err != nil {
		t.Fatal(err)
	}
	acctest.Says(t, w.Run("plan"), "Warning: Cannot read materialized view", "table bucket", "lakehouse_s3tables_iam_catalog")
	acctest.Says(t, w.Destroy(), "deleted without its catalog")
}

func TestAccMaterializedViewAdoption(t *testing.T) {
	env := acctest.Sandbox(t)
	config := providertest.ViewLake(env, "local.policy") + providertest.ViewBlock(providertest.ViewTotals, `refresh_every = "2h"`)
	owner := env.Workspace(config)
	owner.Apply()
	owner.Run("state", "rm", viewAddress)
	acctest.Says(t, owner.Fail("apply", "-auto-approve"), `id = "s3tablescatalog/lake.sales.v"`)

	env.ResetRequests()
	adopt := func(w *acctest.Workspace) {
		acctest.Says(t, w.Apply(), "1 imported, 0 added, 0 changed")
		if writes := env.Requests().Writes(); len(writes) > 0 {
			t.Errorf("the import wrote: %v", writes)
		}
	}
	w := env.Workspace(env.Config("import {\n  to = %s\n  id = \"s3tablescatalog/lake.sales.v\"\n}\n", viewAddress))
	w.Run("plan", "-generate-config-out=generated.tf")
	adopt(w)

	t.Run("query", func(t *testing.T) {
		acctest.RequireTerraform(t, 14)
		w := env.Workspace(env.Config(""))
		w.Write("find.tfquery.hcl", `
list "lakehouse_materialized_view" "all" {
  provider = lakehouse
  config { catalog = "s3tablescatalog/lake" }
}`)
		w.Run("query", "-generate-config-out=generated.tf")
		if generated := w.Read("generated.tf"); !strings.Contains(generated, "identity") || strings.Count(generated, "resource \"") != 1 {
			t.Fatalf("generated:\n%s", generated)
		}
		adopt(w)
	})
}

// TestAccMaterializedViewMinutesAndDeleteTable covers two things that AWS does not document.
func TestAccMaterializedViewMinutesAndDeleteTable(t *testing.T) {
	env := acctest.New(t)
	accesstest.RequireIAMMode(t, env)
	w := env.Workspace(providertest.ViewLake(env, "local.policy") + providertest.ViewBlock(providertest.ViewTotals, "refresh_every = \"30m\"\nglue_version = 6.0"))
	w.DestroyAtEnd()
	w.Apply()
	w.ExpectEmptyPlan()
	in := catalog.ID{Account: env.Account, Bucket: env.Name("lake")}
	env.Settle()
	if _, err := env.Clients().Glue.DeleteTable(t.Context(), &glue.DeleteTableInput{CatalogId: new(in.Glue()), DatabaseName: new("sales"), Name: new("v")}); err != nil {
		t.Fatal(err)
	}
	acctest.Says(t, w.Apply(), "1 added, 0 changed")
}

func TestAccMaterializedViewRespelledAliases(t *testing.T) {
	env := acctest.Sandbox(t)
	config := func(lake string) string {
		return providertest.ViewLake(env, "local.policy") +
			providertest.ViewBlock(providertest.ViewTotals, "catalog_aliases = { lake = "+lake+" }")
	}
	w := env.Workspace(config("lakehouse_table.orders.catalog"))
	w.Apply()
	w.Write("main.tf", config("lakehouse_table_bucket.this.arn"))
	acctest.Says(t, w.Run("plan", "-refresh=false"), "No changes")
}

func TestAccMaterializedViewGuardsAccess(t *testing.T) {
	env := acctest.Sandbox(t)
	config := func(query, arguments, readers string) string {
		return providertest.ViewLake(env, "local.policy") + providertest.ViewBlock(query, arguments) + fmt.Sprintf(`
resource "lakehouse_lf_grant" "v" {
  principals  = [for name in %s : "%s${name}"]
  target      = { catalog = lakehouse_table.orders.catalog, database = "sales", table = lakehouse_materialized_view.v.name }
  permissions = ["SELECT"]
}`, readers, env.Role(""))
	}
	const closed = "grant_iam_access = false"
	w := env.Workspace(config(providertest.ViewTotals, closed, `["analyst", "etl"]`))
	w.Apply()

	// The analyst is taken off the view while its grants are only in the job's record.
	w.Write("main.tf", config(viewLargest, closed, `["analyst", "etl"]`))
	refuseGrantsAfterTheDrop(env)
	acctest.Says(t, w.Fail("apply", "-auto-approve"), "not all of its grants")
	env.ClearFaults()
	w.Write("main.tf", config(viewLargest, closed, `["etl"]`))
	w.Apply()
	held := strings.Join(env.Inventory()["lakeformation:grant"], "\n")
	if strings.Contains(held, "role/analyst") || !strings.Contains(held, "role/etl") {
		t.Errorf("the grants are\n%s", held)
	}

	// Opted in with no grant, the analyst cannot read the source, and the database's defaults would let it read the view.
	orders := lf.TableTarget(catalog.Table{Catalog: catalog.ID{Account: env.Account, Bucket: "lake"}, Database: "sales", Name: "orders"})
	optIn := []lf.OptIn{{Principal: principal.ID(env.Role("analyst")), Target: orders}}
	if err := accesstest.Services(env.Clients()).LakeFormation.OptIn(t.Context(), optIn); err != nil {
		t.Fatal(err)
	}
	env.Settle()
	env.Switch("glue_child_defaults", "mirror")
	w.Write("main.tf", config(providertest.ViewTotals, closed, `["etl"]`))
	acctest.Says(t, w.Fail("plan"), "Building materialized view sales.v would expose hidden data", "role/analyst", "sales.orders.amount")
	w.Write("main.tf", config(providertest.ViewTotals, closed+"\naccept_exposure_to = [\"role/analyst\"]", `["etl"]`))
	acctest.Says(t, w.Apply(), "0 added, 1 changed")
}
