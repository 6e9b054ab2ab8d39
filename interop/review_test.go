//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
	pt "terraform-provider-lakehouse/internal/provider/providertest"
	"terraform-provider-lakehouse/internal/review"
)

// spellings holds one resource as this provider and as hashicorp/aws write it.
type spellings [2]string

const (
	ourOrders   = `database = "sales", table = "orders"`
	theirOrders = "database_name = \"sales\"\nname = \"orders\"\n"
	readsAll    = `jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Resource = "*", Action = ["glue:GetTable", "s3:GetObject"] }] })`
)

func theirs(kind, label string, arguments ...string) string {
	return fmt.Sprintf("resource \"aws_%s\" %q {\n%s\n}\n", kind, label, strings.Join(arguments, "\n"))
}

var spelled = map[string]spellings{
	"table tag": {
		pt.Block("lf_tag_assignment", "orders", "target = { "+ourOrders+" }", `tags = { pii = "no" }`),
		theirs("lakeformation_resource_lf_tags", "orders", "table {\n"+theirOrders+"}", "lf_tag {\nkey = \"pii\"\nvalue = \"no\"\n}"),
	},
	"column tag": {
		pt.Block("lf_tag_assignment", "email", "target = { "+ourOrders+`, columns = ["secret"] }`, `tags = { pii = "yes" }`),
		theirs("lakeformation_resource_lf_tags", "email", "table_with_columns {\n"+theirOrders+"column_names = [\"secret\"]\n}", "lf_tag {\nkey = \"pii\"\nvalue = \"yes\"\n}"),
	},
	"tag grant": {
		pt.Block("lf_grant", "public", "principals = [local.analyst]", `permissions = ["SELECT"]`, `target = { tag_policy = { resource_type = "table", tags = { pii = ["no"] } } }`),
		theirs("lakeformation_permissions", "public", "principal = local.analyst", `permissions = ["SELECT"]`,
			"lf_tag_policy {\nresource_type = \"TABLE\"\nexpression {\nkey = \"pii\"\nvalues = [\"no\"]\n}\n}"),
	},
	"grant": {
		pt.Block("lf_grant", "read", "principals = [local.analyst]", `permissions = ["ALL"]`, "target = { "+ourOrders+" }"),
		theirs("lakeformation_permissions", "read", "principal = local.analyst", `permissions = ["ALL"]`, "table {\n"+theirOrders+"}"),
	},
	"opt-in": {
		pt.Block("lf_optin", "analyst", "principals = [local.analyst]", "target = { "+ourOrders+" }"),
		theirs("lakeformation_opt_in", "analyst", "principal {\ndata_lake_principal_identifier = local.analyst\n}", "resource_data {\ntable {\n"+theirOrders+"}\n}"),
	},
	"filter": {
		pt.Block("lf_data_filter", "eu", `database = "sales"`, `table = "orders"`, `name = "eu"`, `row_filter = "region = 'eu'"`, `excluded_columns = ["id"]`) +
			pt.Block("lf_grant", "eu", "principals = [local.analyst]", `permissions = ["SELECT"]`, "target = { "+ourOrders+", data_filter = lakehouse_lf_data_filter.eu.name }"),
		theirs("lakeformation_data_cells_filter", "eu", "table_data {", `database_name = "sales"`, `table_name = "orders"`, `name = "eu"`,
			`table_catalog_id = split(":", local.analyst)[4]`, "column_wildcard {\nexcluded_column_names = [\"id\"]\n}", "row_filter {\nfilter_expression = \"region = 'eu'\"\n}", "}") +
			theirs("lakeformation_permissions", "eu", "principal = local.analyst", `permissions = ["SELECT"]`, "data_cells_filter {", `database_name = "sales"`,
				`table_name = "orders"`, `name = "eu"`, `table_catalog_id = split(":", local.analyst)[4]`, "}"),
	},
	"role": {
		pt.Block("service_role", "job", `name = "job"`, `service = "glue"`, "policy = "+readsAll) +
			pt.Block("lf_grant", "job", "principals = [lakehouse_service_role.job.arn]", `permissions = ["CREATE_TABLE"]`, `target = { database = "sales" }`),
		theirs("iam_role", "job", `name = "job"`, `assume_role_policy = jsonencode({ Statement = [] })`) + theirs("iam_policy", "job", `name = "job"`, "policy = "+readsAll) +
			theirs("iam_role_policy_attachment", "job", "role = aws_iam_role.job.name", "policy_arn = aws_iam_policy.job.arn") +
			theirs("lakeformation_permissions", "job", "principal = aws_iam_role.job.arn", `permissions = ["CREATE_TABLE"]`, "database {\nname = \"sales\"\n}"),
	},
	"inline policy": {
		pt.Block("service_role", "job", `name = "job"`, `service = "glue"`, "policy = "+readsAll),
		theirs("iam_role", "job", `name = "job"`, `assume_role_policy = jsonencode({ Statement = [] })`) +
			theirs("iam_role_policy", "job", "role = aws_iam_role.job.id", "policy = "+readsAll),
	},
	"table": {
		pt.Block("database", "new", `name = "new"`) + pt.Block("table", "new", "database = lakehouse_database.new.name", `name = "t"`,
			`location = "s3://lake-data/new/t"`, `columns = [{ name = "id", type = "int" }]`),
		theirs("glue_catalog_database", "new", `name = "new"`) + theirs("glue_catalog_table", "new", "database_name = aws_glue_catalog_database.new.name", `name = "t"`,
			"storage_descriptor {", `location = "s3://lake-data/new/t"`, "columns {\nname = \"id\"\ntype = \"int\"\n}", "}"),
	},
}

func TestReviewIsTheSameWithHashicorp(t *testing.T) {
	tags := []string{"table tag", "column tag", "tag grant", "opt-in"}
	plans := []struct {
		names   []string
		applies bool
		changes bool
	}{
		{[]string{"grant", "opt-in"}, false, false},
		{[]string{"filter", "opt-in"}, false, true},
		{[]string{"role", "table"}, false, true},
		{[]string{"inline policy"}, false, true},
		{tags, true, true},
		{[]string{"table tag", "tag grant", "opt-in"}, false, true},
	}
	var reports [2][]review.Report
	for side := range reports {
		l := pt.NewGlueLake(t, acctest.Account(t))
		if side == 1 {
			l.AddHashicorpAWS()
		}
		l.EmptyTable(l.Database(l.Default(), "sales"), "orders")
		l.Must(l.LF.CreateTag(t.Context(), "pii", []string{"yes", "no"}))
		for _, plan := range plans {
			var blocks []string
			for _, name := range plan.names {
				blocks = append(blocks, spelled[name][side])
			}
			l.Define(blocks...)
			var r review.Report
			l.Must(json.Unmarshal([]byte(strings.ReplaceAll(l.Lakehouse("review", l.PlanJSON(), "--format=json"), l.Account, "ACCOUNT")), &r))
			if !r.Complete || len(r.Changes) > 0 != plan.changes {
				t.Errorf("%q, side %d: %+v", plan.names, side, r)
			}
			for i := range r.Changes {
				r.Changes[i].Because = nil
			}
			if reports[side] = append(reports[side], r); plan.applies {
				l.Apply("tfplan")
			}
		}
	}
	for i, plan := range plans {
		if !reflect.DeepEqual(reports[0][i], reports[1][i]) {
			t.Errorf("%q:\nours   %+v\ntheirs %+v", plan.names, reports[0][i], reports[1][i])
		}
	}
	if last := reports[1][len(plans)-1].Changes; len(last) != 1 || last[0].Tags["pii"] != "yes" {
		t.Errorf("removing the column's tag gives %+v", last)
	}
}

func TestExclusiveRevokesAGrantOfTheAWSCLI(t *testing.T) {
	l := pt.NewGlueLake(t, validated(t))
	l.Define(pt.SalesBlock("grant_iam_access = false"),
		pt.Block("lf_grant", "see", "principals = [local.analyst]", `permissions = ["DESCRIBE"]`, "target = { database = lakehouse_database.sales.name }"),
		pt.Block("lf_grants_exclusive", "sales", "target = { database = local.name }", "grants = [lakehouse_lf_grant.see]"))
	l.Apply()
	declared := l.Grants(l.Sales)
	awsCLI{t, l.Env}.do("lakeformation grant-permissions --permissions DROP --principal", "DataLakePrincipalIdentifier="+l.Role("analyst"),
		"--resource", `{"Database":{"Name":"sales"}}`)
	l.Settle()
	acctest.Says(t, l.Run("plan"), "will be revoked", "DROP on database sales")
	l.ResetRequests()
	l.Apply()
	l.ExpectWrites("lakeformation:BatchRevokePermissions")
	if now := l.Grants(l.Sales); now != declared {
		t.Errorf("the grants are\n%s\nwant\n%s", now, declared)
	}
}
