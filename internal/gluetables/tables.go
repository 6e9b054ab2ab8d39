// Package gluetables keeps the databases of the default Glue catalog, and the Iceberg tables in them, whose
// files lie in general buckets. A table changes only by a commit to Glue's Iceberg REST endpoint: Glue's own
// UpdateTable can erase metadata_location, and takes none of a commit's requirements.
package gluetables

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/tablestore"
)

// Service works on the databases and tables that one identity can reach.
type Service struct {
	aws    *client.Clients
	rest   *iceberg.Client
	glue   *glue.Service
	lake   *lakeformation.Service
	access *access.Reader

	locations locations
	// names keeps a new table from being made among the files that are being purged for its name.
	names consistency.Locks[catalog.Table]
	// deleted holds the UUID of the table that Delete last took from under each name.
	deleted consistency.Handover[catalog.Table, string]
}

var _ tablestore.Store = (*Service)(nil)

// New returns a Service that remembers the locations it has given out, so one process should have one.
func New(clients *client.Clients, dataCatalog *glue.Service, lake *lakeformation.Service, reader *access.Reader) *Service {
	return &Service{aws: clients, rest: iceberg.NewClient(clients), glue: dataCatalog, lake: lake, access: reader}
}

// ErrNoDatabase means that a new table's database does not exist.
var ErrNoDatabase = fault.At(fault.Argument("database"),
	fault.Needing(errors.New("the database does not exist"), fault.NeedsCreatingFirst))

func (s *Service) table(name catalog.Table, metadata *iceberg.Metadata) *tablestore.Table {
	ref := tablestore.Ref{Table: name, ARN: s.aws.Scope.TableARN(name)}
	if metadata != nil {
		ref.UUID = metadata.UUID
	}
	return &tablestore.Table{Ref: ref, Metadata: metadata}
}

// Create makes a table. It stays if its optimizers cannot be set.
func (s *Service) Create(ctx context.Context, n tablestore.NewTable) (*tablestore.Table, error) {
	unlock, err := s.names.Lock(ctx, n.Table)
	if err != nil {
		return nil, err
	}
	defer unlock()
	location, err := s.Place(ctx, n.Table, n.Location)
	if err != nil && !errors.Is(err, ErrUnchecked) {
		return nil, err
	}
	properties := ownProperties(nil, n.Maintenance, n.Maintenance, &n.Protected).Properties
	maps.Copy(properties, n.Shape.Properties)
	shape, err := iceberg.Diff(nil, n.Shape)
	if err != nil {
		return nil, err
	}

	var metadata *iceberg.Metadata
	_, err = consistency.CreateOnce(ctx, consistency.Creation{
		Send: func(ctx context.Context) error {
			return s.whileAccessSpreads(ctx, func(ctx context.Context) (err error) {
				metadata, err = s.rest.Create(ctx, n.Table, location, shape, properties)
				return err
			})
		},
		Taken: func(err error) bool {
			return fault.Status(err) == http.StatusConflict || fault.Is(err, "AlreadyExistsException")
		},
		IsOurs: func(ctx context.Context) bool {
			found, err := s.rest.Load(ctx, n.Table)
			if err != nil {
				return false
			}
			metadata = found
			at, _ := catalog.ParseLocation(found.Location)
			return at == location && found.IsNewAs(n.Shape)
		},
	})
	switch {
	case errors.Is(err, fault.ErrExists):
		return nil, tablestore.ErrTableExists
	case fault.Is(err, "NoSuchNamespaceException"):
		return nil, fmt.Errorf("creating table %s: %w", n.Table, ErrNoDatabase)
	case err != nil:
		return nil, fmt.Errorf("creating table %s at %s: %w", n.Table, location, err)
	}

	table := s.table(n.Table, metadata)
	// The commit is for what CreateTable took but did not act on, such as a format version.
	rest := iceberg.Definition{Properties: properties}
	if left, err := iceberg.Diff(metadata, rest); err == nil && len(left.Steps) > 0 {
		finished, err := s.rest.Change(ctx, n.Table, func(fresh *iceberg.Metadata) (*iceberg.Change, error) { return iceberg.Diff(fresh, rest) })
		if err != nil {
			return table, err
		}
		table.Metadata = finished
	}
	return table, s.setOptimizers(ctx, table, n.Maintenance, n.Maintenance)
}

// whileAccessSpreads repeats a request that is denied just after this process has changed a role, a grant or a registration.
func (s *Service) whileAccessSpreads(ctx context.Context, send func(context.Context) error) error {
	lag := s.aws.LagLeft(consistency.LakeFormationLag, "IAM", "LakeFormation")
	return consistency.Retry(ctx, lag, fault.AccessDenied, send)
}

// ownProperties is what protection and maintenance ask of a table's properties.
func ownProperties(table *iceberg.Metadata, changes, declared tablestore.Maintenance, protected *bool) iceberg.Definition {
	d := iceberg.Definition{Properties: map[string]string{}}
	switch {
	case protected == nil:
	case *protected:
		d.Properties[tablestore.ProtectionProperty] = "true"
	default:
		d.RemoveProperties = append(d.RemoveProperties, tablestore.ProtectionProperty)
	}
	switch size := changes[tablestore.CompactionSizeMB]; {
	case size == "":
	case declared[tablestore.CompactionSizeMB] == "":
		d.RemoveProperties = append(d.RemoveProperties, FileSizeProperty)
	case table == nil || size != fileSizeMB(table.Properties):
		d.Properties[FileSizeProperty] = strconv.FormatInt(int64(changes.Number(tablestore.CompactionSizeMB))<<20, 10)
	}
	return d
}

// Read gives a *glue.WrongKindError for anything but an Iceberg table. Tables in a database have no tags, and no storage settings.
func (s *Service) Read(ctx context.Context, ref tablestore.Ref, seen *iceberg.Metadata, parts tablestore.Parts) (*tablestore.Table, error) {
	metadata, err := s.load(ctx, ref, seen != nil)
	if err != nil {
		return nil, err
	}
	table := s.table(ref.Table, metadata)
	if !parts.Maintenance {
		return table, nil
	}
	found, err := s.optimizers(ctx, ref.Table)
	switch {
	case err == nil:
		table.Maintenance, table.Jobs = found.settings(metadata, parts.Declared), found.statuses(parts.Declared)
	case len(parts.Declared) > 0 || !fault.AccessDenied(err):
		return nil, err
	}
	return table, nil
}

// load costs one request for a table that is known to have been an Iceberg table, and still is.
func (s *Service) load(ctx context.Context, ref tablestore.Ref, known bool) (metadata *iceberg.Metadata, err error) {
	if known {
		// The endpoint may answer for a missing database with a server error, which no retry would cure.
		metadata, err = s.rest.Load(client.OnlyIfRefused(ctx), ref.Table)
	}
	if !known || err != nil {
		metadata, err = s.loadEntry(ctx, ref.Table)
	}
	// A Hive table may be this one, with its parameters erased.
	other, wrongKind := errors.AsType[*glue.WrongKindError](err)
	switch {
	case wrongKind && ref.UUID != "" && other.Kind != glue.HiveTable,
		errors.Is(err, fault.ErrNotFound), fault.Is(err, "NoSuchTableException", "NoSuchNamespaceException"):
		return nil, fault.NotFound(fmt.Errorf("%s: the table does not exist", ref))
	case err != nil:
		return nil, fmt.Errorf("reading table %s: %w", ref, err)
	}
	return metadata, checkSame(ref, metadata)
}

// loadEntry asks Glue first, since the REST endpoint shows a materialized view as a table.
func (s *Service) loadEntry(ctx context.Context, name catalog.Table) (*iceberg.Metadata, error) {
	entry, err := s.glue.NewTable(ctx, name, s.listingLag())
	if err != nil {
		return nil, err
	}
	if kind := glue.KindOf(entry); kind != glue.IcebergTable {
		return nil, &glue.WrongKindError{Name: name, Kind: kind, Wanted: glue.IcebergTable}
	}
	metadata, err := s.rest.Load(ctx, name)
	if err != nil && !fault.AccessDenied(err) {
		err = fault.WithCure(err, fault.Cure{Text: "If its metadata file, " + entry.Parameters["metadata_location"] +
			", is gone for good, so is the table. Take it out of the catalog with:\n" + glue.DeleteCommand(name)})
	}
	return metadata, err
}

func checkSame(ref tablestore.Ref, found *iceberg.Metadata) error {
	if ref.UUID != "" && ref.UUID != found.UUID {
		return fault.NotFound(fmt.Errorf("%s: the table was dropped, and another has taken its name", ref))
	}
	return nil
}

// Update commits first, since compaction that sorts needs the sort order.
func (s *Service) Update(ctx context.Context, ref tablestore.Ref, e tablestore.Edit) (*tablestore.Table, error) {
	followsOrder := e.Shape.SortBy != nil && e.Declared[tablestore.CompactionStrategy] == autoStrategy
	setsOptimizers := len(e.Maintenance) > 0 || followsOrder
	if e.Shape.IsEmpty() && e.Protected == nil && !setsOptimizers {
		return &tablestore.Table{Ref: ref}, nil
	}
	var metadata *iceberg.Metadata
	err := s.whileAccessSpreads(ctx, func(ctx context.Context) (err error) {
		metadata, err = s.rest.Change(ctx, ref.Table, func(fresh *iceberg.Metadata) (*iceberg.Change, error) { return changeOf(ref, e, fresh) })
		return err
	})
	if err != nil {
		return nil, err
	}
	table := s.table(ref.Table, metadata)
	if setsOptimizers {
		err = s.setOptimizers(ctx, table, e.Maintenance, e.Declared)
	}
	return table, err
}

func changeOf(ref tablestore.Ref, e tablestore.Edit, fresh *iceberg.Metadata) (*iceberg.Change, error) {
	if err := checkSame(ref, fresh); err != nil {
		return nil, err
	}
	own := ownProperties(fresh, e.Maintenance, e.Declared, e.Protected)
	// The file size may be moving between properties and maintenance.
	isSize := func(key string) bool { return key == FileSizeProperty }
	if e.Shape.Properties[FileSizeProperty] != "" {
		own.RemoveProperties = slices.DeleteFunc(own.RemoveProperties, isSize)
	}
	if e.Declared[tablestore.CompactionSizeMB] != "" {
		e.Shape.RemoveProperties = slices.DeleteFunc(slices.Clone(e.Shape.RemoveProperties), isSize)
	}
	asked, err := iceberg.Diff(fresh, own)
	if err != nil || e.Shape.IsEmpty() {
		return asked, err
	}
	change, err := iceberg.Rebase(e.Planned, fresh, e.Shape)
	if err == nil {
		change.Commit.Updates = append(change.Commit.Updates, asked.Commit.Updates...)
	}
	return change, err
}

// present loads a table that is to be deleted. It is nil if that is gone, or if its name is another's now.
func (s *Service) present(ctx context.Context, ref tablestore.Ref) (*iceberg.Metadata, error) {
	metadata, err := s.load(ctx, ref, true)
	if errors.Is(err, fault.ErrNotFound) || errors.As(err, new(*glue.WrongKindError)) {
		return nil, nil
	}
	return metadata, err
}

// Delete removes the catalog's entry, and keeps the files.
func (s *Service) Delete(ctx context.Context, ref tablestore.Ref) error {
	metadata, err := s.present(ctx, ref)
	if metadata == nil || err != nil {
		return err
	}
	if err := s.deleteEntry(ctx, ref.Table, true); err != nil {
		return err
	}
	s.deleted.Leave(ref.Table, metadata.UUID)
	return nil
}

// deleteEntry takes a table's optimizers first. AWS does not say that they end with it, and the next table of its name must not get them.
func (s *Service) deleteEntry(ctx context.Context, name catalog.Table, mayHaveOptimizers bool) error {
	if mayHaveOptimizers {
		// A caller who may not see or delete optimizers can still delete the table.
		if err := s.deleteOptimizers(ctx, name); err != nil && !fault.AccessDenied(err) {
			return err
		}
	}
	if err := s.glue.DeleteTable(ctx, name); err != nil && !errors.Is(err, fault.ErrNotFound) {
		return fmt.Errorf("deleting table %s: %w", name, err)
	}
	s.locations.release(name)
	return nil
}

// CheckUnprotected looks for tablestore.ProtectionProperty.
func (s *Service) CheckUnprotected(ctx context.Context, ref tablestore.Ref) error {
	_, err := s.unprotected(ctx, ref)
	return err
}

// unprotected is present for a table that may be deleted.
func (s *Service) unprotected(ctx context.Context, ref tablestore.Ref) (*iceberg.Metadata, error) {
	metadata, err := s.present(ctx, ref)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", tablestore.ErrProtectionUnknown, err)
	case tablestore.IsMarked(metadata):
		return nil, &tablestore.ProtectedError{Tables: []tablestore.Ref{ref}}
	}
	return metadata, nil
}

// List yields the Iceberg tables of a database or, if that is empty, of the default catalog. An error ends it.
func (s *Service) List(ctx context.Context, database string) iter.Seq2[tablestore.Ref, error] {
	return func(yield func(tablestore.Ref, error) bool) {
		databases, err := s.access.WalkDefault(ctx, database)
		if err != nil {
			yield(tablestore.Ref{}, err)
			return
		}
		for name, entry := range access.Entries(databases) {
			if glue.KindOf(entry) == glue.IcebergTable && !yield(s.table(name, nil).Ref, nil) {
				return
			}
		}
	}
}
