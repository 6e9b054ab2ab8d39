// Package lakeformation is the sandbox's Lake Formation: its API, and the
// decisions that Glue, Athena and Glue jobs ask of it. Like all services it is
// guarded by the account's lock.
//
// Comments mark a behaviour as documented by AWS, observed on AWS by others,
// or assumed. An error text with no mark is the sandbox's own wording.
package lakeformation

import (
	"maps"
	"slices"
	"time"

	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/ram"
	"lakehouse-sandbox/internal/wire"
)

// Service is one account's Lake Formation in one Region.
type Service struct {
	env       *wire.Env
	iam       *iam.Service
	ram       *ram.Service
	peers     wire.Peers[Service]
	account   string
	directory Directory

	settings Settings
	// appointed holds the moment from which each administrator counts as one.
	appointed   map[string]time.Time
	locations   map[string]*Registration
	grants      grantStore
	optIns      optInStore
	tags        map[string][]string
	expressions map[string]*namedExpression
	assignments map[Object]*assignment
	filters     map[Object]map[string]*cellsFilter
	// shares holds the shares that later grants join.
	shares map[shareKey]*ram.Share

	// serviceRolePaths is what the service-linked role's policy lets it reach.
	serviceRolePaths []string
	// writing holds the resources with a permission write in flight.
	writing map[anchor]bool
	writes  int
}

// New returns Lake Formation with AWS's initial settings and role admin as its
// administrator, and adds its operations to env. Call Attach before any other method.
func New(env *wire.Env, identity *iam.Service, sharing *ram.Service, peers wire.Peers[Service]) *Service {
	admin := identity.Admin().ARN
	s := &Service{
		env: env, iam: identity, ram: sharing, peers: peers, account: env.Account,
		settings:    initialSettings(admin),
		appointed:   map[string]time.Time{admin: {}},
		locations:   map[string]*Registration{},
		grants:      newGrantStore(),
		optIns:      optInStore{byAnchor: map[anchor]map[optInKey]*optIn{}},
		tags:        map[string][]string{},
		expressions: map[string]*namedExpression{},
		assignments: map[Object]*assignment{},
		filters:     map[Object]map[string]*cellsFilter{},
		shares:      map[shareKey]*ram.Share{},
		writing:     map[anchor]bool{},
	}
	// Documented: in a new account IAM_ALLOWED_PRINCIPALS is among the database creators.
	// https://docs.aws.amazon.com/lake-formation/latest/dg/initial-lf-config.html
	s.Created(Object{Catalog: s.account}, "", []PrincipalPermissions{{Principal{IAMAllowedPrincipals}, []Permission{CreateDatabase}}})
	s.addOperations()
	s.addInventory()
	return s
}

// Attach gives Lake Formation the Data Catalog that it governs.
func (s *Service) Attach(d Directory) { s.directory = d }

// catalogScoped is a request with a top-level CatalogId.
type catalogScoped interface{ catalogID() string }

func (c inCatalog) catalogID() string { return c.CatalogID }

func (s *Service) checkCatalogID(id string) error {
	switch {
	case id == "" || id == s.account:
		return nil
	case wire.IsAccountID(id):
		return errHidden()
	}
	return errCatalogID()
}

// operation adds a handler behind the checks that every operation shares.
// Documented: every Lake Formation action is authorised on the resource "*".
func operation[In, Out any](s *Service, name string, effect wire.Effect, h wire.Handler[In, Out]) {
	wire.REST(s.env.Router, "lakeformation", name, "POST /"+name, effect, func(c *wire.Call, in *In) (*Out, error) {
		if err := s.iam.Authorize(c.Caller, "lakeformation:"+name, "*"); err != nil {
			return nil, err
		}
		if scoped, ok := any(in).(catalogScoped); ok {
			if err := s.checkCatalogID(scoped.catalogID()); err != nil {
				return nil, err
			}
		}
		return h(c, in)
	})
}

func (s *Service) addOperations() {
	const read, write = wire.EventualRead, wire.Write
	operation(s, "GetDataLakePrincipal", wire.Read, s.getPrincipal)
	operation(s, "GetDataLakeSettings", read, s.getSettings)
	operation(s, "PutDataLakeSettings", write, s.putSettings)

	operation(s, "RegisterResource", write, s.registerResource)
	operation(s, "UpdateResource", write, s.updateResource)
	operation(s, "DeregisterResource", write, s.deregisterResource)
	operation(s, "DescribeResource", read, s.describeResource)
	operation(s, "ListResources", read, s.listResources)

	operation(s, "GrantPermissions", write, s.single(s.grant))
	operation(s, "RevokePermissions", write, s.single(s.revoke))
	operation(s, "BatchGrantPermissions", write, s.batch(s.grant))
	operation(s, "BatchRevokePermissions", write, s.batch(s.revoke))
	operation(s, "ListPermissions", read, s.listPermissions)
	operation(s, "GetEffectivePermissionsForPath", read, s.permissionsForPath)

	operation(s, "CreateLakeFormationOptIn", write, s.createOptIn)
	operation(s, "DeleteLakeFormationOptIn", write, s.deleteOptIn)
	operation(s, "ListLakeFormationOptIns", read, s.listOptIns)

	operation(s, "CreateLFTag", write, s.createTag)
	operation(s, "UpdateLFTag", write, s.updateTag)
	operation(s, "DeleteLFTag", write, s.deleteTag)
	operation(s, "GetLFTag", read, s.getTag)
	operation(s, "ListLFTags", read, s.listTags)

	operation(s, "CreateLFTagExpression", write, s.createExpression)
	operation(s, "UpdateLFTagExpression", write, s.updateExpression)
	operation(s, "DeleteLFTagExpression", write, s.deleteExpression)
	operation(s, "GetLFTagExpression", read, s.getExpression)
	operation(s, "ListLFTagExpressions", read, s.listExpressions)

	operation(s, "AddLFTagsToResource", write, s.addTags)
	operation(s, "RemoveLFTagsFromResource", write, s.removeTags)
	operation(s, "GetResourceLFTags", read, s.getResourceTags)
	operation(s, "SearchDatabasesByLFTags", read, s.searchDatabases)
	operation(s, "SearchTablesByLFTags", read, s.searchTables)

	operation(s, "CreateDataCellsFilter", write, s.createFilter)
	operation(s, "UpdateDataCellsFilter", write, s.updateFilter)
	operation(s, "DeleteDataCellsFilter", write, s.deleteFilter)
	operation(s, "GetDataCellsFilter", read, s.getFilter)
	operation(s, "ListDataCellsFilter", read, s.listFilters)
}

func (s *Service) addInventory() {
	add := func(kind string, list func() []string) { s.env.AddInventory("lakeformation:"+kind, list) }
	add("grant", func() []string { return s.grantNames(func(g *grant) rights { return g.explicit }) })
	add("creator_grant", func() []string { return s.grantNames(func(g *grant) rights { return g.implicit }) })
	add("optin", s.optInNames)
	add("admin", func() []string { return principalIDs(s.settings.DataLakeAdmins) })
	add("read_only_admin", func() []string { return principalIDs(s.settings.ReadOnlyAdmins) })
	add("default_permission", func() []string { return s.settings.defaultNames() })
	add("location", func() []string { return slices.Collect(maps.Keys(s.locations)) })
	add("service_role_location", func() []string { return s.serviceRolePaths })
	add("tag", func() (names []string) {
		for key, values := range s.tags {
			names = append(names, expression{{TagKey: key, TagValues: values}}.String())
		}
		return names
	})
	add("tag_expression", func() []string { return slices.Collect(maps.Keys(s.expressions)) })
	add("tag_assignment", s.assignmentNames)
	add("data_filter", func() (names []string) {
		for _, f := range s.allFilters() {
			names = append(names, f.key())
		}
		return names
	})
}

// grantNames writes "principal resource permission", with a fourth word for a grant option.
func (s *Service) grantNames(part func(*grant) rights) (names []string) {
	for g := range s.grants.ordered.from(0) {
		prefix, suffix := g.principal+" "+g.target.String()+" ", ""
		if g.condition != "" {
			suffix = " when " + g.condition
		}
		for _, p := range part(g).held.list() {
			names = append(names, prefix+string(p)+suffix)
		}
		for _, p := range part(g).grantable.list() {
			names = append(names, prefix+string(p)+" grantable"+suffix)
		}
	}
	return names
}
