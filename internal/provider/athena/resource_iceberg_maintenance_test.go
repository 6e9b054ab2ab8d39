package athena_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/provider/providertest"
)

// mergedTable is a stack whose table, after CREATE TABLE AS and MERGE, has three data files.
func mergedTable(env *acctest.Env) string {
	return env.Config(`
resource "lakehouse_athena_statement" "database" {
  sql         = "CREATE DATABASE %[1]s"
  destroy_sql = "DROP DATABASE %[1]s"
}

locals { database = %[1]q }

resource "lakehouse_athena_statement" "create" {
  database    = local.database
  sql         = "CREATE TABLE orders WITH (table_type = 'ICEBERG', is_external = false, location = 's3://%[2]s/orders/') AS SELECT * FROM (VALUES (1, 10), (2, 20)) v(id, amount)"
  destroy_sql = "DROP TABLE orders"
  depends_on  = [lakehouse_athena_statement.database]
}

resource "lakehouse_athena_statement" "merge" {
  database = lakehouse_athena_statement.create.database
  sql      = <<-SQL
    MERGE INTO orders t USING (VALUES (2, 25), (3, 30)) s(id, amount) ON t.id = s.id
    WHEN MATCHED THEN UPDATE SET amount = s.amount
    WHEN NOT MATCHED THEN INSERT (id, amount) VALUES (s.id, s.amount)
  SQL
}
`, env.Name("upkeep"), env.S3Bucket("lake-data"))
}

func expectDataFiles(t *testing.T, env *acctest.Env, want int) {
	t.Helper()
	got := 0
	for pages := s3.NewListObjectsV2Paginator(env.Clients().S3, &s3.ListObjectsV2Input{Bucket: new(env.S3Bucket("lake-data")), Prefix: new("orders/data/")}); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		providertest.NoError(t, err)
		got += len(page.Contents)
	}
	if got != want {
		t.Fatalf("%d objects under data/, want %d", got, want)
	}
}

func maintenanceOf(arguments string) string {
	return fmt.Sprintf(`
resource "lakehouse_iceberg_maintenance" "orders" {
  database = local.database
  triggers = { load = lakehouse_athena_statement.merge.query_id }
  %s
}
`, arguments)
}

func TestAccIcebergMaintenance(t *testing.T) {
	env := acctest.New(t)
	w := env.Workspace(mergedTable(env))
	w.DestroyAtEnd()
	w.Write("upkeep.tf", maintenanceOf("table = \"orders\"\n optimize = {}"))
	w.Apply()
	expectDataFiles(t, env, 4)

	const both = "optimize = {}\n vacuum = { max_snapshot_age_seconds = 1 }"
	w.Write("upkeep.tf", maintenanceOf("table = \"orders\"\n "+both))
	out := w.Apply()
	acctest.Says(t, out, "Shorter retention ends time travel", "432000 seconds", "0 added, 1 changed, 0 destroyed")
	if strings.Contains(out, "Cannot confirm that VACUUM") {
		t.Errorf("the permission check did not run:\n%s", out)
	}
	expectDataFiles(t, env, 1)

	w.Write("upkeep.tf", maintenanceOf("table = \"Orders\"\n "+both)+`output "rounds" { value = lakehouse_iceberg_maintenance.orders.rounds }`)
	acctest.Says(t, w.Apply(), "0 added, 0 changed, 0 destroyed", "rounds = 2")
}

func TestAccIcebergMaintenanceRefusals(t *testing.T) {
	env := acctest.Sandbox(t)
	ctx, c := t.Context(), env.Clients()
	w := env.Workspace(mergedTable(env))
	w.Apply()

	w.Write("upkeep.tf", maintenanceOf(`table = "orders"
  catalog  = "s3tablescatalog/analytics"
  optimize = { where = "id = 1; DROP TABLE orders" }`)+"resource \"lakehouse_iceberg_maintenance\" \"idle\" {\n database = \"a\"\n table = \"b\"\n}")
	acctest.Says(t, w.Fail("plan"), "Invalid catalog", "S3 Tables", "maintenance attribute", "Invalid optimize.where", "Missing optimize or vacuum")

	w.Write("upkeep.tf", maintenanceOf("table = \"orders\"\n vacuum = { max_age_hours = 720, min_to_keep = 5 }"))
	acctest.Says(t, w.Fail("plan"), "Unsupported argument", "`max_snapshot_age_seconds`", "`min_snapshots_to_keep`")

	providertest.Sent(t)(c.Glue.CreateTable(ctx, &glue.CreateTableInput{DatabaseName: new("upkeep"), TableInput: &gluetypes.TableInput{Name: new("hive")}}))
	w.Write("upkeep.tf", maintenanceOf("table = \"hive\"\n vacuum = { min_snapshots_to_keep = length(timestamp()) }"))
	acctest.Says(t, w.Fail("plan"), "Table cannot be maintained", "upkeep.hive", "not an Iceberg table", "Retention not known until apply")

	w.Write("upkeep.tf", maintenanceOf("table = \"orders\"\n optimize = {}\n vacuum = { max_snapshot_age_seconds = 1 }\n max_rounds = 2"))
	deny := &iam.PutRolePolicyInput{RoleName: new("admin"), PolicyName: new("deny"), PolicyDocument: new(
		`{"Version":"2012-10-17","Statement":[{"Effect":"Deny","Action":"s3:DeleteObject","Resource":"arn:aws:s3:::lake-data/*"}]}`)}
	providertest.Sent(t)(c.IAM.PutRolePolicy(ctx, deny))
	for _, behaviour := range []string{"error", "silent"} {
		env.Switch("vacuum_without_delete", behaviour)
		acctest.Says(t, w.Fail("apply", "-auto-approve"), "Warning: VACUUM will be refused", "Error: VACUUM would delete nothing", "s3:DeleteObject", "explicitly denied")
	}
	providertest.Sent(t)(c.IAM.DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: deny.RoleName, PolicyName: deny.PolicyName}))
	expectDataFiles(t, env, 3)

	env.Switch("upkeep_never_finishes", "optimize")
	acctest.Says(t, w.Fail("apply", "-auto-approve"), "Maintenance unfinished", "max_rounds (2)", "work remains")
	env.Switch("upkeep_never_finishes", "none")
	env.Inject(acctest.Fault{Kind: acctest.AccessDenied, Operation: "iam:SimulatePrincipalPolicy"})
	acctest.Says(t, w.Apply(), "Cannot confirm that VACUUM may delete files", "1 added, 0 changed, 0 destroyed")
	expectDataFiles(t, env, 1)

	w.Write("upkeep.tf", `
data "lakehouse_streamlined_policy_document" "definer" {
  allow    = [{ access = "materialized_view", database = local.database, location = "s3://lake-data" }]
  glue_job = { role = "definer" }
}

resource "lakehouse_service_role" "definer" {
  name    = "definer"
  service = "glue"
  policy  = data.lakehouse_streamlined_policy_document.definer.json
}

resource "lakehouse_materialized_view" "total" {
  database         = local.database
  name             = "total"
  query            = "SELECT id, SUM(amount) AS total FROM glue_catalog.upkeep.orders GROUP BY id"
  definer_role_arn = lakehouse_service_role.definer.arn
}
`)
	w.Apply()
	w.Write("view.tf", maintenanceOf("table = \"total\"\n optimize = {}"))
	acctest.Says(t, w.Fail("plan"), "Table cannot be maintained", "upkeep.total is a materialized view", "maintenance attribute")
}

func TestAccIcebergActions(t *testing.T) {
	acctest.RequireTerraform(t, 14)
	env := acctest.New(t)
	w := env.Workspace(mergedTable(env) + `
action "lakehouse_iceberg_optimize" "orders" {
  config {
    database = local.database
    table    = "orders"
  }
}

action "lakehouse_iceberg_vacuum" "orders" {
  config {
    database                 = local.database
    table                    = "orders"
    max_snapshot_age_seconds = 1
  }
}
`)
	w.DestroyAtEnd()
	w.Apply()
	expectDataFiles(t, env, 3)
	acctest.Says(t, w.Apply("-invoke=action.lakehouse_iceberg_optimize.orders"), ".orders: round 1 of at most 20", "SUCCEEDED", "rounds: 1, bytes scanned:", "1 invoked")
	expectDataFiles(t, env, 4)
	acctest.Says(t, w.Apply("-invoke=action.lakehouse_iceberg_vacuum.orders"), "Shorter retention ends time travel", "checking s3:DeleteObject", "finished in round 1", "1 invoked")
	expectDataFiles(t, env, 1)
}
