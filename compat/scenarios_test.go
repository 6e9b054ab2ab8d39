package compat

import (
	"regexp"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/acctest"
)

// scenario is one state that a release can leave, and what a later build must make of it.
type scenario struct {
	// files are those of testdata/scenarios that make up the first configuration.
	files []string
	// record is what the release does with it. Left out, it applies.
	record func(l lake)
	// pending is what a plan of the state does, by address. For most it is nothing.
	pending map[string]string
	// then shows that what the release stored out of sight has been understood.
	then func(l lake)
}

const view = "lakehouse_materialized_view.totals"

func updates(address string) map[string]string { return map[string]string{address: "update"} }

var scenarios = map[string]scenario{
	"tables":              {files: []string{"tables"}, record: respellTables, then: expectOwnedKeysRemoved},
	"governance":          {files: []string{"sales", "governance"}, then: expectRespellingsIgnored},
	"enforcement":         {files: []string{"sales", "enforcement"}, then: expectReopened},
	"lake-formation-mode": {files: []string{"lake-formation-mode"}, record: switchMode},
	"default-catalog":     {files: []string{"default-catalog"}},
	"sharing":             {files: []string{"sharing"}},
	"imported":            {files: []string{"imported"}, record: importUndeclared},
	"moved":               {files: []string{"sales", "filter"}, record: moveFilter},
	"foreign-column": {
		files:   []string{"foreign-column"},
		record:  refreshAfterApply,
		pending: updates("lakehouse_table.orders"),
		then:    expectForeignColumnKept,
	},
	"leftovers": {
		files:   []string{"sales", "leftovers"},
		record:  failToRevoke,
		pending: updates("lakehouse_lf_grant.orders"),
		then:    expectLeftoversRevoked,
	},
	"unconfirmed-statement": {
		files:   []string{"sales"},
		record:  loseSightOfStatement,
		pending: updates("lakehouse_athena_statement.load"),
		then:    lake.finish,
	},
	"view-access-owed": {
		files:   []string{"sales", "view"},
		record:  failToCloseView,
		pending: updates(view),
		then:    expectViewClosed,
	},
	"view-rebuilt": {
		files:   []string{"sales", "view", "view-access", "view-holders"},
		record:  failAfterRebuild,
		pending: updates(view),
		then:    expectAccessRestored,
	},
	"view-not-rebuilt": {
		files:   []string{"sales", "view"},
		record:  failToStartRebuild,
		pending: updates(view),
		then:    expectRebuilt,
	},
	"view-lent": {
		files:   []string{"sales", "view"},
		record:  failBeforeRebuild,
		pending: updates(view),
		then:    expectLoanTakenBack,
	},
}

// failApply applies while AWS denies some operations.
func (l lake) failApply(denied ...string) {
	l.t.Helper()
	l.deny(denied...)
	l.Fail("apply", "-auto-approve")
	l.ClearFaults()
}

func (l lake) deny(operations ...string) {
	for _, operation := range operations {
		l.Inject(acctest.Fault{Kind: acctest.AccessDenied, Operation: operation})
	}
}

// finish applies what is pending, which must start no query and no job.
func (l lake) finish() {
	l.t.Helper()
	l.ResetRequests()
	l.Apply()
	for _, operation := range l.Requests().Writes() {
		if strings.Contains(operation, ":Start") {
			l.t.Errorf("finishing the release's work called %s", operation)
		}
	}
	l.ExpectEmptyPlan()
	l.expectHeld("glue:job", "")
}

// expectHeld fails unless the objects of a kind that mention a word are exactly these.
func (l lake) expectHeld(kind, word string, want ...string) {
	l.t.Helper()
	shorten := strings.NewReplacer("arn:aws:iam::"+l.Account+":role/", "", l.Account+".", "")
	var got []string
	for _, object := range l.Inventory()[kind] {
		if strings.Contains(object, word) {
			got = append(got, shorten.Replace(object))
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		l.t.Errorf("of kind %s the account holds %q, want %q", kind, got, want)
	}
}

// respellTables evolves a table, and then leaves the configuration spelled otherwise than the state.
func respellTables(l lake) {
	l.Apply()
	l.edit(
		`{ name = "id", type = "int" },`, `{ name = "id", type = "long" },`+"\n"+`    { name = "kind", type = "string" },`,
		`name = "labels"`, `name = "marks"`,
		`  sort_by  `, `  renames      = [{ from = "labels", to = "marks" }]`+"\n  sort_by  ",
	)
	l.Apply()
	l.edit(
		`"bigint"`, `"long"`,
		`decimal(10,2)`, `DECIMAL(10, 2)`,
		`"bucket(16, id)"`, `"bucket(16,id)"`,
		`"1d"`, `"24h"`,
		`"SELECT customer, SUM(amount)`, `"select  customer, sum(amount)`,
		`["s3tables:GetTable"]`, `"s3tables:GetTable"`,
	)
}

func expectOwnedKeysRemoved(l lake) {
	l.edit(`, owner_team = "sales"`, ``, `, tier = "gold"`, ``)
	l.ResetRequests()
	l.expectPlan(map[string]string{"lakehouse_table.events": "update"})
	l.Apply()
	acctest.Says(l.t, strings.Join(l.Requests().Writes(), " "), "iceberg:UpdateTable", "s3tables:UntagResource")
}

// expectRespellingsIgnored plans with a refresh: without one, a respelled grant is an update.
func expectRespellingsIgnored(l lake) {
	l.edit(
		`[local.etl, local.analyst]`, `[local.analyst, local.etl]`,
		`["alter", "Insert"]`, `["ALTER", "INSERT"]`,
		`table = "Orders"`, `table = "orders", catalog = "111122223333"`,
		`"s3://lake-data/raw/"`, `"arn:aws:s3:::lake-data/raw"`,
	)
	l.ExpectEmptyPlan()
}

func expectReopened(l lake) {
	const everyone = "IAM_ALLOWED_PRINCIPALS"
	untouched := []string{everyone + " catalog:" + l.Account + " CREATE_DATABASE", everyone + " database:default ALL"}
	l.expectHeld("lakeformation:grant", everyone, untouched...)
	l.Destroy("-target=lakehouse_lf_enforcement.sales")
	// What is made from here on shows the defaults of the account and of the database.
	l.Write("later.tf", `resource "lakehouse_athena_statement" "database" {
  sql         = "CREATE DATABASE later"
  destroy_sql = "DROP DATABASE later"
}
resource "lakehouse_athena_statement" "table" {
  for_each    = toset(["sales", "later"])
  database    = each.key
  sql         = "CREATE TABLE t (id int) LOCATION 's3://lake-data/${each.key}/t' TBLPROPERTIES ('table_type' = 'ICEBERG')"
  destroy_sql = "DROP TABLE t"
  depends_on  = [lakehouse_athena_statement.database, lakehouse_athena_statement.sales]
}`)
	l.Apply("-target=lakehouse_athena_statement.table")
	want := untouched
	for object := range strings.FieldsSeq("database:sales table:sales.orders table:sales.t database:later table:later.t") {
		want = append(want, everyone+" "+object+" ALL")
	}
	l.expectHeld("lakeformation:grant", everyone, want...)
}

func switchMode(l lake) {
	l.Apply("-target=lakehouse_table.orders")
	l.edit(`"iam"`, `"lake_formation"`)
	l.Apply()
}

// importUndeclared imports objects that have more settings than their configuration.
func importUndeclared(l lake) {
	l.Apply()
	l.Write("terraform.tfstate", "")
	l.Write(configFile, regexp.MustCompile(`(?m)^.*# undeclared.*\n`).ReplaceAllString(l.Read(configFile), ""))
	l.Run("import", "lakehouse_table_bucket.analytics", "analytics")
	l.Run("import", "lakehouse_namespace.sales", "analytics/sales")
	l.Run("import", "lakehouse_table.orders", "analytics/sales/orders")
	l.Run("import", "lakehouse_service_role.loader", "loader")
	l.Apply()
}

func refreshAfterApply(l lake) {
	l.Apply()
	l.Apply("-refresh-only")
}

// expectForeignColumnKept would meet a refusal to drop the column if it were taken for a declared one.
func expectForeignColumnKept(l lake) {
	l.ResetRequests()
	l.Apply()
	if writes := l.Requests().Writes(); len(writes) > 0 {
		l.t.Errorf("an apply that keeps the column wrote %v", writes)
	}
}

// moveFilter takes the filter over from hashicorp/aws, and stores it before any refresh.
func moveFilter(l lake) {
	l.Apply()
	s := parseState(l.t, l.Read("terraform.tfstate"))
	i := slices.IndexFunc(s.Resources, func(r stateResource) bool { return r.Type == "lakehouse_lf_data_filter" })
	s.Resources[i].Type = "aws_lakeformation_data_cells_filter"
	s.Resources[i].Instances = nil
	must(l.t, decode([]byte(`[{"attributes": {"region": "us-east-1", "table_data": [{
		"table_catalog_id": "111122223333", "database_name": "sales", "table_name": "orders", "name": "eu",
		"column_names": ["id", "region"], "row_filter": [{"filter_expression": "region = 'eu'"}]
	}]}}]`), &s.Resources[i].Instances))
	l.Write("terraform.tfstate", encode(l.t, s))
	l.Write("moved.tf", "moved {\n  from = aws_lakeformation_data_cells_filter.eu\n  to = lakehouse_lf_data_filter.eu\n}\n")
	l.Apply("-refresh=false")
}

// failToRevoke leaves a principal that the configuration has dropped with part of its grant.
func failToRevoke(l lake) {
	l.Apply()
	l.edit(`[local.analyst, local.etl]`, `[local.analyst]`, `"ALTER", "INSERT"`, `"ALTER", "INSERT", "DELETE"`)
	l.failApply("lakeformation:*Revoke*")
}

func expectLeftoversRevoked(l lake) {
	l.finish()
	l.expectHeld("lakeformation:grant", "role/etl")
}

// loseSightOfStatement starts a changed statement, and is not told how it ends.
func loseSightOfStatement(l lake) {
	l.Write(configFile, l.Read(configFile)+`
resource "lakehouse_athena_statement" "load" {
  database = local.sales
  sql      = "INSERT INTO orders (id) VALUES (1)"
}
`)
	l.Apply()
	l.edit("VALUES (1)", "VALUES (2)")
	l.failApply("athena:GetQueryExecution")
}

func failToCloseView(l lake) {
	l.deny("lakeformation:*Revoke*")
	l.Apply()
	l.ClearFaults()
}

func expectViewClosed(l lake) {
	const open = "IAM_ALLOWED_PRINCIPALS table:sales.totals ALL"
	word := "IAM_ALLOWED_PRINCIPALS table:" + l.Account + ".sales.totals"
	l.expectHeld("lakeformation:grant", word, open)
	// Without a refresh only private state says that anything is left to do.
	l.Apply("-refresh=false")
	l.expectHeld("lakeformation:grant", word)
	l.finish()
}

// failAfterRebuild leaves a new view whose grants, tags and opt-ins are only in the job's record.
func failAfterRebuild(l lake) {
	l.Apply()
	l.Run("state", "rm", "lakehouse_lf_grant.analyst", "lakehouse_lf_grant.etl", "lakehouse_lf_optin.analyst",
		"lakehouse_lf_tag_assignment.table", "lakehouse_lf_tag_assignment.column")
	l.edit(read(l.t, "testdata", "scenarios", "view-holders.tf"), "", "GROUP BY", "WHERE id > 0 GROUP BY")
	l.failApply("lakeformation:AddLFTagsToResource")
	l.Apply("-refresh-only")
}

func expectAccessRestored(l lake) {
	l.expectHeld("lakeformation:optin", "")
	l.finish()
	l.expectHeld("lakeformation:grant", "role/analyst", "analyst table:sales.totals SELECT")
	l.expectHeld("lakeformation:grant", "role/etl",
		"etl table:sales.totals SELECT", "etl table:sales.totals DESCRIBE", "etl table:sales.totals DESCRIBE grantable")
	l.expectHeld("lakeformation:tag_assignment", "", "table:sales.totals team=a", "table:sales.totals(n) team=b")
	l.expectHeld("lakeformation:optin", "", "analyst table:sales.totals")
}

// failToStartRebuild leaves the old view beside a job whose record describes the new one.
func failToStartRebuild(l lake) {
	l.Apply()
	l.edit("COUNT(*) AS n", "COUNT(*) AS renamed")
	l.failApply("glue:StartJobRun", "glue:DeleteJob", "glue:UpdateJob")
	l.Apply("-refresh-only")
}

// expectRebuilt fails if the old view is taken for the one that the job was to build.
func expectRebuilt(l lake) {
	l.pointJobAtView()
	l.Apply()
	acctest.Says(l.t, l.Run("state", "show", view), `name = "renamed"`)
	l.finish()
}

// failBeforeRebuild leaves the old view, and on it the grant that would have let a new definer drop it.
func failBeforeRebuild(l lake) {
	l.Apply()
	l.edit(`definer["first"]`, `definer["second"]`)
	l.failApply("glue:StartJobRun", "lakeformation:*Revoke*")
	l.edit(`definer["second"]`, `definer["first"]`)
	l.Apply("-refresh-only")
}

func expectLoanTakenBack(l lake) {
	l.expectHeld("lakeformation:grant", "role/second", "second table:sales.totals ALL")
	l.finish()
	l.expectHeld("lakeformation:grant", "role/second")
}
