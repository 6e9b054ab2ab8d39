// Package glue is the sandbox's Glue Data Catalog: the default catalog, and the
// table buckets mounted under s3tablescatalog. Like all services it is guarded
// by the account's lock.
//
// A method that takes a caller checks IAM and Lake Formation as the operation of
// the same name does, unless its comment says otherwise. Comments mark a
// behaviour as documented by AWS, observed on AWS by others, or assumed.
package glue

import (
	"net/http"
	"strings"

	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/ram"
	"lakehouse-sandbox/internal/s3"
	"lakehouse-sandbox/internal/s3tables"
	"lakehouse-sandbox/internal/wire"
)

// Service is one account's Data Catalog in one Region.
type Service struct {
	env      *wire.Env
	iam      *iam.Service
	s3       *s3.Service
	s3tables *s3tables.Service
	lf       *lakeformation.Service
	ram      *ram.Service
	peers    wire.Peers[Service]

	policy     catalogPolicy
	encryption encryptionSettings

	root *catalog
	// parent is s3tablescatalog, or nil before it is created.
	parent *catalog
	// buckets mirrors every table bucket. They can be reached only while parent exists.
	buckets byName[catalog]

	onDrop   []func(*Table)
	taggable map[string]func(name string) map[string]string
	// creating is the table that CreateTable is making in a table bucket.
	creating *NewTable

	optimizers  map[optimizerKey]*optimizer
	connections map[string]*connection
	validator   Validator
}

// New returns a Data Catalog with the database default, puts it under Lake
// Formation and adds its operations to env. No table bucket may exist yet.
func New(env *wire.Env, identity *iam.Service, objects *s3.Service, tables *s3tables.Service, lf *lakeformation.Service,
	sharing *ram.Service, peers wire.Peers[Service],
) *Service {
	s := &Service{
		env: env, iam: identity, s3: objects, s3tables: tables, lf: lf, ram: sharing, peers: peers,
		root:     &catalog{id: env.Account, name: env.Account, created: env.Timestamp(), tags: map[string]string{}},
		taggable: map[string]func(string) map[string]string{},

		optimizers:  map[optimizerKey]*optimizer{},
		connections: map[string]*connection{},
		encryption:  encryptionSettings{EncryptionAtRest: encryptionAtRest{CatalogEncryptionMode: encryptionDisabled}},
	}
	lf.Attach(directory{s})
	tables.Observe(s.mirror)
	s.addDatabase(s.root, DatabaseInput{Name: "default", Description: "Default Hive database"}, "")
	s.addOperations()
	s.addInventory()
	return s
}

// OnDrop registers a function to call after a table or view has been deleted, however that was asked for.
func (s *Service) OnDrop(f func(*Table)) { s.onDrop = append(s.onDrop, f) }

func operation[In, Out any](s *Service, name string, effect wire.Effect, h wire.Handler[In, Out]) {
	wire.JSON(s.env.Router, "glue", name, effect, h)
}

func (s *Service) addOperations() {
	const read, write = wire.EventualRead, wire.Write
	operation(s, "CreateCatalog", write, s.createCatalog)
	operation(s, "UpdateCatalog", write, s.updateCatalog)
	operation(s, "DeleteCatalog", write, s.deleteCatalog)
	operation(s, "GetCatalog", read, s.getCatalog)
	operation(s, "GetCatalogs", read, s.getCatalogs)

	operation(s, "CreateDatabase", write, s.createDatabase)
	operation(s, "UpdateDatabase", write, s.updateDatabase)
	operation(s, "DeleteDatabase", write, s.deleteDatabase)
	operation(s, "GetDatabase", read, s.getDatabase)
	operation(s, "GetDatabases", read, s.getDatabases)

	operation(s, "CreateTable", write, s.createTable)
	operation(s, "UpdateTable", write, s.updateTable)
	operation(s, "DeleteTable", write, s.deleteTable)
	operation(s, "GetTable", read, s.getTable)
	operation(s, "GetTables", read, s.getTables)
	s.addPartitionOperations()
	s.addOptimizerOperations()
	s.addConnectionOperations()
	s.routeIceberg()

	operation(s, "GetTags", read, s.getTags)
	operation(s, "TagResource", write, s.tagResource)
	operation(s, "UntagResource", write, s.untagResource)

	s.addPolicyOperations()
	operation(s, "GetDataCatalogEncryptionSettings", read, s.getEncryption)
	operation(s, "PutDataCatalogEncryptionSettings", write, s.putEncryption)
}

// addInventory lists what belongs to Glue. Namespaces and S3 tables are S3 Tables' to list.
func (s *Service) addInventory() {
	s.env.AddInventory("glue:catalog", func() []string {
		if s.parent == nil {
			return nil
		}
		return []string{s.parent.name}
	})
	s.env.AddInventory("glue:database", func() []string { return s.root.databases.names })
	s.env.AddInventory("glue:table", func() []string {
		return tableNames([]*catalog{s.root}, func(*Table) bool { return true })
	})
	s.env.AddInventory("glue:partition", func() (names []string) {
		for _, d := range s.root.databases.all() {
			for _, t := range d.tables.all() {
				for _, p := range t.partitions.all() {
					names = append(names, d.Name+"/"+t.Name+"/"+strings.Join(p.Values, "/"))
				}
			}
		}
		return names
	})
	s.env.AddInventory("glue:materialized_view", func() []string {
		return tableNames(append(s.buckets.all(), s.root), func(t *Table) bool { return t.IsMaterializedView })
	})
}

func tableNames(catalogs []*catalog, pass func(*Table) bool) (names []string) {
	for _, c := range catalogs {
		for _, d := range c.databases.all() {
			for _, t := range d.tables.where(pass) {
				names = append(names, c.path()+d.Name+"/"+t.Name)
			}
		}
	}
	return names
}

// AllTables returns the tables and views of every catalog that can be reached, with no access check.
func (s *Service) AllTables() (tables []*Table) {
	for _, c := range append(s.buckets.all(), s.root) {
		for _, d := range c.databases.all() {
			if s.mounted(c) {
				tables = append(tables, d.tables.all()...)
			}
		}
	}
	return tables
}

// LinkedTables returns, with no access check, the tables that other accounts' databases have, by their names under this account's links.
func (s *Service) LinkedTables() (names []Name, tables []*Table) {
	for _, link := range s.root.databases.all() {
		if link.TargetDatabase == nil {
			continue
		}
		target := link.TargetDatabase.name()
		if owner := s.home(target); owner != s && owner.Database(target) != nil {
			for _, t := range owner.Database(target).tables.all() {
				names, tables = append(names, Name{Catalog: s.env.Account, Database: link.Name, Table: t.Name}), append(tables, t)
			}
		}
	}
	return names, tables
}

// canonical gives the long form of the catalog id. Documented: Glue folds names to lower case.
func (s *Service) canonical(n Name) Name {
	return Name{Catalog: lakeformation.CatalogID(s.env.Account, n.Catalog), Database: strings.ToLower(n.Database), Table: strings.ToLower(n.Table)}
}

// catalog takes the long form of an id.
func (s *Service) catalog(id string) *catalog {
	switch {
	case id == s.root.id:
		return s.root
	case s.parent == nil:
		return nil
	case id == s.parent.id:
		return s.parent
	}
	if bucket, ok := strings.CutPrefix(id, s.parent.id+"/"); ok {
		return s.buckets.get(bucket)
	}
	return nil
}

// HasCatalog reports whether a catalog exists, with no access check.
func (s *Service) HasCatalog(id string) bool {
	return s.catalog(s.canonical(Name{Catalog: id}).Catalog) != nil
}

// Database returns a database or nil, with no access check.
func (s *Service) Database(n Name) *Database {
	n = s.canonical(n)
	if c := s.catalog(n.Catalog); c != nil {
		return c.databases.get(n.Database)
	}
	return nil
}

// Table returns a table or nil, with no access check. It follows no resource link.
func (s *Service) Table(n Name) *Table {
	if d := s.Database(n); d != nil {
		return d.tables.get(strings.ToLower(n.Table))
	}
	return nil
}

// The error codes that callers tell apart.
const (
	CodeNotFound      = "EntityNotFoundException"
	CodeAlreadyExists = "AlreadyExistsException"
	CodeInvalidInput  = "InvalidInputException"

	codeConcurrent = "ConcurrentModificationException"
)

func failure(code, format string, args ...any) error {
	return wire.Errorf(http.StatusBadRequest, code, format, args...)
}

func invalid(format string, args ...any) error { return failure(CodeInvalidInput, format, args...) }

func notFound(format string, args ...any) error { return failure(CodeNotFound, format, args...) }

func errRequired(member string) error {
	return failure("ValidationException", "1 validation error detected: Value null at '%s' failed to satisfy constraint: Member must not be null", member)
}

const maxNameBytes = 255

func checkName(member, name string) error {
	if len(name) > maxNameBytes {
		return failure("ValidationException", "1 validation error detected: Value '%s' at '%s' failed to satisfy constraint: "+
			"Member must have length less than or equal to %d", name, member, maxNameBytes)
	}
	if name == "" || strings.ContainsAny(name, "\r\n") {
		return failure("ValidationException", "1 validation error detected: Value at '%s' failed to satisfy constraint: Member must be one line of 1 to %d bytes", member, maxNameBytes)
	}
	return nil
}
