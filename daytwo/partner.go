package daytwo

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// cells is what the owner's roles read, and the partner through its links, which have the names of their targets.
func (l *lake) cells() ([]acctest.TableCells, error) {
	tables, err := l.env.Cells(roles...)
	if l.receiver == nil || err != nil {
		return tables, err
	}
	linked, err := l.env.Partner().Cells("analyst")
	for _, seen := range linked {
		i := slices.IndexFunc(tables, func(t acctest.TableCells) bool { return t.Namespace == seen.Namespace && t.Name == seen.Name })
		if grid, reads := seen.Readers["analyst"]; reads && i >= 0 {
			tables[i].Readers[partner] = grid
		}
	}
	return tables, err
}

// receive applies the partner's own stack, if it has one. That has a link to each database
// of which a table is shared, and keeps the link when the share is withdrawn.
func (l *lake) receive(flags ...string) (applied bool) {
	other := l.env.Partner()
	owner := accesstest.Services(l.env.Clients()).LakeFormation
	grants, err := owner.AllGrants(l.t.Context())
	if err != nil {
		l.t.Fatal(err)
	}
	for _, g := range grants {
		if t := g.Target; string(g.Principal) == other.Account && g.Permissions.Has(lakeformation.Select) {
			l.links[t.Database] = fmt.Sprintf("resource \"lakehouse_shared_database\" %q {\n  name = %[1]q\n  owner_catalog = %q\n"+
				"  database = %[1]q\n  readers = [%[3]q]\n  timeouts { create = \"30s\" }\n}\n", t.Database, t.Catalog.Glue(), other.Role("analyst"))
		}
	}
	if len(l.links) == 0 {
		return false
	}
	if l.receiver == nil {
		l.receiver = other.Workspace(other.Config(""))
		l.receiver.KeepProgram(l.program)
	}
	l.receiver.Write("links.tf", strings.Join(slices.Sorted(maps.Values(l.links)), "\n"))
	l.logf("$ terraform apply %s # in the partner's account, with links to %s", strings.Join(flags, " "), keys(l.links))
	if out, err := l.receiver.Try(append([]string{"apply", "-auto-approve"}, flags...)...); err != nil {
		l.fail(deadEnd, "the partner's apply fails: %s", out)
	}
	return true
}
