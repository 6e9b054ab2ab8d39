package views_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	pt "terraform-provider-lakehouse/internal/provider/providertest"
	"terraform-provider-lakehouse/internal/view"
)

// ordersBlock declares the table orders with the columns, written as in a struct, and two rows.
func ordersBlock(columns string, arguments ...string) string {
	var list []string
	for column := range strings.SplitSeq(columns, ", ") {
		name, kind, _ := strings.Cut(column, " ")
		list = append(list, fmt.Sprintf("{ name = %q, type = %q }", name, kind))
	}
	arguments = append(arguments, "columns = ["+strings.Join(list, ", ")+"]", "deletion_protection = false", "purge_on_destroy = true")
	return pt.InSales("table", "orders", arguments...) + pt.Block("athena_statement", "rows",
		"database = lakehouse_table.orders.database", `sql = "INSERT INTO orders (id, region, email) VALUES (1, 'eu', 'a'), (2, 'us', 'b')"`)
}

const (
	ordersColumns = "id int, region string, email string"
	asDefiner     = `security = "definer"`
	// governed lets a Data Catalog view read orders.
	governed = `
resource "lakehouse_service_role" "storage" {
  name    = "${local.name}-storage"
  service = "lakeformation"
  policy  = data.lakehouse_streamlined_policy_document.storage.json
}
data "lakehouse_streamlined_policy_document" "storage" {
  allow = [{ access = "lake_formation_role", location = local.location }]
}
resource "lakehouse_lf_location" "data" {
  location   = local.location
  role_arn   = lakehouse_service_role.storage.arn
  depends_on = [lakehouse_athena_statement.rows]
}`
	definerRole = `
resource "lakehouse_service_role" "definer" {
  name    = "${local.name}-definer"
  service = "view_definer"
  policy = jsonencode({ Version = "2012-10-17", Statement = [{
    Effect = "Allow", Resource = "*", Action = ["glue:*", "athena:*", "s3:*", "lakeformation:GetDataAccess", "iam:PassRole"]
  }] })
}
resource "lakehouse_lf_grant" "definer" {
  principals  = [lakehouse_service_role.definer.arn]
  target      = { database = local.name, table = lakehouse_table.orders.name }
  permissions = ["SELECT"]
  grantable   = ["SELECT"]
}
resource "lakehouse_lf_grant" "creates" {
  principals  = [lakehouse_service_role.definer.arn]
  target      = { database = lakehouse_database.sales.name }
  permissions = ["CREATE_TABLE"]
}`
)

func plainView(label, query string, arguments ...string) string {
	return pt.InSales("view", label, append(arguments, `query = "`+query+`"`, "depends_on = [lakehouse_table.orders]")...)
}

func analystReads(table string) string {
	return pt.Block("lf_grant", "read_"+strings.Split(table, ".")[1], "principals = [local.analyst]", `permissions = ["SELECT"]`,
		"target = { database = local.name, table = lakehouse_"+table+".name }")
}

// viewKinds holds, for each way that a view is written, what it needs and its arguments.
var viewKinds = map[string]struct {
	needs     string
	arguments []string
}{
	"invoker":     {analystReads("table.orders"), []string{`description = "it's <b>"`, "depends_on = [lakehouse_lf_location.data]"}},
	"own definer": {"", []string{asDefiner, "depends_on = [lakehouse_lf_location.data]"}},
	"other definer": {definerRole, []string{
		asDefiner, "definer_role_arn = lakehouse_service_role.definer.arn", `description = "it's <b>"`,
		"depends_on = [lakehouse_lf_location.data, lakehouse_lf_grant.definer, lakehouse_lf_grant.creates]",
	}},
}

func TestAccViewLife(t *testing.T) {
	t.Run("invoker", func(t *testing.T) { viewLife(t, "invoker") })
	t.Run("own_definer", func(t *testing.T) { viewLife(t, "own definer") })
	t.Run("other_definer", func(t *testing.T) { viewLife(t, "other definer") })
}

func viewLife(t *testing.T, kind string) {
	k := viewKinds[kind]
	l := pt.NewGlueLake(t, acctest.New(t))
	var empty map[string][]string
	if !acctest.Real() {
		empty = l.Inventory()
	}
	define := func(query string, arguments ...string) {
		l.Define(pt.SalesBlock("grant_iam_access = false"), ordersBlock(ordersColumns), governed, k.needs,
			plainView("v", query, append(arguments, k.arguments...)...), analystReads("view.v"),
			`output "view" { value = join(" ", concat(lakehouse_view.v.columns[*].name, lakehouse_view.v.sources)) }`)
	}
	define("SELECT id, region FROM orders WHERE id = 1")
	acctest.Says(t, l.Apply(), `view = "id region `+l.Sales.Database+`.orders"`)
	l.ExpectResult("analyst", "SELECT * FROM v", "1,eu")
	if kind != "invoker" {
		l.ExpectResult("analyst", "SELECT * FROM orders", "refused")
	}
	define(`\uFEFFselect ID,\r\n  region -- where\r\nfrom Orders where id=1;\r\n`)
	l.ExpectEmptyPlan()

	define("SELECT region FROM orders WHERE nope")
	acctest.Says(t, l.Fail("apply", "-auto-approve"), "Cannot update view", "nope")
	l.ExpectResult("analyst", "SELECT * FROM v", "1,eu")

	const second = "SELECT region FROM orders WHERE id = 2"
	define(second)
	acctest.Says(t, l.Apply(), "0 added, 1 changed, 0 destroyed")
	l.ExpectResult("analyst", "SELECT * FROM v", "us")
	l.Apply("-replace=lakehouse_view.v")
	l.ExpectResult("analyst", "SELECT * FROM v", "us")
	l.ExpectEmptyPlan()

	define(second, `name = "w"`)
	acctest.Says(t, l.Apply(), "gets another name")
	l.ExpectResult("analyst", "SELECT * FROM w", "us")
	if _, err := l.S.Views.Get(t.Context(), l.Named("v")); !view.Gone(err) {
		t.Errorf("the old name gives %v", err)
	}

	l.Must(l.S.Glue.DeleteTable(t.Context(), l.Named("w")))
	l.Settle()
	l.Apply()
	l.ExpectResult("analyst", "SELECT * FROM w", "us")
	l.ExpectEmptyPlan()
	l.Destroy()
	for kind, had := range empty {
		if got := l.Inventory()[kind]; kind != "s3:object" && !slices.Equal(got, had) {
			t.Errorf("left behind, of kind %s: %q", kind, got)
		}
	}
}

func TestAccViewDrift(t *testing.T) {
	for _, text := range []string{"original", "reformatted"} {
		t.Run(text, func(t *testing.T) {
			l := pt.NewGlueLake(t, acctest.Sandbox(t))
			l.Switch("athena_view_text", text)
			l.Define(pt.SalesBlock(), ordersBlock(ordersColumns), plainView("v", "SELECT id FROM orders WHERE id = 1", `description = "ours"`), `
data "lakehouse_view" "v" {
  database = lakehouse_view.v.database
  name     = lakehouse_view.v.name
}
output "found" { value = "${data.lakehouse_view.v.description} ${data.lakehouse_view.v.columns[0].type}" }`)
			l.Apply()
			l.ExpectEmptyPlan()
			l.SQL("CREATE OR REPLACE VIEW v AS SELECT email FROM orders")
			acctest.Says(t, l.Apply(), "SELECT email FROM orders", `found = "ours int"`)
			l.ExpectResult("", "SELECT * FROM v", "1")
			l.ExpectEmptyPlan()
		})
	}
}

func TestAccViewFollowsItsSource(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	define := func(columns string, arguments ...string) {
		l.Define(pt.SalesBlock(), ordersBlock(columns, arguments...),
			plainView("whole", "SELECT * FROM orders"), plainView("regions", "SELECT region FROM orders"),
			plainView("above", "SELECT * FROM whole WHERE id = 1", "depends_on = [lakehouse_view.whole]"))
	}
	define(ordersColumns)
	l.Apply()

	define("id long, region string, email string, note string")
	acctest.Says(t, l.Apply(), "0 added, 3 changed", "sales.whole, an Athena view which uses id", "sales.above, an Athena view which reads sales.whole")
	l.ExpectResult("", "SELECT * FROM above", "1,eu,a,")
	l.ExpectEmptyPlan()

	const enginesOwnIt = "lifecycle { ignore_changes = [columns] }"
	define("id long, region string, email string, note string", enginesOwnIt)
	l.SQL("ALTER TABLE orders ADD COLUMNS (theirs int)")
	acctest.Says(t, l.Apply(), "View sales.whole is stale", "0 added, 2 changed")
	l.ExpectResult("", "SELECT * FROM above", "1,eu,a,,")
	l.ExpectEmptyPlan()
}

func TestAccTablePlanNamesTheViewsThatBreak(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	l.Define(pt.SalesBlock(), ordersBlock(ordersColumns))
	l.Apply()
	l.SQL("CREATE VIEW default.mails AS SELECT id FROM sales.orders WHERE email <> ''")
	l.SQL("CREATE VIEW regions AS SELECT region, count(*) AS n FROM orders GROUP BY region")
	l.SQL("CREATE VIEW ids AS SELECT id FROM orders")
	for says, table := range map[string]string{
		"default.mails, an Athena view which uses email":  ordersBlock("id int, region string", `allow_column_drop = ["email"]`),
		"sales.regions, an Athena view which uses region": ordersBlock("id int, area string, email string", `renames = [{ from = "region", to = "area" }]`),
	} {
		l.Define(pt.SalesBlock(), table)
		out := l.Run("plan")
		if acctest.Says(t, out, "Changing table sales.orders breaks views", says); strings.Count(out, "an Athena view") != 1 {
			t.Errorf("other views are named too:\n%s", out)
		}
	}
}

func TestAccViewMistakesFailAtPlan(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	base := pt.SalesBlock() + ordersBlock(ordersColumns)
	l.Define(base,
		plainView("ddl", "CREATE VIEW x AS SELECT 1"),
		plainView("two", "SELECT 1; DROP TABLE orders"),
		plainView("writes", "WITH x AS (SELECT 1) INSERT INTO orders SELECT * FROM x"),
		plainView("bucket", "SELECT 1", `catalog = "s3tablescatalog/lake"`),
		plainView("role", "SELECT 1", "definer_role_arn = local.analyst"),
		plainView("foreign", "SELECT * FROM mysql.db.t", asDefiner),
		plainView("many", "SELECT 1 FROM a, b, c, d, e, f, g, h, i, j, k", asDefiner))
	acctest.Says(t, l.Fail("plan"), "Give only the SELECT", "Only one statement", "change nothing", "A table bucket cannot hold a view",
		"View has no definer", "outside the Glue Data Catalog", "reads 11 tables")

	l.Define(base, plainView("regions", "SELECT region FROM orders"))
	l.Apply()
	l.ResetRequests()
	l.Define(base, plainView("regions", "SELECT region FROM orders"),
		plainView("v", "SELECT id FROM orders, regions", asDefiner, "definer_role_arn = local.analyst"))
	acctest.Says(t, l.Fail("plan"), "AWS would refuse view sales.v", "sales.orders is open to IAM_ALLOWED_PRINCIPALS", "can read only tables",
		"Database sales gives its new tables to IAM_ALLOWED_PRINCIPALS", "does not trust both")
	l.ExpectWrites()

	closed := base + pt.Block("lf_enforcement", "this", "target = { database = local.name }", `accept_lockout_of = ["*"]`)
	onOrders := plainView("v", "SELECT id FROM orders", asDefiner, "depends_on = [lakehouse_lf_enforcement.this]")
	l.Define(closed, onOrders)
	acctest.Says(t, l.Run("plan"), "needs something that is not there yet")
	l.Define(closed)
	l.Apply()
	l.Settle()
	l.Define(closed, onOrders)
	acctest.Says(t, l.Fail("plan"), "is not registered with Lake Formation")
	l.Define(closed, governed)
	l.Apply()
	l.Define(closed, governed, plainView("v", "SELECT id FROM orders", asDefiner, "definer_role_arn = local.analyst"))
	acctest.Says(t, l.Fail("plan"), "lacks SELECT with the grant option on all of sales.orders", "lacks CREATE_TABLE on database sales")

	creator := pt.Block("lf_grant", "creates", "principals = [local.analyst]", "target = { database = local.name }", `permissions = ["CREATE_TABLE"]`)
	l.Define(closed, governed, creator)
	l.Apply()
	l.Define(closed, governed, creator, plainView("v", "SELECT id FROM orders", asDefiner, "definer_role_arn = local.analyst"))
	if out := l.Fail("plan"); strings.Contains(out, "CREATE_TABLE") || strings.Contains(out, "may refuse") {
		t.Errorf("the database is fit for the view, and the plan says:\n%s", out)
	}
}

func TestAccViewDescriptionIsCheckedAsAWrite(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	define := func(arguments ...string) {
		l.Define(pt.SalesBlock("grant_iam_access = false"), ordersBlock(ordersColumns), governed,
			plainView("v", "SELECT id FROM orders", append(arguments, viewKinds["own definer"].arguments...)...))
	}
	define()
	l.Apply()
	l.Must(l.S.LakeFormation.Grant(t.Context(), []lakeformation.Grant{
		access.Opening(l.Named("orders"), lakeformation.Permissions{lakeformation.All}),
	}))
	l.Settle()
	define(`description = "new"`)
	acctest.Says(t, l.Fail("plan"), "AWS would refuse view sales.v", "sales.orders is open to IAM_ALLOWED_PRINCIPALS")
}

func TestAccViewInADatabaseThatIAMHolds(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	base := pt.SalesBlock() + ordersBlock(ordersColumns) + governed + "\n" +
		pt.Block("lf_enforcement", "this", "target = { database = local.name }", `accept_lockout_of = ["*"]`, "depends_on = [lakehouse_table.orders]")
	l.Define(base)
	l.Apply()
	l.Must(l.S.LakeFormation.Grant(t.Context(), []lakeformation.Grant{
		{Principal: principal.IAMAllowed, Target: l.Sales, Permissions: lakeformation.Permissions{lakeformation.All}},
	}))
	l.Settle()
	l.Define(base, plainView("v", "SELECT id FROM orders", asDefiner))
	acctest.Says(t, l.Run("plan"), "AWS may refuse view sales.v", "IAM_ALLOWED_PRINCIPALS holds ALL on database sales")
}

func TestAccViewExposesNothingUnasked(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	define := func(columns, query string, arguments ...string) {
		l.Define(pt.SalesBlock("grant_iam_access = false"), ordersBlock(columns), governed,
			plainView("v", query, append(arguments, viewKinds["own definer"].arguments...)...), analystReads("view.v"))
	}
	define(ordersColumns, "SELECT id, region FROM orders")
	l.Apply()
	l.Settle()
	for _, query := range []string{"SELECT id, region, email FROM orders", "SELECT id, email AS region FROM orders"} {
		define(ordersColumns, query)
		acctest.Says(t, l.Fail("plan"), "would expose hidden data", "role/analyst", "sales.orders.email")
	}
	define(ordersColumns, "SELECT * FROM orders", `accept_exposure_to = ["role/analyst"]`)
	l.Apply()

	// The plan cannot see a column that is yet to be added, so the apply refuses.
	define(ordersColumns+", salary int", "SELECT * FROM orders")
	acctest.Says(t, l.Fail("apply", "-auto-approve"), "would expose hidden data", "sales.orders.salary")
	if v, err := l.S.Views.Get(t.Context(), l.Named("v")); err != nil || len(v.Columns) != 3 {
		t.Errorf("the view has %v, %v", v.Columns, err)
	}
}

func TestAccViewKeepsItsGovernanceThroughAChangeOfSecurity(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	tagged := pt.Block("lf_tag", "level", `key = "level"`, `values = ["secret"]`) + pt.Block("lf_tag_assignment", "v",
		"target = { database = local.name, table = lakehouse_view.v.name }", `tags = { (lakehouse_lf_tag.level.key) = "secret" }`)
	define := func(query string, arguments ...string) {
		l.Define(pt.SalesBlock("grant_iam_access = false"), ordersBlock(ordersColumns), governed, tagged,
			plainView("v", query, append(arguments, "depends_on = [lakehouse_lf_location.data]")...), analystReads("view.v"))
	}
	const query, accepted = "SELECT id FROM orders WHERE id = 1", `accept_exposure_to = ["role/analyst"]`
	define(query)
	l.Apply()
	l.ExpectResult("analyst", "SELECT * FROM v", "refused")

	// The analyst's grant, which has shown nothing so far, would show the source.
	define(query, asDefiner)
	acctest.Says(t, l.Fail("plan"), "would expose hidden data", "role/analyst", "sales.orders.id")

	define(query, asDefiner, accepted)
	acctest.Says(t, l.Apply(), "will be dropped and made again", "0 added, 1 changed, 0 destroyed")
	l.ExpectResult("analyst", "SELECT * FROM v", "1")
	l.ExpectEmptyPlan()

	l.Settle()
	define("SELECT nope FROM orders")
	acctest.Says(t, l.Fail("apply", "-auto-approve"), "made again as it was", "nope")
	l.ExpectResult("analyst", "SELECT * FROM v", "1")

	define(query)
	l.Apply("-replace=lakehouse_view.v")
	l.ExpectResult("analyst", "SELECT * FROM v", "refused")
	l.ExpectEmptyPlan()
}

func TestAccViewAdoption(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	l.Switch("athena_view_text", "original")
	base := pt.SalesBlock() + ordersBlock(ordersColumns)
	l.Define(base)
	l.Apply()
	l.SQL("CREATE VIEW v AS SELECT * FROM orders")
	ours := plainView("v", "select * from orders")
	l.Define(base, ours, plainView("taken", "SELECT 1 AS n", `name = "orders"`))
	acctest.Says(t, l.Fail("apply", "-auto-approve"), `id = "sales.v"`, "sales.orders is an Iceberg table")

	l.ResetRequests()
	l.Define(base, ours, fmt.Sprintf("import {\nto = lakehouse_view.v\nid = %q\n}", l.TableARN(l.Named("v"))))
	acctest.Says(t, l.Apply(), "1 imported, 0 added, 0 changed")
	l.ExpectEmptyPlan()
	l.ExpectWrites()
}

func TestAccViewReplacementIsWrittenWhateverItsSources(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	l.Define(pt.SalesBlock())
	l.Apply()
	const source = "CREATE VIEW base AS SELECT 1 AS n"
	l.SQL(source)
	l.Define(pt.SalesBlock(), pt.InSales("view", "v", `query = "SELECT n FROM base"`))
	l.Apply()

	l.SQL("DROP VIEW base")
	acctest.Says(t, l.Fail("apply", "-auto-approve", "-replace=lakehouse_view.v"), "Cannot create view sales.v", "base")
	l.ExpectObjects("glue:table", "v")
	l.SQL(source)
	l.Apply()
	l.ExpectResult("", "SELECT * FROM v", "1")
	l.ExpectEmptyPlan()
}

func TestAccViewRenameThatFailsLeavesTheOldOne(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	l.Define(pt.SalesBlock(), ordersBlock(ordersColumns), plainView("v", "SELECT id FROM orders"))
	l.Apply()
	l.Define(pt.SalesBlock(), ordersBlock(ordersColumns), plainView("v", "SELECT id FROM orders", `name = "w"`))
	l.Inject(acctest.Fault{Kind: acctest.AccessDenied, Operation: "glue:DeleteTable", Times: 1})
	acctest.Says(t, l.Fail("apply", "-auto-approve"), "The view keeps its name")
	l.ExpectObjects("glue:table", "orders", "v")
	l.Apply()
	l.ExpectObjects("glue:table", "orders", "w")
}

func TestAccViewThatLooksInAnotherDatabase(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	l.Switch("athena_view_text", "original")
	define := func(query string) {
		l.Define(pt.SalesBlock(), ordersBlock(ordersColumns), pt.Block("database", "gold", `name = "gold"`),
			pt.Block("view", "v", "database = lakehouse_database.gold.name", `name = "v"`, `query = "`+query+`"`, "depends_on = [lakehouse_table.orders]"))
	}
	define("SELECT id FROM sales.orders")
	l.Apply()
	l.SQL("CREATE OR REPLACE VIEW gold.v AS SELECT id FROM orders")
	define("SELECT id FROM orders")
	acctest.Says(t, l.Run("plan"), "It reads sales.orders. Made again in place, it will read gold.orders", "1 to change")
}
