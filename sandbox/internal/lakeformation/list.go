package lakeformation

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"lakehouse-sandbox/internal/wire"
)

// row is the API's PrincipalResourcePermissions.
type row struct {
	Principal                  Principal
	Resource                   *resource
	Condition                  *condition `json:",omitempty"`
	Permissions                []Permission
	PermissionsWithGrantOption []Permission
	AdditionalDetails          *rowDetails `json:",omitempty"`
	LastUpdated                wire.Time   `json:",omitzero"`
	LastUpdatedBy              string      `json:",omitempty"`
}

// rowsPerGrant is the most rows that one grant reads back as.
const rowsPerGrant = 2

// rows is observed: SELECT on a table comes back as a row of its own on all
// columns, and ALL brings such a row with it.
// https://github.com/hashicorp/terraform-provider-aws/pull/20108
// https://github.com/hashicorp/terraform-provider-aws/issues/49453
func (s *Service) rows(g *grant) []row {
	r := g.rights()
	if switchCreatorGrants.Get(s.env) == "hidden" {
		r = g.explicit
	}
	var out []row
	add := func(res *resource, r rights) {
		if !r.empty() {
			out = append(out, row{
				Principal{g.principal}, res, conditionOf(g.condition), r.held.list(), r.grantable.list(), s.detailsOf(g), g.updated, g.updatedBy,
			})
		}
	}
	if !g.target.onTables() || g.target.partial() {
		add(g.target.resource(), r)
		return out
	}
	if g.principal != IAMAllowedPrincipals {
		extra := map[string]permSet{"with_select": selectOnly, "expanded": tablePerms}[switchAllReadback.Get(s.env)]
		if r.held.has(All) {
			r.held |= extra
		}
		if r.grantable.has(All) {
			r.grantable |= extra
		}
	}
	if switchSelectReadback.Get(s.env) == "table" {
		add(g.target.resource(), r)
		return out
	}
	add(g.target.resource(), r.only(^selectOnly))
	add(g.target.columnsResource(), r.only(selectOnly))
	return out
}

type listPermissionsRequest struct {
	inCatalog
	paging
	Principal      *Principal
	Resource       *resource
	ResourceType   string
	IncludeRelated string
}

type listPermissionsReply struct {
	PrincipalResourcePermissions []row
	NextToken                    string `json:",omitempty"`
}

var resourceTypes = map[string]func(target) bool{
	"":                        func(target) bool { return true },
	"CATALOG":                 func(t target) bool { return t.kind == kindObject && t.Database == "" },
	"DATABASE":                func(t target) bool { return t.kind == kindObject && t.Database != "" && t.Table == "" },
	"TABLE":                   func(t target) bool { return t.onTables() || t.kind == kindFilter },
	"DATA_LOCATION":           func(t target) bool { return t.kind == kindLocation },
	"LF_TAG":                  func(t target) bool { return t.kind == kindTag },
	"LF_TAG_POLICY":           func(t target) bool { return t.kind == kindPolicy },
	"LF_TAG_POLICY_DATABASE":  func(t target) bool { return t.kind == kindPolicy && t.name == policyDatabase },
	"LF_TAG_POLICY_TABLE":     func(t target) bool { return t.kind == kindPolicy && t.name == policyTable },
	"LF_NAMED_TAG_EXPRESSION": func(t target) bool { return t.kind == kindExpression },
}

// listPermissions follows AWS's service team: raw grants with no filter, and
// effective permissions for a principal and a resource.
// https://github.com/hashicorp/terraform-provider-aws/issues/44574
func (s *Service) listPermissions(c *wire.Call, in *listPermissionsRequest) (*listPermissionsReply, error) {
	ofType, ok := resourceTypes[in.ResourceType]
	if !ok {
		return nil, validation("Value '%s' at 'resourceType' failed to satisfy constraint: Member must satisfy enum value set", in.ResourceType)
	}
	source, err := s.grantsFor(c.Caller.ARN, in)
	if err != nil {
		return nil, err
	}
	rows, next, err := s.pageRows(c, in.paging, s.withReceived(source, c.Caller.ARN, in), ofType)
	if switchGovernedFunction.Get(s.env) && next == "" && in.Resource.members() == 0 && in.ResourceType == "" {
		rows = append(rows, s.governedFunctionRow())
	}
	return &listPermissionsReply{rows, next}, err
}

// governedFunctionRow is documented: a governed function starts with SELECT on every table of its catalog.
// The guide's page is "Governing AWS Glue Data Catalog user-defined functions with Lake Formation".
func (s *Service) governedFunctionRow() row {
	return row{
		Principal:                  Principal{s.env.ARN("glue", "userDefinedFunction/default/mask")},
		Resource:                   &resource{AnyResource: &policyResource{CatalogID: s.account, ResourceType: policyTable}},
		Permissions:                []Permission{Select},
		PermissionsWithGrantOption: []Permission{},
	}
}

// grantSource yields grants in the order of their numbers, from a given number on.
type grantSource func(seq uint64) iter.Seq[*grant]

// sourceOf takes grants that are in order.
func sourceOf(grants []*grant) grantSource {
	var l ledger[grant]
	for _, g := range grants {
		l.add(g.seq, g)
	}
	return l.from
}

// numbered orders grants that were computed, or gathered from several anchors, by position.
func numbered(grants []*grant) grantSource {
	var l ledger[grant]
	for i, g := range grants {
		copied := *g
		copied.seq = uint64(i)
		l.add(copied.seq, &copied)
	}
	return l.from
}

// pageRows is documented: a caller sees only their own grants and those they could have made.
func (s *Service) pageRows(c *wire.Call, p paging, source grantSource, wanted func(target) bool) ([]row, string, error) {
	everything := s.SeesEverything(c.Caller.ARN)
	return pageFrom(c, p, func(start uint64) iter.Seq2[uint64, row] {
		return func(yield func(uint64, row) bool) {
			for g := range source(start / rowsPerGrant) {
				if !wanted(g.target) || !everything && g.principal != c.Caller.ARN && s.grantable(c.Caller.ARN, g.target) == 0 {
					continue
				}
				for i, r := range s.rows(g) {
					if position := g.seq*rowsPerGrant + uint64(i); position >= start && !yield(position, r) {
						return
					}
				}
			}
		}
	})
}

func (s *Service) grantsFor(caller string, in *listPermissionsRequest) (grantSource, error) {
	principal, related := in.Principal.id(), strings.EqualFold(in.IncludeRelated, "TRUE")
	switch {
	case in.Resource.members() == 0 && principal != "":
		return nil, invalid("Resource is mandatory if Principal is set in the input.") // observed
	case in.Resource.members() == 0:
		return s.grants.ordered.from, nil
	case in.Resource.TableWithColumns != nil:
		return nil, invalid("TableWithColumns is not supported as a filter. Use Table instead.")
	case related && principal != "":
		return nil, invalid("Principal must not be specified when IncludeRelated is TRUE.")
	}
	t, err := s.parseResource(in.Resource)
	if err != nil {
		return nil, err
	}
	if err := s.checkListable(caller, t); err != nil {
		return nil, err
	}
	if principal != "" {
		grants, err := s.effectiveFor(principal, t)
		return numbered(grants), err
	}

	var grants []*grant
	switch mode := switchListByResource.Get(s.env); {
	case mode != "explicit":
		for _, p := range s.principalsOn(t, mode == "effective") {
			grants = append(grants, s.effective(p, t, mode == "effective")...)
		}
	case t.kind == kindTag || t.kind == kindPolicy || related:
		grants = keep(s.grants.on(t.anchor), t.lists)
	case s.grants.shelves[t.anchor] != nil:
		return s.grants.shelves[t.anchor].ordered.from, nil
	}
	if related && t.kind == kindObject {
		filters := s.filters[t.Object]
		if owner := s.sharer(t); owner != nil {
			filters = owner.withGrantsOf(s, t.Object).filters[t.Object]
		}
		for _, name := range slices.Sorted(maps.Keys(filters)) {
			grants = append(grants, s.grants.on(anchor{kindFilter, t.Object, name})...)
		}
	}
	if switchListByResource.Get(s.env) != "explicit" {
		return numbered(grants), nil
	}
	slices.SortFunc(grants, bySeq)
	return sourceOf(grants), nil
}

func (s *Service) checkListable(caller string, t target) error {
	if err := s.checkExists(t); err != nil {
		return err
	}
	owner := cmp.Or(s.sharer(t), s)
	switch {
	case t.account() != owner.account && switchForeignCatalogs.Get(s.env) == "grant_only":
		return errHidden()
	case s.underLink(t):
		// Observed: https://github.com/hashicorp/terraform-provider-aws/issues/46951
		return invalid("Database cannot be a link for this operation when called on a table.")
	case t.Database != "" && !owner.Decide(caller, t.Object, Describe).Allowed:
		return errHidden()
	}
	return nil
}

// lists reports whether a grant on the target's anchor belongs in the target's listing.
func (t target) lists(g *grant) bool {
	switch t.kind {
	case kindPolicy:
		return g.target.same(t)
	case kindTag:
		return slices.Contains(t.values, anyValue) || slices.ContainsFunc(t.values, func(v string) bool { return coversValue(g.target.values, v) })
	}
	return true
}

// effectiveFor holds the principals that fail as filters, all observed.
// https://github.com/hashicorp/terraform-provider-aws/issues/49319
// https://github.com/hashicorp/terraform-provider-aws/issues/48360
func (s *Service) effectiveFor(principal string, t target) ([]*grant, error) {
	switch kind := identityCenterKind(principal); {
	case kind == "user":
		return nil, invalid("AccountId cannot be null or empty")
	case kind == "group", t.kind == kindFilter && s.foreignIdentity(principal):
		return nil, nil
	}
	if err := s.checkPrincipal(principal); err != nil {
		return nil, err
	}
	grants := s.effective(principal, t, true)
	// Observed: a principal is shown holding what IAM_ALLOWED_PRINCIPALS holds, spelled out on a database.
	// https://github.com/hashicorp/terraform-provider-aws/issues/36827
	if t.kind == kindObject && principal != IAMAllowedPrincipals && !s.optedIn(principal, t.Object) {
		open := s.directRights([]string{IAMAllowedPrincipals}, t.anchor).held
		if open.has(All) && t.Table == "" {
			open |= t.fits() &^ setOf(SuperUser)
		}
		grants[0].explicit.held |= open
	}
	return grants, nil
}

// effective returns what a principal has on a target as grants: first the whole
// of it, then parts and conditional grants. With indirect, it takes in
// wildcards and tags.
func (s *Service) effective(principal string, t target, indirect bool) []*grant {
	whole := &grant{principal: principal, target: t}
	grants := []*grant{whole}
	for _, g := range keep(s.grants.of(principal, t.anchor), t.lists) {
		if g.condition != "" || g.target.partial() || t.kind == kindTag && !covers(g.target.values, t.values) {
			grants = append(grants, g)
			continue
		}
		whole.explicit, whole.updated, whole.updatedBy = whole.explicit.plus(g.rights()), g.updated, g.updatedBy
	}
	if holders := s.holders(principal, false); indirect && t.kind == kindObject && t.account() == s.account {
		whole.explicit = whole.explicit.plus(s.rightsOn(holders, t.Object))
		entry, _ := s.directory.Entry(t.Object)
		if columns := s.taggedColumns(holders, t.Object, entry.Columns); t.Table != "" && len(columns) > 0 && len(columns) < len(entry.Columns) {
			grants = append(grants, &grant{principal: principal, target: target{anchor: t.anchor, columns: columns}, explicit: rights{held: selectOnly}})
		}
	}
	// Observed: an administrator's implicit permissions look like grants.
	// https://github.com/hashicorp/terraform-provider-aws/issues/35160
	switch owner := s.sharer(t); {
	case t.kind == kindObject && owner != nil:
		implicit := s.administratorRights(principal, t.Object)
		whole.explicit = whole.explicit.plus(rights{implicit.held & describeOnly, implicit.grantable & owner.passable(s, t)})
	case t.kind == kindObject:
		whole.explicit = whole.explicit.plus(s.administratorRights(principal, t.Object))
	case t.kind == kindTag && s.IsAdministrator(principal):
		whole.explicit = whole.explicit.plus(rights{tagPerms, tagPerms})
	}
	return grants
}

func covers(have, want []string) bool {
	return !slices.ContainsFunc(want, func(v string) bool { return !coversValue(have, v) })
}

// principalsOn lists the administrators and everyone with a grant that may reach the target.
func (s *Service) principalsOn(t target, indirect bool) []string {
	anchors := []anchor{t.anchor}
	if indirect && t.kind == kindObject && t.Database != "" {
		root := Object{Catalog: s.account}
		anchors = append(anchors, allTablesOf(t.Object), anchor{kindPolicy, root, policyDatabase}, anchor{kindPolicy, root, policyTable})
	}
	principals := principalIDs(s.settings.DataLakeAdmins)
	for _, a := range anchors {
		if sh := s.grants.shelves[a]; sh != nil {
			principals = slices.AppendSeq(principals, maps.Keys(sh.byPrincipal))
		}
	}
	slices.Sort(principals)
	return slices.Compact(principals)
}

type pathRequest struct {
	inCatalog
	paging
	ResourceArn string
}

type pathReply struct {
	Permissions []row
	NextToken   string `json:",omitempty"`
}

// permissionsForPath lists the grants on a location and on the databases and tables stored under it.
func (s *Service) permissionsForPath(c *wire.Call, in *pathRequest) (*pathReply, error) {
	path := trimLocation(in.ResourceArn)
	if !s3LocationPattern.MatchString(path) {
		return nil, invalid("Un-supported resource arn format: %s", in.ResourceArn)
	}
	rows, next, err := s.pageRows(c, in.paging, s.grants.ordered.from, func(t target) bool {
		location := t.name
		if t.kind != kindLocation {
			entry, _ := s.directory.Entry(t.Object)
			location = entry.Location
		}
		return location == path || strings.HasPrefix(location, path+"/")
	})
	return &pathReply{rows, next}, err
}
