package engine

import (
	"errors"
	"strings"

	"lakehouse-sandbox/internal/glue"
	"lakehouse-sandbox/internal/iceberg"
	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/s3tables"
	"lakehouse-sandbox/internal/sqldata"
	"lakehouse-sandbox/internal/sqlparse"
	"lakehouse-sandbox/internal/wire"
)

// DefaultCatalog is Athena's name for the account's Data Catalog.
const DefaultCatalog = "awsdatacatalog"

var athenaNeedsDataCatalog = wire.BoolSwitch("athena_needs_get_data_catalog", false,
	"A query on S3 Tables needs athena:GetDataCatalog on AwsDataCatalog. AWS's behaviour is unknown.")

// https://docs.aws.amazon.com/prescriptive-guidance/latest/apache-iceberg-on-aws/table-spec-v3.html
var athenaTakesVersion3 = wire.BoolSwitch("athena_iceberg_v3", false,
	"Athena reads and writes tables of Iceberg format version 3, which AWS says it cannot.")

// GlueCatalog gives the Glue id of the catalog that Athena knows by a name. Athena takes no account prefix.
func (e *Engine) GlueCatalog(name string) (id string, ok bool) {
	name = strings.ToLower(name)
	if name == "" || name == DefaultCatalog {
		return e.Env.Account, true
	}
	id = e.Env.Account + ":" + name
	return id, strings.HasPrefix(name, "s3tablescatalog/") && e.Glue.HasCatalog(id)
}

func athenaCatalog(id string) string {
	if _, name, federated := strings.Cut(id, ":"); federated {
		return name
	}
	return DefaultCatalog
}

// place is a name resolved in a session.
type place struct {
	object glue.Name
	// catalog is how a Spark session reaches it.
	catalog SparkCatalog
}

func (p place) String() string {
	return strings.TrimRight(athenaCatalog(p.object.Catalog)+"."+p.object.Database+"."+p.object.Table, ".")
}

func (p place) inTableBucket() bool { return strings.Contains(p.object.Catalog, ":") }

func (p place) database() glue.Name {
	return glue.Name{Catalog: p.object.Catalog, Database: p.object.Database}
}

// enter resolves a catalog's name, and checks that the caller may use the catalog.
func (r *run) enter(name string) (place, error) {
	var p place
	var ok bool
	if r.Spark == nil {
		p.object.Catalog, ok = r.GlueCatalog(name)
	} else if p.catalog, ok = r.Spark.Catalogs[strings.ToLower(name)]; p.catalog.Broken != "" {
		return p, failf(TypeUser, "%s", p.catalog.Broken)
	} else {
		p.object.Catalog = lakeformation.CatalogID(r.Env.Account, p.catalog.ID)
	}
	missing := failf(TypeSyntax, "CATALOG_NOT_FOUND: Catalog '%s' does not exist", name)
	if !ok || !r.at(p.object).Glue.HasCatalog(p.object.Catalog) {
		return p, missing
	}
	if !p.inTableBucket() || r.Spark != nil {
		return p, nil
	}
	if athenaNeedsDataCatalog.Get(r.Env) {
		if err := r.IAM.Authorize(r.Caller, "athena:GetDataCatalog", r.Env.ARN("athena", "datacatalog/AwsDataCatalog")); err != nil {
			return p, err
		}
	}
	// Seen on AWS: without s3tables:GetTableBucket, Athena says that the catalog does not exist.
	if err := r.Glue.GetCatalog(r.Caller, p.object.Catalog); err != nil && strings.Contains(err.Error(), "s3tables:GetTableBucket") {
		return p, missing
	}
	return p, r.Glue.AuthorizeIAM(r.Caller, "GetCatalog", p.object)
}

// placeOfDatabase resolves [catalog.]database, or the session's own database if name is empty.
func (r *run) placeOfDatabase(name sqlparse.Name) (place, error) {
	if len(name) > 2 {
		return place{}, failf(TypeSyntax, "SYNTAX_ERROR: Too many parts in schema name: %s", name)
	}
	full := append(sqlparse.Name{r.Catalog, strings.ToLower(r.Database)}[:2-len(name)], name...)
	p, err := r.enter(full[0])
	p.object.Database = full[1]
	return p, err
}

// placeOf resolves [[catalog.]database.]table in a database that must exist.
func (r *run) placeOf(name sqlparse.Name) (place, error) {
	p, err := r.placeOfDatabase(name[:len(name)-1])
	if err == nil {
		err = r.Glue.AuthorizeIAM(r.Caller, "GetDatabase", p.object)
	}
	if err == nil && r.at(p.object).Glue.Database(p.object) == nil {
		err = &notFoundError{"SCHEMA_NOT_FOUND", "Schema '" + p.object.Database + "' does not exist"}
	}
	p.object.Table = name.Last()
	return p, err
}

// notFoundError is a missing database or table, which IF EXISTS forgives.
type notFoundError struct{ code, message string }

func (e *notFoundError) Error() string { return e.code + ": " + e.message }

func isNotFound(err error) bool { return errors.As(err, new(*notFoundError)) }

// relation is a table or view as a statement sees it.
type relation struct {
	place
	entry   *glue.Table
	columns []sqldata.Field
	// location has no slash at its end.
	location     string
	materialized bool
	s3Table      *s3tables.Table
	// metadata is nil unless it is an Iceberg table.
	metadata         iceberg.Metadata
	metadataLocation string
	// partitions refers to columns by id, which a Hive table's are given too.
	partitions []iceberg.PartitionField
}

func (t *relation) isView() bool { return t.entry.IsView() }

func (t *relation) isHive() bool { return t.metadata == nil && !t.isView() }

// lookUp returns the catalog's entry for a name, if the caller may see it.
func (r *run) lookUp(name sqlparse.Name) (place, *glue.Table, error) {
	p, err := r.placeOf(name)
	if err != nil {
		return p, nil, err
	}
	entry, err := r.Glue.GetTable(r.Caller, p.object)
	if wire.IsCode(err, glue.CodeNotFound) {
		err = &notFoundError{"TABLE_NOT_FOUND", "Table '" + p.String() + "' does not exist"}
	}
	// Documented: the reader of a shared table needs this on the owner's database too.
	// https://docs.aws.amazon.com/lake-formation/latest/dg/cross-account-read-data.html
	if err == nil && r.at(entry.FullName()) != r {
		err = r.IAM.Authorize(r.Caller, "glue:GetDatabase", r.Glue.ARN(glue.Name{Catalog: entry.CatalogID, Database: entry.DatabaseName}))
	}
	return p, entry, err
}

// find returns a table or view that the caller may see and an engine can use.
func (r *run) find(name sqlparse.Name) (*relation, error) {
	p, entry, err := r.lookUp(name)
	if err != nil {
		return nil, err
	}
	t, err := relationOf(p, entry)
	if err != nil || t.metadata == nil {
		return t, err
	}
	if version := t.metadata.Version(); version > 2 && r.Spark == nil && !athenaTakesVersion3.Get(r.Env) {
		return nil, unsupportedf("Athena cannot use %s, which has Iceberg format version %d", t, version)
	}
	r.pin(t)
	return t, nil
}

func relationOf(p place, entry *glue.Table) (*relation, error) {
	p.object = entry.FullName()
	t := &relation{
		place: p, entry: entry, location: strings.TrimRight(entry.Location(), "/"), materialized: entry.IsMaterializedView,
		s3Table: entry.S3Table, metadata: entry.Iceberg, metadataLocation: entry.Parameters["metadata_location"],
	}
	switch {
	case t.metadata != nil:
		t.columns = iceberg.ToSQL(t.metadata.CurrentSchema().Fields())
		t.partitions = iceberg.PartitionFields(t.metadata.PartitionSpec())
		t.location = strings.TrimRight(t.metadata.Location(), "/")
		return t, nil
	case t.metadataLocation != "" && entry.IsIceberg():
		return nil, failf(TypeIceberg, "ICEBERG_MISSING_METADATA: Metadata not found in metadata location for table %s.%s", entry.DatabaseName, entry.Name)
	case t.s3Table != nil || entry.IsIceberg():
		return nil, failf(TypeIceberg, "ICEBERG_INVALID_METADATA: Table is missing [metadata_location] property: %s.%s", entry.DatabaseName, entry.Name)
	}
	all := entry.Columns()
	for i, c := range all {
		columnType, err := sqlparse.ParseType(c.Type)
		if err != nil && !t.isView() {
			return nil, failf(TypeUser, "HIVE_METASTORE_ERROR: Column %s of %s has the invalid type %s", c.Name, t, c.Type)
		}
		numberFields(columnType.Fields)
		t.columns = append(t.columns, sqldata.Field{ID: i + 1, Name: c.Name, Type: columnType, Comment: c.Comment})
		if i >= len(all)-len(entry.PartitionKeys) {
			t.partitions = append(t.partitions, iceberg.PartitionField{Name: c.Name, Transform: "identity", SourceID: i + 1})
		}
	}
	return t, nil
}

// numberFields makes the nested fields of a Hive column match by position. Their ids are negative, so no column has one.
func numberFields(fields []sqldata.Field) {
	for i := range fields {
		fields[i].ID = -2 - i
		numberFields(fields[i].Type.Fields)
	}
}

// access is what a caller may do with a table's data.
type access struct {
	// as is the identity that reaches the table's files.
	as wire.Caller
	// cells is nil unless SELECT is filtered.
	cells []lakeformation.Cells
}

var errNoColumns = failf(TypeSyntax, "COLUMN_NOT_FOUND: line 1:8: Relation contains no accessible columns")

// open checks a permission on a table's data with IAM and Lake Formation.
func (r *run) open(t *relation, permission lakeformation.Permission) (access, error) {
	r = r.at(t.object)
	granted, err := r.Glue.Authorize(r.Caller, t.entry, permission)
	switch {
	case err == nil:
	case permission == lakeformation.Select && r.Spark == nil && !r.LakeFormation.Decide(r.Caller.ARN, t.object, permission).Allowed:
		return access{}, errNoColumns
	default:
		return access{}, err
	}
	if granted.Vended && permission != lakeformation.Alter && r.lacksFullTableAccess(t) {
		return access{}, wire.Deniedf("Lake Formation vends no credentials for %s to an external engine: full table access is off", t)
	}
	if granted.Vended && r.Spark != nil && !t.catalog.LakeFormation {
		// Spark does not ask for credentials then, and reaches the files with the job's own.
		granted.Storage = r.Caller
		if t.s3Table != nil {
			actions := []string{"GetTableData", "PutTableData"}
			if permission == lakeformation.Select {
				actions = actions[:1]
			}
			err = r.S3Tables.AuthorizeTable(r.Caller, t.s3Table, actions...)
		}
	}
	if err == nil && t.metadata != nil {
		err = r.checkReadable(t, granted.Storage, t.metadataLocation)
	}
	return access{as: granted.Storage, cells: granted.Cells}, storageDenied(err)
}

// lacksFullTableAccess reports whether a job would ask in vain for credentials to a general bucket:
// https://docs.aws.amazon.com/glue/latest/dg/security-access-control-fta.html
func (r *run) lacksFullTableAccess(t *relation) bool {
	if r.Spark == nil || r.Spark.RunByGlue || !t.catalog.LakeFormation || t.s3Table != nil {
		return false
	}
	allowed := r.LakeFormation.Settings().AllowFullTableExternalDataAccess
	return allowed == nil || !*allowed
}

// alterer checks that the caller may change a table's metadata, and returns the identity that
// writes it. In a general bucket Lake Formation vends no credentials for that:
// https://docs.aws.amazon.com/athena/latest/ug/lf-athena-limitations.html
func (r *run) alterer(t *relation) (wire.Caller, error) {
	if t.s3Table != nil || r.at(t.object) != r {
		granted, err := r.open(t, lakeformation.Alter)
		return granted.as, err
	}
	err := r.Glue.AuthorizeIAM(r.Caller, "UpdateTable", t.object)
	if err == nil {
		_, err = r.LakeFormation.Require(r.Caller.ARN, t.object, lakeformation.Alter)
	}
	if err == nil && t.metadata != nil {
		err = r.checkReadable(t, r.Caller, t.metadataLocation)
	}
	return r.Caller, err
}
