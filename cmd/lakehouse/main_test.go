package main_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/acctest"
	pt "terraform-provider-lakehouse/internal/provider/providertest"
	"terraform-provider-lakehouse/internal/review"
)

func TestMain(m *testing.M) { acctest.Main(m) }

// lake is a workspace whose blocks can be replaced one by one.
type lake struct {
	*pt.GlueLake
	t      *testing.T
	blocks map[string]string
}

func newLake(t *testing.T, blocks ...string) *lake {
	l := &lake{pt.NewGlueLake(t, acctest.Sandbox(t)), t, map[string]string{}}
	l.WithoutWaits()
	l.KeepProvider()
	l.put(blocks...)
	l.Apply()
	return l
}

// put adds blocks, or replaces those of the same address. One that is only an address is taken out.
func (l *lake) put(blocks ...string) {
	for _, block := range blocks {
		head, _, whole := strings.Cut(block, " {")
		address := strings.NewReplacer(`resource "`, "", `" "`, ".", `"`, "").Replace(head)
		if l.blocks[address] = block; !whole {
			delete(l.blocks, address)
		}
	}
	l.Define(slices.Collect(maps.Values(l.blocks))...)
}

// plan plans some edits, which it then takes back.
func (l *lake) plan(blocks ...string) string {
	l.t.Helper()
	before := maps.Clone(l.blocks)
	l.put(blocks...)
	l.blocks = before
	return l.PlanJSON()
}

// lines has one line for each thing that a review found.
func (l *lake) lines(plan string) (lines []string) {
	l.t.Helper()
	l.ResetRequests()
	var r review.Report
	l.Must(json.Unmarshal([]byte(l.Lakehouse("review", plan, "--format", "json")), &r))
	l.ExpectWrites()
	for _, c := range r.Changes {
		line := fmt.Sprint(c.Direction, " ", access.ShortName(c.Principal), " ", strings.Trim(c.Database+"."+c.Table, "."), " ", c.Permissions, c.Columns)
		if c.Rows != review.AllRows {
			line += " where " + c.Rows
		}
		if len(c.Grantable) > 0 {
			line += fmt.Sprint(" may grant ", c.Grantable)
		}
		if len(c.Tags) > 0 {
			line += " " + strings.TrimPrefix(fmt.Sprint(c.Tags), "map")
		}
		lines = append(lines, line+" by "+strings.ReplaceAll(strings.Join(c.Because, " "), "lakehouse_", ""))
	}
	for _, f := range r.Breaks {
		lines = append(lines, "break "+f.Object+": "+f.Why)
	}
	for _, f := range r.DataLoss {
		lines = append(lines, "data loss "+f.Object)
	}
	for _, gap := range r.Gaps {
		lines = append(lines, "gap "+gap)
	}
	if r.Complete != (len(r.Gaps) == 0) || r.FormatVersion != 1 {
		l.t.Errorf("complete is %t, and format_version %d", r.Complete, r.FormatVersion)
	}
	return lines
}

func (l *lake) expect(plan string, want ...string) {
	l.t.Helper()
	if got := l.lines(plan); !slices.Equal(got, want) {
		l.t.Errorf("the review has\n  %s\nwant\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

func (l *lake) expectStatus(plan, rule string, want int) {
	l.t.Helper()
	if ran := l.Capture(l.LakehouseCommand("review", plan, "--fail-on", rule)); ran.Status != want {
		l.t.Errorf("--fail-on %s: status %d, want %d\n%s%s", rule, ran.Status, want, ran.Out, ran.Err)
	}
}

const onOrders = "database = lakehouse_table.orders.database, table = lakehouse_table.orders.name"

func orders(columns string, arguments ...string) string {
	var list []string
	for name := range strings.FieldsSeq(columns) {
		list = append(list, fmt.Sprintf(`{ name = %q, type = "string" }`, name))
	}
	return pt.InSales("table", "orders", append(arguments, "columns = ["+strings.Join(list, ", ")+"]", "deletion_protection = false")...)
}

func grant(label, target string, arguments ...string) string {
	return pt.Block("lf_grant", label, append(arguments, "principals = [local.analyst]", `permissions = ["SELECT"]`, "target = { "+target+" }")...)
}

func assign(label, value, target string, arguments ...string) string {
	return pt.Block("lf_tag_assignment", label, append(arguments, "target = { "+target+" }", `tags = { (lakehouse_lf_tag.pii.key) = "`+value+`" }`)...)
}

// tagged is a closed table, of which the analyst reads all but the column email.
var tagged = []string{
	pt.SalesBlock("grant_iam_access = false"), orders("id region email"),
	pt.Block("lf_tag", "pii", `key = "pii"`, `values = ["yes", "no"]`),
	assign("orders", "no", onOrders), assign("email", "yes", onOrders+`, columns = ["email"]`),
	grant("public", `tag_policy = { resource_type = "table", tags = { (lakehouse_lf_tag.pii.key) = ["no"] } }`),
}
