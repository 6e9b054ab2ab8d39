package tables_test

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/gluetables"
	"terraform-provider-lakehouse/internal/iceberg"
	pt "terraform-provider-lakehouse/internal/provider/providertest"
	"terraform-provider-lakehouse/internal/tablestore"
)

const (
	purged       = "purge_on_destroy = true"
	importOrders = "import {\nto = lakehouse_table.orders\nid = \"${local.name}.orders\"\n}\n"
	upkeepRole   = `
data "lakehouse_streamlined_policy_document" "upkeep" {
  allow = [{ access = "maintain", database = local.name, location = local.location }]
}
resource "lakehouse_service_role" "upkeep" {
  name    = "${local.name}-upkeep"
  service = "glue"
  policy  = data.lakehouse_streamlined_policy_document.upkeep.json
}`
)

func optimized(jobs string) string {
	return "maintenance = { role_arn = lakehouse_service_role.upkeep.arn, " + jobs + " }"
}

func filesIn(l *pt.GlueLake, folder string) []string {
	return slices.DeleteFunc(l.Inventory()["s3:object"], func(name string) bool { return !strings.HasPrefix(name, "lake-data/sales/"+folder) })
}

// The way from a statement to the type, as the adoption guide has it.
func TestAccTableMadeByAthenaIsAdoptedAndEvolves(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.New(t))
	l.Define(pt.SalesBlock(), pt.Block("athena_statement", "orders", "database = lakehouse_database.sales.name", `destroy_sql = "DROP TABLE orders"`,
		`sql = "CREATE TABLE orders WITH (table_type = 'ICEBERG', is_external = false, location = '${local.location}/orders/') `+
			`AS SELECT * FROM (VALUES (1, 'c1', DATE '2026-01-05'), (2, 'c2', DATE '2026-02-06')) AS t (id, customer, day)"`))
	l.Apply()

	l.Define(pt.SalesBlock(), importOrders, "removed {\nfrom = lakehouse_athena_statement.orders\nlifecycle { destroy = false }\n}",
		pt.InSales("table", "orders", tableColumns("id int", "customer varchar", "day date"), `location = "${local.location}/orders/"`))
	if !acctest.Real() {
		l.ResetRequests()
	}
	acctest.Says(t, l.Apply(), "1 imported, 0 added, 0 changed, 0 destroyed")
	if !acctest.Real() {
		l.ExpectWrites()
	}

	l.Define(pt.SalesBlock(), `output "ids" { value = lakehouse_table.orders.field_ids }`,
		`output "names" { value = "${lakehouse_table.orders.catalog} ${lakehouse_table.orders.spark_name}" }`,
		pt.InSales("table", "orders", tableColumns("id bigint", "buyer varchar", "day date", "note string"), tableUnprotected, purged,
			`renames = [{ from = "customer", to = "buyer" }]`, `partition_by = ["month(day)"]`))
	acctest.Says(t, l.Apply(), "0 added, 1 changed, 0 destroyed",
		"Apply will widen id from int to long; rename customer to buyer; add note; partition new data by month(day).")
	l.ExpectEmptyPlan()
	l.ExpectResult("", "SELECT * FROM orders ORDER BY id", "1,c1,2026-01-05, 2,c2,2026-02-06,")
	var ids map[string]int
	var names string
	l.Output("names", &names)
	if l.Output("ids", &ids); !maps.Equal(ids, map[string]int{"id": 1, "buyer": 2, "day": 3, "note": 4}) ||
		names != l.Account+" glue_catalog."+l.Sales.Database+".orders" {
		t.Errorf("field_ids = %v, and the names are %q", ids, names)
	}
	l.Destroy()
}

func TestAccGlueTableMistakesFailAtPlan(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	table := func(name string, arguments ...string) string {
		return pt.InSales("table", name, append(arguments, tableColumns("id int"))...)
	}
	const role = `role_arn = "arn:aws:iam::111122223333:role/r"`
	l.Define(pt.SalesBlock(),
		table("root", `location = "s3://lake-data/"`),
		table("both", `bucket = "lake"`, `database = "sales"`),
		pt.Block("table", "nowhere", `name = "t"`, tableColumns("id int")),
		table("tagged", `tags = { a = "1" }`, `storage_class = "STANDARD"`),
		table("roleless", `maintenance = { compaction = {} }`),
		table("jobless", `maintenance = { `+role+` }`),
		table("hourly", `maintenance = { `+role+`, snapshots = { max_age_hours = 36 } }`),
		pt.Block("table", "s3", `bucket = "lake"`, `namespace = "n"`, `name = "t"`, tableColumns("id int"),
			`location = "s3://lake-data/t"`, `maintenance = { orphan_files = {} }`))
	acctest.Says(t, l.Fail("plan"), "is the root of its bucket", "in two places", "no bucket and no database", "no tags for tables",
		"Remove storage_class", "Set maintenance.role_arn", "names no job", "such as 48", "Remove location", "Remove maintenance.orphan_files")

	l.Define(pt.SalesBlock(), table("a"), table("inside", `location = "${local.location}/a/inside"`),
		pt.Block("database", "bare", `name = "bare"`), table("homeless", "database = lakehouse_database.bare.name"))
	acctest.Says(t, l.Fail("plan"), "would delete the other's files", "database bare has no location")
	l.ExpectWrites()

	l.Define(pt.SalesBlock(), table("a", tableUnprotected))
	l.Apply()
	l.ResetRequests()
	for edit, says := range map[string]string{
		`name = "b"`:                            `The name of table sales.a is "a"`,
		`database = "default"`:                  "The database of table sales.a",
		`location = "s3://lake-data/elsewhere"`: "The location of table sales.a",
	} {
		l.Define(pt.SalesBlock(), table("a", tableUnprotected, edit))
		acctest.Says(t, l.Fail("plan"), says, "Glue cannot change it")
	}
	l.Define(pt.SalesBlock(), pt.Block("table", "a", `bucket = "lake"`, `namespace = "sales"`, `name = "a"`, tableColumns("id int"), tableUnprotected))
	acctest.Says(t, l.Fail("plan"), "between a table bucket and a database")
	l.Define(pt.SalesBlock(), table("a", tableUnprotected), table("above", "location = local.location"))
	acctest.Says(t, l.Fail("plan"), "where table sales.a lies")
	l.ExpectWrites()
}

func TestAccGlueTableWarnsOfALifecycleRule(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	pt.Sent(t)(l.C.S3.PutBucketLifecycleConfiguration(t.Context(), &s3.PutBucketLifecycleConfigurationInput{
		Bucket: new("lake-data"),
		LifecycleConfiguration: &s3types.BucketLifecycleConfiguration{Rules: []s3types.LifecycleRule{{
			ID: new("tidy"), Status: s3types.ExpirationStatusEnabled,
			Filter: &s3types.LifecycleRuleFilter{Prefix: new("sales/a/")}, Expiration: &s3types.LifecycleExpiration{Days: new(int32(30))},
		}}},
	}))
	l.Define(pt.SalesBlock(), pt.InSales("table", "a", tableColumns("id int")), pt.InSales("table", "ab", tableColumns("id int")))
	out := l.Run("plan")
	if acctest.Says(t, out, "Rule tidy of bucket lake-data"); strings.Contains(out, "files of table sales.ab") {
		t.Errorf("the rule does not reach sales.ab:\n%s", out)
	}
}

func TestAccGlueTableKeepsItsFilesUnlessPurged(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	define := func(arguments ...string) {
		arguments = append(arguments, tableColumns("id int"))
		l.Define(pt.SalesBlock(), pt.InSales("table", "kept", arguments...), pt.InSales("table", "gone", append(arguments, purged)...))
	}
	define()
	l.Apply()
	l.SQL("INSERT INTO kept VALUES (1)")
	l.SQL("INSERT INTO gone VALUES (1)")
	pt.Sent(t)(l.C.S3.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new("lake-data"), Key: new("sales/gone/notes.txt")}))
	acctest.Says(t, l.Fail("destroy", "-auto-approve"), "take it and its grants out of the catalog", "delete all of its data for good")
	l.Run("taint", "lakehouse_table.gone")
	acctest.Says(t, l.Fail("apply", "-auto-approve"), "Table is protected from deletion")
	l.Run("untaint", "lakehouse_table.gone")

	define(tableUnprotected)
	l.Apply()
	kept := filesIn(l, "kept/")
	acctest.Says(t, l.Destroy(), "The files of table sales.gone will be deleted")
	l.ExpectObjects("glue:table")
	if left := filesIn(l, "gone/"); len(kept) == 0 || !slices.Equal(kept, filesIn(l, "kept/")) || !slices.Equal(left, []string{"lake-data/sales/gone/notes.txt"}) {
		t.Errorf("kept had %q and has %q; gone has %q", kept, filesIn(l, "kept/"), left)
	}
}

func TestAccGlueTableOnRegisteredLocations(t *testing.T) {
	for _, hybrid := range []string{"true", "false"} {
		t.Run("hybrid="+hybrid, func(t *testing.T) {
			l := pt.NewGlueLake(t, acctest.Sandbox(t))
			define := func(columns ...string) {
				l.Define(pt.SalesBlock("grant_iam_access = "+hybrid),
					pt.Block("lf_location", "data", "location = local.location", "hybrid = "+hybrid, `role_arn = "arn:aws:iam::`+l.Account+`:role/storage"`),
					pt.InSales("table", "orders", tableColumns(columns...), tableUnprotected, purged, "depends_on = [lakehouse_lf_location.data]"),
					pt.Block("lf_grant", "read", "principals = [local.analyst]", `permissions = ["SELECT"]`,
						"target = { database = local.name, table = lakehouse_table.orders.name }"))
			}
			l.StorageRole("storage")
			define("id int")
			l.Apply()
			l.SQL("INSERT INTO orders VALUES (1)")
			define("id long", "note string")
			l.Apply()
			l.ExpectEmptyPlan()
			l.ExpectResult("analyst", "SELECT * FROM orders", "1,")
			l.Destroy()
		})
	}
}

func TestAccGlueTableGoneOrTaken(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	l.Switch("glue_rest_missing_namespace", "500")
	orders := pt.InSales("table", "orders", tableColumns("id int"), tableUnprotected, purged)
	l.Define(pt.SalesBlock(), orders)
	l.Apply()
	pt.Sent(t)(l.C.Glue.DeleteDatabase(t.Context(), &glue.DeleteDatabaseInput{Name: new("sales")}))
	l.Settle()
	acctest.Says(t, l.Apply(), "2 added")

	l.SQL("DROP TABLE orders")
	l.Table(l.Sales, "orders")
	l.Destroy("-refresh=false", "-target=lakehouse_table.orders")
	l.ExpectResult("", "SELECT count(*) FROM orders", "2")

	l.SQL("DROP TABLE orders")
	l.EmptyTable(l.Sales, "orders")
	l.Define(pt.SalesBlock(), orders, importOrders)
	acctest.Says(t, l.Fail("plan"), "sales.orders is a Hive table", "stay with hashicorp/aws")
}

func TestAccGlueTableMaintenance(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.New(t))
	define := func(arguments ...string) {
		l.Define(pt.SalesBlock(), upkeepRole, `output "jobs" { value = lakehouse_table.orders.maintenance_status }`,
			pt.InSales("table", "orders", append(arguments, tableColumns("id int"), tableUnprotected, purged)...))
	}
	optimizer := func(kind gluetypes.TableOptimizerType) *gluetypes.TableOptimizerConfiguration {
		out, err := l.C.Glue.GetTableOptimizer(t.Context(), &glue.GetTableOptimizerInput{
			CatalogId: &l.Account, DatabaseName: &l.Sales.Database, TableName: new("orders"), Type: kind,
		})
		if fault.Is(err, "EntityNotFoundException") {
			return nil
		}
		l.Must(err)
		return out.TableOptimizer.Configuration
	}
	define(`sort_by = ["id"]`, optimized(`compaction = { strategy = "auto", target_file_size_mb = 128 }, snapshots = { max_age_hours = 240, min_to_keep = 4 }, orphan_files = {}`))
	l.Apply()
	l.ExpectEmptyPlan()
	l.Settle()
	retention := optimizer("retention").RetentionConfiguration.IcebergConfiguration
	table, err := l.S.GlueTables.Read(t.Context(), tablestore.Ref{Table: l.Named("orders")}, nil, tablestore.Parts{})
	l.Must(err)
	if *retention.SnapshotRetentionPeriodInDays != 10 || *retention.NumberOfSnapshotsToRetain != 4 || !*optimizer("orphan_file_deletion").Enabled ||
		optimizer("compaction").CompactionConfiguration.IcebergConfiguration.Strategy != "sort" ||
		table.Properties()[gluetables.FileSizeProperty] != "134217728" {
		t.Errorf("the optimizers are not as declared: %+v, %v", retention, table.Properties())
	}

	define(optimized(`compaction = { strategy = "auto" }, snapshots = { max_age_hours = 48 }`))
	acctest.Says(t, l.Apply(), "set maintenance.snapshots.max_age_hours to 48", "time travel to them ends for good")
	l.ExpectEmptyPlan()
	var jobs map[string]json.RawMessage
	if l.Output("jobs", &jobs); len(jobs) != 2 || optimizer("orphan_file_deletion") != nil ||
		optimizer("compaction").CompactionConfiguration.IcebergConfiguration.Strategy != "binpack" {
		t.Errorf("the jobs are %s", jobs)
	}
	l.Destroy()
}

func TestAccGlueTableOptimizerFailsAndIsSuspended(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	l.Switch("glue_optimizers_outlive_table", "true")
	l.Define(pt.SalesBlock(), upkeepRole, `output "status" { value = lakehouse_table.orders.maintenance_status.compaction.status }`,
		pt.InSales("table", "orders", tableColumns("id int"), tableUnprotected, optimized("compaction = {}")))
	expect := func(after time.Duration, status string, says ...string) {
		t.Helper()
		l.Advance(after)
		acctest.Says(t, l.Apply("-refresh-only"), append(says, `status = "`+status+`"`)...)
	}
	l.Apply()
	l.Settle()
	// The generated policy is enough.
	expect(90*time.Minute, "succeeded")

	deny := iam.PutRolePolicyInput{RoleName: new("sales-upkeep"), PolicyName: new("deny"),
		PolicyDocument: new(`{"Version":"2012-10-17","Statement":[{"Effect":"Deny","Action":"s3:PutObject","Resource":"*"}]}`)}
	pt.Sent(t)(l.C.IAM.PutRolePolicy(t.Context(), &deny))
	expect(time.Hour, "failed")
	acctest.Says(t, l.Run("plan", "-detailed-exitcode"), "The compaction job of table sales.orders is failing", "s3:PutObject")
	expect(4*time.Hour, "suspended")

	pt.Sent(t)(l.C.IAM.DeleteRolePolicy(t.Context(), &iam.DeleteRolePolicyInput{RoleName: deny.RoleName, PolicyName: deny.PolicyName}))
	acctest.Says(t, l.Apply(), "is suspended", "set maintenance.compaction.enabled to true")
	expect(90*time.Minute, "succeeded")
	l.Destroy()
	l.ExpectObjects("glue:table_optimizer")
}

func TestAccGlueTableTakesOverOptimizers(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	define := func(arguments ...string) {
		l.Define(pt.SalesBlock(), upkeepRole, importOrders, pt.InSales("table", "orders", append(arguments, tableColumns("id string", "region string", "secret string"))...))
	}
	l.Define(pt.SalesBlock(), upkeepRole)
	l.Apply()
	l.Table(l.Sales, "orders")
	optimize := func(kind gluetypes.TableOptimizerType, c gluetypes.TableOptimizerConfiguration) {
		c.RoleArn, c.Enabled = new(l.Role("sales-upkeep")), new(true)
		l.Must(consistency.Retry(t.Context(), time.Minute, fault.AccessDenied, func(ctx context.Context) error {
			_, err := l.C.Glue.CreateTableOptimizer(ctx, &glue.CreateTableOptimizerInput{
				CatalogId: &l.Account, DatabaseName: new("sales"), TableName: new("orders"), Type: kind, TableOptimizerConfiguration: &c,
			})
			return err
		}))
		l.ResetRequests()
	}
	optimize("retention", gluetypes.TableOptimizerConfiguration{RetentionConfiguration: &gluetypes.RetentionConfiguration{
		IcebergConfiguration: &gluetypes.IcebergRetentionConfiguration{SnapshotRetentionPeriodInDays: new(int32(30)), RunRateInHours: new(int32(6))},
	}})
	define(optimized("snapshots = { max_age_hours = 720 }"))
	acctest.Says(t, l.Apply(), "1 imported, 0 added, 0 changed")
	l.ExpectWrites()

	// An import marks no table as protected, and the first update that is planned does.
	optimize("compaction", gluetypes.TableOptimizerConfiguration{})
	define(optimized("snapshots = { max_age_hours = 720 }, compaction = {}"))
	l.Apply()
	l.ExpectWrites("glueiceberg:UpdateTable")

	define(optimized("snapshots = { max_age_hours = 960 }, compaction = {}"))
	l.Apply()
	l.ExpectWrites("glue:UpdateTableOptimizer")
	out, err := l.C.Glue.GetTableOptimizer(t.Context(), &glue.GetTableOptimizerInput{CatalogId: &l.Account, DatabaseName: new("sales"), TableName: new("orders"), Type: "retention"})
	if l.Must(err); aws.ToInt32(out.TableOptimizer.Configuration.RetentionConfiguration.IcebergConfiguration.RunRateInHours) != 6 {
		t.Error("the update lost a setting that the configuration does not have")
	}
}

func TestAccDefaultCatalogRequestCounts(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	l.Write("main.tf", strings.Replace(l.Workspace.Read("main.tf"), "scratch_location", "default_tags { tags = { team = 1 } }\nscratch_location", 1))
	const after = "depends_on = [lakehouse_table.plain, lakehouse_table.kept]"
	l.Define(pt.SalesBlock(), upkeepRole,
		pt.InSales("table", "plain", tableColumns("id int")),
		pt.InSales("table", "kept", tableColumns("id int"), optimized("compaction = {}, snapshots = {}, orphan_files = {}")),
		pt.InSales("view", "one", `query = "SELECT * FROM plain"`, after),
		pt.InSales("view", "two", `query = "SELECT a.id FROM plain a JOIN plain b ON true JOIN kept ON true"`, after))
	l.Apply()
	l.Run("state", "rm", "lakehouse_service_role.upkeep")
	l.Write("lake.tf", strings.NewReplacer(upkeepRole, "", "lakehouse_service_role.upkeep.arn", strconv.Quote(l.Role("sales-upkeep"))).Replace(l.Workspace.Read("lake.tf")))
	// GetTable is for the two views and their two sources.
	l.ExpectPlanCost(map[string]int{
		"glue:GetDatabase": 1, "glue:GetTags": 1, "glueiceberg:LoadTable": 2, "glue:BatchGetTableOptimizer": 1, "glue:GetTable": 4,
	})
}

func TestAccGlueTablePurgeHeedsTheMarkOfAnotherState(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	l.Define(pt.SalesBlock(), pt.InSales("table", "orders", tableColumns("id int"), tableUnprotected, purged))
	l.Apply()
	mark := func(protected bool) {
		pt.Sent(t)(l.S.GlueTables.Update(t.Context(), tablestore.Ref{Table: l.Named("orders")}, tablestore.Edit{Protected: &protected}))
		l.Settle()
		l.ResetRequests()
	}
	mark(true)
	acctest.Says(t, l.Fail("destroy", "-auto-approve"), "Table is protected from deletion", tablestore.ProtectionProperty)
	l.ExpectWrites()

	l.ForCounting()
	mark(false)
	l.Run("destroy", "-auto-approve", "-refresh=false")
	// One load finds the files, and one makes sure just before the delete that the name is still this table's.
	if loads := l.Requests().Operations["glueiceberg:LoadTable"]; loads != 2 || len(filesIn(l, "orders/")) > 0 {
		t.Errorf("the purge took %d loads, and left %q", loads, filesIn(l, "orders/"))
	}
}

func TestAccGlueTablePurgeSparesANewcomersFiles(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	l.Define(pt.SalesBlock())
	l.Apply()
	store, ctx := l.S.GlueTables, t.Context()
	location, _ := catalog.ParseLocation(l.Location + "/orders")
	create := func(name string) (*tablestore.Table, error) {
		id, _ := iceberg.ParseType("int")
		shape := iceberg.Definition{Columns: []iceberg.Field{{Name: "id", Type: id}}}
		return store.Create(ctx, tablestore.NewTable{Table: l.Named(name), Location: location, Shape: shape})
	}

	first, err := create("orders")
	l.Must(err)
	l.Must(store.Purge(ctx, first.Ref, func() error {
		l.Must(store.Delete(ctx, first.Ref))
		if _, err := create("other"); !errors.Is(err, gluetables.ErrLocation) {
			t.Errorf("a table made among files that are being purged gives %v", err)
		}
		return nil
	}))

	second, err := create("orders")
	l.Must(err)
	l.Must(store.Purge(ctx, second.Ref, func() error {
		l.Must(l.S.Glue.DeleteTable(ctx, second.Table))
		l.SQL("CREATE TABLE orders (id int) LOCATION '%s' TBLPROPERTIES ('table_type' = 'ICEBERG')", location)
		l.SQL("INSERT INTO orders VALUES (1)")
		return store.Delete(ctx, second.Ref)
	}))
	l.ExpectResult("", "SELECT * FROM orders", "1")
	if len(filesIn(l, "orders/")) == 0 {
		t.Error("the files of the table that took the name are gone")
	}
	l.SQL("DROP TABLE orders")
}

func TestAccGlueTableLeavesAWayOut(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	l.Define(pt.SalesBlock(), pt.InSales("table", "orders", tableColumns("id int"), tableUnprotected, purged))
	l.Apply()
	l.Inject(acctest.Fault{Kind: acctest.AccessDenied, Operation: "glue:GetDatabases", Times: 9})
	acctest.Says(t, l.Fail("destroy", "-auto-approve"), "Nothing was deleted", "glue:GetDatabases")
	l.ClearFaults()

	for _, file := range filesIn(l, "orders/") {
		pt.Sent(t)(l.C.S3.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: new("lake-data"), Key: new(strings.TrimPrefix(file, "lake-data/"))}))
	}
	acctest.Says(t, l.Fail("plan"), "aws glue delete-table --database-name sales --name orders")

	l.Must(l.S.Glue.DeleteTable(t.Context(), l.Named("orders")))
	l.SQL("CREATE VIEW orders AS SELECT 1 AS n")
	l.Destroy("-target=lakehouse_table.orders")
	l.ExpectObjects("glue:table", "orders")
}

func TestAccGlueTableFileSizeMovesBetweenItsSpellings(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	asJob := optimized("compaction = { target_file_size_mb = 128 }")
	asProperty := optimized("compaction = {}") + "\n" + `properties = { "write.target-file-size-bytes" = "134217728" }`
	for _, spelling := range []string{asJob, asProperty, asJob} {
		l.Define(pt.SalesBlock(), upkeepRole, pt.InSales("table", "orders", tableColumns("id int"), spelling))
		l.Apply()
		l.ExpectEmptyPlan()
	}
}

func TestAccGlueTableIsNotMadeWhereAPurgeHasBegun(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	l.Define(pt.SalesBlock())
	l.Apply()
	store, ctx := l.S.GlueTables, t.Context()
	location, _ := catalog.ParseLocation(l.Location + "/orders")
	l.SQL("CREATE TABLE orders (id int) LOCATION '%s' TBLPROPERTIES ('table_type' = 'ICEBERG')", location)
	l.Settle()
	l.ResetRequests()

	// The purge begins while the new table's check is still asking about the old one.
	l.Inject(acctest.Fault{Kind: acctest.Latency, Operation: "glue:GetTable", LatencyMS: 2000, Times: 1})
	placed := make(chan error, 1)
	go func() {
		_, err := store.Place(ctx, l.Named("other"), location)
		placed <- err
	}()
	l.Must(consistency.Until(ctx, func(context.Context) (bool, string, error) {
		return len(placed) > 0 || l.Requests().Operations["glue:GetTables"] > 0, "no listing yet", nil
	}))
	orders := tablestore.Ref{Table: l.Named("orders")}
	l.Must(store.Purge(ctx, orders, func() error {
		l.Must(store.Delete(ctx, orders))
		l.Settle()
		if err := <-placed; !errors.Is(err, gluetables.ErrLocation) {
			t.Errorf("a place among files that are being purged gives %v", err)
		}
		return nil
	}))
}

func TestAccGlueTablePlanChecksEachCleanUp(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	define := func(jobs string) {
		l.Define(pt.SalesBlock(), upkeepRole, pt.InSales("table", "orders", tableColumns("id int"), optimized(jobs)))
	}
	define("snapshots = {}")
	l.Apply()
	l.SQL("CREATE TABLE inside (id int) LOCATION '%s/orders/inside' TBLPROPERTIES ('table_type' = 'ICEBERG')", l.Location)
	l.Settle()
	define("snapshots = {}, orphan_files = {}")
	acctest.Says(t, l.Fail("plan"), "Maintenance would delete another table's files", "where table sales.inside lies")
}

func TestAccGlueTableProtectionOfAFailedUpdateCanBeUndone(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	define := func(arguments ...string) {
		l.Define(pt.SalesBlock(), upkeepRole, pt.InSales("table", "orders", append(arguments, tableColumns("id int"))...))
	}
	define("deletion_protection = false")
	l.Apply()
	define("deletion_protection = true", optimized("snapshots = {}"))
	l.Inject(acctest.Fault{Kind: acctest.Error, Operation: "glue:CreateTableOptimizer", Status: 400, Code: "InvalidInputException"})
	l.Fail("apply", "-auto-approve")
	l.ClearFaults()
	define("deletion_protection = false")
	l.Apply()
	l.Destroy()
	l.ExpectObjects("glue:table")
}
