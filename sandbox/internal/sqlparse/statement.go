package sqlparse

import (
	"strings"
	"time"

	"lakehouse-sandbox/internal/sqldata"
)

// Statement is one of this package's statement types.
type Statement interface {
	// Kind is what Athena reports as the execution's SubstatementType.
	Kind() string
}

// Name is a dotted name of up to three parts, in lower case.
type Name []string

func (n Name) String() string { return strings.Join(n, ".") }

// Last returns the name without its qualifiers.
func (n Name) Last() string { return n[len(n)-1] }

// Select is a query.
type Select struct{ Query string }

// Insert is INSERT INTO, or Spark's INSERT OVERWRITE.
type Insert struct {
	Table     Name
	Columns   []string
	Query     string
	Overwrite bool
}

// Change is UPDATE, DELETE or MERGE. The first two have no source and one clause.
type Change struct {
	Verb       string
	Table      Name
	Alias      string
	Source, On string
	Clauses    []Clause
}

// Clause is one WHEN of a MERGE. Unless it deletes, it writes Values to
// Columns, or to every column if Columns is empty.
type Clause struct {
	Matched, Delete bool
	Condition       string
	Columns, Values []string
}

// CreateDatabase is CREATE DATABASE or CREATE SCHEMA.
type CreateDatabase struct {
	Name              Name
	IfNotExists       bool
	Comment, Location string
	Properties        map[string]string
}

// DropDatabase is DROP DATABASE or DROP SCHEMA.
type DropDatabase struct {
	Name              Name
	IfExists, Cascade bool
}

// Partition is a partition field. Transform is spelled as in Iceberg metadata, such as bucket[16].
type Partition struct{ Column, Transform string }

// CreateTable is CREATE TABLE, with Columns or with a Query.
type CreateTable struct {
	Name                  Name
	IfNotExists, External bool
	// Iceberg is set when the statement asks for an Iceberg table.
	Iceberg bool
	Columns []sqldata.Field
	// PartitionColumns are a Hive table's, which come after its other columns.
	PartitionColumns  []sqldata.Field
	Partitions        []Partition
	Comment, Location string
	// Format is the word after STORED AS, or the format of CREATE TABLE AS, in lower case.
	Format                           string
	SerDe, InputFormat, OutputFormat string
	SerDeProperties                  map[string]string
	Properties                       map[string]string
	Query                            string
	NoData                           bool
}

// CreateView is CREATE VIEW. Protected marks a Data Catalog view.
type CreateView struct {
	Name                            Name
	Replace, Protected, IfNotExists bool
	Query                           string
}

// CreateMaterializedView is CREATE MATERIALIZED VIEW. Every is zero without a schedule.
type CreateMaterializedView struct {
	Name                          Name
	Replace, IfNotExists, Managed bool
	Every                         time.Duration
	InMinutes                     bool
	Comment, Query                string
	Partitions                    []Partition
	Properties                    map[string]string
}

// AlterMaterializedView sets a view's schedule, or drops it if Every is zero.
type AlterMaterializedView struct {
	Name      Name
	Every     time.Duration
	InMinutes bool
}

// RefreshMaterializedView is REFRESH MATERIALIZED VIEW.
type RefreshMaterializedView struct {
	Name Name
	Full bool
}

// The kinds of object that Drop names.
const (
	TableObject            = "TABLE"
	ViewObject             = "VIEW"
	MaterializedViewObject = "MATERIALIZED_VIEW"
)

// Drop is DROP TABLE, DROP VIEW or DROP MATERIALIZED VIEW.
type Drop struct {
	Object   string
	Name     Name
	IfExists bool
}

// AddColumns is ALTER TABLE ADD COLUMNS.
type AddColumns struct {
	Table   Name
	Columns []sqldata.Field
}

// DropColumn is ALTER TABLE DROP COLUMN.
type DropColumn struct {
	Table  Name
	Column string
}

// ChangeColumn is ALTER TABLE CHANGE COLUMN.
type ChangeColumn struct {
	Table  Name
	Column string
	To     sqldata.Field
	First  bool
	After  string
}

// SetProperties is ALTER TABLE SET TBLPROPERTIES or UNSET TBLPROPERTIES.
type SetProperties struct {
	Table Name
	Set   map[string]string
	Unset []string
}

// The things that Show lists.
const (
	ShowDatabases   = "DATABASES"
	ShowTables      = "TABLES"
	ShowViews       = "VIEWS"
	ShowColumns     = "COLUMNS"
	ShowPartitions  = "PARTITIONS"
	ShowProperties  = "TABLE_PROPERTIES"
	ShowCreateTable = "CREATE_TABLE"
	ShowCreateView  = "CREATE_VIEW"
)

// Show is a SHOW statement. Pattern filters names, or is the one property asked for.
type Show struct {
	What    string
	Name    Name
	Pattern string
}

// Describe is DESCRIBE of a table, or Spark's DESCRIBE QUERY.
type Describe struct {
	Name  Name
	Query string
}

// Explain is EXPLAIN of a query or an INSERT.
type Explain struct{ Statement Statement }

// Optimize is Athena's OPTIMIZE. Quote is the kind of quoted token in the table's name, or Word.
type Optimize struct {
	Table Name
	Quote TokenKind
	Where string
}

// Vacuum is Athena's VACUUM.
type Vacuum struct{ Table Name }

// Use is Spark's USE.
type Use struct{ Name Name }

// Kind implements Statement.
func (*Select) Kind() string { return "SELECT" }

// Kind implements Statement.
func (*Insert) Kind() string { return "INSERT" }

// Kind implements Statement.
func (s *Change) Kind() string { return s.Verb }

// Kind implements Statement.
func (*CreateDatabase) Kind() string { return "CREATE_DATABASE" }

// Kind implements Statement.
func (*DropDatabase) Kind() string { return "DROP_DATABASE" }

// Kind implements Statement.
func (s *CreateTable) Kind() string {
	if s.Query != "" {
		return "CREATE_TABLE_AS_SELECT"
	}
	return "CREATE_TABLE"
}

// Kind implements Statement.
func (*CreateView) Kind() string { return "CREATE_VIEW" }

// Kind implements Statement.
func (*CreateMaterializedView) Kind() string { return "CREATE_MATERIALIZED_VIEW" }

// Kind implements Statement.
func (*AlterMaterializedView) Kind() string { return "ALTER_MATERIALIZED_VIEW" }

// Kind implements Statement.
func (*RefreshMaterializedView) Kind() string { return "REFRESH_MATERIALIZED_VIEW" }

// Kind implements Statement.
func (s *Drop) Kind() string { return "DROP_" + s.Object }

// Kind implements Statement.
func (*AddColumns) Kind() string { return "ALTER_TABLE_ADD_COLUMN" }

// Kind implements Statement.
func (*DropColumn) Kind() string { return "ALTER_TABLE_DROP_COLUMN" }

// Kind implements Statement.
func (*ChangeColumn) Kind() string { return "ALTER_TABLE_CHANGE_COLUMN" }

// Kind implements Statement.
func (*SetProperties) Kind() string { return "ALTER_TABLE_PROPERTIES" }

// Kind implements Statement.
func (s *Show) Kind() string { return "SHOW_" + s.What }

// Kind implements Statement.
func (*Describe) Kind() string { return "DESCRIBE_TABLE" }

// Kind implements Statement.
func (*Explain) Kind() string { return "EXPLAIN" }

// Kind implements Statement.
func (*Optimize) Kind() string { return "OPTIMIZE" }

// Kind implements Statement.
func (*Vacuum) Kind() string { return "VACUUM_TABLE" }

// Kind implements Statement.
func (*Use) Kind() string { return "USE" }
