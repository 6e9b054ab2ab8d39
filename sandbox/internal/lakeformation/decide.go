package lakeformation

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Cells is a block of a table that a principal may read.
type Cells struct {
	// Columns are in the table's order.
	Columns []string
	// Rows is a row filter's predicate, or "" for every row.
	Rows string
}

// Decision says what Lake Formation lets a principal do on an object. IAM has
// its own say, which the caller checks.
type Decision struct {
	// Allowed reports whether the permission is held, on some cells at least.
	Allowed bool
	// ByIAM reports that IAM alone decides: the object is open to
	// IAM_ALLOWED_PRINCIPALS and the principal is not opted in.
	ByIAM bool
	// Cells, for SELECT, lists the blocks whose union may be read. It is nil
	// when nothing is filtered.
	Cells []Cells

	// refusal is set when the denial is not for want of a permission.
	refusal error
}

// Decide applies the documented rules of hybrid mode, grants, tags, filters
// and implicit permissions. The principal is the ARN of a role or user.
// https://docs.aws.amazon.com/lake-formation/latest/dg/hybrid-access-workflow.html
func (s *Service) Decide(principal string, o Object, p Permission) Decision {
	if to, ok := s.audienceOf(principal); ok {
		return s.decideShared(to, o, p)
	}
	optedIn := s.optedIn(principal, o)
	if !optedIn && s.OpenToIAM(o) && (o.federated() || o.Database != "" || !rootOnlyPerms.has(p)) {
		return Decision{Allowed: true, ByIAM: true}
	}
	return s.decideFor(s.holders(principal, !optedIn && !s.iapInert(o)), s.administratorRights(principal, o).held, o, p)
}

// decideFor applies the holders' grants, and permissions that need none.
func (s *Service) decideFor(holders []string, implicit permSet, o Object, p Permission) Decision {
	held := s.rightsOn(holders, o).held | implicit
	if held.implied(o.fits()).has(p) && (p != Select || held&setOf(All, Select) != 0) {
		return Decision{Allowed: true}
	}
	switch {
	case o.Table != "" && p == Select:
		return s.decideCells(holders, o)
	case o.Table != "" && p == Describe:
		return Decision{Allowed: s.holdsFilter(holders, o) || s.decideCells(holders, o).Allowed || s.tagPolicyRights(holders, o).held != 0}
	case p == Describe:
		return Decision{Allowed: s.seesInside(holders, o)}
	}
	return Decision{}
}

// Require is Decide with AWS's denial as its error.
func (s *Service) Require(principal string, o Object, p Permission) (Decision, error) {
	d := s.Decide(principal, o, p)
	if !d.Allowed {
		return d, cmp.Or(d.refusal, errRequired(p, o.label()))
	}
	return d, nil
}

// RequireCatalog applies the switch that makes every use of a table bucket's
// catalog need DESCRIBE on the catalog itself, as one field report saw.
func (s *Service) RequireCatalog(principal, catalog string) error {
	o := Object{Catalog: catalog}
	if !o.federated() || switchCatalogDescribe.Get(s.env) == "implied" || s.OpenToIAM(o) && !s.optedIn(principal, o) {
		return nil
	}
	holders := s.holders(principal, true)
	if to, ok := s.audienceOf(principal); ok {
		holders = to.all()
	}
	if s.rightsOn(holders, o).held|s.administratorRights(principal, o).held == 0 {
		return errRequired(Describe, o.label())
	}
	return nil
}

// MayGrant reports whether a principal may pass on a permission on the whole of an object.
func (s *Service) MayGrant(principal string, o Object, p Permission) bool {
	return s.IsAdministrator(principal) || s.grantable(principal, target{anchor: anchorOf(o)}).has(p)
}

// OpenToIAM reports whether IAM_ALLOWED_PRINCIPALS holds ALL on the object.
func (s *Service) OpenToIAM(o Object) bool {
	if s.iapInert(o) {
		return false
	}
	if s.directRights([]string{IAMAllowedPrincipals}, anchorOf(o)).held.has(All) {
		return true
	}
	if o.Database != "" {
		return false
	}
	entry, _ := s.directory.Entry(o)
	return entry.OpenToIAM
}

// iapInert applies the reading of AWS's guide in which registering the table
// buckets ends IAM access at once, whatever grants are left.
func (s *Service) iapInert(o Object) bool {
	if !o.federated() || switchLeftoverIAM.Get(s.env) != "inert" {
		return false
	}
	entry, _ := s.directory.Entry(Object{Catalog: o.Catalog})
	registration, ok := s.Registration(entry.Location)
	return ok && !registration.HybridAccessEnabled
}

// holders lists the names under which a principal receives grants.
func (s *Service) holders(principal string, withIAP bool) []string {
	holders := []string{principal}
	if m := iamPrincipalPattern.FindStringSubmatch(principal); m != nil {
		holders = append(holders, m[1]+allPrincipalsSuffix)
	}
	if withIAP && principal != IAMAllowedPrincipals {
		holders = append(holders, IAMAllowedPrincipals)
	}
	return holders
}

// live returns the holders' grants on an anchor. Callers here have no
// attributes, so a grant with a condition applies to nobody.
func (s *Service) live(holders []string, a anchor) []*grant {
	var out []*grant
	for _, h := range holders {
		for _, g := range s.grants.of(h, a) {
			if g.condition == "" && !s.outlived(g) && s.delivered(h, a) {
				out = append(out, g)
			}
		}
	}
	return out
}

// directRights adds up the grants on the whole of an anchor.
func (s *Service) directRights(holders []string, a anchor) rights {
	var r rights
	for _, g := range s.live(holders, a) {
		if !g.target.partial() {
			r = r.plus(g.rights())
		}
	}
	return r
}

// rightsOn adds up what the holders have on the whole of an object: by name,
// by wildcard, by tag and as a catalog's super user.
func (s *Service) rightsOn(holders []string, o Object) rights {
	r := s.directRights(holders, anchorOf(o))
	if o.Database == "" {
		return r
	}
	if s.superUser(holders, o) {
		r.held |= setOf(All)
	}
	tagged := s.tagPolicyRights(holders, o)
	if o.Table == "" {
		return r.plus(tagged)
	}
	if tagged.held&setOf(All, Select) != 0 && !s.tagsReachEveryColumn(holders, o) {
		// A column's own tag takes it out of the policy, so the table as a whole cannot be read.
		widen := func(p permSet) permSet { return p.implied(tablePerms) &^ setOf(All, Select) }
		tagged = rights{widen(tagged.held), widen(tagged.grantable)}
	}
	return r.plus(tagged).plus(s.directRights(holders, allTablesOf(o)))
}

func (s *Service) superUser(holders []string, o Object) bool {
	if o.federated() && switchPrivilegedAccess.Get(s.env) == "super_user" {
		entry, _ := s.directory.Entry(Object{Catalog: o.Catalog})
		if r, _ := s.Registration(entry.Location); r.WithPrivilegedAccess && slices.Contains(holders, r.registrant) {
			return true
		}
	}
	for c, ok := (Object{Catalog: o.Catalog}), o.federated(); ok; c, ok = c.Parent() {
		if s.directRights(holders, anchorOf(c)).held.has(SuperUser) {
			return true
		}
	}
	return false
}

func (s *Service) policies(holders []string, resourceType string) []*grant {
	return s.live(holders, anchor{kindPolicy, Object{Catalog: s.account}, resourceType})
}

// tagPolicyRights adds up the tag policies that match a database or table.
func (s *Service) tagPolicyRights(holders []string, o Object) rights {
	resourceType := policyDatabase
	if o.Table != "" {
		resourceType = policyTable
	}
	var r rights
	if policies := s.policies(holders, resourceType); len(policies) > 0 {
		tags := s.effectiveTags(o, "")
		for _, g := range policies {
			r = r.plus(s.policyRights(g, o, tags))
		}
	}
	return r
}

// policyRights is documented: a policy that matches only some columns gives at most SELECT and DESCRIBE.
// https://docs.aws.amazon.com/lake-formation/latest/dg/lf-tag-considerations.html
func (s *Service) policyRights(g *grant, o Object, tags map[string]string) rights {
	e, r := s.expressionOf(g.target), g.rights()
	var columns []string
	if a := s.assignments[o]; a != nil && len(a.columns) > 0 {
		entry, _ := s.directory.Entry(o)
		columns = entry.Columns
	}
	matched := len(keep(columns, func(column string) bool { return e.matches(s.effectiveTags(o, column)) }))
	implied := rights{r.held.implied(tablePerms), r.grantable.implied(tablePerms)}
	switch {
	case e.matches(tags) && matched == len(columns):
		return r
	case e.matches(tags):
		return implied.only(selectOnly | describeOnly)
	case matched > 0:
		return implied.only(describeOnly)
	}
	return rights{}
}

// taggedColumns returns the columns that the holders may select by tag.
func (s *Service) taggedColumns(holders []string, o Object, columns []string) []string {
	policies := s.policies(holders, policyTable)
	if len(policies) == 0 {
		return nil
	}
	return keep(columns, func(column string) bool {
		tags := s.effectiveTags(o, column)
		return slices.ContainsFunc(policies, func(g *grant) bool {
			return g.rights().held&setOf(All, Select) != 0 && s.expressionOf(g.target).matches(tags)
		})
	})
}

func (s *Service) tagsReachEveryColumn(holders []string, o Object) bool {
	if a := s.assignments[o]; a == nil || len(a.columns) == 0 {
		return true
	}
	entry, _ := s.directory.Entry(o)
	return len(s.taggedColumns(holders, o, entry.Columns)) == len(entry.Columns)
}

// grantedColumns returns the columns that column grants and column tags open in every row.
func (s *Service) grantedColumns(holders []string, o Object, columns []string) []string {
	tagged := s.taggedColumns(holders, o, columns)
	grants := s.live(holders, anchorOf(o))
	return keep(columns, func(column string) bool {
		return slices.Contains(tagged, column) || slices.ContainsFunc(grants, func(g *grant) bool {
			return g.target.partial() && g.rights().held.has(Select) && selects(g.target.columns, g.target.excluded, column)
		})
	})
}

// decideCells is documented: several filters and column grants give their union.
// https://docs.aws.amazon.com/lake-formation/latest/dg/data-filtering-notes.html
func (s *Service) decideCells(holders []string, o Object) Decision {
	entry, _ := s.directory.Entry(o)
	whole := s.grantedColumns(holders, o, entry.Columns)
	var cells []Cells
	for _, name := range slices.Sorted(maps.Keys(s.filters[o])) {
		if !s.directRights(holders, anchor{kindFilter, o, name}).held.has(Select) {
			continue
		}
		switch c := s.filters[o][name].cells(entry.Columns); {
		case c.Rows == "":
			whole = keep(entry.Columns, func(n string) bool { return slices.Contains(whole, n) || slices.Contains(c.Columns, n) })
		case len(c.Columns) > 0:
			cells = append(cells, c)
		}
	}
	switch {
	case len(whole) > 0 && len(whole) == len(entry.Columns):
		return Decision{Allowed: true}
	case len(whole) > 0:
		cells = append([]Cells{{Columns: whole}}, cells...)
	}
	return Decision{Allowed: len(cells) > 0, Cells: cells}
}

func (s *Service) holdsFilter(holders []string, o Object) bool {
	for name := range s.filters[o] {
		if s.directRights(holders, anchor{kindFilter, o, name}).held != 0 {
			return true
		}
	}
	return false
}

// seesInside is documented for databases and assumed for catalogs: a
// permission on something inside makes its container visible.
func (s *Service) seesInside(holders []string, o Object) bool {
	if o.Database == "" {
		if !o.federated() || s.superUser(holders, o) {
			return true
		}
		for _, id := range s.directory.CatalogIDs() {
			if id != o.Catalog && !strings.HasPrefix(id, o.Catalog+"/") {
				continue
			}
			if s.directRights(holders, anchorOf(Object{Catalog: id})).held != 0 {
				return true
			}
			for database := range s.directory.Children(Object{Catalog: id}) {
				if s.rightsOn(holders, database).held != 0 || s.seesInside(holders, database) {
					return true
				}
			}
		}
		return false
	}
	if slices.ContainsFunc(holders, func(h string) bool { return s.holdsInside(h, o) }) {
		return true
	}
	if len(s.policies(holders, policyTable)) == 0 {
		return false
	}
	for table := range s.directory.Children(o) {
		if s.tagPolicyRights(holders, table).held != 0 || s.assignments[table] != nil && s.decideCells(holders, table).Allowed {
			return true
		}
	}
	return false
}

// holdsInside reports whether a holder has a grant on some table of a database.
func (s *Service) holdsInside(holder string, database Object) bool {
	deliveries, external := s.grants.deliveries[holder]
	for a := range deliveries {
		if a.database() == database && len(s.live([]string{holder}, a)) > 0 {
			return true
		}
	}
	return !external && s.grants.inside[holding{holder, database}] > 0
}

// administratorRights is documented: administrators see everything, may grant
// anything and create databases, but hold no SELECT, ALTER or DROP on the
// databases and tables of others. Assumed: they may alter and drop catalogs.
// https://docs.aws.amazon.com/lake-formation/latest/dg/implicit-permissions.html
func (s *Service) administratorRights(principal string, o Object) rights {
	switch {
	case s.IsAdministrator(principal) && o.Database == "" && o.federated() && switchCatalogAlter.Get(s.env) == "creator":
		return rights{o.fits() &^ setOf(All, SuperUser, Alter, Drop), o.fits()}
	case s.IsAdministrator(principal) && o.Database == "":
		return rights{o.fits() &^ setOf(All, SuperUser), o.fits()}
	case s.IsAdministrator(principal):
		return rights{describeOnly, o.fits()}
	case s.SeesEverything(principal):
		return rights{held: describeOnly}
	}
	return rights{}
}

// RequireLocation is documented: pointing a database or table at a registered
// location takes DATA_LOCATION_ACCESS on it or above it, opted in or not.
func (s *Service) RequireLocation(principal, location string) error {
	arn := s.LocationARN(location)
	if _, ok := s.Registration(arn); !ok || s.IsAdministrator(principal) {
		return nil
	}
	if s.locationRights(s.holders(principal, false), arn).held == 0 {
		return denied("Insufficient Lake Formation permission(s) on %s", location)
	}
	return nil
}

func (s *Service) locationRights(holders []string, arn string) rights {
	var r rights
	for prefix := range prefixes(arn) {
		r = r.plus(s.directRights(holders, anchor{kindLocation, Object{Catalog: s.account}, prefix}))
	}
	return r
}

// selects applies a list of included columns or, if that is empty, of excluded ones.
func selects(included, excluded []string, column string) bool {
	if len(included) > 0 {
		return slices.Contains(included, column)
	}
	return !slices.Contains(excluded, column)
}

// keep returns a new slice of the items that pass.
func keep[T any](items []T, pass func(T) bool) []T {
	var out []T
	for _, item := range items {
		if pass(item) {
			out = append(out, item)
		}
	}
	return out
}
