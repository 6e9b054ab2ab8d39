package glue

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"lakehouse-sandbox/internal/iceberg"
	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/wire"
)

var (
	switchMissingTable = wire.ChoiceSwitch("glue_missing_table",
		"The error for a missing table in a database under Lake Formation, for a caller who can see the database and is no administrator.",
		"not_found", "access_denied")
	switchViewDefaults = wire.ChoiceSwitch("glue_mv_default_permissions",
		"Where a new materialized view gets its database's default permissions: in the default catalog only, everywhere or nowhere.",
		"default_catalog", "always", "never")
)

// NewTable is what CreateTable makes.
type NewTable struct {
	TableInput
	// Iceberg makes an Iceberg table, and supplies its columns. In the default
	// catalog its first metadata file goes under StorageDescriptor.Location.
	Iceberg *iceberg.Definition
	// Materialized makes a materialized view, which needs Iceberg and a ViewDefinition.
	Materialized bool
}

func (d *Database) adopt(t *Table) {
	t.database, t.CatalogID, t.DatabaseName = d, d.CatalogID, d.Name
	d.tables.put(t.Name, t)
}

// addTable gives a table its default permissions. Observed: a Data Catalog view
// has only its own grants, and a materialized view on S3 Tables was unreadable until granted.
func (s *Service) addTable(d *Database, t *Table, creator string) {
	d.adopt(t)
	if !s.mounted(d.catalog) {
		return
	}
	with := s.tableDefaults(d)
	mode := switchViewDefaults.Get(s.env)
	if t.IsMultiDialectView || t.IsMaterializedView && (mode == "never" || mode == "default_catalog" && d.catalog != s.root) {
		with = nil
	}
	s.lf.Created(t.FullName(), creator, with)
}

func (s *Service) removeTable(t *Table) {
	t.database.tables.remove(t.Name)
	s.lf.Dropped(t.FullName())
	for _, f := range s.onDrop {
		f(t)
	}
}

// checkTableInput folds names to lower case (documented), without changing the caller's slices.
func checkTableInput(in *TableInput) error {
	if err := checkName("tableInput.name", in.Name); err != nil {
		return err
	}
	in.Name = strings.ToLower(in.Name)
	lists := []*[]Column{&in.PartitionKeys}
	if in.StorageDescriptor != nil {
		in.StorageDescriptor = new(*in.StorageDescriptor)
		lists = append(lists, &in.StorageDescriptor.Columns)
	}
	for _, columns := range lists {
		*columns = slices.Clone(*columns)
		for i, column := range *columns {
			if err := checkName("columns.member.name", column.Name); err != nil {
				return err
			}
			(*columns)[i].Name = strings.ToLower(column.Name)
		}
	}
	return nil
}

// requireLocation is documented: a table under its database's own location needs no permission on it.
// https://docs.aws.amazon.com/lake-formation/latest/dg/access-control-underlying-data.html
func (s *Service) requireLocation(caller wire.Caller, d *Database, location string) error {
	if home := strings.TrimRight(d.LocationURI, "/"); home != "" && strings.HasPrefix(location+"/", home+"/") {
		return nil
	}
	return s.lf.RequireLocation(caller.ARN, location)
}

// CreateTable creates a table, a view or a materialized view in a database.
func (s *Service) CreateTable(caller wire.Caller, database Name, in NewTable) (*Table, error) {
	if err := checkTableInput(&in.TableInput); err != nil {
		return nil, err
	}
	database.Table = in.Name
	n, err := s.throughLink(caller, "CreateTable", s.canonical(database))
	if err != nil {
		return nil, err
	}
	d, byIAM, err := s.useDatabase(caller, "CreateTable", n, lakeformation.CreateTable)
	switch {
	case err != nil:
		return nil, err
	case d.tables.get(in.Name) != nil:
		return nil, failure(CodeAlreadyExists, "Table already exists.")
	case d.catalog != s.root:
		return s.createS3Table(caller, d, byIAM, &in)
	}
	if err := s.requireLocation(caller, d, in.Location()); err != nil {
		return nil, err
	}
	t := &Table{
		TableInput: in.TableInput, ID: wire.NewUUID(), CreateTime: s.env.Timestamp(), CreatedBy: caller.SessionARN(),
		IsMaterializedView: in.Materialized, version: -1,
	}
	if in.ViewDefinition != nil && !in.Materialized {
		if err := s.checkCatalogView(caller, d, &t.TableInput); err != nil {
			return nil, err
		}
		t.IsMultiDialectView = true
	}
	if in.Iceberg != nil {
		err = s.createIceberg(caller, t, *in.Iceberg)
	} else {
		s.loadIceberg(t)
		t.touch(s.env.Timestamp())
	}
	if err != nil {
		return nil, err
	}
	s.addTable(d, t, caller.ARN)
	return t, nil
}

// touch starts a new version. Observed: the first is "0".
func (t *Table) touch(at wire.Time) {
	t.version++
	t.VersionID, t.UpdateTime = strconv.Itoa(t.version), at
}

// createS3Table is observed to take PutTableData for the schema. Documented: a
// materialized view takes PutTableMaintenanceConfiguration of the definer
// itself; the policy that AWS gives for the registered role lacks it.
func (s *Service) createS3Table(caller wire.Caller, d *Database, byIAM bool, in *NewTable) (*Table, error) {
	if in.Iceberg == nil {
		return nil, invalid("A table bucket's catalog can hold only Iceberg tables.")
	}
	if err := s.atBucket(caller, d.catalog, byIAM, d.Name, "CreateTable"); err != nil {
		return nil, err
	}
	s.creating = in
	made, err := s.s3tables.CreateTable(caller, s.s3tables.Bucket(d.catalog.name).Namespace(d.Name), in.Name, in.Iceberg)
	s.creating = nil
	if err != nil {
		return nil, fromSource(err)
	}
	err = s.atSource(caller, d.catalog, byIAM, func(as wire.Caller) error { return s.s3tables.AuthorizeTable(as, made, "PutTableData") })
	if err == nil && in.Materialized {
		err = fromSource(s.s3tables.AuthorizeTable(caller, made, "PutTableMaintenanceConfiguration"))
	}
	if err != nil {
		s.s3tables.DeleteTable(caller, made)
		return nil, err
	}
	return d.tables.get(in.Name), nil
}

// throughLink turns a canonical name under a resource-link database into the name under its
// target. Documented: that takes DESCRIBE on the link, and the usual permissions on the target.
func (s *Service) throughLink(caller wire.Caller, action string, n Name) (Name, error) {
	d := s.Database(n)
	if d == nil || d.TargetDatabase == nil {
		return n, nil
	}
	_, _, err := s.useDatabase(caller, action, n, lakeformation.Describe)
	return s.canonical(Name{Catalog: d.TargetDatabase.CatalogID, Database: d.TargetDatabase.DatabaseName, Table: n.Table}), err
}

// useTable finds a table on which the caller holds a permission, and may take the S3 Tables actions behind the call.
func (s *Service) useTable(caller wire.Caller, action string, n Name, p lakeformation.Permission, sourceActions ...string) (*Table, error) {
	if err := checkName("name", n.Table); err != nil {
		return nil, err
	}
	n, err := s.throughLink(caller, action, s.canonical(n))
	if err != nil {
		return nil, err
	}
	s = s.home(n)
	d, err := s.enterDatabase(caller, action, n)
	if err != nil {
		return nil, err
	}
	t := d.tables.get(n.Table)
	if t == nil {
		return nil, s.errMissingTable(caller, d, n.Table)
	}
	decision, err := s.lf.Require(caller.ARN, n, p)
	if err = cmp.Or(err, s.checkGuestReads(caller, p)); err == nil {
		err = s.atSource(caller, d.catalog, decision.ByIAM, func(as wire.Caller) error { return s.s3tables.AuthorizeTable(as, t.S3Table, sourceActions...) })
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

// errMissingTable is observed: under Lake Formation a missing table may be a denial.
// https://github.com/ExpediaGroup/waggle-dance/pull/359
func (s *Service) errMissingTable(caller wire.Caller, d *Database, name string) error {
	decision := s.lf.Decide(caller.ARN, d.FullName(), lakeformation.Describe)
	if !decision.Allowed || !decision.ByIAM && !s.lf.SeesEverything(caller.ARN) && switchMissingTable.Get(s.env) == "access_denied" {
		return wire.Deniedf("Insufficient Lake Formation permission(s): Required Describe on %s", name)
	}
	return notFound("Table %s not found.", name)
}

// readTable is GetTable, but returns a resource link itself.
func (s *Service) readTable(caller wire.Caller, n Name) (*Table, error) {
	t, err := s.useTable(caller, "GetTable", n, lakeformation.Describe, "GetTable")
	if err == nil && t.unusable() {
		return nil, failure("ValidationException", "Unsupported Federation Resource - Invalid table or column names.")
	}
	return t, err
}

// unusable is documented: Glue cannot serve an S3 table with a capital letter in a column's name.
// https://docs.aws.amazon.com/AmazonS3/latest/userguide/s3-tables-integrating-aws.html
func (t *Table) unusable() bool {
	return t.S3Table != nil && slices.ContainsFunc(t.StorageDescriptor.Columns, func(c Column) bool { return c.Name != strings.ToLower(c.Name) })
}

// GetTable returns a table or view, following resource links. The caller may see it; Authorize says what more.
func (s *Service) GetTable(caller wire.Caller, n Name) (*Table, error) {
	t, err := s.readTable(caller, n)
	if err != nil || t.TargetTable == nil {
		return t, err
	}
	return s.home(t.FullName()).readTable(caller, t.TargetTable.name())
}

// listTables returns a database and the test for the tables that the caller may see in it.
func (s *Service) listTables(caller wire.Caller, n Name) (*Database, func(*Table) bool, error) {
	n.Table = ""
	n, err := s.throughLink(caller, "GetTables", s.canonical(n))
	if err != nil {
		return nil, nil, err
	}
	s = s.home(n)
	d, byIAM, err := s.useDatabase(caller, "GetTables", n, lakeformation.Describe)
	if err == nil {
		err = s.atBucket(caller, d.catalog, byIAM, d.Name, "ListTables")
	}
	return d, func(t *Table) bool { return !t.unusable() && s.visible(caller, "GetTables", t.FullName()) }, err
}

// GetTables returns the tables and views of a database that the caller may see, by name.
func (s *Service) GetTables(caller wire.Caller, database Name) ([]*Table, error) {
	d, visible, err := s.listTables(caller, database)
	if err != nil {
		return nil, err
	}
	return d.tables.where(visible), nil
}

// VisibleColumns returns the columns that Glue shows a caller who may see the table.
// Documented: those with SELECT on some columns see only those.
func (s *Service) VisibleColumns(caller wire.Caller, t *Table, columns []Column) []Column {
	cells := s.home(t.FullName()).lf.VisibleCells(caller.ARN, t.FullName())
	if cells == nil {
		return columns
	}
	return slices.DeleteFunc(slices.Clone(columns), func(column Column) bool {
		return !slices.ContainsFunc(cells, func(c lakeformation.Cells) bool { return slices.Contains(c.Columns, column.Name) })
	})
}

// UpdateTable replaces the whole definition of a table or view in the default
// catalog, and keeps its grants. Observed: parameters that are left out are
// erased, and new columns write no Iceberg metadata.
// https://github.com/hashicorp/terraform-provider-aws/issues/33370
// https://github.com/hashicorp/terraform-provider-aws/issues/36641
func (s *Service) UpdateTable(caller wire.Caller, database Name, in TableInput) (*Table, error) {
	database.Table = in.Name
	t, err := s.useTable(caller, "UpdateTable", database, lakeformation.Alter)
	if err != nil {
		return nil, err
	}
	return t, s.replace(caller, t, in)
}

func (s *Service) replace(caller wire.Caller, t *Table, in TableInput) error {
	if err := checkTableInput(&in); err != nil {
		return err
	}
	var err error
	switch {
	case t.S3Table != nil:
		return wire.Unsupportedf("replacing the definition of an S3 table with UpdateTable; commit through the Iceberg REST endpoint")
	case in.Name != t.Name:
		return invalid("Table cannot be renamed")
	case t.IsMaterializedView:
		in.ViewDefinition = cmp.Or(in.ViewDefinition, t.ViewDefinition)
	case t.IsMultiDialectView != (in.ViewDefinition != nil):
		return invalid("A table cannot be turned into a Data Catalog view, or back.")
	case t.IsMultiDialectView:
		err = s.checkCatalogView(caller, t.database, &in)
	}
	if err == nil && in.Location() != t.Location() {
		err = s.requireLocation(caller, t.database, in.Location())
	}
	if err != nil {
		return err
	}
	t.TableInput = in
	s.loadIceberg(t)
	t.touch(s.env.Timestamp())
	return nil
}

// DeleteTable deletes a table or view. An S3 table's data goes with it; files in a general bucket stay.
func (s *Service) DeleteTable(caller wire.Caller, n Name) error {
	t, err := s.useTable(caller, "DeleteTable", n, lakeformation.Drop, "DeleteTable")
	if err == nil {
		s.drop(caller, t)
	}
	return err
}

func (s *Service) drop(caller wire.Caller, t *Table) {
	if t.S3Table != nil {
		s.s3tables.DeleteTable(caller, t.S3Table)
	} else {
		s.removeTable(t)
	}
}
