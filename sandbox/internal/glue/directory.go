package glue

import (
	"iter"
	"strings"

	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/wire"
)

// directory is the Data Catalog as Lake Formation sees it.
type directory struct{ s *Service }

// Entry implements lakeformation.Directory.
func (dir directory) Entry(n Name) (lakeformation.Entry, bool) {
	s := dir.s
	c := s.catalog(n.Catalog)
	if c == nil {
		return lakeformation.Entry{}, false
	}
	if n.Database == "" {
		return lakeformation.Entry{OpenToIAM: c != s.root && lakeformation.NamesIAM(s.defaultsOf(c).database), Location: c.bucketARN}, true
	}
	d := c.databases.get(n.Database)
	switch {
	case d == nil:
		return lakeformation.Entry{}, false
	case n.Table == "":
		return lakeformation.Entry{Link: d.TargetDatabase != nil, Location: s.storageARN(c, d.LocationURI)}, true
	}
	t := d.tables.get(n.Table)
	if t == nil && d.TargetDatabase != nil {
		t = s.Table(Name{Catalog: d.TargetDatabase.CatalogID, Database: d.TargetDatabase.DatabaseName, Table: n.Table})
	}
	if t == nil {
		return lakeformation.Entry{}, false
	}
	entry := lakeformation.Entry{Link: t.TargetTable != nil, MaterializedView: t.IsMaterializedView, Location: s.storageARN(c, t.Location())}
	for _, column := range t.Columns() {
		entry.Columns = append(entry.Columns, strings.ToLower(column.Name))
	}
	return entry, true
}

// storageARN returns the ARN by which a location in a catalog would be registered.
func (s *Service) storageARN(c *catalog, location string) string {
	if c.bucketARN != "" {
		return c.bucketARN
	}
	return s.lf.LocationARN(location)
}

// Children implements lakeformation.Directory.
func (dir directory) Children(n Name) iter.Seq[Name] {
	return func(yield func(Name) bool) {
		if c := dir.s.catalog(n.Catalog); c != nil && n.Database == "" {
			for _, name := range c.databases.names {
				if !yield(Name{Catalog: n.Catalog, Database: name}) {
					return
				}
			}
		} else if d := dir.s.Database(n); d != nil {
			for _, name := range d.tables.names {
				if !yield(Name{Catalog: n.Catalog, Database: n.Database, Table: name}) {
					return
				}
			}
		}
	}
}

// CatalogIDs implements lakeformation.Directory.
func (dir directory) CatalogIDs() []string {
	ids := []string{dir.s.root.id}
	if dir.s.parent != nil {
		ids = append(ids, dir.s.parent.id)
		for _, c := range dir.s.buckets.all() {
			ids = append(ids, c.id)
		}
	}
	return ids
}

// ARN implements lakeformation.Directory.
func (dir directory) ARN(n Name) string { return dir.s.ARN(n) }

// UsesManagedKey implements lakeformation.Directory.
func (dir directory) UsesManagedKey() bool { return dir.s.encryption.EncryptionAtRest.usesManagedKey() }

// AdmitsByTags implements lakeformation.Directory. Documented: below version 3, a grant by tags takes such a policy.
// https://docs.aws.amazon.com/lake-formation/latest/dg/cross-account-prereqs.html
func (dir directory) AdmitsByTags(account string) bool {
	s := dir.s
	return s.policy.document != nil && s.iam.AllowsAccount(s.policy.document, account, "glue:GetTable", s.ARN(Name{}),
		iam.K("glue:EvaluatedByLakeFormationTags", "true"))
}

// CheckGrantor implements lakeformation.Directory. Observed: granting on S3
// Tables takes lakeformation:GetDataAccess and Glue reads for the grantor.
// https://github.com/aws-samples/sample-semantic-layer-structured
func (dir directory) CheckGrantor(caller wire.Caller, n Name) error {
	action, what := "GetCatalog", "catalog "+n.Catalog
	switch {
	case n.Table != "":
		action, what = "GetTable", "table "+n.Table
	case n.Database != "":
		action, what = "GetDatabase", "database "+n.Database
	}
	if dir.s.AuthorizeIAM(caller, action, n) != nil || dir.s.iam.Authorize(caller, "lakeformation:GetDataAccess", "*") != nil {
		return wire.Deniedf("Insufficient Glue permissions to access %s", what)
	}
	return nil
}
