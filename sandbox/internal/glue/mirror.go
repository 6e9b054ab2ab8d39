package glue

import (
	"lakehouse-sandbox/internal/s3tables"
	"lakehouse-sandbox/internal/wire"
)

var (
	switchRenameGrants = wire.ChoiceSwitch("lf_grants_on_rename",
		"Whether a renamed S3 table starts again from the default permissions, or keeps its grants, opt-ins, tags and filters.",
		"lost", "kept")
	switchSourceCreators = wire.BoolSwitch("lf_s3tables_creator_grants", false,
		"Whoever creates a namespace or table through the S3 Tables API, not Glue, gets a creator's Lake Formation permissions on it.")
)

// mirror keeps the table buckets' catalogs in step with S3 Tables. Documented:
// a bucket is a catalog and a namespace is a database, mounted at once.
// https://docs.aws.amazon.com/lake-formation/latest/dg/create-s3-tables-catalog.html
func (s *Service) mirror(e s3tables.Event) {
	c := s.buckets.get(e.Bucket.Name)
	var creator string
	if switchSourceCreators.Get(s.env) {
		creator = e.Caller.ARN
	}
	switch e.Kind {
	case s3tables.BucketCreated:
		c = &catalog{
			id: s.root.id + ":" + parentName + "/" + e.Bucket.Name, name: e.Bucket.Name, bucketARN: e.Bucket.ARN,
			input: catalogInput{FederatedCatalog: federatedAs(e.Bucket.ARN)}, created: s.env.Timestamp(), tags: map[string]string{},
		}
		s.buckets.put(c.name, c)
		if s.parent != nil {
			s.inherit(c)
		}
	case s3tables.BucketDeleted:
		s.buckets.remove(c.name)
		s.lf.Dropped(Name{Catalog: c.id})
	case s3tables.NamespaceCreated:
		// Observed through a link: https://github.com/hashicorp/terraform-provider-aws/issues/46853
		parameters := map[string]string{"createdBy": s.env.Account, "ownerAccountId": s.env.Account}
		s.addDatabase(c, DatabaseInput{Name: e.Namespace.Name, Parameters: parameters, FederatedDatabase: federatedAs(c.bucketARN)}, creator)
	case s3tables.NamespaceDeleted:
		s.removeDatabase(c.databases.get(e.Namespace.Name))
	case s3tables.TableCreated:
		t := &Table{ID: e.Table.ID, S3Table: e.Table, CreateTime: s.env.Timestamp(), TableInput: TableInput{TableType: typeS3Table}}
		if made := s.creating; made != nil {
			creator, t.CreatedBy = e.Caller.ARN, e.Caller.SessionARN()
			t.Description, t.ViewDefinition, t.IsMaterializedView = made.Description, made.ViewDefinition, made.Materialized
			t.ViewOriginalText, t.ViewExpandedText = made.ViewOriginalText, made.ViewExpandedText
		}
		s.follow(t)
		s.addTable(c.databases.get(e.Namespace.Name), t, creator)
	case s3tables.TableCommitted:
		s.follow(c.databases.get(e.Namespace.Name).tables.get(e.Table.Name))
	case s3tables.TableRenamed:
		s.rename(c.databases.get(e.OldNamespace).tables.get(e.OldName), c.databases.get(e.Namespace.Name))
	case s3tables.TableDeleted:
		s.removeTable(c.databases.get(e.Namespace.Name).tables.get(e.Table.Name))
	}
}

func (s *Service) rename(t *Table, to *Database) {
	old := t.FullName()
	t.database.tables.remove(t.Name)
	s.follow(t)
	if switchRenameGrants.Get(s.env) == "lost" {
		s.lf.Dropped(old)
		s.addTable(to, t, "")
		return
	}
	to.adopt(t)
	s.lf.Renamed(old, t.FullName())
}

// follow copies an S3 table's current state. A table made without a schema has
// no metadata_location, which is what engines then complain of (observed).
func (s *Service) follow(t *Table) {
	from := t.S3Table
	t.Name, t.Iceberg, t.VersionID, t.UpdateTime = from.Name, from.Metadata, from.VersionToken, s.env.Timestamp()
	t.FederatedTable = federatedAs(from.Namespace.Bucket.ARN)
	t.FederatedTable.DatabaseIdentifier = from.Namespace.Name
	t.Parameters = map[string]string{paramTableType: icebergType, "format": icebergType, "s3TableArn": from.ARN, "warehouse_location": from.WarehouseLocation}
	t.StorageDescriptor = &StorageDescriptor{Columns: []Column{}, Location: from.WarehouseLocation}
	if from.Metadata != nil {
		t.Parameters[paramMetadata] = from.MetadataLocation
		t.StorageDescriptor.Columns = columnsOf(from.Metadata)
	}
}
