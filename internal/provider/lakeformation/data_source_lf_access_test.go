package lakeformation_test

import (
	"strconv"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/provider/providertest"
)

func TestAccLFAccess(t *testing.T) {
	env := acctest.Sandbox(t)
	lake := accesstest.New(t, env)
	sales := lake.Database(env.Default(), "sales")
	const tables = 16
	for i := range tables {
		lake.EmptyTable(sales, "t"+strconv.Itoa(10+i))
	}
	newcomer := lake.NewRole("newcomer", accesstest.Allow("*", "glue:GetTable", "s3:GetObject"))
	for _, key := range []string{"level", "team"} {
		lake.Must(lake.LF.CreateTag(t.Context(), key, []string{"a"}))
		lake.Grant(newcomer, lakeformation.Target{
			Kind: lakeformation.KindTagPolicy, Catalog: env.Default(), ResourceType: lakeformation.KindTable, Tags: lakeformation.Expression{key: {"a"}},
		}, lakeformation.Select)
	}

	const all = "data.lakehouse_lf_access.all"
	providertest.RunSteps(t,
		resource.TestStep{Config: env.Config(`data "lakehouse_lf_access" "all" { target = { database = "absent" } }`), ExpectError: providertest.Saying("absent: not found", "depends_on")},
		resource.TestStep{
			Config: env.Config(`data "lakehouse_lf_access" "all" { target = { catalog = %q } }`, env.Account),
			Check: resource.ComposeAggregateTestCheckFunc(
				resource.TestCheckResourceAttr(all, "complete", "true"),
				resource.TestCheckResourceAttr(all, "access.#", strconv.Itoa(4*tables)),
				resource.TestCheckTypeSetElemNestedAttrs(all, "access.*", map[string]string{
					"principal": string(newcomer), "database": "sales", "table": "t10", "via": "iam", "permissions.#": "2", "permissions.1": "SELECT", "columns.2": "secret",
				}),
				resource.TestCheckTypeSetElemNestedAttrs(all, "findings.*", map[string]string{"code": "bypasses_lake_formation", "principal": string(newcomer), "table": "t25"}),
				resource.TestCheckTypeSetElemNestedAttrs(all, "findings.*", map[string]string{"code": "tag_grants_add_up", "principal": string(newcomer)}),
				resource.TestMatchResourceAttr(all, "mermaid", providertest.Saying("flowchart LR", `["role/newcomer"]`, "DESCRIBE, SELECT via iam")),
			),
		},
	)
}

// BenchmarkLFAccess plans a report on 1,000 tables that are all open to 100 roles,
// the largest that such a lake can give, and fails past 1,500 requests.
func BenchmarkLFAccess(b *testing.B) {
	if !acctest.CanMeasure() {
		b.Skip("reads the provider's memory from /proc")
	}
	env := acctest.Account(b)
	target := accesstest.New(b, env).Large(10, 100, 100)
	w := env.Workspace(env.Config(`data "lakehouse_lf_access" "all" { target = { catalog = %q } }`, target.Catalog.Glue()))
	for b.Loop() {
		env.ResetRequests()
		usage := w.Measure("plan")
		requests, mebibytes := env.Requests().Total, float64(usage.Peak)/(1<<20)
		b.ReportMetric(float64(requests), "requests")
		b.ReportMetric(mebibytes, "provider-MiB")
		b.ReportMetric(usage.CPU.Seconds(), "provider-CPU-s")
		if requests >= 1500 {
			b.Errorf("%d requests", requests)
		}
	}
}
