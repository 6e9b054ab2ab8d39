// Package access works out who can read or change which tables, and why.
//
// A [Reader] reads a [Snapshot] from AWS. Everything else is a pure function of
// that snapshot: [Evaluate] reports access and findings, [Apply] makes changes
// to a copy, and [Effects] and [Exposure] say who gains or loses what by them.
package access

import (
	"slices"
	"strings"
	"time"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// Snapshot is everything that decides access to some tables, at one moment.
type Snapshot struct {
	Account    string
	Tables     []*Table
	Principals []Principal
	Grants     []lakeformation.Grant
	OptIns     []lakeformation.OptIn
	// Filters holds the data filters that Grants name, by the key of their target.
	Filters map[string]lakeformation.Filter
	// Expressions holds the named tag expressions that Grants name.
	Expressions map[string]lakeformation.Expression
	// Registrations holds the mode of each registered location, by its ARN without a final "/" or "/*".
	Registrations map[string]Registration
	// Databases holds what the tables of a database inherit, under a name without a table.
	// It is read only where a change needs it.
	Databases map[catalog.Table]Inheritance
	// Gaps says, in sentences, what could not be seen or evaluated.
	Gaps []string
	// Blind repeats those of Gaps behind which whole principals, tables or grants may be hidden.
	Blind []string
	// Needs is what would close some of the gaps.
	Needs fault.Need
}

// Inheritance is what a database passes on to its tables.
type Inheritance struct {
	Tags map[string]string
	// Open is what IAM_ALLOWED_PRINCIPALS gets on each new table.
	Open lakeformation.Permissions
	// OpenAssumed says that AWS showed no such default, and may apply it all the same.
	OpenAssumed bool
}

func (d Inheritance) withTags(tags map[string]string) Inheritance {
	d.Tags = tags
	return d
}

// TableKind says how a table's rows are reached.
type TableKind uint8

const (
	// DataTable has files of its own. Materialized views are of this kind.
	DataTable TableKind = iota
	// AthenaView runs its query with the reader's own access to the tables under it.
	AthenaView
	// CatalogView runs its query as its definer, so only its own grants count.
	CatalogView
)

// Registration says whether Lake Formation vends credentials for a table's files.
type Registration uint8

const (
	// Unregistered files are reached with the reader's own credentials.
	Unregistered Registration = iota
	// Hybrid files are vended only where Lake Formation decides access.
	Hybrid
	// Registered files are vended to everybody.
	Registered
)

// Table is a table or view.
type Table struct {
	catalog.Table
	Kind         TableKind
	Columns      []string
	Registration Registration
	// Iceberg marks a table whose rows change only by a commit to the catalog.
	Iceberg bool
	// Tags are the table's LF-tags, inherited ones included.
	Tags map[string]string
	// OwnTags are those of Tags that are assigned to the table itself. They are read only where a change needs them.
	OwnTags map[string]string
	// ColumnTags holds, for some columns, tags that take the place of the table's.
	ColumnTags map[string]map[string]string
	// Sources are the tables that an Athena view reads.
	Sources []catalog.Table
	// Outside marks a table that is here only because a view reads it.
	Outside bool
	// Absent marks a table that a change is yet to create, or has dropped.
	Absent bool
	// Lineage is set for a view that a change has built.
	Lineage Lineage

	// files is the ARN by which IAM knows the table's data, or empty.
	files string
	// storage is the ARN by which a registration covers the table's data, or empty.
	storage string
	// columnIDs runs parallel to Columns, and follows each through renames. Nil means that the names are the ids.
	columnIDs []string
	// definition is set for a view of any kind.
	definition *View
	// broken says why a change leaves a view unable to run its query, or is empty.
	broken string
	// creator is whoever Glue says made the table, or empty.
	creator principal.ID
}

func (t *Table) columnID(position int) string {
	if t.columnIDs == nil {
		return t.Columns[position]
	}
	return t.columnIDs[position]
}

// idsByName maps each column's name to its id.
func (t *Table) idsByName() map[string]string {
	ids := make(map[string]string, len(t.Columns))
	for i, name := range t.Columns {
		ids[name] = t.columnID(i)
	}
	return ids
}

// Table returns the table of that name, or nil.
func (s *Snapshot) Table(name catalog.Table) *Table {
	i := slices.IndexFunc(s.Tables, func(t *Table) bool { return t.Table == name && !t.Absent })
	if i < 0 {
		return nil
	}
	return s.Tables[i]
}

// SeesAllGrants reports whether AWS showed the caller every grant, tag and opt-in.
func (s *Snapshot) SeesAllGrants() bool { return !s.Needs.Has(fault.NeedsReadOnlyAdmin) }

// registrationOf is the mode of the closest registered location above t's files.
func (s *Snapshot) registrationOf(t *Table) (mode Registration) {
	if s.isForeign(t.Catalog) {
		// Only its owner has the registration.
		return t.Registration
	}
	for arn := t.storage; arn != "" && mode == Unregistered; arn = arn[:max(0, strings.LastIndexByte(arn, '/'))] {
		mode = s.Registrations[arn]
	}
	return mode
}

func registrationKey(locationARN string) string {
	return strings.TrimSuffix(strings.TrimSuffix(locationARN, "*"), "/")
}

// Principal is somebody whose access is evaluated.
type Principal struct {
	ID principal.ID
	// Admin is set for both kinds of data lake administrator.
	Admin lakeformation.AdminRole
	// Rights runs parallel to the snapshot's Tables. Nil knows nothing.
	Rights []Rights
	// AlwaysOptedIn marks a principal of Amazon DataZone, which needs no opt-in.
	AlwaysOptedIn bool

	// created is when IAM made the role or user, or zero.
	created time.Time
}

func (p Principal) rights(table int) Rights {
	if table >= len(p.Rights) {
		return Rights{}
	}
	return p.Rights[table]
}

// isLocal reports whether p is a role or user of the snapshot's account.
func (s *Snapshot) isLocal(p principal.ID) bool {
	account, _, _, ok := p.IAM()
	return ok && account == s.Account
}

func (s *Snapshot) gap(text string) {
	if !slices.Contains(s.Gaps, text) {
		s.Gaps = append(s.Gaps, text)
	}
}

func (s *Snapshot) blindSpot(text string) {
	s.gap(text)
	s.Blind = append(s.Blind, text)
}

// Beneath reports whether t is the catalog, database or table scope, or lies inside it.
func Beneath(t, scope lakeformation.Target) bool {
	switch t.Kind {
	case lakeformation.KindCatalog, lakeformation.KindDatabase, lakeformation.KindAllTables,
		lakeformation.KindTable, lakeformation.KindColumns, lakeformation.KindDataFilter:
	default:
		return false
	}
	return holdsCatalog(scope.Catalog, t.Catalog) &&
		(scope.Database == "" || scope.Database == t.Database) &&
		(scope.Table == "" || scope.Table == t.Table) &&
		(scope.Kind != lakeformation.KindAllTables || t.Kind != lakeformation.KindDatabase)
}

func holdsCatalog(outer, inner catalog.ID) bool {
	return outer == inner || outer.Parent && inner.IsS3Tables() && outer.Account == inner.Account
}
