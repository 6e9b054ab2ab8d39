//go:build bench && linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
)

const (
	largeRoles        = 500
	maxReviewRequests = 300
)

// cost is what one run of the lakehouse command takes.
type cost struct {
	cpu       time.Duration
	mebibytes float64
	requests  int
}

// costOf takes the median of the CPU time, and the most of the others.
func costOf(t *testing.T, env *acctest.Env, args ...string) (c cost) {
	var times []time.Duration
	for range 3 {
		env.ResetRequests()
		used := env.MeasureProgram(env.LakehouseCommand(args...))
		times, c.mebibytes = append(times, used.CPU), max(c.mebibytes, float64(used.Peak)/(1<<20))
		c.requests = max(c.requests, env.Requests().Total)
		if slices.ContainsFunc(env.Requests().Log, func(r acctest.Request) bool { return r.Write }) {
			t.Errorf("%q wrote to AWS", args)
		}
	}
	slices.Sort(times)
	c.cpu = times[1]
	return c
}

// TestCommand has one bucket in hybrid mode, a grant on tags, and roles that each read one namespace in ten.
func TestCommand(t *testing.T) {
	runs := []string{"review", "text", "markdown", "json", "csv", "html", "mermaid"}
	costs := map[string][]cost{}
	for _, tables := range []int{100, 1000} {
		l := accesstest.New(t, acctest.Account(t))
		bucket := l.Large(10, tables/10, largeRoles)
		table := lakeformation.TableTarget(catalog.Table{Catalog: bucket.Catalog, Database: "ns1", Name: "table_0001"})
		l.Must(l.LF.OptIn(t.Context(), []lakeformation.OptIn{{Principal: l.Principal("team_001"), Target: table}}))
		l.Settle()
		plan := l.Workspace(l.Config(`resource "lakehouse_lf_grant" "one" {
  principals  = [%q]
  permissions = ["SELECT"]
  target      = { catalog = "s3tablescatalog/large", database = "ns1", table = "table_0001" }
}`, l.Principal("team_001"))).PlanJSON()
		acctest.Says(t, l.Lakehouse("review", plan), "role/team_001", "1 gain.")
		costs["review"] = append(costs["review"], costOf(t, l.Env, "review", plan))
		for _, format := range runs[1:] {
			costs[format] = append(costs[format], costOf(t, l.Env, "audit", "--format", format))
		}
		if page := os.Getenv("LAKEHOUSE_AUDIT_PAGE"); page != "" {
			l.Must(os.WriteFile(page, []byte(l.Lakehouse("audit", "--format=html")), 0o600))
		}
		if tables == 100 {
			large := costOf(t, l.Env, "review", inflate(t, plan, 200<<20))
			fmt.Printf("The same review, of a plan of 200 MiB: %.1f s of CPU, %.0f MiB\n", large.cpu.Seconds(), large.mebibytes)
		}
	}
	fmt.Println("| With 1,000 tables and 500 roles | CPU | Memory | Requests | CPU, over that for 100 tables |\n|---|--:|--:|--:|--:|")
	for _, name := range runs {
		small, large := costs[name][0], costs[name][1]
		fmt.Printf("| %s | %.2f s | %.0f MiB | %d | %.1f× |\n", name, large.cpu.Seconds(), large.mebibytes, large.requests, float64(large.cpu)/float64(small.cpu))
		if large.requests > 12*small.requests || name == "review" && large.requests >= maxReviewRequests {
			t.Errorf("%s: %d requests for 100 tables, and %d for 1,000", name, small.requests, large.requests)
		}
	}
}

// inflate writes a plan with further resources, which have no bearing on access.
func inflate(t *testing.T, plan string, size int) string {
	text, err := os.ReadFile(plan)
	if err != nil {
		t.Fatal(err)
	}
	var filler strings.Builder
	values := `{"name":"queue","policy":"` + strings.Repeat("x", 500) + `","tags":{"team":"data"}}`
	for i := 0; filler.Len() < size; i++ {
		fmt.Fprintf(&filler, `{"address":"aws_sqs_queue.q[%d]","mode":"managed","type":"aws_sqs_queue","name":"q","index":%[1]d,`+
			`"change":{"actions":["update"],"before":%s,"after":%[2]s}},`, i, values)
	}
	const list = `"resource_changes":[`
	path := filepath.Join(t.TempDir(), "large.json")
	if err := os.WriteFile(path, []byte(strings.Replace(string(text), list, list+filler.String(), 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
