//go:build interop

package interop

import (
	"slices"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
	pt "terraform-provider-lakehouse/internal/provider/providertest"
)

func TestPyicebergSeesAnAdoptedTableEvolve(t *testing.T) {
	env := acctest.Sandbox(t)
	l := pt.NewGlueLake(t, env)
	l.Define(pt.SalesBlock())
	l.Apply()
	l.SQL("CREATE TABLE orders WITH (table_type = 'ICEBERG', is_external = false, location = '%s/orders/') "+
		"AS SELECT * FROM (VALUES (1, 'c1', DATE '2026-01-05'), (2, 'c2', DATE '2026-02-06')) AS t (id, customer, day)", l.Location)

	l.ResetRequests()
	l.Define(pt.SalesBlock(), "import {\nto = lakehouse_table.orders\nid = \"sales.orders\"\n}", pt.InSales("table", "orders",
		`columns = [{ name = "id", type = "int" }, { name = "customer", type = "string" }, { name = "day", type = "date" }]`))
	acctest.Says(t, l.Apply(), "1 imported, 0 added, 0 changed")
	l.ExpectWrites()

	l.Define(pt.SalesBlock(), pt.InSales("table", "orders",
		`columns = [{ name = "id", type = "long" }, { name = "buyer", type = "string" }, { name = "day", type = "date" }, { name = "note", type = "string" }]`,
		`renames = [{ from = "customer", to = "buyer" }]`, `partition_by = ["month(day)"]`))
	l.Apply()
	l.ExpectWrites("glueiceberg:UpdateTable")
	l.ExpectEmptyPlan()

	// pyiceberg goes once by Glue's API and metadata_location, and once by Glue's REST endpoint.
	for _, way := range []string{"glue", env.Account} {
		var got []pyTable
		var rows []string
		pyiceberg(t, env, nil, &got, "describe", way, "sales.orders")
		pyiceberg(t, env, nil, &rows, "scan", way, "sales.orders")
		if !slices.Equal(got[0].Columns, []string{"1 id long", "2 buyer string", "3 day date", "4 note string"}) ||
			!slices.Equal(got[0].Partitions, []string{"1000 day_month month(day)"}) ||
			!slices.Equal(rows, []string{"id=1 buyer=c1 day=2026-01-05 note=None", "id=2 buyer=c2 day=2026-02-06 note=None"}) {
			t.Errorf("through %s, pyiceberg sees %q and the rows %q", way, got[0], rows)
		}
	}
}

const catalogOfHashicorp = `
resource "aws_glue_catalog_database" "sales" {
  name         = local.name
  location_uri = local.location
  description  = "theirs"
  tags         = { team = "sales" }
}
resource "aws_glue_catalog_table" "orders" {
  database_name = aws_glue_catalog_database.sales.name
  name          = "orders"
  table_type    = "EXTERNAL_TABLE"
  open_table_format_input {
    iceberg_input {
      metadata_operation = "CREATE"
    }
  }
  storage_descriptor {
    location = "${local.location}/orders"
    columns {
      name = "id"
      type = "int"
    }
  }
}
resource "aws_glue_catalog_table_optimizer" "orders" {
  catalog_id    = aws_glue_catalog_table.orders.catalog_id
  database_name = local.name
  table_name    = aws_glue_catalog_table.orders.name
  type          = "retention"
  configuration {
    role_arn = lakehouse_service_role.upkeep.arn
    enabled  = true
    retention_configuration {
      iceberg_configuration {
        snapshot_retention_period_in_days = 7
      }
    }
  }
}
resource "aws_glue_catalog_table" "ids" {
  database_name = aws_glue_catalog_database.sales.name
  name          = "ids"
  table_type    = "VIRTUAL_VIEW"
  parameters    = { presto_view = "true" }
  view_original_text = "/* Presto View: ${base64encode(jsonencode({
    originalSql = "SELECT id FROM orders", catalog = "awsdatacatalog", schema = local.name, columns = [{ name = "id", type = "integer" }]
  }))} */"
  storage_descriptor {
    columns {
      name = "id"
      type = "int"
    }
  }
}
`

func TestDefaultCatalogMovesFromHashicorpWithNoWrite(t *testing.T) {
	l := pt.NewGlueLake(t, validated(t))
	l.AddHashicorpAWS()
	role := pt.Block("service_role", "upkeep", `name = "upkeep"`, `service = "glue"`,
		`policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "glue:GetTable", Resource = "*" }] })`)
	hive := `
resource "aws_glue_catalog_table" "hive" {
  database_name = "default"
  name          = "hive"
}`
	l.Define(role, hive, catalogOfHashicorp)
	l.Apply()
	l.SQL("INSERT INTO orders VALUES (1), (2)")

	moved := func(from, to string) string {
		return "moved {\nfrom = aws_glue_catalog_" + from + "\nto = lakehouse_" + to + "\n}"
	}
	const columns = `columns = [{ name = "id", type = "int" }]`
	ours := []string{
		role, pt.SalesBlock(`description = "theirs"`, `tags = { team = "sales" }`), moved("database.sales", "database.sales"),
		pt.InSales("table", "orders", columns, "maintenance = { role_arn = lakehouse_service_role.upkeep.arn, snapshots = { max_age_hours = 168 } }"),
		moved("table.orders", "table.orders"),
		"removed {\nfrom = aws_glue_catalog_table_optimizer.orders\nlifecycle { destroy = false }\n}",
		pt.InSales("view", "ids", `query = "select id from orders"`), moved("table.ids", "view.ids"),
	}
	l.ResetRequests()
	l.Define(append(ours, pt.Block("table", "hive", `database = "default"`, `name = "hive"`, columns), moved("table.hive", "table.hive"))...)
	acctest.Says(t, l.Fail("plan"), "default.hive is a Hive table", "stay with hashicorp/aws")

	l.Define(append(ours, hive)...)
	acctest.Says(t, l.Apply(), "0 added", "0 destroyed")
	l.ExpectEmptyPlan("-target=lakehouse_table.orders", "-target=lakehouse_view.ids")
	l.ExpectWrites()
	l.ExpectResult("", "SELECT count(*) FROM ids", "2")
}
