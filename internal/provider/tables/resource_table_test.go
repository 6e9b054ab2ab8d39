package tables_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/athena"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/s3tables"
	"terraform-provider-lakehouse/internal/tablestore"
)

// tableLake is a workspace with a table bucket that has the namespaces sales and archive.
type tableLake struct {
	*acctest.Workspace
	t      *testing.T
	env    *acctest.Env
	bucket catalog.ID
	tables *s3tables.Tables
}

const tableLakeConfig = `
resource "lakehouse_table_bucket" "lake" {
  name          = %q
  force_destroy = true
}
resource "lakehouse_namespace" "ns" {
  for_each = toset(["sales", "archive"])
  bucket   = lakehouse_table_bucket.lake.arn
  name     = each.key
}
`

const tableCatalogConfig = `resource "lakehouse_s3tables_iam_catalog" "this" { adopt_existing = true }`

func newTableLake(t *testing.T, env *acctest.Env) *tableLake {
	t.Helper()
	bucket := catalog.ID{Account: env.Account, Bucket: env.Name("lake")}
	l := &tableLake{env.Workspace(env.Config(tableLakeConfig, bucket.Bucket)), t, env, bucket, accesstest.Services(env.Clients()).S3Tables}
	l.DestroyAtEnd()
	return l
}

// tableBlock is a table resource with the body's lines, and any of its place that they lack.
func tableBlock(name string, body ...string) string {
	text := "\n" + strings.Join(body, "\n")
	for _, line := range []string{`bucket = lakehouse_table_bucket.lake.arn`, `namespace = lakehouse_namespace.ns["sales"].name`, fmt.Sprintf("name = %q", name)} {
		if attribute, _, _ := strings.Cut(line, "="); !strings.Contains(text, "\n"+attribute+"=") {
			text += "\n" + line
		}
	}
	return fmt.Sprintf("resource \"lakehouse_table\" %q {%s\n}\n", name, text)
}

// tableColumns is a columns argument; each column is "name type", with ! after a required one.
func tableColumns(columns ...string) string {
	columns = slices.Clone(columns)
	for i, column := range columns {
		name, kind, _ := strings.Cut(strings.TrimSuffix(column, "!"), " ")
		columns[i] = fmt.Sprintf("{ name = %q, type = %q }", name, kind)
		if strings.HasSuffix(column, "!") {
			columns[i] = strings.Replace(columns[i], " }", ", required = true }", 1)
		}
	}
	return "columns = [" + strings.Join(columns, ", ") + "]"
}

const tableUnprotected = "deletion_protection = false"

func (l *tableLake) define(blocks ...string) { l.Write("tables.tf", strings.Join(blocks, "\n")) }

func (l *tableLake) ref(namespace, name string) tablestore.Ref {
	return tablestore.Ref{Table: catalog.Table{Catalog: l.bucket, Database: namespace, Name: name}}
}

func (l *tableLake) read(namespace, name string) *tablestore.Table {
	l.t.Helper()
	table, err := l.tables.Read(l.t.Context(), l.ref(namespace, name), nil, tablestore.Parts{Tags: true, Maintenance: true, Storage: true})
	if err != nil {
		l.t.Fatal(err)
	}
	return table
}

// outside changes a table of sales as another tool would.
func (l *tableLake) outside(name string, edit tablestore.Edit) {
	l.t.Helper()
	table := l.read("sales", name)
	edit.Planned = table.Metadata
	if _, err := l.tables.Update(l.t.Context(), table.Ref, edit); err != nil {
		l.t.Fatal(err)
	}
}

// sql runs a statement in Athena, and returns its rows as "a,b a,b".
func (l *tableLake) sql(namespace, text string) string {
	l.t.Helper()
	runner := athena.New(l.env.Clients(), athena.Settings{Workgroup: "primary", OutputLocation: "s3://" + l.env.S3Bucket("scratch") + "/athena/"})
	statement := athena.Statement{Catalog: l.bucket, Database: namespace, SQL: text}
	if !strings.HasPrefix(text, "SELECT") {
		if _, err := runner.Run(l.t.Context(), statement); err != nil {
			l.t.Fatal(err)
		}
		return ""
	}
	result, err := runner.Query(l.t.Context(), statement, 100)
	if err != nil {
		l.t.Fatal(err)
	}
	var rows []string
	for _, row := range result.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cell != nil {
				cells[i] = *cell
			}
		}
		rows = append(rows, strings.Join(cells, ","))
	}
	return strings.Join(rows, " ")
}

func (l *tableLake) expectColumns(name, want string) {
	l.t.Helper()
	if got := (iceberg.Type{Kind: iceberg.Struct, Fields: l.read("sales", name).Metadata.Schema().Fields}).String(); got != "struct<"+want+">" {
		l.t.Errorf("%s has %s, want %s", name, got, want)
	}
}

func (l *tableLake) expectWrites(want ...string) {
	l.t.Helper()
	if got := l.env.Requests().Writes(); !slices.Equal(got, want) {
		l.t.Errorf("wrote %v, want %v", got, want)
	}
}

// The edit that plans destroy and create in https://github.com/aws/aws-cdk/issues/37938.
func TestAccTableEvolvesInPlace(t *testing.T) {
	l := newTableLake(t, acctest.New(t))
	const output = `output "ids" { value = lakehouse_table.orders.field_ids }`
	l.define(tableCatalogConfig, output, tableBlock("orders", tableUnprotected,
		tableColumns("id INTEGER", "customer varchar", "amount DECIMAL(10,2)", "order_date date"),
		`partition_by = ["month(order_date)"]`, `properties = { owner = "sales" }`))
	l.Apply()
	l.sql("sales", "INSERT INTO orders VALUES (1, 'c1', 1500.00, DATE '2026-01-05'), (2, 'c2', 2200.50, DATE '2026-02-06')")
	before := l.read("sales", "orders")
	l.ExpectEmptyPlan()

	l.define(tableCatalogConfig, output, tableBlock("orders", tableUnprotected, `name = "all_orders"`, `namespace = lakehouse_namespace.ns["archive"].name`,
		tableColumns("id BIGINT", "note varchar", "customer_name varchar", "amount DECIMAL(10,2)", "order_date date"),
		`renames = [{ from = "customer", to = "customer_name" }]`, `partition_by = ["month(order_date)", "bucket(16, id)"]`,
		`sort_by = ["amount desc"]`, `properties = { owner = "finance" }`))
	acctest.Says(t, l.Apply(), "0 added, 1 changed, 0 destroyed",
		"Apply will rename the table to archive.all_orders; widen id from int to long; add note; rename customer to customer_name; "+
			"partition new data by month(order_date), bucket(16, id) instead of month(order_date); sort new data by amount desc; set property owner.",
		"refer to columns by name")
	l.ExpectEmptyPlan()

	after := l.read("archive", "all_orders")
	if after.ARN != before.ARN || after.Metadata.Properties["owner"] != "finance" || len(after.Metadata.PartitionBy()) != 2 {
		t.Errorf("%s became %s, with %+v", before.ARN, after.ARN, after.Metadata)
	}
	var ids map[string]int
	if l.Output("ids", &ids); !maps.Equal(ids, map[string]int{"id": 1, "customer_name": 2, "amount": 3, "order_date": 4, "note": 5}) {
		t.Errorf("field_ids = %v", ids)
	}
	if rows := l.sql("archive", "SELECT * FROM all_orders ORDER BY id"); rows != "1,,c1,1500.00,2026-01-05 2,,c2,2200.50,2026-02-06" {
		t.Errorf("the old rows read back as %q", rows)
	}
	l.Destroy()
}

func TestAccTableMistakesFailAtPlan(t *testing.T) {
	l := newTableLake(t, acctest.Sandbox(t))
	id := tableColumns("id int")
	l.define(
		tableBlock("Upper", id),
		tableBlock("no_columns", "columns = []"),
		tableBlock("twice", tableColumns("a int", "a long")),
		tableBlock("untyped", `columns = [{ name = "a" }]`),
		tableBlock("typo", tableColumns("a strng")),
		tableBlock("weekly", id, `partition_by = ["week(id)"]`, `sort_by = ["id down"]`),
		tableBlock("rest", id, `kms_key_arn = "alias/lake"`, `properties = { uuid = "x", vacuum_min_snapshots_to_keep = 9 }`, `tags = { "aws:x" = "y" }`,
			`maintenance = { compaction = { target_file_size_mb = 32, strategy = "zorder" }, snapshots = { max_snapshot_age_hours = 720 } }`),
	)
	acctest.Says(t, l.Fail("plan"), `write "upper"`, "at least one column", "columns[0] needs type", `Two columns are named "a"`, `"strng" is not a type`, `"week" is not a transform`,
		"asc or desc", "neither an alias", "computed by Iceberg", "which AWS reserves", "between 64 and 512", "binpack, sort, z-order",
		"Property vacuum_min_snapshots_to_keep has no effect", "min_to_keep = 9", "Unsupported argument", "write `max_age_hours`")

	l.define(
		tableBlock("upper", tableColumns("OrderId int")),
		tableBlock("partly_unknown", `columns = [{ name = "Late", type = "int" }, { name = "c${length(lakehouse_table_bucket.lake.arn)}", type = "int" }]`),
		tableBlock("missing", id, `partition_by = ["day(nope)"]`),
		tableBlock("wrong_type", id, `partition_by = ["day(id)"]`),
		tableBlock("unsorted", id, `maintenance = { compaction = { strategy = "sort" } }`),
		tableBlock("retention", id, `properties = { "history.expire.max-snapshot-age-ms" = "1000" }`),
	)
	acctest.Says(t, l.Fail("plan"), `lower case: "orderid"`, `lower case: "late"`, "nope, which is not a column", "id has type int, and day takes",
		"Compaction needs a sort order", "use maintenance.snapshots.max_age_hours")
	l.expectWrites()
}

func TestAccTableForbiddenChangesFailAtPlan(t *testing.T) {
	l := newTableLake(t, acctest.Sandbox(t))
	const partitioned = `partition_by = ["d"]`
	edits := map[string][]string{
		"narrow":    {tableColumns("id int", "d date"), partitioned},
		"retype":    {tableColumns("id string", "d date"), partitioned},
		"add":       {tableColumns("id long", "d date", "n int!"), partitioned},
		"require":   {tableColumns("id long!", "d date"), partitioned},
		"source":    {tableColumns("id long"), `allow_column_drop = ["d"]`},
		"drop":      {tableColumns("key long", "d date"), partitioned},
		"bucket":    {tableColumns("id long", "d date"), partitioned, `bucket = "elsewhere"`},
		"key":       {tableColumns("id long", "d date"), partitioned, `kms_key_arn = "arn:aws:kms:us-east-1:111122223333:key/k"`},
		"unprotect": {tableColumns("id long", "d date"), partitioned, `storage_class = "INTELLIGENT_TIERING"`, tableUnprotected},
		"swap":      {tableColumns("id long", "d date"), partitioned, `renames = [{ from = "id", to = "d" }, { from = "d", to = "id" }]`},
		"destroy":   nil,
	}
	var before, after []string
	for name, edit := range edits {
		before = append(before, tableBlock(name, tableColumns("id long", "d date"), partitioned))
		if edit != nil {
			after = append(after, tableBlock(name, edit...))
		}
	}
	l.define(before...)
	l.Apply()
	l.env.ResetRequests()

	l.define(after...)
	acctest.Says(t, l.Fail("plan"), "narrowing it to int", "cannot become string", "n is new", "id is optional", "is or was partitioned by d",
		`Was a rename meant? Then write renames = [{ from = "id", to = "key" }]`, "Table is protected from replacement", "bucket of sales.bucket",
		"kms_key_arn of sales.key", "storage_class of sales.unprotect", "Table is protected from deletion", "table sales.destroy", "cannot swap names")

	// The plan cannot see -replace, so Delete has to refuse it.
	l.define(before...)
	acctest.Says(t, l.Fail("plan", "-replace=lakehouse_table.destroy"), "Table is protected from deletion")
	acctest.Says(t, l.Fail("apply", "-auto-approve", "-replace=lakehouse_table.destroy"), "Table is protected from deletion")
	l.ExpectEmptyPlan()
	l.expectWrites()
}

func TestAccTableIsReplacedOnlyWhenItMust(t *testing.T) {
	l := newTableLake(t, acctest.Sandbox(t))
	l.define(tableBlock("t", tableUnprotected, tableColumns("id long", "m map<string, decimal(9, 2)>"), `sort_by = ["id"]`))
	l.Apply()
	before := l.read("sales", "t")

	l.define(tableBlock("t", tableUnprotected, tableColumns("id BIGINT", "m MAP<VARCHAR,DECIMAL(9,2)>"), `sort_by = ["ID asc nulls first"]`,
		`bucket = lakehouse_table_bucket.lake.name`, `storage_class = "standard"`))
	l.ExpectEmptyPlan()

	l.define(tableBlock("t", tableUnprotected, tableColumns("id string!"), `storage_class = "intelligent_tiering"`))
	acctest.Says(t, l.Apply(), "Table sales.t will be replaced", "all of its data", "1 added, 0 changed, 1 destroyed")
	if after := l.read("sales", "t"); after.ARN == before.ARN || after.Storage.Class != "INTELLIGENT_TIERING" {
		t.Errorf("got %+v", after)
	}
	l.ExpectEmptyPlan()

	// Destroy starts with an ordinary plan, which a column added outside must not fail.
	extended := append(l.read("sales", "t").Metadata.Schema().Fields, iceberg.Field{Name: "extra", Type: iceberg.Type{Name: "int"}})
	l.outside("t", tablestore.Edit{Shape: iceberg.Definition{Columns: extended}})
	acctest.Says(t, l.Destroy(), "4 destroyed")
}

// Also the faults of https://github.com/hashicorp/terraform-provider-aws/issues/33370, where an
// update lost another writer's commit, and 36641, where engines did not see a new column.
func TestAccTableDrift(t *testing.T) {
	l := newTableLake(t, acctest.Sandbox(t))
	id := tableColumns("id int")
	engines := func(owner, extra string) string {
		return tableBlock("engines", id, fmt.Sprintf("properties = { owner = %q }", owner), extra, "lifecycle { ignore_changes = [columns] }")
	}
	others := tableCatalogConfig + "\n" + tableBlock("renamed", id) + tableBlock("deleted", id)
	l.define(others, tableBlock("ours", id), engines("a", ""))
	l.Apply()
	renamed := l.read("sales", "renamed").ARN

	l.sql("sales", "ALTER TABLE ours ADD COLUMNS (extra string)")
	l.sql("sales", "ALTER TABLE engines ADD COLUMNS (extra string)")
	l.outside("renamed", tablestore.Edit{Namespace: "archive", Name: "elsewhere"})
	if err := l.tables.Delete(t.Context(), l.ref("sales", "deleted")); err != nil {
		t.Fatal(err)
	}
	acctest.Says(t, l.Run("plan"), "Column was added outside Terraform", "extra (string)", "keeps it", "1 to add, 2 to change")

	// Columns that engines add between plan and apply stay too.
	l.define(others, tableBlock("ours", tableColumns("id int", "extra string", "mine int")), engines("b", `partition_by = ["extra"]`))
	l.Run("plan", "-out=saved")
	l.sql("sales", "ALTER TABLE ours ADD COLUMNS (late date)")
	l.sql("sales", "ALTER TABLE engines ADD COLUMNS (late date)")
	l.sql("sales", "INSERT INTO ours VALUES (1, 'x', DATE '2026-01-05')")
	acctest.Says(t, l.Run("apply", "saved"), "1 added, 3 changed, 0 destroyed")
	l.expectColumns("ours", "id: int, extra: string, mine: int, late: date")
	l.expectColumns("engines", "id: int, extra: string, late: date")
	if l.read("sales", "renamed").ARN != renamed || l.read("sales", "engines").Metadata.Properties["owner"] != "b" {
		t.Error("the rename was not undone, or the property not set")
	}

	// A column that came from outside is like any other once an apply has declared it.
	ours := func(lines ...string) {
		l.define(others, tableBlock("ours", lines...), engines("b", `partition_by = ["extra"]`))
	}
	ours(tableColumns("id int", "mine int"))
	acctest.Says(t, l.Fail("plan"), `add "extra" to allow_column_drop`)

	ours(tableColumns("id long", "extra string", "mine int"))
	acctest.Says(t, l.Apply(), "Apply will widen id from int to long.", "Column was added outside Terraform", "late (date)")
	l.expectColumns("ours", "id: long, extra: string, mine: int, late: date")

	ours(tableColumns("id long", "extra string", "mine int"), `allow_column_drop = ["late"]`)
	acctest.Says(t, l.Apply(), "Apply will drop late and its data.")
	if rows := l.sql("sales", "SELECT id, extra, mine FROM ours"); rows != "1,x," {
		t.Errorf("rows: %q", rows)
	}
	l.ExpectEmptyPlan()
}

func TestAccTableOwnsOnlyWhatItDeclares(t *testing.T) {
	l := newTableLake(t, acctest.New(t))
	l.Write("main.tf", acctest.RequiredProviders+l.env.Provider(`default_tags { tags = { env = "test" } }`)+fmt.Sprintf(tableLakeConfig, l.bucket.Bucket))
	id := tableColumns("id int")
	ignoring := func(value string) string {
		return tableBlock("ignoring", tableUnprotected, id, `properties = { a = "1" }`, `maintenance = { snapshots = { min_to_keep = 2 } }`,
			fmt.Sprintf("tags = { a = %q }", value), "lifecycle { ignore_changes = [properties, maintenance] }")
	}
	l.define(ignoring("1"), tableBlock("t", tableUnprotected, id, `sort_by = ["id"]`, `properties = { a = "1", b = "1" }`, `tags = { a = "1", b = "1" }`,
		`maintenance = { compaction = { strategy = "SORT" }, snapshots = { min_to_keep = 5 } }`))
	l.Apply()

	theirs := map[string]string{"theirs": "1"}
	l.outside("t", tablestore.Edit{Shape: iceberg.Definition{Properties: theirs}, SetTags: theirs, Maintenance: tablestore.Maintenance{tablestore.CompactionSizeMB: "128"}})
	l.outside("ignoring", tablestore.Edit{Shape: iceberg.Definition{Properties: map[string]string{"a": "2"}}, Maintenance: tablestore.Maintenance{tablestore.SnapshotsMinToKeep: "7"}})
	l.ExpectEmptyPlan()

	drifted := map[string]string{"a": "drifted"}
	l.outside("t", tablestore.Edit{Shape: iceberg.Definition{Properties: drifted}, SetTags: drifted, RemoveTags: []string{"env"}})
	l.define(ignoring("2"), tableBlock("t", tableUnprotected, id, `properties = { a = "1" }`, `tags = { a = "1" }`, `maintenance = { snapshots = { max_age_hours = 200 } }`))
	acctest.Says(t, l.Apply(), "set property a; remove property b", "set maintenance.snapshots.min_to_keep to 1", "Snapshots will expire sooner")
	l.ExpectEmptyPlan()
	got := l.read("sales", "t")
	if !maps.Equal(got.Metadata.Properties, map[string]string{"a": "1", "theirs": "1", "write.parquet.compression-codec": "zstd"}) ||
		!maps.Equal(got.Tags, map[string]string{"a": "1", "theirs": "1", "env": "test"}) ||
		!maps.Equal(got.Maintenance, s3tables.DefaultMaintenance().With(tablestore.Maintenance{tablestore.CompactionSizeMB: "128", tablestore.SnapshotsMaxHours: "200"})) {
		t.Errorf("properties %v, tags %v, maintenance %v", got.Metadata.Properties, got.Tags, got.Maintenance)
	}
	if got := l.read("sales", "ignoring"); got.Tags["a"] != "2" || got.Metadata.Properties["a"] != "2" || got.Maintenance[tablestore.SnapshotsMinToKeep] != "7" {
		t.Errorf("ignored changes were undone: %v, %v", got.Metadata.Properties, got.Maintenance)
	}

	l.define(ignoring("2"), tableBlock("t", tableUnprotected, id))
	l.Apply()
	l.ExpectEmptyPlan()
	if got := l.read("sales", "t"); len(got.Metadata.Properties) != 2 || len(got.Tags) != 2 || got.Maintenance[tablestore.SnapshotsMaxHours] != "120" {
		t.Errorf("properties %v, tags %v, maintenance %v", got.Metadata.Properties, got.Tags, got.Maintenance)
	}
}

func TestAccTableWithValuesUnknownUntilApply(t *testing.T) {
	l := newTableLake(t, acctest.Sandbox(t))
	config := func(kind string) {
		l.define(fmt.Sprintf(`resource "terraform_data" "late" {
  input = {
    bucket = "lake", text = "id", type = %q, number = 128, flag = false
    columns = [{ name = "id", type = %[1]q }], list = ["id"], map = { k = %[1]q }
    maintenance = { compaction = { strategy = "sort" } }
  }
  depends_on = [lakehouse_namespace.ns]
}
locals { late = terraform_data.late.output }`, kind), tableCatalogConfig,
			tableBlock("unprotected", tableUnprotected, `bucket = local.late.bucket`, tableColumns("id int")),
			tableBlock("whole", `bucket = local.late.bucket`, `columns = local.late.columns`, `partition_by = local.late.list`, `sort_by = local.late.list`,
				`properties = local.late.map`, `tags = local.late.map`, `maintenance = local.late.maintenance`, `allow_column_drop = local.late.list`),
			tableBlock("parts", `name = local.late.text`, `sort_by = [local.late.text]`, `properties = { k = local.late.type }`, `tags = { k = local.late.type }`,
				`columns = [local.late.columns[0], { name = "b", type = local.late.type, required = local.late.flag, doc = local.late.type }]`,
				`renames = [{ from = "old", to = local.late.text }]`, `maintenance = { compaction = { target_file_size_mb = local.late.number } }`))
	}
	config("int")
	l.Apply()
	l.sql("sales", "INSERT INTO unprotected VALUES (1)")
	config("bigint")
	acctest.Says(t, l.Apply(), "Bucket not known until apply", "apply stops", "will change in place", "is not known until apply", "0 destroyed")
	if rows := l.sql("sales", "SELECT id FROM unprotected"); rows != "1" {
		t.Errorf("a bucket that was only known late cost the table its rows: %q", rows)
	}
	l.expectColumns("whole", "id: long")
	l.expectColumns("id", "id: long, b: long comment 'bigint'")
	l.ExpectEmptyPlan()

	l.env.ResetRequests()
	config("int")
	acctest.Says(t, l.Fail("apply", "-auto-approve"), "narrowing it to int")
	l.expectWrites()
}

func TestAccTableFailedAppliesConverge(t *testing.T) {
	l := newTableLake(t, acctest.Sandbox(t))
	const maintenance = `maintenance = { snapshots = { min_to_keep = 5 } }`
	deny := func(operation string) { l.env.Inject(acctest.Fault{Kind: acctest.AccessDenied, Operation: operation}) }
	l.define(tableBlock("t", tableColumns("id int"), maintenance))
	deny("s3tables:PutTableMaintenanceConfiguration")
	acctest.Says(t, l.Fail("apply", "-auto-approve"), "has been deleted again")

	// A protected table that can be neither finished nor deleted must not be tainted.
	deny("s3tables:DeleteTable")
	acctest.Says(t, l.Apply(), "Table created, but not finished")
	l.env.ClearFaults()
	acctest.Says(t, l.Apply(), "0 added, 1 changed, 0 destroyed")
	if got := l.read("sales", "t").Maintenance[tablestore.SnapshotsMinToKeep]; got != "5" {
		t.Errorf("min_to_keep is %s", got)
	}

	// What an update wrote before it failed is owned, so going back removes it.
	l.define(tableBlock("t", `name = "u"`, tableColumns("id int"), maintenance, `properties = { a = "1" }`, `tags = { a = "1" }`))
	deny("s3tables:TagResource")
	acctest.Says(t, l.Fail("apply", "-auto-approve"), "Cannot update the table", "IAM permissions")
	l.env.ClearFaults()
	l.define(tableBlock("t", tableColumns("id int"), maintenance))
	acctest.Says(t, l.Apply("-refresh=false"), "rename the table to sales.t; remove property a")
	l.ExpectEmptyPlan()

	l.define(tableBlock("t", tableColumns("id int"), maintenance), tableBlock("again", `name = "t"`, tableColumns("id int")))
	acctest.Says(t, l.Fail("apply", "-auto-approve"), `import { to = lakehouse_table.NAME id = "lake/sales/t" }`)
}

func TestAccTableRequestCounts(t *testing.T) {
	l := newTableLake(t, acctest.Sandbox(t))
	full := func(columns ...string) string {
		return tableBlock("full", tableColumns(columns...), `tags = { a = "1" }`, `maintenance = { snapshots = { min_to_keep = 5 } }`)
	}
	l.define(tableBlock("plain", tableColumns("id int")), full("id int"))
	l.Apply()
	l.env.ResetRequests()
	l.ExpectEmptyPlan()
	all := l.env.Requests().Operations
	maps.DeleteFunc(all, func(operation string, _ int) bool {
		return strings.HasPrefix(operation, "sts:") || strings.Contains(operation, "Bucket") || strings.Contains(operation, "Namespace")
	})
	if want := map[string]int{
		"iceberg:LoadTable": 2, "s3tables:ListTagsForResource": 1,
		"s3tables:GetTableMaintenanceConfiguration": 1, "s3tables:GetTableMaintenanceJobStatus": 1,
	}; !maps.Equal(all, want) {
		t.Errorf("an empty plan of two tables took %v, want %v", all, want)
	}

	l.define(tableBlock("plain", tableColumns("id int"), `allow_column_drop = ["old"]`),
		strings.Replace(full("id long", "a int"), "tags =", "partition_by = [\"a\"]\nsort_by = [\"id\"]\nproperties = { a = 1 }\ntags =", 1))
	l.Apply()
	l.expectWrites("iceberg:UpdateTable")
}

func TestAccTableFormatVersion3(t *testing.T) {
	l := newTableLake(t, acctest.New(t))
	const version3 = `properties = { "format-version" = 3 }`
	columns := tableColumns("id int", "at timestamp(9)", "payload variant")
	born := tableBlock("born", tableUnprotected, columns, version3)
	l.define(born, tableBlock("upgraded", tableUnprotected, tableColumns("id int")))
	acctest.Says(t, l.Apply(), "Athena cannot read Iceberg format version 3", "born in that format")
	l.define(born, tableBlock("upgraded", tableUnprotected, columns, version3))
	acctest.Says(t, l.Apply(), "upgrade to format version 3, which cannot be undone; add at; add payload.", "upgraded in that format")
	l.ExpectEmptyPlan()
	l.expectColumns("upgraded", "id: int, at: timestamp_ns, payload: variant")
}

// duckdb-iceberg skips its tests of such tables on S3 Tables, as "Method not allowed": test/configs/cloud_s3tables.json.
func TestAccTablePartitionedByNestedField(t *testing.T) {
	l := newTableLake(t, acctest.New(t))
	l.define(tableBlock("t", tableUnprotected, tableColumns("id int", "event struct<at: timestamp>"), `partition_by = ["hour(event.at)"]`))
	l.Apply()
	l.ExpectEmptyPlan()
}

func TestAccTableIdentifierFields(t *testing.T) {
	l := newTableLake(t, acctest.New(t))
	expect := func(want ...string) {
		t.Helper()
		l.ExpectEmptyPlan()
		if got := l.read("sales", "t").Metadata.IdentifierFields(); !slices.Equal(got, want) {
			t.Errorf("the identifier fields are %q, want %q", got, want)
		}
	}
	l.define(tableBlock("t", tableUnprotected, tableColumns("id int!", "day date!", "note string"), `identifier_fields = ["id"]`))
	l.Apply()
	expect("id")

	l.define(tableBlock("t", tableUnprotected, tableColumns("id int", "day date!", "note string"), `identifier_fields = ["id", "note", "nope"]`))
	acctest.Says(t, l.Fail("plan"), "id cannot be an identifier field", "note cannot be an identifier field", "nope")

	columns := tableColumns("key int!", "day date!", "note string")
	l.define(tableBlock("t", tableUnprotected, columns, `renames = [{ from = "id", to = "key" }]`, `identifier_fields = ["key", "day"]`))
	acctest.Says(t, l.Apply(), "identify rows by day, key instead of id")
	expect("day", "key")

	l.define(tableBlock("t", tableUnprotected, columns))
	acctest.Says(t, l.Apply(), "stop identifying rows by day, key")
	expect()
}

func TestAccTableWarnsOfAFailingJob(t *testing.T) {
	l := newTableLake(t, acctest.Sandbox(t))
	l.define(tableBlock("t", tableColumns("id int"), `maintenance = { snapshots = { min_to_keep = 5 } }`))
	l.Apply()
	l.outside("t", tablestore.Edit{Shape: iceberg.Definition{Properties: map[string]string{tablestore.MinToKeepProperty: "3"}}})
	l.env.Settle()
	l.env.Advance(48 * time.Hour)
	acctest.Says(t, l.Run("plan", "-detailed-exitcode"), "The snapshots job of table sales.t is failing", "does not support Iceberg retention")
}
