package glue

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/wire"
)

const maxPage = 100

// mounted reports whether Lake Formation can see a catalog now.
func (s *Service) mounted(c *catalog) bool { return c == s.root || s.parent != nil }

// addDatabase is documented: a database takes the default permissions for its
// tables from its catalog, unless it brings a list of its own, even an empty one.
// https://github.com/hashicorp/terraform-provider-aws/pull/43226
func (s *Service) addDatabase(c *catalog, in DatabaseInput, creator string) *Database {
	d := &Database{DatabaseInput: in, CatalogID: c.id, CreateTime: s.env.Timestamp(), catalog: c, tags: map[string]string{}}
	c.databases.put(d.Name, d)
	if s.mounted(c) {
		s.setTableDefaults(d, in.CreateTableDefaultPermissions)
		s.lf.Created(d.FullName(), creator, s.defaultsOf(c).database)
	}
	return d
}

func (s *Service) setTableDefaults(d *Database, given Defaults) {
	d.ownDefaults = given != nil || d.catalog == s.root || switchChildDefaults.Get(s.env) == "frozen"
	if d.CreateTableDefaultPermissions = given; given == nil {
		d.CreateTableDefaultPermissions = s.defaultsOf(d.catalog).table
	}
}

// tableDefaults returns the permissions that a new table in a database gets.
func (s *Service) tableDefaults(d *Database) Defaults {
	if d.ownDefaults {
		return d.CreateTableDefaultPermissions
	}
	return s.defaultsOf(d.catalog).table
}

func (s *Service) removeDatabase(d *Database) {
	for _, t := range d.tables.all() {
		s.removeTable(t)
	}
	d.catalog.databases.remove(d.Name)
	s.lf.Dropped(d.FullName())
}

func (s *Service) checkDatabaseInput(caller wire.Caller, in *DatabaseInput, oldLocation string) error {
	in.Name = strings.ToLower(in.Name)
	if target := in.TargetDatabase; target != nil {
		if target.DatabaseName == "" || in.Description != "" || in.LocationURI != "" {
			return invalid("A resource link needs the name of its target, and cannot have a description or a location.")
		}
		target.CatalogID = cmp.Or(target.CatalogID, s.root.id)
	}
	if in.LocationURI != oldLocation {
		if err := s.lf.RequireLocation(caller.ARN, in.LocationURI); err != nil {
			return err
		}
	}
	return lakeformation.CheckDefaults(in.CreateTableDefaultPermissions)
}

// CreateDatabase creates a database, or a namespace in a table bucket's catalog.
func (s *Service) CreateDatabase(caller wire.Caller, catalogID string, in DatabaseInput) (*Database, error) {
	if err := checkName("database.name", in.Name); err != nil {
		return nil, err
	}
	n := s.canonical(Name{Catalog: catalogID, Database: in.Name})
	c, err := s.enter(caller, "CreateDatabase", n)
	if err != nil {
		return nil, err
	}
	decision, err := s.lf.Require(caller.ARN, Name{Catalog: c.id}, lakeformation.CreateDatabase)
	if err = cmp.Or(err, s.checkDatabaseInput(caller, &in, "")); err != nil {
		return nil, err
	}
	switch {
	case in.FederatedDatabase != nil:
		return nil, wire.Unsupportedf("federated databases")
	case c.databases.get(in.Name) != nil:
		return nil, failure(CodeAlreadyExists, "Database already exists.")
	case c == s.root:
		return s.addDatabase(c, in, caller.ARN), nil
	case c == s.parent || in.TargetDatabase != nil:
		return nil, invalid("Catalog %s cannot hold this database.", c.id)
	}
	if err := s.atBucket(caller, c, decision.ByIAM, "", "CreateNamespace"); err != nil {
		return nil, err
	}
	if _, err := s.s3tables.CreateNamespace(caller, s.s3tables.Bucket(c.name), in.Name); err != nil {
		return nil, fromSource(err)
	}
	d := c.databases.get(in.Name)
	s.setTableDefaults(d, in.CreateTableDefaultPermissions)
	s.lf.Created(n, caller.ARN, nil)
	return d, nil
}

// useDatabase finds a database on which the caller holds a permission. The name must be canonical.
func (s *Service) useDatabase(caller wire.Caller, action string, n Name, p lakeformation.Permission) (*Database, bool, error) {
	s = s.home(n)
	d, err := s.enterDatabase(caller, action, n)
	if err != nil {
		return nil, false, err
	}
	decision, err := s.lf.Require(caller.ARN, d.FullName(), p)
	return d, decision.ByIAM, cmp.Or(err, s.checkGuestReads(caller, p))
}

// GetDatabase returns a database, or a resource link to one.
func (s *Service) GetDatabase(caller wire.Caller, n Name) (*Database, error) {
	n.Table = ""
	d, byIAM, err := s.useDatabase(caller, "GetDatabase", s.canonical(n), lakeformation.Describe)
	if err == nil {
		err = s.home(n).atBucket(caller, d.catalog, byIAM, d.Name, "GetNamespace")
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

// listDatabases returns a catalog and the test for the databases that the caller may see in it.
func (s *Service) listDatabases(caller wire.Caller, catalogID string) (*catalog, func(*Database) bool, error) {
	n := s.canonical(Name{Catalog: catalogID})
	s = s.home(n)
	c, err := s.enter(caller, "GetDatabases", n)
	if err == nil {
		err = s.atBucket(caller, c, s.lf.Decide(caller.ARN, n, lakeformation.Describe).ByIAM, "", "ListNamespaces")
	}
	return c, func(d *Database) bool { return s.visible(caller, "GetDatabases", d.FullName()) }, err
}

// GetDatabases returns the databases of a catalog that the caller may see, by name.
func (s *Service) GetDatabases(caller wire.Caller, catalogID string) ([]*Database, error) {
	c, visible, err := s.listDatabases(caller, catalogID)
	if err != nil {
		return nil, err
	}
	return c.databases.where(visible), nil
}

// DeleteDatabase deletes a database with its tables, or an empty namespace.
func (s *Service) DeleteDatabase(caller wire.Caller, n Name) error {
	n.Table = ""
	d, byIAM, err := s.useDatabase(caller, "DeleteDatabase", s.canonical(n), lakeformation.Drop)
	if err != nil {
		return err
	}
	if c := d.catalog; c != s.root {
		if err := s.atBucket(caller, c, byIAM, d.Name, "DeleteNamespace"); err != nil {
			return err
		}
		return fromSource(s.s3tables.DeleteNamespace(caller, s.s3tables.Bucket(c.name).Namespace(d.Name)))
	}
	// Documented: a delete is authorised on the children too.
	if err := s.authorizeOne(caller, "DeleteDatabase", Name{Database: d.Name, Table: "*"}); err != nil {
		return err
	}
	s.removeDatabase(d)
	return nil
}

type databaseRequest struct {
	inCatalog
	Name          string
	DatabaseInput *DatabaseInput
	Tags          map[string]string
}

func (in *databaseRequest) name() Name { return Name{Catalog: in.CatalogID, Database: in.Name} }

func (s *Service) createDatabase(c *wire.Call, in *databaseRequest) (*wire.Empty, error) {
	if in.DatabaseInput == nil {
		return nil, errRequired("databaseInput")
	}
	if err := s.checkNewTags(c.Caller, Name{Catalog: in.CatalogID, Database: in.DatabaseInput.Name}, in.Tags); err != nil {
		return nil, err
	}
	d, err := s.CreateDatabase(c.Caller, in.CatalogID, *in.DatabaseInput)
	if err == nil {
		d.tags = cloneTags(in.Tags)
	}
	return nil, err
}

// updateDatabase replaces the whole input. Assumed: default permissions that are
// left out go back to the catalog's, and a namespace keeps nothing else.
func (s *Service) updateDatabase(c *wire.Call, in *databaseRequest) (*wire.Empty, error) {
	next := in.DatabaseInput
	if next == nil {
		return nil, errRequired("databaseInput")
	}
	d, _, err := s.useDatabase(c.Caller, "UpdateDatabase", s.canonical(in.name()), lakeformation.Alter)
	if err != nil {
		return nil, err
	}
	// Observed: updating a link to another account's database takes ALTER there.
	if target := d.TargetDatabase; target != nil && s.Owner(target.name()) != s.env.Account {
		if _, _, err := s.useDatabase(c.Caller, "UpdateDatabase", s.canonical(target.name()), lakeformation.Alter); err != nil {
			return nil, err
		}
	}
	if err := s.checkDatabaseInput(c.Caller, next, d.LocationURI); err != nil {
		return nil, err
	}
	switch {
	case next.Name != d.Name:
		return nil, invalid("Database cannot be renamed")
	case (next.TargetDatabase == nil) != (d.TargetDatabase == nil):
		return nil, invalid("A database cannot be turned into a resource link, or back.")
	case d.catalog == s.root && next.FederatedDatabase != nil:
		return nil, wire.Unsupportedf("federated databases")
	case d.catalog == s.root:
		d.DatabaseInput = *next
	case !switchNamespaceUpdates.Get(s.env):
		return nil, invalid("UpdateDatabase is not supported for a database of a federated catalog.")
	}
	s.setTableDefaults(d, next.CreateTableDefaultPermissions)
	return nil, nil
}

var switchNamespaceUpdates = wire.BoolSwitch("glue_update_namespace", true,
	"UpdateDatabase can set the default table permissions of a table bucket's namespace.")

func (s *Service) deleteDatabase(c *wire.Call, in *databaseRequest) (*wire.Empty, error) {
	return nil, s.DeleteDatabase(c.Caller, in.name())
}

// describeDatabase is observed: a link to a namespace reads back with the namespace's parameters and federation.
func (s *Service) describeDatabase(caller wire.Caller, d *Database) *Database {
	s = s.home(d.FullName())
	out := *d
	if target := s.linkedNamespace(caller, d); target != nil {
		out.Parameters, out.FederatedDatabase = target.Parameters, target.FederatedDatabase
	}
	out.CreateTableDefaultPermissions = s.tableDefaults(d)
	if !d.ownDefaults && switchChildDefaults.Get(s.env) == "empty" {
		out.CreateTableDefaultPermissions = Defaults{}
	}
	return &out
}

type databaseReply struct{ Database *Database }

func (s *Service) getDatabase(c *wire.Call, in *databaseRequest) (*databaseReply, error) {
	if err := checkName("name", in.Name); err != nil {
		return nil, err
	}
	d, err := s.GetDatabase(c.Caller, in.name())
	if err != nil {
		return nil, err
	}
	return &databaseReply{s.describeDatabase(c.Caller, d)}, nil
}

type databasesRequest struct {
	inCatalog
	paging
	ResourceShareType string
	AttributesToGet   []string
}

type databasesReply struct {
	DatabaseList []*Database
	NextToken    string `json:",omitempty"`
}

func (s *Service) getDatabases(call *wire.Call, in *databasesRequest) (*databasesReply, error) {
	if !slices.Contains([]string{"", "ALL", "FOREIGN", "FEDERATED"}, in.ResourceShareType) {
		return nil, invalid("ResourceShareType must be FOREIGN, ALL or FEDERATED.")
	}
	c, visible, err := s.listDatabases(call.Caller, in.CatalogID)
	if err != nil {
		return nil, err
	}
	source, pass := &c.databases, func(d *Database) bool {
		return (in.ResourceShareType != "FEDERATED" || d.FederatedDatabase != nil) && visible(d)
	}
	if in.ResourceShareType == "FOREIGN" || in.ResourceShareType == "ALL" {
		var all []*Database
		if in.ResourceShareType == "ALL" || s.Owner(Name{Catalog: c.id}) != s.env.Account {
			all = c.databases.where(visible)
		}
		if c == s.root {
			all = append(all, s.sharedDatabases(call.Caller)...)
		}
		source, pass = &byName[Database]{}, func(*Database) bool { return true }
		for _, d := range all {
			source.put(d.Name+" "+d.CatalogID, d)
		}
	}
	items, next, err := wire.PageFrom(call, in.upTo(maxPage), func(start string) iter.Seq2[string, *Database] {
		return source.from(start, pass)
	})
	for i, d := range items {
		items[i] = s.describeDatabase(call.Caller, d)
		if len(in.AttributesToGet) > 0 {
			items[i].DatabaseInput = DatabaseInput{Name: d.Name}
		}
		if slices.Contains(in.AttributesToGet, "TARGET_DATABASE") {
			items[i].TargetDatabase = d.TargetDatabase
		}
	}
	return &databasesReply{items, next}, err
}
