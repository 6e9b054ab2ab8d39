package providertest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// GlueLake is a workspace for tests of the default catalog. Its local.name is the name
// for a database, local.location the folder for that, and local.analyst a role.
type GlueLake struct {
	*acctest.Workspace
	*accesstest.Lake
	// Sales is the database that has local.name, and Location is local.location.
	Sales    lakeformation.Target
	Location string

	t *testing.T
}

// SalesBlock declares a GlueLake's database, with further arguments.
func SalesBlock(arguments ...string) string {
	return Block("database", "sales", append(arguments, "name = local.name", "location = local.location")...)
}

// Block declares a resource of a type without its prefix. Of arguments with one name, the first counts.
func Block(kind, label string, arguments ...string) string {
	var lines, names []string
	for _, argument := range arguments {
		if name, _, _ := strings.Cut(argument, " "); !slices.Contains(names, name) {
			lines, names = append(lines, argument), append(names, name)
		}
	}
	return fmt.Sprintf("resource \"lakehouse_%s\" %q {\n%s\n}\n", kind, label, strings.Join(lines, "\n"))
}

// InSales declares a table or a view in that database, named after its label.
func InSales(kind, label string, arguments ...string) string {
	return Block(kind, label, append(arguments, "database = lakehouse_database.sales.name", fmt.Sprintf("name = %q", label))...)
}

// NewGlueLake has applied nothing.
func NewGlueLake(t *testing.T, env *acctest.Env) *GlueLake {
	t.Helper()
	name := env.Name("sales")
	l := &GlueLake{Lake: accesstest.New(t, env), Sales: lakeformation.DatabaseTarget(env.Default(), name), t: t}
	l.Location = "s3://" + env.S3Bucket("lake-data") + "/" + name
	l.Workspace = env.Workspace(env.Config("locals {\nname = %q\nlocation = %q\nanalyst = %q\n}\n", name, l.Location, env.Role("analyst")))
	l.DestroyAtEnd()
	return l
}

// Define replaces all that the workspace declares.
func (l *GlueLake) Define(blocks ...string) { l.Write("lake.tf", strings.Join(blocks, "\n")) }

// Named is a table or view of the database.
func (l *GlueLake) Named(name string) catalog.Table {
	return catalog.Table{Catalog: l.Sales.Catalog, Database: l.Sales.Database, Name: name}
}

// SQL runs a statement behind Terraform's back.
func (l *GlueLake) SQL(format string, args ...any) {
	l.t.Helper()
	l.Exec(l.Sales, fmt.Sprintf(format, args...))
	l.Settle()
}

// ExpectResult checks a query's rows as a role, or as the caller if that is empty. They are written "a,b a,b", or "refused".
func (l *GlueLake) ExpectResult(role, sql, want string) {
	l.t.Helper()
	var who principal.ID
	if role != "" {
		who = l.Principal(role)
	}
	result, ok := l.Query(who, l.Sales, sql)
	var rows []string
	for _, row := range result.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = aws.ToString(cell)
		}
		rows = append(rows, strings.Join(cells, ","))
	}
	if !ok {
		rows = []string{"refused"}
	}
	if got := strings.Join(rows, " "); got != want {
		l.t.Errorf("%s as %q gives %q, want %q", sql, role, got, want)
	}
}

// ExpectWrites checks the writes since the last call, in any order.
func (l *GlueLake) ExpectWrites(want ...string) {
	l.t.Helper()
	if got := slices.Sorted(slices.Values(l.Requests().Writes())); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		l.t.Errorf("wrote %v, want %v", got, want)
	}
	l.ResetRequests()
}

// ExpectObjects checks the names that the sandbox lists of a kind such as "glue:table", by their ends.
func (l *GlueLake) ExpectObjects(kind string, want ...string) {
	l.t.Helper()
	if got := l.Inventory()[kind]; !slices.EqualFunc(got, want, strings.HasSuffix) {
		l.t.Errorf("the account has the %s %q, want %q", kind, got, want)
	}
}

// ExpectPlanCost checks the requests of an empty plan, apart from those that find out who the caller is.
func (l *GlueLake) ExpectPlanCost(want map[string]int) {
	l.t.Helper()
	l.ForCounting()
	l.ResetRequests()
	l.ExpectEmptyPlan()
	got := l.Requests().Operations
	maps.DeleteFunc(got, func(operation string, _ int) bool { return strings.HasPrefix(operation, "sts:") })
	if !maps.Equal(got, want) {
		l.t.Errorf("an empty plan took %v, want %v", got, want)
	}
}
