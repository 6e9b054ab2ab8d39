package glue

import (
	"encoding/json"

	"lakehouse-sandbox/internal/iceberg"
	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/s3tables"
	"lakehouse-sandbox/internal/wire"
)

// Name names a catalog, a database or a table. Methods take its Catalog in any
// form that Glue does, "" for the default catalog included, and its other
// parts in any letter case.
type Name = lakeformation.Object

// Defaults is a list of default permissions. Nil means that it was left out.
type Defaults = []lakeformation.PrincipalPermissions

// federation says where a federated catalog, database or table comes from.
type federation struct {
	Identifier         string `json:",omitempty"`
	DatabaseIdentifier string `json:",omitempty"`
	ConnectionName     string `json:",omitempty"`
	ConnectionType     string `json:",omitempty"`
}

// link is the target of a resource link.
type link struct {
	CatalogID    string `json:"CatalogId,omitempty"`
	DatabaseName string `json:",omitempty"`
	Name         string `json:",omitempty"`
	Region       string `json:",omitempty"`
}

// DatabaseInput is what a database is made from.
type DatabaseInput struct {
	Name                          string
	Description                   string            `json:",omitempty"`
	LocationURI                   string            `json:"LocationUri,omitempty"`
	Parameters                    map[string]string `json:",omitempty"`
	CreateTableDefaultPermissions Defaults
	TargetDatabase                *link       `json:",omitempty"`
	FederatedDatabase             *federation `json:",omitempty"`
}

// Database is a Glue database, or a namespace of a table bucket.
type Database struct {
	DatabaseInput
	CatalogID  string `json:"CatalogId"`
	CreateTime wire.Time

	catalog *catalog
	tables  byName[Table]
	tags    map[string]string
	// ownDefaults is false for a namespace that follows its catalog's default permissions.
	ownDefaults bool
}

// FullName returns the database's name with its catalog.
func (d *Database) FullName() Name { return Name{Catalog: d.CatalogID, Database: d.Name} }

// Column is a column with its Hive type.
type Column struct {
	Name       string
	Type       string            `json:",omitempty"`
	Comment    string            `json:",omitempty"`
	Parameters map[string]string `json:",omitempty"`
}

// StorageDescriptor says where a table's data is and what its columns are.
// The parts that the sandbox has no use for are kept as they came.
type StorageDescriptor struct {
	Columns                []Column          `json:",omitzero"`
	Location               string            `json:",omitempty"`
	AdditionalLocations    []string          `json:",omitempty"`
	InputFormat            string            `json:",omitempty"`
	OutputFormat           string            `json:",omitempty"`
	Parameters             map[string]string `json:",omitempty"`
	BucketColumns          []string          `json:",omitempty"`
	SerdeInfo              *SerDeInfo        `json:",omitempty"`
	SortColumns            json.RawMessage   `json:",omitempty"`
	SkewedInfo             json.RawMessage   `json:",omitempty"`
	SchemaReference        json.RawMessage   `json:",omitempty"`
	Compressed             bool
	NumberOfBuckets        int
	StoredAsSubDirectories bool
}

// SerDeInfo names the class that reads a Hive table's files, with its settings.
type SerDeInfo struct {
	Name, SerializationLibrary string            `json:",omitempty"`
	Parameters                 map[string]string `json:",omitempty"`
}

// ViewRepresentation is a view's query in one dialect: ATHENA, SPARK or REDSHIFT.
type ViewRepresentation struct {
	Dialect              string `json:",omitempty"`
	DialectVersion       string `json:",omitempty"`
	ViewOriginalText     string `json:",omitempty"`
	ViewExpandedText     string `json:",omitempty"`
	ValidationConnection string `json:",omitempty"`
	IsStale              bool
}

// ViewDefinition defines a Data Catalog view or a materialized view.
type ViewDefinition struct {
	// Definer is the ARN of the role that the view reads its sources as.
	Definer     string `json:",omitempty"`
	IsProtected bool
	IsManaged   bool `json:",omitempty"`
	// RefreshSeconds is 0 for a view with no schedule.
	RefreshSeconds  int64  `json:",omitempty"`
	LastRefreshType string `json:",omitempty"`
	// SubObjects holds the ARNs of the view's sources; see Service.ARN.
	SubObjects          []string             `json:",omitempty"`
	SubObjectVersionIDs []int64              `json:"SubObjectVersionIds,omitempty"`
	ViewVersionID       int64                `json:"ViewVersionId,omitempty"`
	ViewVersionToken    string               `json:",omitempty"`
	Representations     []ViewRepresentation `json:",omitempty"`
}

// TableInput is what a table or view is made from.
type TableInput struct {
	Name              string
	Description       string    `json:",omitempty"`
	Owner             string    `json:",omitempty"`
	LastAccessTime    wire.Time `json:",omitzero"`
	LastAnalyzedTime  wire.Time `json:",omitzero"`
	Retention         int
	StorageDescriptor *StorageDescriptor `json:",omitempty"`
	PartitionKeys     []Column           `json:",omitzero"`
	ViewOriginalText  string             `json:",omitempty"`
	ViewExpandedText  string             `json:",omitempty"`
	TableType         string             `json:",omitempty"`
	Parameters        map[string]string  `json:",omitempty"`
	TargetTable       *link              `json:",omitempty"`
	ViewDefinition    *ViewDefinition    `json:",omitempty"`
}

// Table is a table or view. The same value stands for it through updates and
// renames. Its fields are read-only, except that whoever refreshes or
// reschedules a materialized view changes its ViewDefinition in place.
type Table struct {
	TableInput
	CatalogID          string `json:"CatalogId"`
	DatabaseName       string
	CreateTime         wire.Time
	UpdateTime         wire.Time
	CreatedBy          string      `json:",omitempty"`
	VersionID          string      `json:"VersionId,omitempty"`
	FederatedTable     *federation `json:",omitempty"`
	IsMultiDialectView bool
	IsMaterializedView bool

	// ID survives updates and renames, and is never reused. For an S3 table it is that table's ID.
	ID string `json:"-"`
	// S3Table is the table behind a table of a table bucket's catalog, and otherwise nil.
	S3Table *s3tables.Table `json:"-"`
	// Iceberg is the metadata that the parameter metadata_location points to, or nil.
	Iceberg iceberg.Metadata `json:"-"`

	database *Database
	version  int
	// status is nil unless Glue has worked on the view after answering.
	status  *tableStatus
	indexes []partitionIndex
	// partitions is keyed by partitionKey.
	partitions byName[Partition]
}

// FullName returns the table's name with its catalog and database.
func (t *Table) FullName() Name {
	return Name{Catalog: t.CatalogID, Database: t.DatabaseName, Table: t.Name}
}

// Columns returns the columns that Glue lists, followed by the partition keys.
func (t *Table) Columns() []Column {
	var columns []Column
	if t.StorageDescriptor != nil {
		columns = append(columns, t.StorageDescriptor.Columns...)
	}
	return append(columns, t.PartitionKeys...)
}

// Location returns the s3:// URL of the table's data, or "".
func (t *TableInput) Location() string {
	if t.StorageDescriptor == nil {
		return ""
	}
	return t.StorageDescriptor.Location
}

// IsView reports whether the table is an Athena view or a Data Catalog view, and so has no data.
func (t *Table) IsView() bool { return t.TableType == TypeView && !t.IsMaterializedView }

// The values of TableType that the sandbox writes.
const (
	TypeExternal = "EXTERNAL_TABLE"
	TypeView     = "VIRTUAL_VIEW"
	typeS3Table  = "customer"
)

// paging is the part that every list request shares.
type paging struct {
	MaxResults int
	NextToken  string
}

func (p paging) upTo(limit int) wire.Paging {
	return wire.Paging{Token: p.NextToken, Max: p.MaxResults, Limit: limit}
}

// inCatalog is the part of a request that names a catalog.
type inCatalog struct {
	CatalogID string `json:"CatalogId"`
}
