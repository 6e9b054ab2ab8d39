package main_test

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/s3tablescatalog"
)

const awkwardName = "=sum(1)|</script><img src=x>`"

// auditedLake has a closed table with tags, an open one in a table bucket, and one with an awkward name.
func auditedLake(t *testing.T) *accesstest.Lake {
	l := accesstest.New(t, acctest.Sandbox(t))
	ctx, analyst := t.Context(), l.Principal("analyst")
	sales := l.Database(l.Default(), "sales")
	orders := l.EmptyTable(sales, "orders")
	l.EmptyTable(sales, awkwardName)
	l.Must(l.S.S3TablesCatalog.Create(ctx, s3tablescatalog.Status{}, s3tablescatalog.IAM, ""))
	l.EmptyTable(l.Database(l.Bucket("lake"), "raw"), "events")

	secret := orders
	secret.Kind, secret.Columns = lakeformation.KindColumns, []string{"secret"}
	l.Must(l.LF.CreateTag(ctx, "pii", []string{"yes", "no"}))
	l.Must(l.LF.Assign(ctx, []lakeformation.Assignment{
		{Target: secret, Tags: map[string]string{"pii": "yes"}}, {Target: orders, Tags: map[string]string{"pii": "no"}},
	}))
	l.Grant(analyst, lakeformation.Target{
		Kind: lakeformation.KindTagPolicy, Catalog: l.Default(), ResourceType: lakeformation.KindTable, Tags: lakeformation.Expression{"pii": {"no"}},
	}, lakeformation.Select)
	l.Grant(analyst, sales, lakeformation.CreateTable)
	l.Grant(l.Principal("etl"), lakeformation.CatalogTarget(l.Default()), "CREATE_DATABASE")
	l.Must(l.LF.OptIn(ctx, []lakeformation.OptIn{{Principal: analyst, Target: orders}}))
	l.Settle()
	return l
}

func TestAudit(t *testing.T) {
	l := auditedLake(t)
	l.ResetRequests()
	var audit struct {
		Complete bool
		Findings []struct{ Code, Table string }
		Access   []struct {
			Principal, Catalog, Database, Table, Via string
			Permissions, Columns, Because            []string
			Tags                                     map[string]string
		}
	}
	l.Must(json.Unmarshal([]byte(l.Lakehouse("audit", "--principal", "analyst", "--format", "json")), &audit))
	var got []string
	for _, e := range audit.Access {
		if e.Principal == string(l.Principal("analyst")) && e.Table != awkwardName {
			got = append(got, fmt.Sprint(strings.ReplaceAll(e.Catalog, l.Account, "default"), " ", e.Database, ".", e.Table, " ", e.Via, " ", e.Columns, e.Tags, e.Because))
		}
	}
	want := []string{
		"default sales.orders tag [id region] map[pii:no] [grant of SELECT on tables tagged pii = no opt-in on table sales.orders]",
		"s3tablescatalog/lake raw.events iam [id region secret] map[] [the table is open to IAM_ALLOWED_PRINCIPALS, and IAM allows it]",
		"default sales. grant [] map[] [grant of CREATE_TABLE on database sales]",
	}
	if !slices.Equal(got, want) || !audit.Complete || len(audit.Findings) == 0 {
		t.Errorf("got\n%s\ncomplete: %t, findings: %v", strings.Join(got, "\n"), audit.Complete, audit.Findings)
	}
	if slices.ContainsFunc(l.Requests().Log, func(r acctest.Request) bool { return r.Write }) {
		t.Error("the audit wrote to AWS")
	}

	one := l.Lakehouse("audit", "--table", "Sales.Orders")
	acctest.Says(t, strings.Join(strings.Fields(one), " "), "sales.orders role/admin", "role/analyst SELECT (id, region) pii=no grant of SELECT", "1 table and")
	for _, above := range []string{"CREATE_DATABASE", "CREATE_TABLE"} {
		if strings.Contains(one, above) || !strings.Contains(l.Lakehouse("audit"), above) {
			t.Errorf("%s belongs in the whole audit, and not in that of one table:\n%s", above, one)
		}
	}
	l.Grant(l.Principal("etl"), lakeformation.CatalogTarget(catalog.ID{Account: l.Account, Bucket: "lake"}), lakeformation.SuperUser)
	l.Settle()
	acctest.Says(t, l.Lakehouse("audit", "--table", "raw.events"), "grant of SUPER_USER on")
	if bucket := l.Lakehouse("audit", "--catalog", "lake"); strings.Contains(bucket, "sales") || !strings.Contains(bucket, "raw.events") {
		t.Errorf("of one bucket:\n%s", bucket)
	}
	if ran := l.Capture(l.LakehouseCommand("audit", "--database", "nope")); ran.Status != 1 || !strings.Contains(ran.Err, "no such") {
		t.Errorf("of a missing database: %+v", ran)
	}
	acctest.Says(t, l.Lakehouse("audit", "--format=mermaid"), "flowchart LR", "role/analyst")
}

func TestAuditKeepsNamesAsText(t *testing.T) {
	l := auditedLake(t)
	records, err := csv.NewReader(strings.NewReader(l.Lakehouse("audit", "--format=csv"))).ReadAll()
	l.Must(err)
	if cells := slices.Concat(records...); !slices.Contains(cells, "'"+awkwardName) || slices.Contains(cells, awkwardName) {
		t.Errorf("the CSV has %q", records)
	}
	acctest.Says(t, l.Lakehouse("audit", "--format=markdown"), `=sum(1)\|\</script\>\<img src=x\>\`+"`")
	if page := l.Lakehouse("audit", "--format=html"); strings.Contains(page, "<img") {
		t.Error("a name is markup in the page")
	}
}

var probed = regexp.MustCompile(`(?s)<pre id="probe">(.*?)</pre>`)

// inBrowser opens a page, and returns the lines that a script says once it has loaded.
func inBrowser(t *testing.T, page, script string) []string {
	t.Helper()
	browser := cmp.Or(os.Getenv("LAKEHOUSE_BROWSER"), "chromium")
	if _, err := exec.LookPath(browser); err != nil {
		t.Skip("needs chromium on PATH, or LAKEHOUSE_BROWSER")
	}
	dir := t.TempDir()
	probe := `<script>const said = [], say = (...parts) => said.push(parts.join(" "));
const texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent).join(",");
const set = (name, value) => { form.elements[name].value = value; form.dispatchEvent(new Event("input")); };
try { ` + script + ` } catch (problem) { say(problem); }
document.body.append(Object.assign(document.createElement("pre"), { id: "probe", textContent: said.join("\n") }));</script></body>`
	file := filepath.Join(dir, "audit.html")
	if err := os.WriteFile(file, []byte(strings.Replace(page, "</body>", probe, 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	flags := []string{
		"--headless", "--dump-dom", "--window-size=1280,800", "--user-data-dir=" + dir, "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND",
	}
	if os.Geteuid() == 0 {
		// Chromium does not start as root without it.
		flags = append(flags, "--no-sandbox")
	}
	dom, err := exec.CommandContext(t.Context(), browser, append(flags, "file://"+file)...).Output()
	found := probed.FindSubmatch(dom)
	if found == nil {
		t.Fatalf("the page did not run: %v\n%s", err, dom)
	}
	return strings.Split(html.UnescapeString(string(found[1])), "\n")
}

func TestAuditInABrowser(t *testing.T) {
	got := inBrowser(t, auditedLake(t).Lakehouse("audit", "--format=html"), `
say(texts(".object").split(",").slice(0, 3), document.images.length, performance.getEntriesByType("resource").length);
set("tag", "pii=no"); set("role", "ANALYST");
say(texts(".principal"), texts(".object"), texts(".cell"), location.hash);
document.querySelector(".cell").click();
say(texts("#detail dd").split(",").slice(0, 6));
set("tag", "pii=yes");
say(texts("#shown"));
set("tag", ""); set("finding", "bypasses_lake_formation");
grid.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
grid.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
say(texts("#detail h2"));`)
	want := []string{
		"sales." + awkwardName + ",sales.orders,raw.events 0 0",
		"role/analyst sales.orders r #role=ANALYST&tag=pii%3Dno",
		"SELECT,id, region,pii=no,grant of SELECT on tables tagged pii = no,opt-in on table sales.orders",
		"Nothing fits.",
		"s3tablescatalog/lake.raw.events",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestAuditPageDrawsOnlyWhatIsInView(t *testing.T) {
	l := accesstest.New(t, acctest.Sandbox(t))
	l.Large(2, 60, 60)
	l.Settle()
	got := inBrowser(t, l.Lakehouse("audit", "--format=html"), `
say(document.querySelectorAll(".cell").length < 1500);
set("table", "table_"); grid.scrollTo(1e6, 1e6); grid.dispatchEvent(new Event("scroll"));
say(texts(".principal").split(",").at(-1), texts(".object").split(",").at(-1));`)
	if want := []string{"true", "role/team_059 ns1.table_0059"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
