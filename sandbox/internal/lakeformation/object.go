package lakeformation

import (
	"iter"

	"strings"

	"lakehouse-sandbox/internal/wire"
)

// Object names a catalog, a database or a table. Catalog is the long form of
// the id: ACCOUNT, ACCOUNT:s3tablescatalog or ACCOUNT:s3tablescatalog/BUCKET.
type Object struct {
	Catalog, Database, Table string
}

// Parent returns the table's database, the database's catalog or a child
// catalog's parent. It reports false for a catalog at the top.
func (o Object) Parent() (Object, bool) {
	switch {
	case o.Table != "":
		return Object{o.Catalog, o.Database, ""}, true
	case o.Database != "":
		return Object{Catalog: o.Catalog}, true
	}
	parent, _, ok := strings.Cut(o.Catalog, "/")
	return Object{Catalog: parent}, ok
}

// String joins the object's names with dots.
func (o Object) String() string {
	return strings.TrimRight(o.Catalog+"."+o.Database+"."+o.Table, ".")
}

// label is how AWS's denials name the object.
func (o Object) label() string {
	switch {
	case o.Table != "":
		return o.Table
	case o.Database != "":
		return o.Database
	}
	return "Catalog"
}

func (o Object) account() string {
	account, _, _ := strings.Cut(o.Catalog, ":")
	return account
}

func (o Object) federated() bool { return strings.Contains(o.Catalog, ":") }

func (o Object) database() Object { return Object{o.Catalog, o.Database, ""} }

// beneath reports whether o lies strictly below ancestor.
func (o Object) beneath(ancestor Object) bool {
	for parent, ok := o.Parent(); ok; parent, ok = parent.Parent() {
		if parent == ancestor {
			return true
		}
	}
	return false
}

// fits returns the permissions that the object takes.
func (o Object) fits() permSet {
	switch {
	case o.Table != "":
		return tablePerms
	case o.Database != "":
		return databasePerms
	case o.federated():
		return catalogPerms | setOf(SuperUser)
	}
	return catalogPerms | rootOnlyPerms
}

// CatalogID gives the long form of a catalog id as a request may spell it.
func CatalogID(account, id string) string {
	switch {
	case id == "":
		return account
	case strings.Contains(id, ":") || wire.IsAccountID(id):
		return id
	}
	return account + ":" + id
}

// Entry is what Lake Formation needs to know of a catalog, database or table.
type Entry struct {
	// Columns are a table's columns, partition keys included.
	Columns []string
	// Link marks a resource link.
	Link bool
	// MaterializedView marks a materialized view.
	MaterializedView bool
	// OpenToIAM marks a federated catalog whose defaults name IAM_ALLOWED_PRINCIPALS.
	OpenToIAM bool
	// Location is the ARN of the storage behind a database or table, if any.
	Location string
}

// Directory is the Data Catalog as Lake Formation sees it, with no access checks.
type Directory interface {
	// Entry reports false when the object does not exist.
	Entry(Object) (Entry, bool)
	// Children yields a catalog's databases or a database's tables, by name.
	Children(Object) iter.Seq[Object]
	// CatalogIDs lists every catalog, the default one first.
	CatalogIDs() []string
	// CheckGrantor reports whether IAM lets a principal grant on a federated object.
	CheckGrantor(caller wire.Caller, o Object) error
	// ARN returns an object's ARN.
	ARN(Object) string
	// UsesManagedKey reports whether the catalog is encrypted with Glue's own key.
	UsesManagedKey() bool
	// AdmitsByTags reports whether the catalog's resource policy lets an account in by LF-tags.
	AdmitsByTags(account string) bool
}
