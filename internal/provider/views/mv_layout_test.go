package views_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/provider/providertest"
)

func layoutLake(t *testing.T, env *acctest.Env) (w *acctest.Workspace, define func(query string, arguments ...string), layout func() mv.Layout) {
	t.Helper()
	w = env.Workspace(providertest.ViewLake(env, "local.policy"))
	w.DestroyAtEnd()
	define = func(query string, arguments ...string) {
		w.Write("view.tf", providertest.ViewBlock(query, strings.Join(arguments, "\n")))
	}
	return w, define, func() mv.Layout {
		views := accesstest.Services(env.Clients()).MaterializedViews
		view, err := views.Get(t.Context(), catalog.Table{Catalog: catalog.ID{Account: env.Account, Bucket: env.Name("lake")}, Database: "sales", Name: "v"})
		providertest.NoError(t, err)
		found, err := views.ReadLayout(t.Context(), view)
		providertest.NoError(t, err)
		return found
	}
}

func TestAccMaterializedViewLayout(t *testing.T) {
	env := acctest.New(t)
	accesstest.RequireIAMMode(t, env)
	w, define, layout := layoutLake(t, env)
	const hostile = `it's \\ a ') AS SELECT`
	define(providertest.ViewTotals, `partition_by = ["nope"]`)
	acctest.Says(t, w.Fail("plan"), "has no column nope")
	define(providertest.ViewTotals, "managed = true", `glue_version = "5.1"`)
	acctest.Says(t, w.Fail("plan"), "needs Glue 6.0")

	declared := []string{"managed = true", `partition_by = ["customer"]`, `properties = { note = "` + hostile + `" }`}
	define(providertest.ViewTotals, declared...)
	w.Apply()
	w.ExpectEmptyPlan()
	if l := layout(); !l.Managed || fmt.Sprint(l.PartitionBy) != "[customer]" || l.Properties["note"] != strings.ReplaceAll(hostile, `\\`, `\`) {
		t.Errorf("the layout is %+v", l)
	}

	// What an import finds is no change, whether or not the configuration has it.
	w.Run("state", "rm", viewAddress)
	w.Run("import", viewAddress, env.Name("lake")+".sales.v")
	w.ExpectEmptyPlan()
	define(viewLargest, `properties = { other = "1" }`)
	acctest.Says(t, w.Apply(), "will be rebuilt")
	if l := layout(); !l.Managed || len(l.PartitionBy) != 1 || l.Properties["other"] != "1" {
		t.Errorf("after a rebuild the layout is %+v", l)
	}

	define(viewLargest, "managed = false", "partition_by = []")
	acctest.Says(t, w.Apply(), "will be rebuilt")
	w.ExpectEmptyPlan()
	if l := layout(); l.Managed || len(l.PartitionBy) > 0 || l.Properties["other"] != "" {
		t.Errorf("the layout is still %+v", l)
	}
	w.Destroy()
}

func TestAccMaterializedViewThatAWSRefusesToLayOut(t *testing.T) {
	env := acctest.Sandbox(t)
	env.WithoutWaits()
	env.Switch("mv_managed_creation_fails", "true")
	env.Switch("mv_partition_transforms", "false")
	w, define, layout := layoutLake(t, env)
	define(providertest.ViewTotals, "managed = true")
	acctest.Says(t, w.Fail("apply", "-auto-approve"), "could not compute the managed")
	if tables := env.Inventory()["s3tables:table"]; len(tables) != 1 {
		t.Errorf("the account has the tables %q", tables)
	}

	define(providertest.ViewTotals, `partition_by = ["customer"]`)
	w.Apply()
	define(providertest.ViewTotals, `partition_by = ["bucket(4, customer)"]`)
	acctest.Says(t, w.Fail("apply", "-auto-approve"), "AWS may refuse this partitioning", "the old one was built again")
	if l := layout(); fmt.Sprint(l.PartitionBy) != "[customer]" {
		t.Errorf("the layout is %+v", l)
	}
}

func TestAccMaterializedViewLastRefresh(t *testing.T) {
	env := acctest.Sandbox(t)
	env.WithoutWaits()
	w, define, _ := layoutLake(t, env)
	define(providertest.ViewTotals)
	w.Write("output.tf", `output "last" { value = "${try(lakehouse_materialized_view.v.last_refresh.status, "none")} ${one(lakehouse_materialized_view.v.sources)}" }`)
	acctest.Says(t, w.Apply(), `last = "none s3tablescatalog/lake.sales.orders"`)
	env.Settle()
	lake, sales := accesstest.New(t, env), lakeformation.DatabaseTarget(catalog.ID{Account: env.Account, Bucket: "lake"}, "sales")
	refresh := func() error {
		_, err := lake.S.MaterializedViews.Refresh(t.Context(), mv.RefreshRequest{View: catalog.Table{Catalog: sales.Catalog, Database: "sales", Name: "v"}})
		return err
	}
	lake.Must(refresh())
	acctest.Says(t, w.Apply("-refresh-only"), `last = "SUCCEEDED`)

	lake.Exec(sales, "ALTER TABLE orders DROP COLUMN amount")
	if refresh() == nil {
		t.Fatal("a refresh without its column succeeded")
	}
	acctest.Says(t, w.Run("plan"), "The last refresh of materialized view sales.v failed", "amount")
}

func TestAccTablePlanNamesTheMaterializedViewThatBreaks(t *testing.T) {
	env := acctest.Sandbox(t)
	env.WithoutWaits()
	w, define, _ := layoutLake(t, env)
	define(providertest.ViewTotals)
	w.Apply()
	w.Write("main.tf", strings.Replace(w.Read("main.tf"), `type = "int"`, `type = "long"`, 1))
	acctest.Says(t, w.Run("plan"), "s3tablescatalog/lake.sales.v, a materialized view which")
}
