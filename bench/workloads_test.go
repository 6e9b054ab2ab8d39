//go:build bench

package bench

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation"
	lftypes "github.com/aws/aws-sdk-go-v2/service/lakeformation/types"
	"github.com/aws/aws-sdk-go-v2/service/s3tables"

	"terraform-provider-lakehouse/internal/acctest"
)

// workload is one job, written for both providers. In each text, %[1]d is the size and %[2]s the account.
type workload struct {
	name  string
	sizes []int
	// maxPlanRequests is our budget for an empty plan.
	maxPlanRequests func(size int) int
	prepare         func(t *testing.T, env *acctest.Env, size int)
	ours, peer      string
	// floor is what Terraform itself spends on as many resources, with no plugin.
	floor string
}

// Each grant is on a database of its own, so no listing of one resource can serve two.
var grants = workload{
	name:            "grants",
	sizes:           []int{1, 100, 1000},
	maxPlanRequests: func(int) int { return 20 },
	prepare:         governedDatabases,
	ours: `resource "lakehouse_lf_grant" "this" {
  count       = %[1]d
  principals  = ["arn:aws:iam::%[2]s:role/analyst"]
  target      = { database = "db_${count.index}" }
  permissions = ["DESCRIBE"]
}`,
	peer: `resource "aws_lakeformation_permissions" "this" {
  count       = %[1]d
  principal   = "arn:aws:iam::%[2]s:role/analyst"
  permissions = ["DESCRIBE"]
  database {
    name = "db_${count.index}"
  }
}`,
	floor: `resource "terraform_data" "this" {
  count = %[1]d
  input = "%[2]s-${count.index}"
}`,
}

var (
	tables     = tablesOf("tables", `[["id", "long"], ["customer", "string"], ["day", "date"]]`, 1, 100, 1000)
	wideTables = tablesOf("wide tables", `[for i in range(30) : ["c_${i}", ["long", "string", "date"][i %% 3]]]`, 100)
)

// tablesOf takes an expression for a list of columns, each a name and a type.
func tablesOf(name, columns string, sizes ...int) workload {
	locals := "locals {\n  columns = [for c in " + columns + " : { name = c[0], type = c[1] }]\n}\n"
	return workload{
		name:            name,
		sizes:           sizes,
		maxPlanRequests: func(size int) int { return 3*size + 1 },
		prepare:         namespace,
		ours: locals + `resource "lakehouse_table" "this" {
  count     = %[1]d
  bucket    = "arn:aws:s3tables:us-east-1:%[2]s:bucket/bench"
  namespace = "sales"
  name      = "t_${count.index}"
  columns   = local.columns
}`,
		peer: locals + `resource "aws_s3tables_table" "this" {
  count            = %[1]d
  table_bucket_arn = "arn:aws:s3tables:us-east-1:%[2]s:bucket/bench"
  namespace        = "sales"
  name             = "t_${count.index}"
  format           = "ICEBERG"
  metadata {
    iceberg {
      schema {
        dynamic "field" {
          for_each = local.columns
          content {
            name = field.value.name
            type = field.value.type
          }
        }
      }
    }
  }
}`,
		floor: locals + `resource "terraform_data" "this" {
  count = %[1]d
  input = { name = "%[2]s-${count.index}", columns = local.columns }
}`,
	}
}

var glueTables = workload{
	name:            "Glue tables",
	sizes:           []int{100},
	maxPlanRequests: func(size int) int { return size + 1 },
	ours: `resource "lakehouse_table" "this" {
  count    = %[1]d
  database = "default"
  name     = "t_${count.index}"
  location = "s3://lake-data/%[2]s/t_${count.index}"
  columns  = [{ name = "id", type = "bigint" }, { name = "customer", type = "string" }, { name = "day", type = "date" }]
}`,
	peer: `resource "aws_glue_catalog_table" "this" {
  count         = %[1]d
  database_name = "default"
  name          = "t_${count.index}"
  table_type    = "EXTERNAL_TABLE"
  open_table_format_input {
    iceberg_input {
      metadata_operation = "CREATE"
    }
  }
  storage_descriptor {
    location = "s3://lake-data/%[2]s/t_${count.index}"
    dynamic "columns" {
      for_each = [["id", "bigint"], ["customer", "string"], ["day", "date"]]
      content {
        name = columns.value[0]
        type = columns.value[1]
      }
    }
  }
  # Glue adds parameters of its own to each column, which would never plan empty.
  lifecycle {
    ignore_changes = [storage_descriptor]
  }
}`,
	floor: tables.floor,
}

var columns = workload{
	name:    "columns in each of 5 tables",
	prepare: namespace,
	ours: `resource "lakehouse_table" "this" {
  count     = 5
  bucket    = "arn:aws:s3tables:us-east-1:%[2]s:bucket/bench"
  namespace = "sales"
  name      = "t_${count.index}"
  columns   = [for i in range(%[1]d) : { name = "c_${i}", type = "string" }]
}`,
}

var principals = workload{
	name: "principals of one grant",
	prepare: func(t *testing.T, env *acctest.Env, size int) {
		governedDatabases(t, env, 1)
		c := env.Clients()
		trust := fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"AWS":%q}}]}`, env.Account)
		for i := range size {
			_, err := c.IAM.CreateRole(t.Context(), &iam.CreateRoleInput{RoleName: aws.String(fmt.Sprint("r", i)), AssumeRolePolicyDocument: &trust})
			must(t, err)
		}
	},
	ours: `resource "lakehouse_lf_grant" "this" {
  principals  = [for i in range(%[1]d) : "arn:aws:iam::%[2]s:role/r${i}"]
  target      = { database = "db_0" }
  permissions = ["DESCRIBE"]
}`,
}

// governedDatabases have no IAM_ALLOWED_PRINCIPALS, with which the peer's plan is never empty.
func governedDatabases(t *testing.T, env *acctest.Env, size int) {
	c := env.Clients()
	current, err := c.LakeFormation.GetDataLakeSettings(t.Context(), &lakeformation.GetDataLakeSettingsInput{})
	must(t, err)
	settings := current.DataLakeSettings
	settings.CreateDatabaseDefaultPermissions, settings.CreateTableDefaultPermissions = []lftypes.PrincipalPermissions{}, []lftypes.PrincipalPermissions{}
	_, err = c.LakeFormation.PutDataLakeSettings(t.Context(), &lakeformation.PutDataLakeSettingsInput{DataLakeSettings: settings})
	must(t, err)
	for i := range size {
		_, err := c.Glue.CreateDatabase(t.Context(), &glue.CreateDatabaseInput{DatabaseInput: &gluetypes.DatabaseInput{Name: aws.String(fmt.Sprint("db_", i))}})
		must(t, err)
	}
}

func namespace(t *testing.T, env *acctest.Env, _ int) {
	c := env.Clients()
	bucket, err := c.S3Tables.CreateTableBucket(t.Context(), &s3tables.CreateTableBucketInput{Name: aws.String("bench")})
	must(t, err)
	_, err = c.S3Tables.CreateNamespace(t.Context(), &s3tables.CreateNamespaceInput{TableBucketARN: bucket.Arn, Namespace: []string{"sales"}})
	must(t, err)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
