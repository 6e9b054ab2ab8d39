package provider_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// expectOutputLines compares a list of strings, in which $analyst and $etl stand for the roles' names.
func expectOutputLines(t *testing.T, env *acctest.Env, w *acctest.Workspace, output string, want ...string) {
	t.Helper()
	names := strings.NewReplacer("$analyst", env.RoleName("analyst"), "$etl", env.RoleName("etl"))
	for i := range want {
		want[i] = names.Replace(want[i])
	}
	var got []string
	if w.Output(output, &got); !slices.Equal(got, want) {
		t.Errorf("%s = %q, want %q", output, got, want)
	}
}

func TestAccStackHybridMode(t *testing.T) {
	env := acctest.New(t)
	accesstest.RequireOpenDefaults(t, env)
	database := env.Name("hybrid")
	lake, w := accesstest.Stack(t, env, "hybrid-mode", database)
	secret := lakeformation.TableTarget(catalog.Table{Catalog: env.Default(), Database: database, Name: "table_001"})
	public := lakeformation.TableTarget(catalog.Table{Catalog: env.Default(), Database: database, Name: "table_002"})
	expectRows := func(role string, ofSecret, ofPublic int) {
		t.Helper()
		lake.ExpectRows(role, secret, ofSecret)
		lake.ExpectRows(role, public, ofPublic)
	}

	w.Apply()
	w.ExpectEmptyPlan()
	expectRows("analyst", 0, 2)
	expectRows("etl", 2, 2)
	listed, err := accesstest.Services(env.ClientsAs(env.Role("analyst"))).Access.Walk(t.Context(), lakeformation.DatabaseTarget(env.Default(), database))
	if lake.Must(err); len(listed[0].Tables) != 1 || *listed[0].Tables[0].Name != "table_002" {
		t.Errorf("analyst is shown %d tables", len(listed[0].Tables))
	}
	expectOutputLines(t, env, w, "readers", "$analyst reads table_002 via tag", "$etl reads table_001 via iam", "$etl reads table_002 via iam")
	expectOutputLines(t, env, w, "findings", "opted_in_without_grant: $analyst on table_001",
		"bypasses_lake_formation: $etl on table_001", "would_lose_access: $etl on table_001",
		"bypasses_lake_formation: $etl on table_002", "would_lose_access: $etl on table_002")

	w.Apply("-var=opt_in=false")
	expectRows("analyst", 2, 2)
	w.Apply()

	before := lake.Grants(public)
	out := w.Fail("apply", "-auto-approve", "-var=enforce=true")
	acctest.Says(t, out, "Warning: The enforcement would lock principals out", "Error: The enforcement would lock principals out", access.ShortName(env.Role("etl")), "Nothing was changed")
	if after := lake.Grants(public); strings.Contains(out, "- "+access.ShortName(env.Role("analyst"))+" would lose SELECT") || after != before {
		t.Errorf("grants went from %s to %s after:\n%s", before, after, out)
	}
	if acctest.Real() {
		// A real account has other roles that IAM lets into any table.
		w.Set("accept_lockout_of", `["*"]`)
	}
	w.Apply("-var=enforce=true", "-var=grant_etl=true")
	expectRows("etl", 2, 2)
	expectOutputLines(t, env, w, "findings")
	expectOutputLines(t, env, w, "readers", "$analyst reads table_002 via tag", "$etl reads table_001 via grant", "$etl reads table_002 via grant")

	w.Apply()
	if after := lake.Grants(public); after != before {
		t.Errorf("restore_on_destroy left %s, want %s", after, before)
	}
	if !acctest.Real() {
		w.Set("accept_lockout_of", fmt.Sprintf("[%q]", env.Role("etl")))
	}
	w.Apply("-var=enforce=true")
	expectRows("etl", 0, 0)
	expectRows("analyst", 0, 2)
	w.Destroy("-var=enforce=true")
}

func TestAccStackModeSwitch(t *testing.T) {
	env := acctest.New(t)
	accesstest.RequireNoCatalog(t, env)
	bucket := env.Name("analytics")
	lake, w := accesstest.Stack(t, env, "mode-switch", bucket)
	orders := lakeformation.TableTarget(catalog.Table{Catalog: catalog.ID{Account: env.Account, Bucket: bucket}, Database: "sales", Name: "orders"})
	var firstARN, lastARN string
	w.Apply()
	w.Output("table_arn", &firstARN)
	lake.ExpectRows("etl", orders, 2)

	out := w.Apply("-var=access_mode=lake_formation")
	acctest.Says(t, out, "would lock principals out", access.ShortName(env.Role("etl")), "there is no grant to read with")
	w.ExpectEmptyPlan("-var=access_mode=lake_formation")
	lake.ExpectRows("analyst", orders, 2)
	lake.ExpectRows("etl", orders, 0)
	expectOutputLines(t, env, w, "readers", "$analyst via grant")

	acctest.Says(t, w.Fail("plan"), "1 grant, 0 row filters and 0 column filters", "allow_permission_reset = true")
	w.Apply("-var=allow_permission_reset=true")
	w.ExpectEmptyPlan("-var=allow_permission_reset=true")
	lake.ExpectRows("etl", orders, 2)
	if w.Output("table_arn", &lastARN); lastARN != firstARN {
		t.Errorf("the table's ARN went from %s to %s", firstARN, lastARN)
	}
	w.Destroy()
}

func TestAccStackRowColumnSecurity(t *testing.T) {
	env := acctest.New(t)
	database := lakeformation.DatabaseTarget(env.Default(), env.Name("secured"))
	lake, w := accesstest.Stack(t, env, "row-column-security", database.Database)
	w.Apply()
	w.ExpectEmptyPlan()

	for _, c := range []struct{ role, sql, want string }{
		{"analyst", "SELECT * FROM customers ORDER BY id", "id name region spend|1 Ada eu 120|2 Bruno eu 80"},
		{"analyst", "SELECT * FROM spend_by_region", ""},
		{"etl", "SELECT * FROM spend_by_region ORDER BY region", "region spend|eu 200|us 300"},
		{"etl", "SELECT * FROM customers", ""},
	} {
		result, _ := lake.Query(lake.Principal(c.role), database, c.sql)
		got := strings.Join(result.Columns, " ")
		for _, row := range result.Rows {
			for i, value := range row {
				got += map[bool]string{true: "|", false: " "}[i == 0] + *value
			}
		}
		if got != c.want {
			t.Errorf("%s as %s gives %q, want %q", c.sql, c.role, got, c.want)
		}
	}
	expectOutputLines(t, env, w, "readers",
		"$analyst reads customers (id, name, region, spend) where region = 'eu'", "$etl reads spend_by_region (region, spend) where true")
	expectOutputLines(t, env, w, "direct_access", env.Role("analyst"), env.Role("etl"))
	w.Destroy()
}
