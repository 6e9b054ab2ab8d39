package tables_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	s3tablessdk "github.com/aws/aws-sdk-go-v2/service/s3tables"

	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/tablestore"
)

// createOutside makes a table that uses everything, without Terraform.
func (l *tableLake) createOutside(name string) *tablestore.Table {
	l.t.Helper()
	kind, err := iceberg.ParseType("struct<id: long not null comment 'key', at: timestamptz, address: struct<city: string not null, zip: int comment 'it''s short'>>")
	if err != nil {
		l.t.Fatal(err)
	}
	table, err := l.tables.Create(l.t.Context(), tablestore.NewTable{
		Table: l.ref("sales", name).Table, Tags: map[string]string{"team": "sales", "theirs": "1"}, Maintenance: tablestore.Maintenance{tablestore.CompactionSizeMB: "128"},
		Shape: iceberg.Definition{
			Columns: kind.Fields, Properties: map[string]string{"owner": "sales", "theirs": "1"},
			PartitionBy: []iceberg.Term{{Transform: "day", Column: "at"}, {Transform: "bucket[16]", Column: "id"}},
			SortBy:      []iceberg.SortTerm{{Term: iceberg.Term{Transform: "identity", Column: "address.city"}, Descending: true}},
		},
	})
	if err != nil {
		l.t.Fatal(err)
	}
	return table
}

// tableAsCreatedOutside is the shape of createOutside's table, as a person would write it.
const tableAsCreatedOutside = `columns = [
  { name = "id", type = "BIGINT", required = true, doc = "key" },
  { name = "at", type = "timestamp with time zone", required = false },
  { name = "address", type = "struct<city:varchar not null,zip:integer comment 'it''s short'>" },
]
partition_by = ["DAY(at)", "bucket(16,id)"]
sort_by = ["address.city DESC NULLS FIRST"]`

// A matching configuration plans empty after import, unlike in
// https://github.com/hashicorp/terraform-provider-aws/issues/46999.
func TestAccTableImport(t *testing.T) {
	l := newTableLake(t, acctest.Sandbox(t))
	l.Apply()
	byARN := l.createOutside("by_arn")
	l.createOutside("by_name")
	l.createOutside("generated")
	l.env.ResetRequests()

	imports := fmt.Sprintf(`
import {
  to = lakehouse_table.by_arn
  id = %q
}
import {
  to = lakehouse_table.by_name
  id = "lake/sales/by_name"
}
import {
  to = lakehouse_table.generated
  id = "lake/sales/generated"
}
`, byARN.ARN)
	byName := func(owner string) string {
		return tableBlock("by_name", tableAsCreatedOutside, fmt.Sprintf("properties = { owner = %q }", owner), `tags = { team = "sales" }`,
			`maintenance = { compaction = { enabled = true, target_file_size_mb = 128 } }`, `storage_class = "STANDARD"`)
	}
	l.define(imports, tableBlock("by_arn", tableAsCreatedOutside), byName("sales"))
	l.Run("plan", "-generate-config-out=generated.tf")
	acctest.Says(t, l.Read("generated.tf"), `"day(at)", "bucket(16, id)"`, "address.city desc nulls first", "struct<city: string not null")
	acctest.Says(t, l.Apply(), "3 imported, 0 added, 0 changed, 0 destroyed")
	l.ExpectEmptyPlan()
	l.expectWrites()

	l.define(tableBlock("by_arn", tableAsCreatedOutside, `tags = { team = timestamp() }`), byName("sales"))
	acctest.Says(t, l.Run("plan"), "Table sales.by_arn will change in place", "import found", "inconsistent final plan")

	// What the import found, and the configuration never set, is not removed.
	l.define(tableBlock("by_arn", tableAsCreatedOutside), byName("finance"))
	acctest.Says(t, l.Apply(), "Table sales.by_name will change in place", "stay on the table", ": format-version, theirs")
	l.ExpectEmptyPlan()
	if got := l.read("sales", "by_name"); got.Metadata.Properties["owner"] != "finance" || got.Metadata.Properties["theirs"] != "1" || got.Tags["theirs"] != "1" {
		t.Errorf("properties %v, tags %v", got.Metadata.Properties, got.Tags)
	}

	l.Write("missing.tf", tableBlock("missing", tableColumns("id int")))
	acctest.Says(t, l.Fail("import", "lakehouse_table.missing", "lake/sales/missing"), "non-existent remote object")
}

func TestAccTableQueryAndImportByIdentity(t *testing.T) {
	acctest.RequireTerraform(t, 14)
	l := newTableLake(t, acctest.Sandbox(t))
	l.Apply()
	l.createOutside("orders")
	l.createOutside("returns")
	l.env.ResetRequests()

	l.Write("find.tfquery.hcl", `list "lakehouse_table" "all" { provider = lakehouse }`)
	acctest.Says(t, l.Run("query", "-generate-config-out=found.tf"), "lake/sales/orders", "lake/sales/returns")
	acctest.Says(t, l.Read("found.tf"), "identity = {")
	acctest.Says(t, l.Apply(), "2 imported, 0 added, 0 changed, 0 destroyed")
	l.ExpectEmptyPlan()
	l.expectWrites()
}

func TestAccTableDataSource(t *testing.T) {
	l := newTableLake(t, acctest.New(t))
	lookUp := func(name string) {
		l.define(tableBlock("t", tableUnprotected, tableAsCreatedOutside, `tags = { team = "sales" }`), fmt.Sprintf(`
data "lakehouse_table" "t" {
  bucket    = lakehouse_table.t.bucket
  namespace = "sales"
  name      = %q
}
locals { t = data.lakehouse_table.t }
output "facts" {
  value = join(" | ", [
    local.t.arn == lakehouse_table.t.arn, local.t.catalog == lakehouse_table.t.catalog, local.t.field_ids == lakehouse_table.t.field_ids,
    local.t.spark_name, local.t.columns[0].type, local.t.columns[1].required, local.t.partition_by[1], local.t.sort_by[0], local.t.field_ids["address.zip"],
    local.t.properties["format-version"], local.t.maintenance.snapshots.max_age_hours, local.t.storage_class, local.t.tags.team,
  ])
}`, name))
	}
	lookUp("t")
	l.Apply()
	var facts string
	if l.Output("facts", &facts); facts != "true | true | true | s3t_catalog.sales.t | long | false | bucket(16, id) | address.city desc nulls first | 5 | 2 | 120 | STANDARD | sales" {
		t.Error(facts)
	}
	lookUp("missing")
	acctest.Says(t, l.Fail("plan"), "Table not found")
	lookUp("t")
}

// The source is the state that hashicorp/aws 6.46 wrote for a table on the sandbox.
func TestAccTableMovedFromHashicorpAWS(t *testing.T) {
	l := newTableLake(t, acctest.Sandbox(t))
	l.Apply()
	source, err := os.ReadFile("testdata/aws_s3tables_table.json")
	if err != nil {
		t.Fatal(err)
	}
	var state map[string]any
	if err := json.Unmarshal([]byte(l.Read("terraform.tfstate")), &state); err != nil {
		t.Fatal(err)
	}
	resources, _ := state["resources"].([]any)
	// The CLI would otherwise want hashicorp/aws installed, although it asks it nothing.
	state["resources"] = append(resources, json.RawMessage(strings.NewReplacer("registry.terraform.io/hashicorp/aws", "terraform.local/lakehouse/lakehouse",
		"TABLE_ARN", l.createOutside("orders").ARN, "ACCOUNT", l.env.Account).Replace(string(source))))
	text, err := json.Marshal(state)
	if err != nil {
		t.Fatal(err)
	}
	l.Write("terraform.tfstate", string(text))
	l.env.ResetRequests()

	l.define("moved {\n from = aws_s3tables_table.orders\n to = lakehouse_table.orders\n}", tableBlock("orders", tableAsCreatedOutside, `tags = { team = "sales" }`))
	acctest.Says(t, l.Apply(), "0 added, 0 changed, 0 destroyed")
	l.expectWrites()
	l.ExpectEmptyPlan()
}

func TestAccTableWithoutMetadata(t *testing.T) {
	l := newTableLake(t, acctest.New(t))
	l.Write("catalog.tf", tableCatalogConfig)
	l.Apply()
	bare, err := l.env.Clients().S3Tables.CreateTable(t.Context(), &s3tablessdk.CreateTableInput{
		TableBucketARN: new(l.env.BucketARN(l.bucket)), Namespace: new("sales"), Name: new("bare"), Format: "ICEBERG",
	})
	if err != nil {
		t.Fatal(err)
	}
	l.define(fmt.Sprintf("import {\n to = lakehouse_table.bare\n id = %q\n}", *bare.TableARN),
		tableBlock("bare", tableUnprotected, tableColumns("id int!", "d date"), `partition_by = ["year(d)"]`))
	acctest.Says(t, l.Apply(), "1 imported, 0 added, 1 changed, 0 destroyed")
	l.sql("sales", "INSERT INTO bare VALUES (1, DATE '2026-01-05')")
	if rows := l.sql("sales", "SELECT * FROM bare"); rows != "1,2026-01-05" {
		t.Errorf("rows: %q", rows)
	}
	l.ExpectEmptyPlan()
}
