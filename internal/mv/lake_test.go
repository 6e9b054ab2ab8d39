package mv_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/athena"
	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/catalog"
	lf "terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/policy"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/roles"
	"terraform-provider-lakehouse/internal/s3tables"
	"terraform-provider-lakehouse/internal/s3tablescatalog"
)

func TestMain(m *testing.M) { acctest.Main(m) }

const (
	totalsQuery = "SELECT customer, SUM(amount) AS total FROM CATALOG.sales.orders GROUP BY customer"
	countsQuery = "SELECT customer, COUNT(*) AS orders FROM CATALOG.sales.orders GROUP BY customer"
	totalsRows  = "c1 30, c2 5"
	countsRows  = "c1 2, c2 1"
)

type lakeKind string

const (
	s3Tables         lakeKind = "S3 Tables"
	governedS3Tables lakeKind = "S3 Tables under Lake Formation"
	generalBucket    lakeKind = "general bucket"
	governedBucket   lakeKind = "general bucket under Lake Formation"
)

func (k lakeKind) general() bool  { return k == generalBucket || k == governedBucket }
func (k lakeKind) governed() bool { return k == governedS3Tables || k == governedBucket }

var salesFolder = catalog.Location{Bucket: "lake-data", Prefix: "sales"}

// lake is an account with tables sales.orders and sales.secrets, and a definer
// that has nothing but the generated policy.
type lake struct {
	*acctest.Env
	t       *testing.T
	kind    lakeKind
	view    catalog.Table
	definer string
	scratch catalog.Location
	consent access.Consent
}

func newLake(t *testing.T, kind lakeKind, switches ...string) *lake {
	t.Helper()
	env := acctest.Account(t)
	l := &lake{Env: env, t: t, kind: kind, scratch: catalog.Location{Bucket: "scratch", Prefix: "glue"}}
	l.view = catalog.Table{Catalog: catalog.ID{Account: env.Account}, Database: "sales", Name: "totals"}
	usual := []string{"job_duration=10ms", "query_duration=0s", "refresh_duration=10ms", "job_checks_default_database=true"}
	for _, setting := range append(usual, switches...) {
		name, value, _ := strings.Cut(setting, "=")
		env.Switch(name, value)
	}
	c, ctx := env.Clients(), t.Context()
	storage := func(string) string { return "" }
	if kind.general() {
		_, err := l.athena(c).Run(ctx, athena.Statement{Catalog: l.view.Catalog, SQL: "CREATE DATABASE sales LOCATION 's3://lake-data/sales'"})
		l.must(err)
		storage = func(table string) string { return "LOCATION 's3://lake-data/sales/" + table + "' " }
	} else {
		l.view.Catalog.Bucket = "lake"
		mode, registrar := s3tablescatalog.IAM, ""
		if kind == governedS3Tables {
			mode, registrar = s3tablescatalog.LakeFormation, l.role("registrar", roles.LakeFormation, policy.Intent{Allow: []policy.Allow{{Access: policy.LakeFormationRole, Catalog: l.view.Catalog}}})
		}
		found, err := accesstest.Services(c).S3TablesCatalog.Read(ctx)
		l.must(err)
		l.must(accesstest.Services(c).S3TablesCatalog.Create(ctx, found, mode, registrar))
		l.must(s3tables.NewBuckets(c).Create(ctx, l.view.Catalog, s3tables.BucketSettings{}, func() {}))
		l.must(s3tables.NewBuckets(c).CreateNamespace(ctx, l.view.Catalog, "sales"))
	}
	l.definer = l.definerRole("definer")
	if kind == governedS3Tables {
		for _, principal := range []string{l.definer, l.Role("admin")} {
			l.grant(principal, lf.DatabaseTarget(l.view.Catalog, "sales"), lf.CreateTable)
		}
	}
	for _, table := range []string{"orders", "secrets"} {
		l.sql("CREATE TABLE " + table + " (customer string, amount int) " + storage(table) + "TBLPROPERTIES ('table_type' = 'ICEBERG')")
	}
	if kind == governedS3Tables {
		l.grant(l.definer, l.target("orders"), lf.Select)
		l.grant(l.Role("admin"), l.target("orders"), lf.Select, lf.Insert)
	}
	l.sql("INSERT INTO orders VALUES ('c1', 10), ('c1', 20), ('c2', 5)")
	if kind == governedBucket {
		l.registerBucket()
	}
	return l
}

// registerBucket hands the database's folder, its defaults and its orders to Lake Formation.
func (l *lake) registerBucket() {
	l.t.Helper()
	c, ctx, folder := l.Clients(), l.t.Context(), salesFolder.ARN(l.Partition)
	registrar := l.role("registrar", roles.LakeFormation, policy.Intent{Allow: []policy.Allow{{Access: policy.LakeFormationRole, Catalog: l.view.Catalog, Location: &salesFolder}}})
	l.must(accesstest.Services(c).LakeFormation.Register(ctx, lf.Registration{ARN: folder, RoleARN: registrar}))
	_, err := c.Glue.UpdateDatabase(ctx, &glue.UpdateDatabaseInput{Name: &l.view.Database, DatabaseInput: &types.DatabaseInput{
		Name: &l.view.Database, LocationUri: new(salesFolder.String()), CreateTableDefaultPermissions: []types.PrincipalPermissions{},
	}})
	l.must(err)
	l.enforce("orders")
	l.grant(l.definer, lf.DatabaseTarget(l.view.Catalog, "sales"), lf.CreateTable)
	l.grant(l.definer, lf.Target{Kind: lf.KindLocation, Catalog: l.view.Catalog, Location: folder}, lf.DataLocationAccess)
	l.grant(l.Role("admin"), l.target("orders"), lf.Select, lf.Insert)
}

func (l *lake) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *lake) role(name string, service roles.Service, intent policy.Intent, edits ...string) string {
	l.t.Helper()
	intent.Scope = l.Scope
	document, _, err := policy.Generate(intent)
	l.must(err)
	role := roles.Role{Name: name, Path: "/", Trusts: []roles.Service{service}, Inline: strings.NewReplacer(edits...).Replace(document.JSON())}
	manager := roles.New(l.Clients())
	l.must(manager.Create(l.t.Context(), role))
	return manager.ARN(role)
}

// definerRole makes a role with the generated policy, after the old, new pairs of edits.
func (l *lake) definerRole(name string, edits ...string) string {
	l.t.Helper()
	var location *catalog.Location
	if l.kind.general() {
		location = &salesFolder
	}
	return l.role(name, roles.Glue, policy.Intent{
		LakeFormation: l.kind.governed(),
		GlueJob:       &policy.GlueJob{Role: name, Scratch: &l.scratch},
		Allow: []policy.Allow{
			{Access: policy.Read, Catalog: l.view.Catalog, Database: "sales", Tables: []string{"orders", "secrets"}, Location: location},
			{Access: policy.MaterializedView, Catalog: l.view.Catalog, Database: "sales", Tables: []string{"totals"}, Location: location},
		},
	}, edits...)
}

func (l *lake) spec(query string) mv.Spec {
	l.t.Helper()
	parsed, err := mv.ParseQuery(strings.ReplaceAll(query, "CATALOG", l.view.Catalog.Spark()))
	l.must(err)
	return mv.Spec{View: l.view, Query: parsed, Definer: l.definer, Scratch: l.scratch, Glue: mv.DefaultGlueVersion, Consent: l.consent}
}

// views stands for a new provider process on each call.
func (l *lake) views() *mv.Service { return accesstest.Services(l.Clients()).MaterializedViews }

func (l *lake) create(query string) mv.Outcome {
	l.t.Helper()
	outcome, err := l.views().Create(l.t.Context(), l.spec(query))
	l.must(err)
	return outcome
}

func (l *lake) update(from, to mv.Spec) mv.Outcome {
	l.t.Helper()
	outcome, err := l.views().Update(l.t.Context(), from, to, false)
	l.must(err)
	return outcome
}

func (l *lake) athena(c *client.Clients) athena.Runner {
	return athena.New(c, athena.Settings{OutputLocation: "s3://scratch/athena/"})
}

func (l *lake) sql(statement string) {
	l.t.Helper()
	_, err := l.athena(l.Clients()).Run(l.t.Context(), athena.Statement{Catalog: l.view.Catalog, Database: "sales", SQL: statement})
	l.must(err)
}

// rows is the view as a role reads it, or "denied".
func (l *lake) rows(role string) string {
	l.t.Helper()
	result, err := l.athena(l.ClientsAs(l.Role(role))).Query(l.t.Context(),
		athena.Statement{Catalog: l.view.Catalog, Database: "sales", SQL: "SELECT * FROM totals ORDER BY 1"}, 10)
	if err != nil && (strings.Contains(err.Error(), "Lake Formation") || strings.Contains(err.Error(), "accessible")) {
		return "denied"
	}
	l.must(err)
	var rows []string
	for _, row := range result.Rows {
		rows = append(rows, strings.Join(aws.ToStringSlice(row[:2]), " "))
	}
	return strings.Join(rows, ", ")
}

func (l *lake) expectRows(role, want string) {
	l.t.Helper()
	if got := l.rows(role); got != want {
		l.t.Errorf("%s reads %q; want %q", role, got, want)
	}
}

func (l *lake) target(table string) lf.Target {
	return lf.TableTarget(catalog.Table{Catalog: l.view.Catalog, Database: "sales", Name: table})
}

func (l *lake) grant(holder string, target lf.Target, permissions ...lf.Permission) {
	l.t.Helper()
	l.must(accesstest.Services(l.Clients()).LakeFormation.Grant(l.t.Context(), []lf.Grant{{Principal: principal.ID(holder), Target: target, Permissions: permissions}}))
}

// enforce leaves a table to Lake Formation alone, and lets the definer read it if it is a source.
func (l *lake) enforce(table string) {
	l.t.Helper()
	if table != l.view.Name {
		l.grant(l.definer, l.target(table), lf.Select)
	}
	l.must(accesstest.Services(l.Clients()).LakeFormation.Revoke(l.t.Context(), []lf.Grant{{Principal: principal.IAMAllowed, Target: l.target(table), Permissions: lf.Permissions{lf.All}}}))
}

// formation stands for Lake Formation as a new provider process sees it, on each call.
func (l *lake) formation() *lf.Service { return accesstest.Services(l.Clients()).LakeFormation }

func (l *lake) selectOn(table, role string) []lf.Grant {
	return []lf.Grant{{Principal: principal.ID(l.Role(role)), Target: l.target(table), Permissions: lf.Permissions{lf.Select}}}
}

// tier is that tag on a table or some of its columns, or on the database if there is no table.
func (l *lake) tier(value, table string, columns ...string) []lf.Assignment {
	target := l.target(table)
	if table == "" {
		target = lf.DatabaseTarget(l.view.Catalog, "sales")
	} else if len(columns) > 0 {
		target.Kind, target.Columns = lf.KindColumns, columns
	}
	return []lf.Assignment{{Target: target, Tags: map[string]string{"tier": value}}}
}

// govern gives the view grants, an opt-in, a tag and a column's tag.
func (l *lake) govern() {
	l.t.Helper()
	ctx, service, view := l.t.Context(), accesstest.Services(l.Clients()).LakeFormation, l.target("totals")
	l.grant(l.Role("analyst"), view, lf.Select, lf.Describe)
	l.grant(l.Role("admin"), view, lf.Select)
	l.must(service.OptIn(ctx, []lf.OptIn{{Principal: principal.ID(l.Role("etl")), Target: view}}))
	l.createTag("tier", "gold", "pii")
	column := view
	column.Kind, column.Columns = lf.KindColumns, []string{"customer"}
	l.must(service.Assign(ctx, []lf.Assignment{{Target: view, Tags: map[string]string{"tier": "gold"}}, {Target: column, Tags: map[string]string{"tier": "pii"}}}))
}

func (l *lake) createTag(key string, values ...string) {
	l.t.Helper()
	_, err := l.Clients().LakeFormation.CreateLFTag(l.t.Context(), &lakeformation.CreateLFTagInput{TagKey: &key, TagValues: values})
	l.must(err)
}

// access is every grant, opt-in and tag assignment in the account.
func (l *lake) access() string {
	objects := l.Inventory()
	return strings.Join(slices.Concat(objects["lakeformation:grant"], objects["lakeformation:optin"], objects["lakeformation:tag_assignment"]), "\n")
}

func (l *lake) expectAccess(want string) {
	l.t.Helper()
	if got := l.access(); got != want {
		l.t.Errorf("access is\n%s\nwant\n%s", got, want)
	}
}

func (l *lake) expectTidy() {
	l.t.Helper()
	objects := l.Inventory()
	scripts := slices.DeleteFunc(objects["s3:object"], func(key string) bool { return !strings.HasSuffix(key, ".py") })
	if left := slices.Concat(objects["glue:job"], objects["glue:active_run"], scripts); len(left) > 0 {
		l.t.Errorf("left behind: %v", left)
	}
}

// expectRuns counts refreshes, or the statements of job runs.
func (l *lake) expectRuns(kind string, want int) {
	l.t.Helper()
	if runs := l.History()[kind]; len(runs) != want {
		l.t.Errorf("%d runs of kind %s; want %d: %q", len(runs), kind, want, runs)
	}
}

// after returns a Service that calls do once it has sent the operation.
func (l *lake) after(operation string, do func()) *mv.Service {
	settings := l.Settings()
	settings.Observe = func(_ context.Context, a client.Attempt) {
		if strings.HasSuffix(a.Operation, " "+operation) {
			do()
		}
	}
	return accesstest.Services(l.Connect(settings)).MaterializedViews
}

// faultyOnceJobStarts returns a Service that meets the fault only when it is too late to keep the old view.
func (l *lake) faultyOnceJobStarts(f acctest.Fault) *mv.Service {
	return l.after("StartJobRun", func() { l.Inject(f) })
}

// killedAt runs do as a process that dies, with no clean-up, right after its
// nth write. It reports false if do ends before that.
func (l *lake) killedAt(n int32, do func(*mv.Service)) bool {
	dead, ended := make(chan struct{}), make(chan struct{})
	var writes atomic.Int32
	settings := l.Settings()
	settings.Observe = func(_ context.Context, a client.Attempt) {
		_, operation, _ := strings.Cut(a.Operation, " ")
		read := slices.ContainsFunc([]string{"Get", "List", "Describe", "Simulate"}, func(verb string) bool { return strings.HasPrefix(operation, verb) })
		if !read && writes.Add(1) == n {
			close(dead)
		}
		if writes.Load() >= n {
			select {}
		}
	}
	service := accesstest.Services(l.Connect(settings)).MaterializedViews
	go func() {
		defer close(ended)
		do(service)
	}()
	select {
	case <-dead:
		return true
	case <-ended:
		return false
	case <-time.After(time.Minute):
		l.t.Fatal("the change neither ended nor reached the write")
		return false
	}
}

func expectError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want %q", phrases)
	}
	acctest.Says(t, err.Error(), phrases...)
}

func expectWarnings(t *testing.T, warnings []mv.Warning, summaries ...string) {
	t.Helper()
	if !slices.EqualFunc(warnings, summaries, func(w mv.Warning, summary string) bool { return strings.Contains(w.Summary, summary) }) {
		t.Errorf("warnings are %v; want %q", warnings, summaries)
	}
}
