package access

import (
	"fmt"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
)

var (
	becauseOpen  = []string{"the table is open to IAM_ALLOWED_PRINCIPALS, and IAM allows it"}
	becauseAdmin = []string{"a data lake administrator is shown every table"}
)

// because names what gives a principal one of its routes to table i.
func (e evaluator) because(who resolvedPrincipal, i int, r route) (reasons []string) {
	switch r.via {
	case ViaIAM:
		return becauseOpen
	case ViaAdmin:
		return becauseAdmin
	case ViaGrant, ViaTag:
	}
	t := e.Tables[i]
	add := func(reason string) {
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	for _, g := range who.as {
		for _, grant := range slices.Concat(g.named[t.Table], g.named[allTablesBeside(t)]) {
			if own := e.byName(grant, t); r.via == ViaGrant && own.permissions != 0 && own.rows == r.rows {
				add(reasonOf(*grant))
			}
		}
		for _, id := range g.superUser {
			if r.via == ViaGrant && r.rows == "" && holdsCatalog(id, t.Catalog) {
				add("grant of SUPER_USER on " + lakeformation.CatalogTarget(id).String())
			}
		}
		for _, grant := range g.byTag {
			if r.via == ViaTag && grant.on(t).permissions != 0 {
				add(reasonOf(*grant.grant))
			}
		}
	}
	if e.open[i] == 0 || !who.local {
		return reasons
	}
	if who.AlwaysOptedIn {
		add("a principal of Amazon DataZone is always opted in")
	}
	optedIn := func(key catalog.Table) bool {
		return slices.ContainsFunc(who.as, func(g *grantee) bool { return g.optedIn[key] })
	}
	if optedIn(t.Table) {
		add("opt-in on " + lakeformation.TableTarget(t.Table).String())
	}
	if optedIn(allTablesBeside(t)) {
		add("opt-in on " + lakeformation.AllTablesTarget(t.Catalog, t.Database).String())
	}
	return reasons
}

// reasonOf names the holder only if that is a group.
func reasonOf(g lakeformation.Grant) string {
	reason := fmt.Sprintf("grant of %s on %s", g.Permissions, g.Target)
	if strings.HasSuffix(string(g.Principal), ":IAMPrincipals") {
		reason += " to " + string(g.Principal)
	}
	return reason
}
