// Package accesstest builds small lakes for tests, and finds out what a
// principal can read by querying Athena as that principal.
package accesstest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3tables"
	s3tablestypes "github.com/aws/aws-sdk-go-v2/service/s3tables/types"

	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/athena"
	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/session"
	"terraform-provider-lakehouse/internal/s3tablescatalog"
	"terraform-provider-lakehouse/internal/sqltext"
)

// Columns are those of every table that a Lake makes.
var Columns = []string{"id", "region", "secret"}

// Lake is a test's account, seen as its administrator. Its methods that make
// things are for the sandbox; those that only read work on AWS too.
type Lake struct {
	*acctest.Env
	C  *client.Clients
	LF *lakeformation.Service
	// S holds the services of C.
	S *session.Session

	t        testing.TB
	sessions map[principal.ID]*client.Clients
}

// New connects to the account. In the sandbox, queries then take no time.
func New(t testing.TB, env *acctest.Env) *Lake {
	t.Helper()
	if !acctest.Real() {
		env.Switch("query_duration", "0s")
	}
	c := env.Clients()
	s := Services(c)
	return &Lake{Env: env, C: c, LF: s.LakeFormation, S: s, t: t, sessions: map[principal.ID]*client.Clients{"": c}}
}

// Services stands for a new provider process, which shares no reads or locks with earlier ones.
func Services(c *client.Clients) *session.Session { return session.New(c, athena.Settings{}) }

// RequireNoCatalog skips a test that must make s3tablescatalog, in a real account that has one.
func RequireNoCatalog(t testing.TB, env *acctest.Env) {
	t.Helper()
	found, err := Services(env.Clients()).S3TablesCatalog.Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if found.Exists() || found.Registered {
		t.Skip("needs a Region without an S3 Tables catalog, since it would change access to every table bucket there")
	}
}

// RequireIAMMode skips a test that relies on IAM alone for S3 Tables, in a real
// account whose s3tablescatalog is in another mode. An account without one will do.
func RequireIAMMode(t testing.TB, env *acctest.Env) {
	t.Helper()
	if !acctest.Real() {
		return
	}
	found, err := Services(env.Clients()).S3TablesCatalog.Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if (found.Exists() || found.Registered) && found.Mode() != s3tablescatalog.IAM {
		t.Skipf("needs an S3 Tables catalog in iam mode, or none, and this Region's access mode is %s", found.Mode())
	}
}

// RequireOpenDefaults skips a test that needs new databases and tables to be
// open to IAM_ALLOWED_PRINCIPALS, in a real account that has turned that off.
func RequireOpenDefaults(t testing.TB, env *acctest.Env) {
	t.Helper()
	if !acctest.Real() {
		return
	}
	settings, err := Services(env.Clients()).LakeFormation.Settings(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	// AWS allows only ALL for IAM_ALLOWED_PRINCIPALS in these lists.
	if len(settings.CreateDatabaseDefaultPermissions) == 0 || len(settings.CreateTableDefaultPermissions) == 0 {
		t.Skip("needs data lake settings that grant new databases and tables to IAM_ALLOWED_PRINCIPALS")
	}
}

// Must fails the test on an error.
func (l *Lake) Must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// Switches sets those of the settings that read "name=value". The others only name a test case.
func (l *Lake) Switches(settings ...string) {
	l.t.Helper()
	for _, setting := range settings {
		if name, value, ok := strings.Cut(setting, "="); ok {
			l.Switch(name, value)
		}
	}
}

// Principal is the ARN of a role.
func (l *Lake) Principal(role string) principal.ID {
	return principal.ID(l.Role(role))
}

// Allow is a policy statement.
func Allow(resource string, actions ...string) string {
	return fmt.Sprintf(`{"Effect":"Allow","Resource":%q,"Action":["%s"]}`, resource, strings.Join(actions, `","`))
}

// RunsQueries is the statements that let a role use Athena, whatever it may read.
var RunsQueries = Allow("*", "athena:*") + "," + Allow("arn:aws:s3:::scratch*", "s3:*")

// NewRole makes a role that the administrator and Lake Formation may assume.
func (l *Lake) NewRole(name string, statements ...string) principal.ID {
	l.t.Helper()
	trust := fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":["sts:AssumeRole","sts:SetContext","sts:SetSourceIdentity"],`+
		`"Principal":{"AWS":%q,"Service":"lakeformation.amazonaws.com"}}]}`, l.Account)
	_, err := l.C.IAM.CreateRole(l.t.Context(), &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: &trust})
	l.Must(err)
	if len(statements) > 0 {
		document := `{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + `]}`
		_, err = l.C.IAM.PutRolePolicy(l.t.Context(), &iam.PutRolePolicyInput{RoleName: &name, PolicyName: &name, PolicyDocument: &document})
		l.Must(err)
	}
	return l.Principal(name)
}

// StorageRole makes a role to register locations with, and returns its ARN.
func (l *Lake) StorageRole(name string) string {
	l.t.Helper()
	return string(l.NewRole(name, Allow("*", "s3:*", "s3tables:*")))
}

// Bucket makes a table bucket.
func (l *Lake) Bucket(name string) catalog.ID {
	l.t.Helper()
	_, err := l.C.S3Tables.CreateTableBucket(l.t.Context(), &s3tables.CreateTableBucketInput{Name: &name})
	l.Must(err)
	return catalog.ID{Account: l.Account, Bucket: name}
}

// Database makes a database, or a table bucket's namespace.
func (l *Lake) Database(id catalog.ID, name string) lakeformation.Target {
	l.t.Helper()
	var err error
	if id.IsS3Tables() {
		_, err = l.C.S3Tables.CreateNamespace(l.t.Context(), &s3tables.CreateNamespaceInput{TableBucketARN: aws.String(l.BucketARN(id)), Namespace: []string{name}})
	} else {
		_, err = l.C.Glue.CreateDatabase(l.t.Context(), &glue.CreateDatabaseInput{DatabaseInput: &gluetypes.DatabaseInput{Name: &name}})
	}
	l.Must(err)
	return lakeformation.DatabaseTarget(id, name)
}

// EmptyTable makes a table without going through Athena.
func (l *Lake) EmptyTable(database lakeformation.Target, name string) lakeformation.Target {
	l.t.Helper()
	var err error
	if database.Catalog.IsS3Tables() {
		var schema s3tablestypes.IcebergSchema
		for _, column := range Columns {
			schema.Fields = append(schema.Fields, s3tablestypes.SchemaField{Name: &column, Type: aws.String("string")})
		}
		_, err = l.C.S3Tables.CreateTable(l.t.Context(), &s3tables.CreateTableInput{
			TableBucketARN: aws.String(l.BucketARN(database.Catalog)), Namespace: &database.Database, Name: &name, Format: s3tablestypes.OpenTableFormatIceberg,
			Metadata: &s3tablestypes.TableMetadataMemberIceberg{Value: s3tablestypes.IcebergMetadata{Schema: &schema}},
		})
	} else {
		storage := &gluetypes.StorageDescriptor{Location: aws.String("s3://lake-data/" + database.Database + "/" + name)}
		for _, column := range Columns {
			storage.Columns = append(storage.Columns, gluetypes.Column{Name: &column, Type: aws.String("string")})
		}
		_, err = l.C.Glue.CreateTable(l.t.Context(), &glue.CreateTableInput{DatabaseName: &database.Database, TableInput: &gluetypes.TableInput{Name: &name, StorageDescriptor: storage}})
	}
	l.Must(err)
	return lakeformation.TableTarget(catalog.Table{Catalog: database.Catalog, Database: database.Database, Name: name})
}

// Table makes a table with two rows, one in the region eu and one in us.
func (l *Lake) Table(database lakeformation.Target, name string) lakeformation.Target {
	l.t.Helper()
	if database.Catalog.IsS3Tables() {
		l.EmptyTable(database, name)
	} else {
		l.Exec(database, fmt.Sprintf("CREATE TABLE %s (id string, region string, secret string) LOCATION 's3://lake-data/%s/%s' TBLPROPERTIES ('table_type' = 'ICEBERG')",
			name, database.Database, name))
	}
	l.Exec(database, "INSERT INTO "+name+" VALUES ('1', 'eu', 'a'), ('2', 'us', 'b')")
	return lakeformation.TableTarget(catalog.Table{Catalog: database.Catalog, Database: database.Database, Name: name})
}

func (l *Lake) runner(c *client.Clients) athena.Runner {
	return athena.New(c, athena.Settings{Workgroup: "primary", OutputLocation: "s3://" + l.S3Bucket("scratch") + "/athena/"})
}

// Exec runs a statement in the target's database, as the administrator.
func (l *Lake) Exec(in lakeformation.Target, sql string) {
	l.t.Helper()
	_, err := l.runner(l.C).Run(l.t.Context(), athena.Statement{Catalog: in.Catalog, Database: in.Database, SQL: sql})
	l.Must(err)
}

// Grant makes one grant.
func (l *Lake) Grant(p principal.ID, target lakeformation.Target, permissions ...lakeformation.Permission) {
	l.t.Helper()
	l.Must(l.LF.Grant(l.t.Context(), []lakeformation.Grant{{Principal: p, Target: target, Permissions: permissions}}))
}

// Grants prints every grant on a database or table.
func (l *Lake) Grants(on lakeformation.Target) string {
	l.t.Helper()
	grants, err := l.LF.GrantsOn(l.t.Context(), on)
	l.Must(err)
	return fmt.Sprint(lakeformation.Merge(grants))
}

// Query runs a query as a role, or as the administrator if p is empty. ok is false if the role was refused; any other failure fails the test.
func (l *Lake) Query(p principal.ID, in lakeformation.Target, sql string) (result athena.Result, ok bool) {
	l.t.Helper()
	if l.sessions[p] == nil {
		l.sessions[p] = l.ClientsAs(string(p))
	}
	result, err := l.runner(l.sessions[p]).Query(l.t.Context(), athena.Statement{Catalog: in.Catalog, Database: in.Database, SQL: sql}, 100)
	if err != nil && !refused(err) {
		l.t.Fatalf("%s as %s: %v", sql, p, err)
	}
	return result, err == nil
}

func refused(err error) bool {
	failure, failed := errors.AsType[*athena.Failure](err)
	if !failed {
		return fault.AccessDenied(err)
	}
	message := strings.ToLower(failure.Message)
	for _, sign := range []string{"insufficient", "not authorized", "denied", "no accessible columns", "_not_found"} {
		if strings.Contains(message, sign) {
			return true
		}
	}
	return false
}

// Read is Query for all that a role can see of a table.
func (l *Lake) Read(p principal.ID, table lakeformation.Target) (result athena.Result, ok bool) {
	l.t.Helper()
	return l.Query(p, table, "SELECT * FROM "+sqltext.DoubleQuotes(table.Table))
}

// ExpectRows checks how many rows a role reads from a table. None means that it is refused.
// On real AWS it tries for two minutes, since changes to IAM take time to spread.
func (l *Lake) ExpectRows(role string, table lakeformation.Target, want int) {
	l.t.Helper()
	var patience time.Duration
	if acctest.Real() {
		patience = 2 * time.Minute
	}
	err := consistency.Retry(l.t.Context(), patience, func(error) bool { return true }, func(context.Context) error {
		if result, ok := l.Read(l.Principal(role), table); len(result.Rows) != want || ok != (want > 0) {
			return fmt.Errorf("%s reads %d rows of %s (allowed: %t), want %d", role, len(result.Rows), table, ok, want)
		}
		return nil
	})
	if err != nil {
		l.t.Error(err)
	}
}

// Open lists the databases and tables that the sandbox has granted to IAM_ALLOWED_PRINCIPALS, among those whose names hold text.
func (l *Lake) Open(text string) (open []string) {
	l.t.Helper()
	for _, grant := range l.Inventory()["lakeformation:grant"] {
		if strings.HasPrefix(grant, string(principal.IAMAllowed)) && strings.Contains(grant, text) {
			open = append(open, grant)
		}
	}
	return open
}

// Large makes a table bucket that is as costly to evaluate as its size allows:
// it is registered in hybrid mode, a grant depends on tags, and each role's
// policy lets it read one namespace by a condition. It returns the bucket's catalog.
func (l *Lake) Large(namespaces, tablesEach, roles int) lakeformation.Target {
	l.t.Helper()
	ctx := l.t.Context()
	l.Must(l.S.S3TablesCatalog.Create(ctx, s3tablescatalog.Status{}, s3tablescatalog.IAM, ""))
	bucket := l.Bucket("large")
	for n := range namespaces {
		namespace := l.Database(bucket, fmt.Sprint("ns", n))
		for i := range tablesEach {
			l.EmptyTable(namespace, fmt.Sprintf("table_%04d", i))
		}
	}
	for i := range roles {
		l.NewRole(fmt.Sprintf("team_%03d", i), Allow("*", "glue:Get*", "lakeformation:GetDataAccess"), fmt.Sprintf(
			`{"Effect":"Allow","Action":"s3tables:Get*","Resource":"*","Condition":{"StringEquals":{"s3tables:namespace":"ns%d"}}}`, i%namespaces))
	}
	l.Must(l.LF.Register(ctx, lakeformation.Registration{ARN: l.BucketARN(bucket), RoleARN: l.StorageRole("registration"), Hybrid: true, WithFederation: true}))
	l.Must(l.LF.CreateTag(ctx, "level", []string{"low"}))
	l.Grant(l.Principal("analyst"), lakeformation.Target{
		Kind: lakeformation.KindTagPolicy, Catalog: l.Default(), ResourceType: lakeformation.KindTable, Tags: lakeformation.Expression{"level": {"low"}},
	}, lakeformation.Select)
	return lakeformation.CatalogTarget(bucket)
}
