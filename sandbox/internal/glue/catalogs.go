package glue

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/wire"
)

const (
	parentName     = "s3tablescatalog"
	connectionName = "aws:s3tables"
	maxCatalogPage = 1000
)

var (
	switchUpdateCatalog = wire.ChoiceSwitch("glue_update_catalog",
		"Whether UpdateCatalog resets the fields that are left out, keeps them, or refuses every update of a federated catalog.",
		"replace", "merge", "refused")
	switchUpdateParameters = wire.ChoiceSwitch("glue_update_parameters",
		"Whether UpdateCatalog stores Parameters, ignores them, or refuses a request that has any.",
		"kept", "dropped", "refused")
	// Observed on a catalog federated to Redshift: docs/log/log-stage-21-redshift-s3-data-products.md in
	// https://github.com/felipenoris/AWS-DataScience.
	switchCatalogProperties = wire.ChoiceSwitch("glue_catalog_properties",
		"A catalog's properties are stored as sent; or reads show aws:PermissionsModel, and an update with any is refused.",
		"stored", "permissions_model")
	// hashicorp/aws expects the denial, in findCatalogByName of internal/service/glue/catalog.go.
	switchMissingCatalog = wire.ChoiceSwitch("glue_missing_catalog",
		"GetCatalog's error for a missing catalog, for a caller who is no administrator.",
		"not_found", "access_denied")
	switchCreateCatalog = wire.ChoiceSwitch("glue_create_catalog",
		"Whether IAM rights alone can create a catalog that is open to IAM, or that takes CREATE_CATALOG too.",
		"iam", "grant")
	switchChildDefaults = wire.ChoiceSwitch("glue_child_defaults",
		"The default permissions of table buckets' catalogs and their namespaces follow s3tablescatalog's; follow them but read back empty; or stay as they were when mounted, until overwritten.",
		"mirror", "empty", "frozen")
)

var catalogNamePattern = regexp.MustCompile(`^[a-z0-9_-]+$`)

func errCatalogName() error {
	return invalid("Only lowercase letters, numbers, underscores and hyphens are allowed for catalog name")
}

// defaults holds the default permissions of new databases and new tables.
type defaults struct{ database, table Defaults }

// catalog is the default catalog, s3tablescatalog or a table bucket's catalog.
type catalog struct {
	id, name string
	// bucketARN is set for a table bucket's catalog only.
	bucketARN        string
	input            catalogInput
	created, updated wire.Time
	databases        byName[Database]
	tags             map[string]string
	// ownDefaults is false for a table bucket's catalog that follows its parent's default permissions.
	ownDefaults bool
}

// path is the catalog's part of an inventory name.
func (c *catalog) path() string {
	if c.bucketARN == "" {
		return ""
	}
	return parentName + "/" + c.name + "/"
}

type catalogInput struct {
	Description                      string            `json:",omitempty"`
	FederatedCatalog                 *federation       `json:",omitempty"`
	Parameters                       map[string]string `json:",omitempty"`
	CatalogProperties                json.RawMessage   `json:",omitempty"`
	CreateTableDefaultPermissions    Defaults
	CreateDatabaseDefaultPermissions Defaults
	AllowFullTableExternalDataAccess string `json:",omitempty"`
}

// catalogRequestInput adds what GetCatalog never returns.
type catalogRequestInput struct {
	catalogInput
	TargetRedshiftCatalog                        json.RawMessage
	OverwriteChildResourcePermissionsWithDefault string
}

func (s *Service) defaultsOf(c *catalog) defaults {
	switch {
	case c == s.root:
		settings := s.lf.Settings()
		return defaults{settings.CreateDatabaseDefaultPermissions, settings.CreateTableDefaultPermissions}
	case c.bucketARN != "" && !c.ownDefaults:
		c = s.parent
	}
	return defaults{c.input.CreateDatabaseDefaultPermissions, c.input.CreateTableDefaultPermissions}
}

// checkCatalogInput is assumed to give omitted default permissions the account's.
func (s *Service) checkCatalogInput(in *catalogRequestInput, identifier string) error {
	f := in.FederatedCatalog
	switch {
	case in.TargetRedshiftCatalog != nil || f != nil && f.ConnectionName != "" && f.ConnectionName != connectionName:
		return wire.Unsupportedf("catalogs other than %s with the connection %s", parentName, connectionName)
	case f == nil || f.ConnectionName == "":
		return invalid("FederatedCatalog with an Identifier and a ConnectionName is required.")
	case f.Identifier != identifier:
		return invalid("FederatedCatalog.Identifier must be %s.", identifier)
	case !slices.Contains([]string{"", "True", "False"}, in.AllowFullTableExternalDataAccess):
		return invalid("AllowFullTableExternalDataAccess must be True or False.")
	case !slices.Contains([]string{"", "Accept", "Deny"}, in.OverwriteChildResourcePermissionsWithDefault):
		return invalid("OverwriteChildResourcePermissionsWithDefault must be Accept or Deny.")
	}
	in.FederatedCatalog = federatedAs(identifier)
	account := s.defaultsOf(s.root)
	if in.CreateDatabaseDefaultPermissions == nil {
		in.CreateDatabaseDefaultPermissions = account.database
	}
	if in.CreateTableDefaultPermissions == nil {
		in.CreateTableDefaultPermissions = account.table
	}
	return lakeformation.CheckDefaults(slices.Concat(in.CreateDatabaseDefaultPermissions, in.CreateTableDefaultPermissions))
}

// federatedAs is observed: reads add ConnectionType.
func federatedAs(identifier string) *federation {
	return &federation{Identifier: identifier, ConnectionName: connectionName, ConnectionType: connectionName}
}

type createCatalogRequest struct {
	Name         string
	CatalogInput *catalogRequestInput
	Tags         map[string]string
}

// createCatalog is documented: it takes glue:PassConnection, and a catalog
// under Lake Formation takes a data lake administrator or CREATE_CATALOG too.
// https://docs.aws.amazon.com/AmazonS3/latest/userguide/s3-tables-integrating-aws.html
func (s *Service) createCatalog(c *wire.Call, in *createCatalogRequest) (*wire.Empty, error) {
	if in.CatalogInput == nil {
		return nil, errRequired("catalogInput")
	}
	switch input := in.CatalogInput; {
	case !catalogNamePattern.MatchString(in.Name):
		return nil, errCatalogName()
	case input.FederatedCatalog == nil && input.TargetRedshiftCatalog == nil && input.CatalogProperties == nil:
		return nil, invalid("Create glue native catalog is not supported.")
	case in.Name != parentName:
		return nil, wire.Unsupportedf("catalogs other than %s", parentName)
	}
	n := s.canonical(Name{Catalog: parentName})
	if err := cmp.Or(
		s.AuthorizeIAM(c.Caller, "CreateCatalog", n),
		s.iam.Authorize(c.Caller, "glue:PassConnection", s.env.ARN("glue", "connection/"+connectionName)),
		s.checkCatalogInput(in.CatalogInput, s.s3tables.BucketARN("*")),
		s.checkNewTags(c.Caller, n, in.Tags),
	); err != nil {
		return nil, err
	}
	if s.parent != nil {
		return nil, failure(CodeAlreadyExists, "Catalog already exists.")
	}
	if !lakeformation.NamesIAM(in.CatalogInput.CreateDatabaseDefaultPermissions) || switchCreateCatalog.Get(s.env) == "grant" {
		if _, err := s.lf.Require(c.Caller.ARN, Name{Catalog: s.root.id}, lakeformation.CreateCatalog); err != nil {
			return nil, err
		}
	}
	s.parent = &catalog{id: n.Catalog, name: parentName, input: in.CatalogInput.catalogInput, created: s.env.Timestamp(), tags: cloneTags(in.Tags)}
	s.lf.Created(n, c.Caller.ARN, nil)
	for _, child := range s.buckets.all() {
		s.inherit(child)
		s.resetInside(child)
	}
	return nil, nil
}

// inherit gives a table bucket's catalog its parent's default permissions.
func (s *Service) inherit(child *catalog) {
	child.input.CreateDatabaseDefaultPermissions = s.parent.input.CreateDatabaseDefaultPermissions
	child.input.CreateTableDefaultPermissions = s.parent.input.CreateTableDefaultPermissions
	child.ownDefaults = switchChildDefaults.Get(s.env) == "frozen"
}

// resetInside replaces the permissions on everything in a table bucket's catalog with its defaults.
func (s *Service) resetInside(child *catalog) {
	with := s.defaultsOf(child)
	for _, d := range child.databases.all() {
		d.CreateTableDefaultPermissions, d.ownDefaults = with.table, switchChildDefaults.Get(s.env) == "frozen"
		s.lf.Reset(d.FullName(), with.database)
		for _, t := range d.tables.all() {
			s.lf.Reset(t.FullName(), with.table)
		}
	}
}

type catalogRequest struct {
	inCatalog
	CatalogInput *catalogRequestInput
}

// useCatalog finds a catalog on which the caller holds a permission.
func (s *Service) useCatalog(caller wire.Caller, action, id string, p lakeformation.Permission) (*catalog, bool, error) {
	if id == "" {
		return nil, false, errRequired("catalogId")
	}
	if strings.Contains(id, ".") && !strings.Contains(id, "/") {
		return nil, false, failure("ValidationException", "1 validation error detected: Value '%s' at 'name' failed to satisfy constraint: "+
			"Member must satisfy regular expression pattern: %s", id, `^(?!(.*[.\/\\]|aws:)).*$`)
	}
	n := s.canonical(Name{Catalog: id})
	c, err := s.enter(caller, action, n)
	switch {
	case err == nil:
	case wire.AsError(err).Code != CodeNotFound:
		return nil, false, err
	case p == lakeformation.Describe && switchMissingCatalog.Get(s.env) == "access_denied" && !s.lf.SeesEverything(caller.ARN):
		return nil, false, wire.Deniedf("Insufficient Lake Formation permission(s) on %s", id)
	default:
		return nil, false, notFound("Catalog not found.")
	}
	decision, err := s.lf.Require(caller.ARN, n, p)
	return c, decision.ByIAM, err
}

// updateCatalog is documented: Overwrite ends every grant beneath the catalog.
// https://docs.aws.amazon.com/lake-formation/latest/dg/change-access-lf-to-iam.html
func (s *Service) updateCatalog(call *wire.Call, in *catalogRequest) (*wire.Empty, error) {
	next := in.CatalogInput
	if next == nil {
		return nil, errRequired("catalogInput")
	}
	c, _, err := s.useCatalog(call.Caller, "UpdateCatalog", in.CatalogID, lakeformation.Alter)
	if err != nil {
		return nil, err
	}
	if c == s.root {
		return nil, wire.Unsupportedf("UpdateCatalog on the default catalog")
	}
	if err := s.checkUpdate(next); err != nil {
		return nil, err
	}
	if switchUpdateParameters.Get(s.env) == "dropped" {
		next.Parameters = c.input.Parameters
	}
	before := s.defaultsOf(c)
	if switchUpdateCatalog.Get(s.env) == "merge" {
		next.keep(c.input, before)
	}
	if err := s.checkCatalogInput(next, c.input.FederatedCatalog.Identifier); err != nil {
		return nil, err
	}
	c.input, c.updated, c.ownDefaults = next.catalogInput, s.env.Timestamp(), true
	switch {
	case next.OverwriteChildResourcePermissionsWithDefault != "Accept":
		if lakeformation.NamesIAM(before.table) && !lakeformation.NamesIAM(next.CreateTableDefaultPermissions) {
			s.lf.DefaultsClosed(c.id)
		}
	case c != s.parent:
		s.resetInside(c)
	default:
		for _, child := range s.buckets.all() {
			s.inherit(child)
			s.lf.Reset(Name{Catalog: child.id}, nil)
			s.resetInside(child)
		}
	}
	return nil, nil
}

func (s *Service) checkUpdate(in *catalogRequestInput) error {
	switch {
	case in.FederatedCatalog == nil, switchUpdateCatalog.Get(s.env) == "refused",
		len(in.Parameters) > 0 && switchUpdateParameters.Get(s.env) == "refused":
		return invalid("Update on FederateCatalog is not allowed.")
	case in.CatalogProperties != nil && switchCatalogProperties.Get(s.env) == "permissions_model":
		return invalid("CatalogCustomProperties and IcebergOptimizationProperties can only be present for root catalog.")
	}
	return nil
}

// keep fills the fields that were left out from the catalog as it is.
func (in *catalogInput) keep(old catalogInput, oldDefaults defaults) {
	in.Description = cmp.Or(in.Description, old.Description)
	in.AllowFullTableExternalDataAccess = cmp.Or(in.AllowFullTableExternalDataAccess, old.AllowFullTableExternalDataAccess)
	if in.Parameters == nil {
		in.Parameters = old.Parameters
	}
	if in.CatalogProperties == nil {
		in.CatalogProperties = old.CatalogProperties
	}
	if in.CreateDatabaseDefaultPermissions == nil {
		in.CreateDatabaseDefaultPermissions = oldDefaults.database
	}
	if in.CreateTableDefaultPermissions == nil {
		in.CreateTableDefaultPermissions = oldDefaults.table
	}
}

// deleteCatalog loses every grant beneath the catalog (documented) and no data (assumed).
func (s *Service) deleteCatalog(call *wire.Call, in *inCatalog) (*wire.Empty, error) {
	c, _, err := s.useCatalog(call.Caller, "DeleteCatalog", in.CatalogID, lakeformation.Drop)
	if err != nil {
		return nil, err
	}
	if c == s.root {
		return nil, errCatalogName()
	}
	if c != s.parent {
		return nil, invalid("Catalog %s cannot be deleted.", c.id)
	}
	for _, child := range s.buckets.all() {
		for _, d := range child.databases.all() {
			for _, t := range d.tables.all() {
				s.lf.Dropped(t.FullName())
			}
			s.lf.Dropped(d.FullName())
		}
		s.lf.Dropped(Name{Catalog: child.id})
	}
	s.lf.Dropped(Name{Catalog: c.id})
	s.parent = nil
	return nil, nil
}

// catalogOutput is the API's Catalog.
type catalogOutput struct {
	catalogInput
	CatalogID   string `json:"CatalogId"`
	Name        string
	ResourceArn string
	CreateTime  wire.Time
	UpdateTime  wire.Time `json:",omitzero"`
}

func (s *Service) describeCatalog(c *catalog) catalogOutput {
	out := catalogOutput{c.input, c.id, c.name, s.ARN(Name{Catalog: c.id}), c.created, c.updated}
	with := s.defaultsOf(c)
	if c.bucketARN != "" && !c.ownDefaults {
		out.AllowFullTableExternalDataAccess = s.parent.input.AllowFullTableExternalDataAccess
		if switchChildDefaults.Get(s.env) == "empty" {
			with = defaults{Defaults{}, Defaults{}}
		}
	}
	if c != s.root && switchCatalogProperties.Get(s.env) == "permissions_model" {
		out.CatalogProperties = json.RawMessage(`{"CustomProperties":{"aws:PermissionsModel":"LAKEFORMATION"}}`)
	}
	out.CreateDatabaseDefaultPermissions, out.CreateTableDefaultPermissions = with.database, with.table
	return out
}

// GetCatalog returns nil if the caller may see a catalog.
func (s *Service) GetCatalog(caller wire.Caller, id string) error {
	_, err := s.readCatalog(caller, cmp.Or(id, s.root.id))
	return err
}

func (s *Service) readCatalog(caller wire.Caller, id string) (*catalog, error) {
	s = s.home(Name{Catalog: id})
	c, byIAM, err := s.useCatalog(caller, "GetCatalog", id, lakeformation.Describe)
	if err != nil {
		return nil, err
	}
	return c, s.atBucket(caller, c, byIAM, "", "GetTableBucket")
}

type catalogReply struct{ Catalog catalogOutput }

func (s *Service) getCatalog(call *wire.Call, in *inCatalog) (*catalogReply, error) {
	c, err := s.readCatalog(call.Caller, in.CatalogID)
	if err != nil {
		return nil, err
	}
	return &catalogReply{s.home(Name{Catalog: c.id}).describeCatalog(c)}, nil
}

type catalogsRequest struct {
	paging
	ParentCatalogID        string `json:"ParentCatalogId"`
	Recursive, IncludeRoot bool
	HasDatabases           *bool
}

type catalogsReply struct {
	CatalogList []catalogOutput
	NextToken   string `json:",omitempty"`
}

func (s *Service) getCatalogs(call *wire.Call, in *catalogsRequest) (*catalogsReply, error) {
	if in.IncludeRoot && in.ParentCatalogID != "" {
		return nil, invalid("IncludeRoot cannot be used with ParentCatalogId.") // documented
	}
	s = s.home(Name{Catalog: in.ParentCatalogID})
	from, err := s.enter(call.Caller, "GetCatalogs", s.canonical(Name{Catalog: in.ParentCatalogID}))
	if err != nil {
		return nil, err
	}
	var found []*catalog
	if in.IncludeRoot {
		found = append(found, s.root)
	}
	if s.parent != nil && from == s.root {
		found = append(found, s.parent)
	}
	if s.parent != nil && (from == s.parent || from == s.root && in.Recursive) {
		as, _, err := s.storageCaller(call.Caller, s.s3tables.BucketARN("*"), s.lf.OpenToIAM(Name{Catalog: s.parent.id}))
		if err == nil {
			err = fromSource(s.iam.Authorize(as, "s3tables:ListTableBuckets", "*"))
		}
		if err != nil {
			return nil, err
		}
		found = append(found, s.buckets.all()...)
	}
	var list []catalogOutput
	for _, c := range found {
		if (in.HasDatabases == nil || *in.HasDatabases == (c != s.parent)) && s.visible(call.Caller, "GetCatalogs", Name{Catalog: c.id}) {
			list = append(list, s.describeCatalog(c))
		}
	}
	items, next, err := wire.Page(call, list, func(c catalogOutput) string { return c.CatalogID }, in.upTo(maxCatalogPage))
	return &catalogsReply{items, next}, err
}
