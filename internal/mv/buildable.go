package mv

import (
	"fmt"
	"slices"

	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/sqltext"
)

// Unbuildable lists the names in the query that AWS would refuse, and only once
// the job had been billed. A view that exists is not held to this until it is built again.
func (spec Spec) Unbuildable() (problems []error) {
	if spec.Query.Text() == "" {
		return nil
	}
	add := func(format string, args ...any) { problems = append(problems, fmt.Errorf(format, args...)) }
	tables := slices.DeleteFunc(spec.Query.statement.Tables(), sqltext.TableName.Computed)
	for _, name := range tables {
		switch {
		case len(name) < 3:
			full := append([]string{spec.View.Catalog.Spark(), "DATABASE"}[:3-len(name)], name...)
			add("the query reads %s, and AWS needs a name of three parts in a materialized view; "+
				"write %s, or use the table's spark_name", name, sqltext.TableName(full))
		case slices.ContainsFunc(name, func(part string) bool { return !sqltext.IsPlainName(part) }):
			add("the query reads %s, and AWS allows only letters, digits and underscores in the names of "+
				"a materialized view's sources; rename the source", name)
		}
	}
	if len(tables) > glue.MaxSubObjects {
		add("the query reads %d tables, and AWS allows %d; split the view", len(tables), glue.MaxSubObjects)
	}
	outputs, exact := spec.Query.statement.Outputs(nil)
	seen := map[string]bool{}
	for _, output := range outputs {
		switch name := output.Name; {
		case output.Unnamed != "":
			add("the column %[1]s has no name, and AWS refuses the one that Spark makes up; write %[1]s AS NAME",
				output.Unnamed)
		case name == "":
		case !sqltext.IsPlainName(name):
			add("the column name %q has more than letters, digits and underscores, "+
				"which AWS does not allow in a materialized view; give it another with AS", name)
		case seen[name] && exact:
			add("two columns are named %s; give one another name with AS", name)
		}
		seen[output.Name] = true
	}
	return problems
}
