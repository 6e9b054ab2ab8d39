//go:build interop

package interop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/tablestore"
)

// pyTable is a table as pyiceberg_client.py describes it.
type pyTable struct {
	Order, Columns, Partitions, Sort []string
	Properties                       map[string]string
}

func pyiceberg(t *testing.T, env *acctest.Env, input []byte, result any, args ...string) {
	t.Helper()
	if err := json.Unmarshal(python(t, env, input, append([]string{"pyiceberg_client.py"}, args...)...), result); err != nil {
		t.Fatal(err)
	}
}

// pyLake returns a workspace that has applied the namespace lake/sales, and its bucket's ARN.
func pyLake(env *acctest.Env) (*acctest.Workspace, string) {
	w := env.Workspace(env.Config(`
resource "lakehouse_table_bucket" "lake" { name = "lake" }
resource "lakehouse_namespace" "sales" {
  bucket = lakehouse_table_bucket.lake.name
  name   = "sales"
}`))
	w.Apply()
	return w, env.BucketARN(catalog.ID{Account: env.Account, Bucket: "lake"})
}

func pyDefine(w *acctest.Workspace, name, body string) {
	w.Write("table.tf", fmt.Sprintf("resource \"lakehouse_table\" \"t\" {\nbucket = \"lake\"\nnamespace = \"sales\"\nname = %q\n%s\n}\n", name, body))
}

func TestPyicebergLoadsWhatWeCreateAndEvolve(t *testing.T) {
	env := acctest.Sandbox(t)
	w, bucket := pyLake(env)
	expect := func(name string, want pyTable) {
		t.Helper()
		w.Apply()
		var got []pyTable
		if pyiceberg(t, env, nil, &got, "describe", bucket, name); !reflect.DeepEqual(got[0], want) {
			t.Errorf("pyiceberg sees\n%q\nwant\n%q", got[0], want)
		}
	}

	pyDefine(w, "orders", `
columns = [
  { name = "id", type = "INTEGER", required = true, doc = "Schlüssel" },
  { name = "address", type = "struct<city: varchar not null, zip: int comment 'it''s short'>" },
  { name = "items", type = "array<struct<price: DECIMAL(9,2), code: fixed(4)> not null>" },
  { name = "scores", type = "map<uuid, real>" },
  { name = "at", type = "timestamp with time zone" },
  { name = "legacy", type = "time" },
]
partition_by = ["month(at)", "truncate(2, address.city)"]
sort_by      = ["id desc", "address.zip nulls last"]
properties   = { owner = "sales" }`)
	expect("sales.orders", pyTable{
		Order: []string{"id", "address", "items", "scores", "at", "legacy"},
		Columns: []string{
			"1 id int required Schlüssel", "2 address struct", "3 items list", "4 scores map", "5 at timestamptz", "6 legacy time",
			"7 address.city string required", "8 address.zip int it's short", "9 items.element struct required",
			"10 items.element.price decimal(9, 2)", "11 items.element.code fixed[4]", "12 scores.key uuid required", "13 scores.value float",
		},
		Partitions: []string{"1000 at_month month(at)", "1001 address.city_trunc_2 truncate[2](address.city)"},
		Sort:       []string{"identity(id) DESC NULLS LAST", "identity(address.zip) ASC NULLS LAST"},
		Properties: map[string]string{"owner": "sales", "write.parquet.compression-codec": "zstd"},
	})

	pyDefine(w, "all_orders", `
columns = [
  { name = "at", type = "timestamptz" },
  { name = "id", type = "bigint" },
  { name = "flags", type = "list<boolean>" },
  { name = "address", type = "struct<postcode: long, city: string not null>" },
  { name = "items", type = "list<struct<price: decimal(12,2), sku: binary, code: fixed[4]>>" },
  { name = "scores", type = "map<uuid, double>" },
]
renames           = [{ from = "address.zip", to = "address.postcode" }]
allow_column_drop = ["legacy"]
partition_by      = ["truncate(2, address.city)", "day(at)", "bucket(16, id)"]
sort_by           = ["address.postcode desc nulls first"]`)
	expect("sales.all_orders", pyTable{
		Order: []string{"at", "id", "flags", "address", "items", "scores"},
		Columns: []string{
			"1 id long", "2 address struct", "3 items list", "4 scores map", "5 at timestamptz",
			"7 address.city string required", "8 address.postcode long", "9 items.element struct",
			"10 items.element.price decimal(12, 2)", "11 items.element.code fixed[4]", "12 scores.key uuid required", "13 scores.value double",
			"14 items.element.sku binary", "15 flags list", "16 flags.element boolean",
		},
		Partitions: []string{"1001 address.city_trunc_2 truncate[2](address.city)", "1002 at_day day(at)", "1003 id_bucket_16 bucket[16](id)"},
		Sort:       []string{"identity(address.postcode) DESC NULLS FIRST"},
		Properties: map[string]string{"write.parquet.compression-codec": "zstd"},
	})
}

func TestPyicebergEvolutionShowsAsDrift(t *testing.T) {
	env := acctest.Sandbox(t)
	w, bucket := pyLake(env)
	pyDefine(w, "orders", `columns = [{ name = "id", type = "int" }, { name = "weight", type = "float" }]`)
	w.Apply()
	var theirs pyTable
	pyiceberg(t, env, nil, &theirs, "evolve", bucket, "sales.orders")

	env.ResetRequests()
	acctest.Says(t, w.Run("plan", "-refresh-only"), "has changed", `"channel"`, `"float" -> "double"`, `"bucket(4, id)"`, `"id desc"`)
	acctest.Says(t, w.Fail("apply", "-auto-approve"), "weight is double in the table")
	pyDefine(w, "orders", `columns = [{ name = "id", type = "int" }, { name = "weight", type = "double" }]`)
	acctest.Says(t, w.Run("plan"), "Column was added outside Terraform", "channel")

	const columns = `columns = [{ name = "id", type = "int" }, { name = "weight", type = "double" }, { name = "channel", type = "string", doc = "from pyiceberg" }]`
	pyDefine(w, "orders", columns)
	acctest.Says(t, w.Run("plan"), "stop partitioning new data by bucket(4, id); stop sorting new data by id desc")
	pyDefine(w, "orders", columns+"\npartition_by = [\"bucket(4, id)\"]\nsort_by = [\"id desc\"]")
	w.ExpectEmptyPlan()
	if writes := env.Requests().Writes(); len(writes) > 0 {
		t.Errorf("wrote %v", writes)
	}
}

// pyRows checks the rows that pyiceberg reads from a table, after it has appended those of the JSON text, if any.
func pyRows(t *testing.T, env *acctest.Env, bucket, table, appended string, want ...string) {
	t.Helper()
	command := "append"
	if appended == "" {
		command = "scan"
	}
	var got []string
	pyiceberg(t, env, []byte(appended), &got, command, bucket, table)
	if !slices.Equal(got, want) {
		t.Fatalf("pyiceberg reads\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// inAthena runs a statement through the provider.
func inAthena(w *acctest.Workspace, sql string) {
	w.Write("statement.tf", fmt.Sprintf(`resource "lakehouse_athena_statement" "s" { sql = %q }`, sql))
	w.Apply()
}

// athenaReads checks the one value that a query gives.
func athenaReads(t *testing.T, env *acctest.Env, sql, want string) {
	t.Helper()
	w := env.Workspace(env.Config(`
data "lakehouse_athena_query" "q" { sql = %q }
output "value" { value = one(values(one(data.lakehouse_athena_query.q.rows))) }`, sql))
	w.Apply()
	var got string
	w.Output("value", &got)
	if got != want {
		t.Fatalf("%s gives %s, want %s", sql, got, want)
	}
}

// appendAndMerge has pyiceberg and Athena take turns at a table with the columns id, region, amount and at.
func appendAndMerge(t *testing.T, env *acctest.Env, w *acctest.Workspace, bucket, table, sqlName string) {
	t.Helper()
	pyRows(t, env, bucket, table, `[
		{"id": 1, "region": "eu", "amount": "10.50", "at": "2026-01-01 01:00:00.000001"},
		{"id": 2, "region": "eu", "amount": "20.00", "at": null},
		{"id": 3, "region": "us", "amount": "30.25", "at": null}]`,
		"id=1 region=eu amount=10.50 at=2026-01-01 01:00:00.000001",
		"id=2 region=eu amount=20.00 at=None",
		"id=3 region=us amount=30.25 at=None")
	athenaReads(t, env, "SELECT ROW(count(*), sum(amount), max(at)) AS v FROM "+sqlName,
		"{field0=3, field1=60.75, field2=2026-01-01 01:00:00.000001}")

	inAthena(w, `MERGE INTO `+sqlName+` t USING (VALUES (1, NULL), (2, 21.5), (4, 40)) s(id, amount) ON t.id = s.id
		WHEN MATCHED AND s.amount IS NULL THEN DELETE
		WHEN MATCHED THEN UPDATE SET amount = s.amount
		WHEN NOT MATCHED THEN INSERT VALUES (s.id, 'asia', s.amount, TIMESTAMP '2026-02-03 04:05:06')`)
	pyRows(t, env, bucket, table, `[{"id": 5, "region": "us", "amount": "0.01", "at": "2026-03-01 00:00:00"}]`, pyMerged...)
}

var pyMerged = []string{
	"id=2 region=eu amount=21.50 at=None",
	"id=3 region=us amount=30.25 at=None",
	"id=4 region=asia amount=40.00 at=2026-02-03 04:05:06",
	"id=5 region=us amount=0.01 at=2026-03-01 00:00:00",
}

func TestPyicebergAndAthenaShareAnS3Table(t *testing.T) {
	env := acctest.Sandbox(t)
	w, bucket := pyLake(env)
	w.Write("catalog.tf", `resource "lakehouse_s3tables_iam_catalog" "this" {}`)
	pyDefine(w, "orders", `
columns = [
  { name = "id", type = "int" },
  { name = "region", type = "string" },
  { name = "amount", type = "decimal(9,2)" },
  { name = "at", type = "timestamp" },
]
partition_by = ["region"]`)
	w.Apply()
	const sqlName = `"s3tablescatalog/lake".sales.orders`
	appendAndMerge(t, env, w, bucket, "sales.orders", sqlName)

	pyDefine(w, "orders", `
columns = [
  { name = "key", type = "bigint" },
  { name = "total", type = "decimal(18,2)" },
  { name = "area", type = "string" },
  { name = "note", type = "string" },
]
renames           = [{ from = "id", to = "key" }, { from = "amount", to = "total" }, { from = "region", to = "area" }]
allow_column_drop = ["at"]
partition_by      = ["area"]`)
	w.Apply()
	pyRows(t, env, bucket, "sales.orders", "",
		"key=2 total=21.50 area=eu note=None",
		"key=3 total=30.25 area=us note=None",
		"key=4 total=40.00 area=asia note=None",
		"key=5 total=0.01 area=us note=None")
	athenaReads(t, env, "SELECT sum(key * total) AS v FROM "+sqlName, "293.80")
}

func TestPyicebergAndAthenaShareAGlueTable(t *testing.T) {
	env := acctest.Sandbox(t)
	w := env.Workspace(env.Config(""))
	inAthena(w, `CREATE TABLE orders (id int, region string, amount decimal(9,2), at timestamp) PARTITIONED BY (region)
		LOCATION 's3://lake-data/orders' TBLPROPERTIES ('table_type'='ICEBERG', 'vacuum_max_snapshot_age_seconds'='1')`)
	appendAndMerge(t, env, w, "glue", "default.orders", "orders")

	inAthena(w, "OPTIMIZE orders REWRITE DATA USING BIN_PACK")
	inAthena(w, "VACUUM orders")
	pyRows(t, env, "glue", "default.orders", "", pyMerged...)
	files := slices.DeleteFunc(env.Inventory()["s3:object"], func(name string) bool { return !strings.HasPrefix(name, "lake-data/orders/data/") })
	if len(files) != 3 {
		t.Errorf("three partitions have the files %v", files)
	}
}

// commitRecorder keeps each Iceberg commit, with the replies before and after it.
type commitRecorder struct {
	aws.HTTPClient
	last      json.RawMessage
	exchanges []struct{ Before, Request, After json.RawMessage }
}

func (r *commitRecorder) Do(req *http.Request) (*http.Response, error) {
	var request bytes.Buffer
	if req.Method == http.MethodPost {
		req.Body = io.NopCloser(io.TeeReader(req.Body, &request))
	}
	resp, err := r.HTTPClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if req.Method == http.MethodPost {
		r.exchanges = append(r.exchanges, struct{ Before, Request, After json.RawMessage }{r.last, request.Bytes(), reply})
	}
	copied := *resp
	r.last, copied.Body = reply, io.NopCloser(bytes.NewReader(reply))
	return &copied, err
}

// pyShape is a table definition in short. Its lists are separated by semicolons, and a rename is "from>to".
type pyShape struct{ columns, renames, drop, partition, sort, set, remove string }

func (s pyShape) definition(t *testing.T) iceberg.Definition {
	t.Helper()
	items := func(list string) []string { return strings.FieldsFunc(list, func(r rune) bool { return r == ';' }) }
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	kind, err := iceberg.ParseType("struct<" + s.columns + ">")
	must(err)
	d := iceberg.Definition{
		Columns: kind.Fields, AllowDrop: items(s.drop), PartitionBy: []iceberg.Term{}, SortBy: []iceberg.SortTerm{},
		Properties: map[string]string{}, RemoveProperties: items(s.remove),
	}
	for _, text := range items(s.renames) {
		from, to, _ := strings.Cut(text, ">")
		d.Renames = append(d.Renames, iceberg.Rename{From: from, To: to})
	}
	for _, text := range items(s.set) {
		key, value, _ := strings.Cut(text, "=")
		d.Properties[key] = value
	}
	for _, text := range items(s.partition) {
		term, err := iceberg.ParseTerm(text)
		must(err)
		d.PartitionBy = append(d.PartitionBy, term)
	}
	for _, text := range items(s.sort) {
		term, err := iceberg.ParseSortTerm(text)
		must(err)
		d.SortBy = append(d.SortBy, term)
	}
	return d
}

func TestPyicebergAppliesOurCommitsAsTheSandboxDoes(t *testing.T) {
	env := acctest.Sandbox(t)
	pyLake(env)
	c := env.Clients()
	recorder := &commitRecorder{HTTPClient: c.Config.HTTPClient}
	c.Config.HTTPClient = recorder

	const plain = "id int, d date, r string"
	var commits []pyShape
	// Each history starts with a table's creation, and every later shape is one commit.
	for i, history := range [][]pyShape{
		{
			{columns: "id int not null, s struct<a int, b float not null>, l list<struct<p decimal(5,2)>>, m map<string, int not null>"},
			{columns: "n struct<x int not null, y list<date>>, id long, s struct<b double, c int comment 'é'>, l list<struct<p decimal(9,2), q uuid>>, m map<string, long>", renames: "s.a>s.c"},
			{columns: "id long, s struct<c int>", drop: "n;s.b;l;m"},
			{columns: "id long, s struct<c int>, n string"},
		},
		{
			{columns: plain, partition: "month(d);r", sort: "id"},
			{columns: plain, partition: "r;day(d);bucket(8, id)", sort: "truncate(3, r) desc;id nulls last"},
			{columns: plain},
			{columns: plain, partition: "month(d);r", sort: "id"},
			{columns: plain},
			{columns: plain + ", at timestamp", partition: "hour(at);month(d)", sort: "at desc nulls first"},
		},
		{
			{columns: plain, partition: "r", sort: "d"},
			{columns: "id long, d date, region string", renames: "r>region", partition: "region", sort: "d"},
			{columns: "id long, region string", drop: "d", partition: "region;truncate(10, id)", sort: "id"},
		},
		{{columns: plain}, {columns: "r string, d date, id int"}, {columns: plain}, {columns: plain, set: "a=1;b=ü"}, {columns: plain, set: "a=2", remove: "b"}},
		{{columns: plain, partition: "r", set: "format-version=1"}, {columns: plain, partition: "r;year(d)"}, {columns: plain, partition: "year(d)", set: "format-version=2"}},
	} {
		table, err := accesstest.Services(c).S3Tables.Create(t.Context(), tablestore.NewTable{
			Table: catalog.Table{Catalog: catalog.ID{Account: env.Account, Bucket: "lake"}, Database: "sales", Name: fmt.Sprint("t", i)}, Shape: history[0].definition(t),
		})
		for _, shape := range history[1:] {
			if err == nil {
				table, err = accesstest.Services(c).S3Tables.Update(t.Context(), table.Ref, tablestore.Edit{Shape: shape.definition(t), Planned: table.Metadata})
			}
		}
		if commits = append(commits, history[1:]...); err != nil {
			t.Fatal(err)
		}
	}

	input, err := json.Marshal(recorder.exchanges)
	if err != nil {
		t.Fatal(err)
	}
	var results []struct{ Pyiceberg, Server map[string]json.RawMessage }
	if pyiceberg(t, env, input, &results, "replay"); len(results) != len(commits) {
		t.Fatalf("%d edits made %d commits", len(commits), len(results))
	}
	for i, result := range results {
		for key, want := range result.Pyiceberg {
			var a, b any
			if json.Unmarshal(want, &a) != nil || json.Unmarshal(result.Server[key], &b) != nil || !reflect.DeepEqual(a, b) {
				t.Errorf("%+v: %s is\n%s in pyiceberg, and\n%s in the sandbox", commits[i], key, want, result.Server[key])
			}
		}
	}
}
