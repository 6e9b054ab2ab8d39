package glue

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/table"

	"lakehouse-sandbox/internal/iceberg"
	"lakehouse-sandbox/internal/s3"
	"lakehouse-sandbox/internal/wire"
)

// The parameters by which engines know an Iceberg table.
const (
	paramTableType        = "table_type"
	paramMetadata         = "metadata_location"
	paramPreviousMetadata = "previous_metadata_location"
	icebergType           = "ICEBERG"
)

// IsIceberg reports whether the table's parameters call it an Iceberg table. It may still lack metadata.
func (t *Table) IsIceberg() bool { return strings.EqualFold(t.Parameters[paramTableType], icebergType) }

// loadIceberg reads the metadata that a table points to. Glue never checks the
// pointer, so a bad one only leaves the table without metadata.
func (s *Service) loadIceberg(t *Table) {
	t.Iceberg = nil
	bucket, key, ok := s3.ParseURL(t.Parameters[paramMetadata])
	if !ok || !t.IsIceberg() {
		return
	}
	if file, err := s.s3.Get(bucket, key); err == nil {
		if metadata, err := iceberg.Parse(file.Data); err == nil {
			t.Iceberg = metadata
		}
	}
}

// reachFile authorises an action on a metadata file as the caller or, where the
// caller may not, as the role that the location is registered with (assumed).
func (s *Service) reachFile(caller wire.Caller, action, fileURL string) error {
	bucket, key, _ := s3.ParseURL(fileURL)
	err := s.s3.Authorize(caller, action, bucket, key)
	if err == nil {
		return nil
	}
	as, _, vendErr := s.storageCaller(caller, s.lf.LocationARN(fileURL), false)
	if vendErr != nil || s.s3.Authorize(as, action, bucket, key) != nil {
		return err
	}
	return nil
}

// createIceberg writes a new table's first metadata file.
func (s *Service) createIceberg(caller wire.Caller, t *Table, def iceberg.Definition) error {
	location := strings.TrimRight(t.Location(), "/")
	if _, _, ok := s3.ParseURL(location); !ok {
		return invalid("Location information cannot be null while creating an iceberg table, and must be an s3:// URL.")
	}
	if err := s.reachFile(caller, "s3:PutObject", location+"/metadata/00000.metadata.json"); err != nil {
		return err
	}
	metadata, err := iceberg.New(location, def)
	if err != nil {
		return invalid("%v", err)
	}
	if t.TableType == "" {
		t.TableType = TypeExternal
	}
	return s.writeIceberg(t, metadata)
}

// writeIceberg stores a metadata file in a general bucket and points the table at it.
func (s *Service) writeIceberg(t *Table, metadata iceberg.Metadata) error {
	file, err := json.Marshal(metadata)
	if err != nil {
		return err
	}
	location := fmt.Sprintf("%s/metadata/%05d-%s.metadata.json", metadata.Location(), t.version+1, wire.NewUUID())
	bucket, key, _ := s3.ParseURL(location)
	if err := s.s3.Put(bucket, key, file); err != nil {
		return invalid("Cannot write Iceberg metadata to %s: %s", metadata.Location(), wire.AsError(err).Message)
	}
	parameters := map[string]string{}
	maps.Copy(parameters, t.Parameters)
	if previous := parameters[paramMetadata]; previous != "" {
		parameters[paramPreviousMetadata] = previous
	}
	parameters[paramTableType], parameters[paramMetadata] = icebergType, location
	storage := StorageDescriptor{}
	if t.StorageDescriptor != nil {
		storage = *t.StorageDescriptor
	}
	storage.Columns = columnsOf(metadata)
	// Observed: the location keeps the slash that it was given with.
	if strings.TrimRight(storage.Location, "/") != metadata.Location() {
		storage.Location = metadata.Location()
	}
	for i, column := range storage.Columns {
		storage.Columns[i].Name = strings.ToLower(column.Name)
	}
	t.Parameters, t.StorageDescriptor, t.Iceberg = parameters, &storage, metadata
	t.touch(s.env.Timestamp())
	return nil
}

// Commit applies an Iceberg commit to a table in either kind of bucket, and
// brings its columns and metadata_location up to date. It authorises nothing.
func (s *Service) Commit(caller wire.Caller, t *Table, updates []table.Update) error {
	return s.commit(caller, t, iceberg.Commit{Updates: updates})
}

func (s *Service) commit(caller wire.Caller, t *Table, commit iceberg.Commit) error {
	base := t.Iceberg
	switch {
	case base == nil:
		return invalid("Table %s has no Iceberg metadata.", t.Name)
	case t.S3Table != nil:
		return fromSource(s.s3tables.Commit(caller, t.S3Table, commit))
	}
	next, err := commit.Apply(base, t.Parameters[paramMetadata])
	switch {
	case errors.As(err, new(iceberg.ConflictError)):
		return failure(codeConcurrent, "%v", err)
	case err != nil:
		return invalid("%v", err)
	case next == base:
		return nil
	}
	if err := s.writeIceberg(t, next); err != nil {
		return err
	}
	for _, file := range iceberg.Superseded(base, next) {
		bucket, key, _ := s3.ParseURL(file)
		_ = s.s3.Delete(bucket, key) // a missing bucket has nothing to remove
	}
	return nil
}

// columnsOf describes the current schema as Iceberg's own Glue catalog does.
func columnsOf(metadata iceberg.Metadata) []Column {
	columns := []Column{}
	for _, f := range metadata.CurrentSchema().Fields() {
		columns = append(columns, Column{Name: f.Name, Type: HiveType(f.Type), Comment: f.Doc, Parameters: map[string]string{
			"iceberg.field.id":       strconv.Itoa(f.ID),
			"iceberg.field.optional": strconv.FormatBool(!f.Required),
			"iceberg.field.current":  "true",
		}})
	}
	return columns
}
