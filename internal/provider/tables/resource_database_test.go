package tables_test

import (
	"context"
	"fmt"
	"maps"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/gluetables"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	pt "terraform-provider-lakehouse/internal/provider/providertest"
	"terraform-provider-lakehouse/internal/tablestore"
)

func readSales(l *pt.GlueLake) gluetables.Database {
	d, err := l.S.GlueTables.ReadDatabase(context.Background(), l.Sales.Database, gluetables.DatabaseParts{Tags: true})
	l.Must(err)
	return d
}

func TestAccDatabaseOwnsWhatItDeclares(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.New(t))
	l.Define(pt.SalesBlock(`description = "first"`, `properties = { a = "1", b = "1" }`, `tags = { team = "x" }`))
	l.Apply()
	l.Must(l.S.GlueTables.UpdateDatabase(t.Context(), l.Sales.Database, gluetables.DatabaseEdit{
		SetProperties: map[string]string{"theirs": "1"}, SetTags: map[string]string{"theirs": "1"},
	}))
	l.Settle()
	l.Define(pt.SalesBlock(`location = "${local.location}/"`, `description = "first"`, `properties = { a = "1", b = "1" }`, `tags = { team = "x" }`))
	l.ExpectEmptyPlan()

	l.Define(pt.SalesBlock(`properties = { a = "2" }`), `
data "lakehouse_database" "sales" { name = lakehouse_database.sales.name }
output "found" { value = data.lakehouse_database.sales.properties }`)
	l.Apply()
	l.ExpectEmptyPlan()
	var found map[string]string
	l.Output("found", &found)
	if d := readSales(l); d.Description != "" || d.Location != l.Location || !maps.Equal(d.Tags, map[string]string{"theirs": "1"}) ||
		!maps.Equal(found, map[string]string{"a": "2", "theirs": "1"}) {
		t.Errorf("the database is %+v, and the data source has %v", d, found)
	}
	l.Destroy()
}

func TestAccDatabaseIsBornClosed(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	orders := pt.InSales("table", "orders", tableColumns("id int"), tableUnprotected)
	l.Define(pt.SalesBlock("grant_iam_access = false"), orders)
	l.Apply()
	l.ExpectEmptyPlan()
	if open := l.Open("sales"); len(open) > 0 {
		t.Errorf("open to IAM: %q", open)
	}
	l.ExpectResult("analyst", "SELECT * FROM orders", "refused")

	l.Grant(principal.IAMAllowed, l.Sales, lakeformation.All)
	l.Settle()
	l.Apply("-refresh-only")
	acctest.Says(t, l.Apply(), "+ grant_iam_access = false")
	if open := l.Open("sales"); len(open) > 0 {
		t.Errorf("a grant made by hand is still there: %q", open)
	}

	l.Define(pt.SalesBlock("grant_iam_access = true"), orders)
	acctest.Says(t, l.Apply(), "will be open to IAM")
	if open := l.Open("sales"); len(open) != 1 || !*readSales(l).IAMAccess {
		t.Errorf("open to IAM: %q, want the database alone", open)
	}

	l.Define(pt.SalesBlock("grant_iam_access = false"), orders)
	l.Inject(acctest.Fault{Kind: acctest.AccessDenied, Operation: "lakeformation:BatchRevokePermissions", Times: 1})
	l.Inject(acctest.Fault{Kind: acctest.AccessDenied, Operation: "lakeformation:RevokePermissions", Times: 1})
	l.Fail("apply", "-auto-approve")
	l.ClearFaults()
	l.Apply()
	if open := l.Open("sales"); len(open) > 0 {
		t.Errorf("the apply after one that failed half-way left open: %q", open)
	}
}

func TestAccReplacedDatabaseStaysClosed(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	l.Define(pt.SalesBlock(), pt.Block("lf_enforcement", "this", "target = { database = lakehouse_database.sales.name }"))
	l.Apply()
	l.Apply("-replace=lakehouse_database.sales")
	if open := l.Open("sales"); len(open) > 0 || *readSales(l).IAMAccess {
		t.Errorf("the new database is open to IAM: %q", open)
	}

	l.Define(pt.SalesBlock())
	l.Apply()
	l.Define(pt.Block("database", "sales", `name = "renamed"`))
	l.Apply()
	if open := l.Open("renamed"); len(open) > 0 {
		t.Errorf("under another name it is open to IAM: %q", open)
	}
}

func TestAccDatabaseKeepsItsTables(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	l.Define(pt.SalesBlock())
	l.Apply()
	l.Table(l.Sales, "theirs")
	l.Settle()
	acctest.Says(t, l.Fail("destroy", "-auto-approve"), "It still holds 1 table (sales.theirs)", "force_destroy = true")

	// Another state protects this one.
	guarded, err := l.S.GlueTables.Create(t.Context(), tablestore.NewTable{
		Table: l.Named("guarded"), Protected: true,
		Shape: iceberg.Definition{Columns: []iceberg.Field{{Name: "id", Type: iceberg.Type{Name: "int"}}}},
	})
	l.Must(err)
	l.Define(pt.SalesBlock("force_destroy = true"))
	l.Apply()
	l.ResetRequests()
	for _, command := range [][]string{{"destroy"}, {"apply", "-replace=lakehouse_database.sales"}} {
		acctest.Says(t, l.Fail(append(command, "-auto-approve")...), "deletion_protection is on for table sales.guarded")
	}
	l.ExpectWrites()

	_, err = l.S.GlueTables.Update(t.Context(), guarded.Ref, tablestore.Edit{Protected: new(false)})
	l.Must(err)
	files := l.Inventory()["s3:object"]
	acctest.Says(t, l.Destroy(), "deletes 2 tables (sales.guarded, sales.theirs)", "their files stay")
	l.ExpectObjects("glue:table")
	l.ExpectObjects("s3:object", files...)
}

func TestAccDatabaseAdoption(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	pt.Sent(t)(l.C.Glue.CreateDatabase(t.Context(), &glue.CreateDatabaseInput{
		Tags:          map[string]string{"team": "x"},
		DatabaseInput: &gluetypes.DatabaseInput{Name: new("sales"), Description: new("theirs"), LocationUri: new(l.Location + "/")},
	}))
	l.Table(l.Sales, "orders")
	l.SQL("CREATE VIEW regions AS SELECT region FROM orders")
	l.Define(pt.SalesBlock("grant_iam_access = true"))
	acctest.Says(t, l.Fail("apply", "-auto-approve"), "already exists", `id = "sales"`)

	l.ResetRequests()
	l.Define(pt.SalesBlock("grant_iam_access = true"), fmt.Sprintf("import {\nto = lakehouse_database.sales\nid = %q\n}", l.DatabaseARN(l.Default(), "sales")))
	acctest.Says(t, l.Apply(), "1 imported, 0 added, 0 changed")
	l.ExpectWrites()
	if !acctest.IsTerraform(14) {
		return
	}
	l.Run("state", "rm", "lakehouse_database.sales")
	l.Define()
	l.Write("find.tfquery.hcl", `
list "lakehouse_database" "all" { provider = lakehouse }
list "lakehouse_table" "all" { provider = lakehouse }
list "lakehouse_view" "all" {
  provider = lakehouse
  config { database = "sales" }
}`)
	acctest.Says(t, l.Run("query", "-generate-config-out=found.tf"), "sales.orders", "sales.regions")
	acctest.Says(t, l.Apply(), "4 imported, 0 added, 0 changed, 0 destroyed")
	l.ExpectEmptyPlan()
	l.ExpectWrites()
}
