package access

import (
	"fmt"
	"slices"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// Via says why a principal has some access.
type Via string

// The ways to a table.
const (
	// ViaIAM is the table's grant to IAM_ALLOWED_PRINCIPALS, which leaves the decision to IAM.
	ViaIAM Via = "iam"
	// ViaGrant is a grant that names the table, or its database's tables, or is SUPER_USER on its catalog.
	ViaGrant Via = "grant"
	// ViaTag is a grant on a tag expression.
	ViaTag Via = "tag"
	// ViaAdmin is what data lake administrators may do without a grant.
	ViaAdmin Via = "admin"
)

// route is what one principal has on one table in one way.
type route struct {
	via         Via
	permissions Permissions
	// columns and rows limit Select. columns may be the table's own slice, and is never changed in place.
	columns []string
	rows    string
	// fields says, for those of columns of which only some nested fields show, which.
	fields map[string]string
}

type routes []route

func (rs routes) permissions() (p Permissions) {
	for _, r := range rs {
		p |= r.permissions
	}
	return p
}

func (rs routes) add(t *Table, r route) routes {
	if r.permissions == 0 {
		return rs
	}
	if !r.permissions.Has(Select) {
		r.columns, r.rows, r.fields = nil, "", nil
	}
	i := slices.IndexFunc(rs, func(other route) bool {
		return other.via == r.via && other.rows == r.rows && len(other.fields)+len(r.fields) == 0
	})
	if i < 0 {
		return append(rs, r)
	}
	had := rs[i].columns
	rs[i].permissions |= r.permissions
	if len(had) == 0 || len(r.columns) == len(t.Columns) {
		rs[i].columns = r.columns
	} else if len(had) < len(t.Columns) {
		rs[i].columns = columnsWhere(t, func(c string) bool {
			return slices.Contains(had, c) || slices.Contains(r.columns, c)
		})
	}
	return rs
}

func columnsWhere(t *Table, keep func(column string) bool) []string {
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c string) bool { return !keep(c) })
}

// grantee is one principal's unconditional grants and opt-ins, indexed by table.
// A key without a table's name stands for all the tables of its database.
type grantee struct {
	named     map[catalog.Table][]*lakeformation.Grant
	optedIn   map[catalog.Table]bool
	byTag     []tagGrant
	superUser []catalog.ID
	// catalogs are those on which it holds any permission.
	catalogs []catalog.ID
}

type tagGrant struct {
	tags        lakeformation.Expression
	permissions Permissions
	account     string
	grant       *lakeformation.Grant
}

// index finds each principal's grants and opt-ins.
type index struct {
	*Snapshot
	grantees map[string]*grantee
	// sharers are the accounts whose grants to this one are listed. Those are indexed under this account's id.
	sharers []string
}

func newIndex(s *Snapshot) index {
	x := index{Snapshot: s, grantees: map[string]*grantee{}}
	of := func(p principal.ID) *grantee {
		key := p.Key()
		if x.grantees[key] == nil {
			x.grantees[key] = &grantee{named: map[catalog.Table][]*lakeformation.Grant{}, optedIn: map[catalog.Table]bool{}}
		}
		return x.grantees[key]
	}
	for i := range s.Grants {
		g := &s.Grants[i]
		if g.Condition != "" {
			continue
		}
		holder := g.Principal
		if s.isReceived(*g) {
			holder, x.sharers = principal.ID(s.Account), append(x.sharers, g.Target.Catalog.Account)
		}
		switch who := of(holder); g.Target.Kind {
		case lakeformation.KindTable, lakeformation.KindAllTables, lakeformation.KindColumns, lakeformation.KindDataFilter:
			who.named[g.Target.TableName()] = append(who.named[g.Target.TableName()], g)
		case lakeformation.KindTagPolicy:
			if tags := s.expressionOf(g.Target); g.Target.ResourceType == lakeformation.KindTable && len(tags) > 0 {
				who.byTag = append(who.byTag, tagGrant{tags, permissionsOf(g.Permissions), g.Target.Catalog.Account, g})
			}
		case lakeformation.KindCatalog:
			who.catalogs = append(who.catalogs, g.Target.Catalog)
			if g.Permissions.Has(lakeformation.SuperUser) {
				who.superUser = append(who.superUser, g.Target.Catalog)
			}
		default:
		}
	}
	x.sharers = distinct(x.sharers)
	for _, o := range s.OptIns {
		// An opt-in on a database or a catalog does not reach the tables in it.
		if o.Condition == "" && (o.Target.Kind == lakeformation.KindTable || o.Target.Kind == lakeformation.KindAllTables) {
			of(o.Principal).optedIn[o.Target.TableName()] = true
		}
	}
	return x
}

func (s *Snapshot) expressionOf(policy lakeformation.Target) lakeformation.Expression {
	if policy.ExpressionName != "" && !s.isForeign(policy.Catalog) {
		return s.Expressions[policy.ExpressionName]
	}
	return policy.Tags
}

// identitiesOf is p itself, and the group of all the IAM principals of its account.
func identitiesOf(p principal.ID) []string {
	if account, _, _, ok := p.IAM(); ok {
		return []string{p.Key(), account + ":IAMPrincipals"}
	}
	return []string{p.Key()}
}

// resolvedPrincipal is a principal with the grantees that it counts as.
type resolvedPrincipal struct {
	Principal
	local bool
	as    []*grantee
}

func (x index) resolve(p Principal) resolvedPrincipal {
	who := resolvedPrincipal{Principal: p, local: x.isLocal(p.ID)}
	for _, key := range identitiesOf(p.ID) {
		if g := x.grantees[key]; g != nil {
			who.as = append(who.as, g)
		}
	}
	return who
}

func allTablesBeside(t *Table) catalog.Table {
	return catalog.Table{Catalog: t.Catalog, Database: t.Database}
}

func (who resolvedPrincipal) optedIn(t *Table) bool {
	return who.AlwaysOptedIn ||
		slices.ContainsFunc(who.as, func(g *grantee) bool { return g.optedIn[t.Table] || g.optedIn[allTablesBeside(t)] })
}

// describes reports whether Lake Formation shows the principal the catalog itself.
func (who resolvedPrincipal) describes(id catalog.ID) bool {
	return who.Admin != lakeformation.NotAdmin ||
		slices.ContainsFunc(who.as, func(g *grantee) bool { return slices.Contains(g.catalogs, id) })
}

// granted is what Lake Formation gives the principal on t, before IAM has its say.
func (x index) granted(who resolvedPrincipal, t *Table) routes {
	rs := x.grantedBy(who, t)
	if x.isForeign(t.Catalog) {
		rs = x.withinShare(rs, t)
	}
	if who.Admin != lakeformation.NotAdmin {
		rs = rs.add(t, route{via: ViaAdmin, permissions: Describe})
	}
	return rs
}

// grantedBy is what the principal's own grants say of t.
func (x index) grantedBy(who resolvedPrincipal, t *Table) (rs routes) {
	for _, g := range who.as {
		for _, key := range [...]catalog.Table{t.Table, allTablesBeside(t)} {
			for _, grant := range g.named[key] {
				rs = rs.add(t, x.byName(grant, t))
			}
		}
		if slices.ContainsFunc(g.superUser, func(id catalog.ID) bool { return holdsCatalog(id, t.Catalog) }) {
			rs = rs.add(t, route{via: ViaGrant, permissions: allPermissions, columns: t.Columns})
		}
	}
	for _, g := range who.as {
		for _, grant := range g.byTag {
			rs = rs.add(t, grant.on(t))
		}
	}
	return rs
}

func (x index) byName(g *lakeformation.Grant, t *Table) route {
	r := route{via: ViaGrant, permissions: permissionsOf(g.Permissions), columns: t.Columns}
	included, excluded := g.Target.Columns, g.Target.ExcludedColumns
	if g.Target.Kind == lakeformation.KindDataFilter {
		filter, found := x.Filters[g.Target.Key()]
		if !found {
			return route{}
		}
		// DESCRIBE and DROP on a filter are about the filter, not the table.
		r.permissions &= Select
		r.rows, included, excluded = filter.Rows, filter.Columns, filter.ExcludedColumns
		r.fields = nestedFields(t, included, excluded)
	}
	if len(included)+len(excluded) > 0 {
		r.columns = columnsWhere(t, func(c string) bool {
			return (len(included) == 0 || slices.Contains(included, c) || r.fields[c] != "") && !slices.Contains(excluded, c)
		})
		if len(r.columns) == 0 {
			r.permissions &^= Select
		}
	}
	return r
}

// nestedFields describes, by column, the nested fields that a filter includes or excludes.
func nestedFields(t *Table, included, excluded []string) map[string]string {
	names, verb := included, "only"
	if len(included) == 0 {
		names, verb = excluded, "without"
	}
	paths := map[string][]string{}
	for _, name := range names {
		path := lakeformation.FieldPath(name)
		if len(path) > 1 && !slices.Contains(t.Columns, name) && !slices.Contains(names, path[0]) {
			paths[path[0]] = append(paths[path[0]], fmt.Sprintf("%q", path[1:]))
		}
	}
	fields := map[string]string{}
	for column, list := range paths {
		fields[column] = fmt.Sprint(verb, slices.Sorted(slices.Values(list)))
	}
	return fields
}

// on judges column by column, since a column's own tag takes the place of its table's.
// A match of less than the whole table gives at most SELECT and DESCRIBE:
// https://docs.aws.amazon.com/lake-formation/latest/dg/lf-tag-considerations.html.
func (g tagGrant) on(t *Table) route {
	r := route{via: ViaTag, columns: t.Columns}
	if g.account != t.Catalog.Account {
		return r
	}
	onTable := matches(g.tags, t.Tags, nil)
	if len(t.ColumnTags) > 0 {
		r.columns = columnsWhere(t, func(c string) bool { return matches(g.tags, t.Tags, t.ColumnTags[c]) })
	} else if !onTable {
		return r
	}
	if onTable && len(r.columns) == len(t.Columns) {
		r.permissions = g.permissions
		return r
	}
	if len(r.columns) > 0 {
		r.permissions = g.permissions & Select
	}
	if (onTable || len(r.columns) > 0) && g.permissions.Has(^Select) {
		r.permissions |= Describe
	}
	return r
}

// matches is AND across the expression's keys, and OR within each key's values.
func matches(expression lakeformation.Expression, tags, overrides map[string]string) bool {
	for key, values := range expression {
		value, tagged := overrides[key]
		if !tagged {
			value, tagged = tags[key]
		}
		if !tagged || !slices.Contains(values, value) && !slices.Contains(values, "*") {
			return false
		}
	}
	return true
}
