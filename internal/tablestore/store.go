// Package tablestore is what an Iceberg table is to the provider, wherever it is kept:
// in a table bucket (package s3tables) or in a database of the default catalog (package gluetables).
package tablestore

import (
	"context"
	"errors"
	"maps"
	"strconv"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/iceberg"
)

// Store keeps tables of one kind.
type Store interface {
	// Create makes a table. If a later step fails and the table stays, it comes with the error, so that it can be recorded.
	Create(ctx context.Context, n NewTable) (*Table, error)
	// Read returns a table as it is now. seen is its metadata from an earlier read, or nil.
	// With it, a table that is still under its name costs one request plus those of parts.
	Read(ctx context.Context, ref Ref, seen *iceberg.Metadata, parts Parts) (*Table, error)
	// Update changes a table in place, with at most one Iceberg commit. It returns
	// where the table now is, with its metadata if the edit was about that.
	Update(ctx context.Context, ref Ref, e Edit) (*Table, error)
	// Delete is no error for a table that is gone, and leaves alone another that has taken its name.
	Delete(ctx context.Context, ref Ref) error
	// CheckUnprotected gives a *ProtectedError or ErrProtectionUnknown, unless the table may be deleted.
	CheckUnprotected(ctx context.Context, ref Ref) error
}

// Stores has the Store of each kind.
type Stores struct{ InBuckets, InDatabases Store }

// Of is the Store that keeps a table.
func (s Stores) Of(table catalog.Table) Store {
	if table.Catalog.IsS3Tables() {
		return s.InBuckets
	}
	return s.InDatabases
}

var (
	// ErrNoNamespace means that what is to hold a table does not exist.
	ErrNoNamespace = errors.New("the namespace or its table bucket does not exist")
	// ErrTableExists is a fault.ErrExists.
	ErrTableExists = fault.Exists(errors.New("a table of that name already exists"))
)

// Ref points at a table.
type Ref struct {
	catalog.Table
	// ARN decides on S3 Tables, if it is known, since it survives a rename. The names are then only where the table was last seen.
	ARN string
	// UUID, if it is known, tells a table in a database from another that has taken its name.
	UUID string
}

// String names the table for a message.
func (r Ref) String() string {
	if r.Name == "" {
		return r.ARN
	}
	return r.Table.String()
}

// Table is what was read of a table.
type Table struct {
	Ref
	// Metadata is nil for an S3 table that was created without a schema.
	Metadata *iceberg.Metadata
	// The rest is filled only where Parts asked for it.
	Tags        map[string]string
	Maintenance Maintenance
	// Jobs is nil also for a caller who may not read their status.
	Jobs    map[string]JobStatus
	Storage Storage
	// Untagged says why a new S3 table lacks the mark of protection that was asked for.
	Untagged error
}

// Properties returns the table's Iceberg properties, with its format version among them.
func (t *Table) Properties() map[string]string {
	properties := map[string]string{}
	if t.Metadata != nil {
		maps.Copy(properties, t.Metadata.Properties)
		properties[iceberg.FormatVersionProperty] = strconv.Itoa(t.Metadata.FormatVersion)
	}
	if !t.Catalog.IsS3Tables() {
		delete(properties, ProtectionProperty)
	}
	return properties
}

// Storage is what is fixed when an S3 table is created. An empty KMSKeyARN is SSE-S3.
type Storage struct {
	KMSKeyARN string
	Class     string
}

// Parts chooses what to read besides the metadata. Tags costs one request, and the others at most two each.
type Parts struct {
	Tags, Maintenance, Storage bool
	// Declared are the maintenance settings in whose words to answer, where several mean the same.
	Declared Maintenance
}

// NewTable describes a table to create.
type NewTable struct {
	catalog.Table
	Shape       iceberg.Definition
	Maintenance Maintenance
	// Protected asks for the mark that tells other states not to delete the table.
	Protected bool

	// Storage and Tags are for S3 Tables. Storage is inherited from the bucket where it is empty.
	Storage Storage
	Tags    map[string]string
	// Location is for a table in a database. If it is zero, the table lies under its database's.
	Location catalog.Location
}

// Edit is a change to an existing table. Its zero parts change nothing.
type Edit struct {
	// Shape is applied to the table as Planned saw it; see iceberg.Rebase.
	Shape   iceberg.Definition
	Planned *iceberg.Metadata
	// Maintenance holds the settings that change, and Declared all that the configuration has afterwards.
	Maintenance, Declared Maintenance

	// Namespace and Name are where an S3 table is to be, if Name is set.
	Namespace, Name string
	SetTags         map[string]string
	RemoveTags      []string
	// Protected sets or takes off the mark of a table in a database, in the same commit.
	Protected *bool
}
