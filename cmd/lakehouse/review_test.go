package main_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/planfile"
	pt "terraform-provider-lakehouse/internal/provider/providertest"
)

func TestAccReviewOfTags(t *testing.T) {
	l := newLake(t, tagged...)
	plan := l.plan("lakehouse_lf_tag_assignment.email")
	l.expect(plan, "gain role/analyst sales.orders [SELECT] [email] [pii:yes] by lf_tag_assignment.email")
	for rule, status := range map[string]int{"gain:pii=yes": 2, "GAIN:PII=Yes": 2, "gain": 2, "gain:pii=other": 0, "loss,break,data-loss,gap": 0, "gains": 1} {
		l.expectStatus(plan, rule, status)
	}
	for rule, void := range map[string]bool{"gain:pi=yes": true, "gain:pii=true": true, "gain:pii=no": false} {
		if ran := l.Capture(l.LakehouseCommand("review", plan, "--fail-on", rule)); strings.Contains(ran.Err, "matches nothing") != void {
			t.Errorf("%s: %+v", rule, ran)
		}
	}
	const want = "+ gain  role/analyst  sales.orders  SELECT (email)  pii=yes  lakehouse_lf_tag_assignment.email\n\n1 gain.\n"
	cmd := l.LakehouseCommand("review", "-")
	cmd.Stdin = strings.NewReader("\uFEFF" + l.Workspace.Read("plan.json") + "\r\n")
	if got := l.Capture(cmd); got != (acctest.Ran{Out: want}) {
		t.Errorf("from standard input: %+v", got)
	}
	acctest.Says(t, l.Lakehouse("review", plan, "--format=markdown"), "| `role/analyst` | `sales.orders` | SELECT (email) | `pii=yes` |")

	if got := l.Lakehouse("review", l.plan(pt.SalesBlock("grant_iam_access = false", `description = "new"`))); got != "This plan changes nobody's access.\n" {
		t.Errorf("of a description: %q", got)
	}
	l.expect(l.plan(assign("orders", "yes", onOrders), grant("unrelated", "database = local.name", `permissions = ["DESCRIBE"]`)),
		"gain role/analyst sales [DESCRIBE] [] by lf_grant.unrelated",
		"loss role/analyst sales.orders [SELECT] [id region] [pii:no] by lf_tag_assignment.orders")
	both := l.plan(assign("id", "no", onOrders+`, columns = ["id"]`), grant("all", onOrders, `principals = ["999999999999"]`))
	acctest.Says(t, l.Lakehouse("review", both), "pii=yes", "pii=no")
	l.expect(l.plan(orders("id region mail", `renames = [{ from = "email", to = "mail" }]`), assign("email", "yes", onOrders+`, columns = ["mail"]`)))
	l.expect(l.plan(orders("id region email phone")),
		"gain role/admin sales.orders [SELECT] [phone] [pii:no] by table.orders", "gain role/analyst sales.orders [SELECT] [phone] [pii:no] by table.orders")
	l.expect(l.plan("lakehouse_table.orders", "lakehouse_lf_tag_assignment.orders", "lakehouse_lf_tag_assignment.email"), "data loss sales.orders")
}

func TestAccReviewOfViews(t *testing.T) {
	view := func(columns string) string {
		return pt.InSales("view", "v", `query = "SELECT `+columns+` FROM orders"`, `security = "definer"`, `accept_exposure_to = ["*"]`,
			"depends_on = [lakehouse_lf_location.data]")
	}
	l := newLake(t)
	l.put(slices.Concat(tagged, []string{
		pt.Block("lf_location", "data", "location = local.location", fmt.Sprintf("role_arn = %q", l.StorageRole("storage")), "depends_on = [lakehouse_table.orders]"),
		view("id, region"), grant("view", "database = local.name, table = lakehouse_view.v.name"),
	})...)
	l.Apply()
	plan := l.plan(view("id, region, lower(email) AS contact"))
	l.expect(plan, "gain role/analyst sales.v [SELECT] [contact] [pii:yes] by view.v")
	l.expectStatus(plan, "gain:pii=yes", 2)
	l.expect(l.plan(view("id, email AS region")), "gain role/analyst sales.v [SELECT] [region] [pii:yes] by view.v")

	l.Grant(l.Principal("etl"), lakeformation.Target{
		Kind: lakeformation.KindColumns, Catalog: l.Default(), Database: "sales", Table: "orders", Columns: []string{"region"},
	}, lakeformation.Select)
	plan = l.plan(orders("id email", `allow_column_drop = ["region"]`))
	l.expect(plan,
		"loss role/admin sales.v [SELECT] [id region] [pii:no] by table.orders",
		"loss role/analyst sales.v [SELECT] [id region] [pii:no] by table.orders",
		"break grant of SELECT on columns region of table sales.orders to role/etl: names sales.orders.region, which is dropped",
		"break sales.v: reads sales.orders.region, which is dropped",
		"data loss sales.orders.region")
	l.expectStatus(plan, "break", 2)
	l.expectStatus(plan, "data-loss", 2)

	// A table that takes the view's name reads nothing.
	plan = l.plan(orders("id email", `allow_column_drop = ["region"]`), "lakehouse_view.v", "lakehouse_lf_grant.view",
		pt.InSales("table", "v", `columns = [{ name = "id", type = "int" }]`))
	if out := l.Lakehouse("review", plan); strings.Contains(out, "reads sales.orders") {
		t.Errorf("the dropped view is said to break:\n%s", out)
	}
}

func TestAccReviewOfAViewWhosePastIsUnknown(t *testing.T) {
	view := func(columns string) string {
		return pt.InSales("view", "v", `query = "SELECT `+columns+` FROM orders"`, `security = "definer"`, `accept_exposure_to = ["*"]`,
			"definer_role_arn = lakehouse_service_role.definer.arn", "depends_on = [lakehouse_lf_location.data, lakehouse_lf_grant.define]")
	}
	l := newLake(t, pt.SalesBlock("grant_iam_access = false"), orders("id region email"))
	l.put(
		pt.Block("lf_location", "data", "location = local.location", fmt.Sprintf("role_arn = %q", l.StorageRole("storage")), "depends_on = [lakehouse_table.orders]"),
		pt.Block("service_role", "definer", `name = "definer"`, `service = "view_definer"`,
			`policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Resource = "*", Action = "*" }] })`),
		grant("define", onOrders, "principals = [lakehouse_service_role.definer.arn]", `grantable = ["SELECT"]`), view("id, email"))
	l.Apply()
	l.put(orders("id region mail", `renames = [{ from = "email", to = "mail" }]`))
	l.Apply("-target=lakehouse_table.orders")
	l.Settle()
	acctest.Says(t, l.Lakehouse("review", l.plan(view("id, mail"))), "? gap", "the column email of sales.orders, which is gone")

	l.Run("state", "rm", "lakehouse_view.v")
	l.Run("import", "lakehouse_view.v", "sales.v")
	acctest.Says(t, l.Lakehouse("review", l.plan(view("id"))), "? gap", "a query that Glue does not show")
}

func TestAccReviewOfHybridMode(t *testing.T) {
	l := newLake(t, pt.SalesBlock(), orders("id region email"))
	optIn := pt.Block("lf_optin", "analyst", "principals = [local.analyst]", "target = { "+onOrders+" }")
	l.expect(l.plan(grant("read", onOrders)))
	// Opted in, the analyst keeps what is granted, and no longer has what only IAM gave.
	l.expect(l.plan(grant("read", onOrders), optIn), "loss role/analyst sales.orders [ALTER DELETE DROP INSERT] [] by lf_optin.analyst")
	l.expect(l.plan(grant("read", onOrders, `permissions = ["ALL"]`), optIn))
	l.expect(l.plan(optIn), "loss role/analyst sales.orders [ALTER DELETE DESCRIBE DROP INSERT SELECT] [id region email] by lf_optin.analyst")
	l.expect(l.plan(optIn, grant("read", onOrders+", data_filter = lakehouse_lf_data_filter.eu.name"),
		pt.Block("lf_data_filter", "eu", "database = local.name", `table = "orders"`, `name = "eu"`, `row_filter = "region = 'eu'"`)),
		"loss role/analyst sales.orders [ALTER DELETE DROP INSERT SELECT] [id region email] by lf_optin.analyst")
}

func TestAccReviewFollowsANewRole(t *testing.T) {
	l := newLake(t, tagged...)
	role := func(name string, actions string) string {
		return pt.Block("service_role", "new", `for_each = toset(["a", "b"])`, `name = "`+name+`"`, `service = "glue"`, `path = "/team/"`,
			`policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Resource = "*", Action = [`+actions+`] }] })`)
	}
	l.Write("reader/main.tf", `
terraform {
  required_providers { lakehouse = { source = "`+acctest.ProviderAddress+`" } }
}
variable "who" {}
`+grant("ids", `database = "sales", table = "orders", columns = ["id"]`, "principals = [var.who]"))
	l.put("module \"reader\" {\nsource = \"./reader\"\nwho = lakehouse_service_role.new[\"b\"].arn\n}")
	l.Run("get")
	l.expect(l.plan(role("job-${each.key}", `"glue:GetTable", "s3:GetObject"`)),
		`gain role/team/job-a sales.orders [READ_FILES] [id region email] [pii:yes] by service_role.new["a"]`,
		`gain role/team/job-b sales.orders [READ_FILES] [id region email] [pii:yes] by service_role.new["b"]`,
		`gain role/team/job-b sales.orders [SELECT] [id] [pii:no] by service_role.new["b"] module.reader.lf_grant.ids`)
	l.expect(l.plan(role("job-${each.key}", `"sqs:SendMessage"`),
		grant("each", "database = local.name", "for_each = lakehouse_service_role.new", "principals = [each.value.arn]", `permissions = ["ALTER"]`)),
		`gain role/team/job-a sales [ALTER] [] by lf_grant.each["a"]`, `gain role/team/job-b sales [ALTER] [] by lf_grant.each["b"]`)

	l.expect(l.plan(role("job-${each.key}-${terraform_data.late.id}", `"glue:*"`), `resource "terraform_data" "late" {}`),
		`gap lakehouse_service_role.new["a"]: name is not known until apply.`,
		`gap lakehouse_service_role.new["b"]: name is not known until apply.`,
		"gap module.reader.lakehouse_lf_grant.ids: principals is not known until apply.")
}

func TestAccReviewNamesItsGaps(t *testing.T) {
	l := newLake(t, tagged...)
	plan := l.plan(
		pt.Block("athena_statement", "copy", `sql = "CREATE TABLE sales.copy AS SELECT * FROM sales.orders"`),
		pt.Block("athena_statement", "rows", `sql = "INSERT INTO sales.orders VALUES ('1', 'eu', 'select')"`),
		grant("abroad", onOrders, `principals = ["999999999999", "arn:aws:iam::999999999999:role/theirs"]`),
		grant("theirs", `catalog = "999999999999", database = "d", table = "t"`),
		"resource \"terraform_data\" \"script\" {\nprovisioner \"local-exec\" { command = \"true\" }\n}")
	got := strings.Join(l.lines(plan), "\n")
	acctest.Says(t, got, "gain account 999999999999 sales.orders [SELECT] [id region email]", "athena_statement.copy: it runs raw SQL",
		"database d of account 999999999999 cannot be seen", "terraform_data.script: it has a provisioner", "only grants were counted")
	if strings.Contains(got, "statement.rows") {
		t.Errorf("rows that are spelled out are no gap:\n%s", got)
	}
	l.expectStatus(plan, "gap", 2)
}

func TestAccReviewHidesWhatIsSensitive(t *testing.T) {
	l := newLake(t, tagged...)
	plan := l.plan(
		pt.Block("lf_data_filter", "one", "database = local.name", `table = "orders"`, `name = "one"`, `row_filter = sensitive("id = 'hunter2';")`),
		grant("one", onOrders+", data_filter = lakehouse_lf_data_filter.one.name", "principals = [sensitive(local.analyst)]"))
	for _, format := range []string{"text", "markdown", "json"} {
		if out := l.Lakehouse("review", plan, "--format", format); strings.Contains(out, "hunter2") || strings.Contains(out, "analyst") ||
			!strings.Contains(out, "(sensitive)") || !strings.Contains(out, "email") {
			t.Errorf("%s:\n%s", format, out)
		}
	}
	l.expectStatus(plan, "gain:pii=yes", 2)
}

// The role has only the generated policy, and is a read-only administrator.
func TestAccReviewWithItsOwnPolicy(t *testing.T) {
	l := newLake(t, slices.Concat(tagged, []string{
		pt.Block("s3tables_iam_catalog", "this"), pt.Block("table_bucket", "lake", `name = "lake"`, "depends_on = [lakehouse_s3tables_iam_catalog.this]"),
		pt.Block("namespace", "raw", "bucket = lakehouse_table_bucket.lake.name", `name = "raw"`),
		pt.Block("table", "events", `bucket = "lake"`, "namespace = lakehouse_namespace.raw.name", `name = "events"`, `columns = [{ name = "id", type = "int" }]`),
		`data "lakehouse_streamlined_policy_document" "review" { allow = [{ access = "review" }] }`,
		`output "policy" { value = jsonencode(jsondecode(data.lakehouse_streamlined_policy_document.review.json).Statement) }`,
	})...)
	var statements string
	l.Output("policy", &statements)
	reviewer := l.NewRole("reviewer", strings.Trim(statements, "[]"))
	_, err := l.LF.SetAdmin(t.Context(), reviewer, lakeformation.ReadOnlyAdmin, false)
	l.Must(err)
	plan := l.plan("lakehouse_lf_tag_assignment.email", pt.Block("namespace", "new", `bucket = "lake"`, `name = "new"`),
		pt.Block("service_role", "job", `name = "job"`, `service = "glue"`, fmt.Sprintf("policy = %q", `{"Version":"2012-10-17","Statement":[`+accesstest.Allow("*", "glue:Get*", "s3tables:Get*")+"]}")))
	credentials, err := l.ClientsAs(string(reviewer)).Config.Credentials.Retrieve(t.Context())
	l.Must(err)
	for _, args := range [][]string{{"review", plan}, {"audit"}} {
		cmd := l.LakehouseCommand(args...)
		cmd.Env = append(cmd.Env, "AWS_ACCESS_KEY_ID="+credentials.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+credentials.SecretAccessKey, "AWS_SESSION_TOKEN="+credentials.SessionToken)
		got, want := l.Capture(cmd), l.Lakehouse(args...)
		if got.Out != want || strings.Contains(want, "gap") || !strings.Contains(want, "s3tablescatalog/lake.raw.events") {
			t.Errorf("%s as the reviewer:\n%s%s\nas an administrator:\n%s", args[0], got.Out, got.Err, want)
		}
	}
}

func TestAccReviewOfBadInput(t *testing.T) {
	l := newLake(t, tagged...)
	plan := l.plan("lakehouse_lf_tag_assignment.email")
	text := l.Workspace.Read("plan.json")
	state, err := l.Command("show", "-json").Output()
	l.Must(err)
	for name, content := range map[string]string{
		"shown": string(state), "cut": text[:len(text)/2], "future": strings.Replace(text, `"format_version":"1.`, `"format_version":"2.`, 1),
		"empty": "", "list": "[]", "text": "Terraform will perform", "huge": "",
	} {
		l.Write(name, content)
	}
	l.Must(os.Truncate(filepath.Join(l.Dir, "huge"), planfile.MaxSize+1))
	refused := func(ran acctest.Ran, want string) {
		t.Helper()
		if ran.Status != 1 || ran.Out != "" || strings.Count(ran.Err, "\n") != 1 || !strings.Contains(ran.Err, want) {
			t.Errorf("got %+v, want status 1 and one line with %q", ran, want)
		}
	}
	for name, want := range map[string]string{
		"tfplan": "terraform show -json PLANFILE", "terraform.tfstate": "it is a state", "shown": "it is a state", "cut": "cut off",
		"future": "format version", "empty": "it is empty", "list": "not a plan", "text": "not JSON", "huge": "limit of 512 MiB", "absent": "no such file",
	} {
		refused(l.Capture(l.LakehouseCommand("review", filepath.Join(l.Dir, name))), want)
	}
	stranger := l.LakehouseCommand("review", plan)
	stranger.Env = append(stranger.Env, "AWS_ACCESS_KEY_ID=nobody")
	refused(l.Capture(stranger), "credentials")
	other := acctest.Account(t)
	refused(other.Capture(other.LakehouseCommand("review", plan)), "the plan is for account "+l.Account)
	refused(l.Capture(l.LakehouseCommand("review", plan, "--format=csv")), "text, markdown, json")
}

// The README shows what the example's review prints, and the action puts it in the job's summary.
func TestAccReviewOfTheExample(t *testing.T) {
	env := acctest.Sandbox(t)
	w := env.Workspace("")
	text, err := os.ReadFile(filepath.Join(acctest.Root(), "examples/review/main.tf"))
	readme, readmeErr := os.ReadFile(filepath.Join(acctest.Root(), "README.md"))
	if err := errors.Join(err, readmeErr); err != nil {
		t.Fatal(err)
	}
	w.Write("main.tf", env.Config("")+string(text))
	w.Apply()
	plan := w.PlanJSON("-var=tag_email=false")
	acctest.Says(t, string(readme), env.Lakehouse("review", plan))

	for rules, status := range map[string]int{"": 0, "loss, break\r\n": 0, "gap\n  gain:pii=yes\n": 2} {
		lakehouse, dir := env.LakehouseCommand(), t.TempDir()
		step := exec.Command(filepath.Join(acctest.Root(), "scripts/review-step"), lakehouse.Path)
		step.Env = append(lakehouse.Env, "PLAN="+plan, "FAIL_ON="+rules, "RUNNER_TEMP="+dir, "GITHUB_STEP_SUMMARY="+dir+"/summary", "GITHUB_OUTPUT="+dir+"/output")
		ran := env.Capture(step)
		if summary, _ := os.ReadFile(dir + "/summary"); ran.Status != status || !strings.Contains(string(summary), "`role/analyst`") {
			t.Errorf("with the rules %q: %+v, and the summary %s", rules, ran, summary)
		}
	}
}

func TestHelpAndCompletion(t *testing.T) {
	env := acctest.Sandbox(t)
	acctest.Says(t, env.Lakehouse("review", "--help"), "terraform show -json tfplan", "gain:KEY=VALUE")
	acctest.Says(t, env.Lakehouse("completion", "bash"), "__start_lakehouse")
	acctest.Says(t, env.Lakehouse("__complete", "audit", "--format", ""), "html\nmermaid")
}

func TestAccReviewOfARolesOtherWaysIn(t *testing.T) {
	role := func(statement, team string) string {
		return pt.Block("service_role", "job", `name = "job"`, `service = "glue"`, `tags = { team = "`+team+`" }`,
			`policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Resource = "*", `+statement+` }] })`)
	}
	const byTag = `Action = "glue:GetTable", Condition = { StringEquals = { "aws:PrincipalTag/team" = "hr" } }`
	l := newLake(t, role(byTag, "sales"))
	l.expect(l.plan(role(byTag, "hr")), "gap lakehouse_service_role.job: the tag team of role/job changes, and its access depends on that.")
	l.expect(l.plan(role(`Action = "sts:AssumeRole"`, "hr")),
		"gap lakehouse_service_role.job: role/job may come to assume other roles, and what it reaches as those is not listed.")
}

func TestAccReviewOfRenames(t *testing.T) {
	table := func(label, name, column string, arguments ...string) string {
		return pt.Block("table", label, append(arguments, `bucket = "lake"`, "namespace = lakehouse_namespace.raw.name",
			`name = "`+name+`"`, `columns = [{ name = "`+column+`", type = "int" }]`)...)
	}
	l := newLake(t, pt.Block("s3tables_iam_catalog", "this"), pt.Block("table_bucket", "lake", `name = "lake"`, "depends_on = [lakehouse_s3tables_iam_catalog.this]"),
		pt.Block("namespace", "raw", "bucket = lakehouse_table_bucket.lake.name", `name = "raw"`), table("old", "events", "id"),
		grant("read", `catalog = "s3tablescatalog/lake", database = "raw", table = "events"`, "depends_on = [lakehouse_table.old]"))
	const oldName = "break lakehouse_lf_grant.read: names s3tablescatalog/lake.raw.events, which is renamed to s3tablescatalog/lake.raw.past"
	l.expect(l.plan(table("old", "past", "id")), oldName)
	got := strings.Join(l.lines(l.plan(table("old", "past", "id"), table("new", "events", "code", "depends_on = [lakehouse_table.old]"))), "\n")
	if !strings.Contains(got, "role/analyst raw.events [ALTER DELETE DESCRIBE DROP INSERT SELECT] [code]") || strings.Contains(got, "loss") {
		t.Errorf("of a new table under the old name:\n%s", got)
	}
	l.expect(l.plan(table("old", "events", "id", "maintenance = { snapshots = { max_age_hours = 1 } }")), "data loss history of s3tablescatalog/lake.raw.events")
}

// planOf writes a plan that has one resource of hashicorp/aws, and returns its path.
func planOf(t *testing.T, kind, change string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "plan.json")
	text := fmt.Sprintf(`{"format_version": "1.2",
  "resource_changes": [{"address": "%[1]s.it", "mode": "managed", "type": %[1]q, "name": "it", "change": %[2]s}],
  "configuration": {"root_module": {"resources": [{"address": "%[1]s.it", "expressions": {"name": {"references": ["local.late"]}}}]}}}`, kind, change)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReviewOfADeletedTableThatIsNotUnderstood(t *testing.T) {
	env := acctest.Sandbox(t)
	const replaced = `{"actions": ["delete", "create"], "after": {}, "after_unknown": {"name": true}, "before": `
	for kind, before := range map[string]string{
		"aws_glue_catalog_table": `{"database_name": "sales", "name": "orders"}`,
		"aws_s3tables_table":     `{"table_bucket_arn": "arn:aws:s3tables:us-east-1:` + env.Account + `:bucket/lake", "namespace": "sales", "name": "orders"}`,
	} {
		acctest.Says(t, env.Lakehouse("review", planOf(t, kind, replaced+before+"}")), "name is not known until apply", "1 data loss, 1 gap.")
	}
	link := planOf(t, "aws_glue_catalog_table", `{"actions": ["delete"], "before": {"database_name": "sales", "name": "link", "target_table": [{}]}}`)
	acctest.Says(t, env.Lakehouse("review", link), "it is a resource link", "incomplete. 1 gap.")
}

func TestReviewRefusesMoreSecretsThanItCanHide(t *testing.T) {
	env := acctest.Sandbox(t)
	plan := planOf(t, "aws_iam_policy", fmt.Sprintf(`{"actions": ["create"], "after": {"name": "big", "description": %q}, "after_sensitive": {"description": true}}`,
		strings.Repeat("hunter2 ", 1<<20)))
	if ran := env.Capture(env.LakehouseCommand("review", plan)); ran.Status != 1 || !strings.Contains(ran.Err, "sensitive text") || strings.Contains(ran.Err, "hunter2") {
		t.Errorf("got status %d and %.200s, want a refusal that quotes nothing", ran.Status, ran.Err)
	}
}

func TestReviewOfAPolicyWhoseHoldersAreHidden(t *testing.T) {
	l := accesstest.New(t, acctest.Sandbox(t))
	reviewer := l.NewRole("reviewer", accesstest.Allow("*", "iam:ListRoles", "iam:ListUsers"))
	credentials, err := l.ClientsAs(string(reviewer)).Config.Credentials.Retrieve(t.Context())
	l.Must(err)
	allowing := func(action string) string {
		return fmt.Sprintf(`{"name": "shared", "policy": %q}`, `{"Version":"2012-10-17","Statement":[`+accesstest.Allow("*", action)+"]}")
	}
	plan := planOf(t, "aws_iam_policy", `{"actions": ["update"], "before": `+allowing("sqs:SendMessage")+`, "after": `+allowing("s3:GetObject")+"}")
	cmd := l.LakehouseCommand("review", plan, "--fail-on", "gap")
	cmd.Env = append(cmd.Env, "AWS_ACCESS_KEY_ID="+credentials.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+credentials.SecretAccessKey, "AWS_SESSION_TOKEN="+credentials.SessionToken)
	if ran := l.Capture(cmd); ran.Status != 2 || !strings.Contains(ran.Out, "iam:GetAccountAuthorizationDetails") {
		t.Errorf("got %+v, want a gap that names the missing permission", ran)
	}
}
