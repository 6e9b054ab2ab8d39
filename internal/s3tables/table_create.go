package s3tables

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3tables"
	"github.com/aws/aws-sdk-go-v2/service/s3tables/document"
	"github.com/aws/aws-sdk-go-v2/service/s3tables/types"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/tablestore"
)

// Create makes a table. If a step after the first fails, it deletes the table
// again, unless someone has already written to it.
func (s *Tables) Create(ctx context.Context, n tablestore.NewTable) (*tablestore.Table, error) {
	in, err := s.createInput(n)
	if err != nil {
		return nil, err
	}
	at, tagged, err := s.createProtected(ctx, n, in)
	if err != nil {
		return nil, err
	}

	table := &tablestore.Table{Ref: at.Ref, Storage: n.Storage}
	if n.Protected && !tagged {
		table.Untagged = s.SetProtection(ctx, at.Ref, true)
	}
	// The commit is for what CreateTable took but did not act on, such as a format version.
	err = s.putMaintenance(ctx, n.Table, DefaultMaintenance(), n.Maintenance)
	if err == nil {
		table.Metadata, err = s.rest.Change(ctx, n.Table, func(fresh *iceberg.Metadata) (*iceberg.Change, error) {
			return iceberg.Diff(fresh, iceberg.Definition{Properties: n.Shape.Properties})
		})
	}
	if err != nil {
		return s.rollBack(ctx, at, table, err)
	}
	// These reads only report what was inherited, and take permissions that
	// creating a table does not, so a failure leaves the values empty.
	if n.Storage.KMSKeyARN == "" || n.Storage.Class == "" {
		actual, _ := s.Storage(ctx, n.Table)
		table.Storage = tablestore.Storage{KMSKeyARN: cmp.Or(n.Storage.KMSKeyARN, actual.KMSKeyARN), Class: cmp.Or(n.Storage.Class, actual.Class)}
	}
	return table, nil
}

// createTable calls CreateTable, which has no idempotency token. A table that was
// absent before a call whose reply was lost, and is then there as asked, is ours.
func (s *Tables) createTable(ctx context.Context, n tablestore.NewTable, in *sdk.CreateTableInput) (tableVersion, error) {
	_, err := s.locate(ctx, tablestore.Ref{Table: n.Table})
	wasAbsent := errors.Is(err, fault.ErrNotFound)
	switch {
	case err == nil:
		return tableVersion{}, tablestore.ErrTableExists
	// A policy that names tables gives 403 for one that does not exist yet.
	case !wasAbsent && !fault.AccessDenied(err):
		return tableVersion{}, err
	}

	var at tableVersion
	_, err = consistency.CreateOnce(ctx, consistency.Creation{
		Send: func(ctx context.Context) error {
			return consistency.Retry(ctx, consistency.ConflictLag, concurrent, func(ctx context.Context) error {
				out, err := s.aws.S3Tables.CreateTable(ctx, in)
				if err == nil {
					at = tableVersion{
						Ref:          tablestore.Ref{Table: n.Table, ARN: aws.ToString(out.TableARN)},
						versionToken: aws.ToString(out.VersionToken),
					}
				}
				return err
			})
		},
		Taken: nameTaken,
		IsOurs: func(ctx context.Context) (ours bool) {
			if wasAbsent {
				at, ours = s.findEmptyAsRequested(ctx, n)
			}
			return ours
		},
	})
	switch {
	case err == nil:
		return at, nil
	case errors.Is(err, fault.ErrExists):
		return tableVersion{}, tablestore.ErrTableExists
	case notFound(err):
		return tableVersion{}, fmt.Errorf("creating table %s: %w: %w", n.Table, tablestore.ErrNoNamespace, err)
	}
	return tableVersion{}, fmt.Errorf("creating table %s: %w", n.Table, err)
}

func (s *Tables) findEmptyAsRequested(ctx context.Context, n tablestore.NewTable) (tableVersion, bool) {
	at, err := s.locate(ctx, tablestore.Ref{Table: n.Table})
	if err != nil || !at.hasMetadata {
		return at, false
	}
	metadata, err := s.rest.Load(ctx, n.Table)
	return at, err == nil && metadata.IsNewAs(n.Shape)
}

// rollBack deletes a table that could not be finished. The version token from
// its creation makes AWS refuse if anything has been committed to it since.
func (s *Tables) rollBack(ctx context.Context, at tableVersion, table *tablestore.Table, cause error) (*tablestore.Table, error) {
	ctx, cancel := consistency.Detached(ctx)
	defer cancel()
	if err := s.deleteVersion(ctx, at); err != nil && !notFound(err) {
		return table, cause
	}
	return nil, fmt.Errorf("%w. The new table was still empty, and has been deleted again", cause)
}

func (s *Tables) createInput(n tablestore.NewTable) (*sdk.CreateTableInput, error) {
	shape, err := iceberg.Diff(nil, n.Shape)
	if err != nil {
		return nil, err
	}
	metadata := types.IcebergMetadata{SchemaV2: &types.IcebergSchemaV2{Type: types.SchemaV2FieldTypeStruct}}
	for _, id := range shape.Schema.IdentifierFieldIDs {
		metadata.SchemaV2.IdentifierFieldIds = append(metadata.SchemaV2.IdentifierFieldIds, *id32(id))
	}
	for _, f := range shape.Schema.Fields {
		kind, err := typeDocument(f.Type)
		if err != nil {
			return nil, err
		}
		field := types.SchemaV2Field{Id: id32(f.ID), Name: &f.Name, Required: &f.Required, Type: kind}
		if f.Doc != "" {
			field.Doc = &f.Doc
		}
		metadata.SchemaV2.Fields = append(metadata.SchemaV2.Fields, field)
	}
	if len(shape.Spec.Fields) > 0 {
		metadata.PartitionSpec = &types.IcebergPartitionSpec{}
	}
	for _, f := range shape.Spec.Fields {
		metadata.PartitionSpec.Fields = append(metadata.PartitionSpec.Fields,
			types.IcebergPartitionField{
				FieldId:   id32(f.ID),
				Name:      &f.Name,
				SourceId:  id32(f.SourceID),
				Transform: &f.Transform,
			})
	}
	if len(shape.SortOrder.Fields) > 0 {
		metadata.WriteOrder = &types.IcebergSortOrder{OrderId: id32(shape.SortOrder.ID)}
	}
	for _, f := range shape.SortOrder.Fields {
		metadata.WriteOrder.Fields = append(metadata.WriteOrder.Fields, types.IcebergSortField{
			SourceId:  id32(f.SourceID),
			Transform: &f.Transform,
			Direction: types.IcebergSortDirection(f.Direction),
			NullOrder: types.IcebergNullOrder(f.NullOrder),
		})
	}
	if len(n.Shape.Properties) > 0 {
		metadata.Properties = n.Shape.Properties
	}

	in := &sdk.CreateTableInput{
		TableBucketARN: s.bucket(n.Table),
		Namespace:      &n.Database,
		Name:           &n.Name,
		Format:         types.OpenTableFormatIceberg,
		Metadata:       &types.TableMetadataMemberIceberg{Value: metadata},
	}
	// Each of these takes a permission of its own, so none is sent needlessly.
	if len(n.Tags) > 0 {
		in.Tags = n.Tags
	}
	if n.Storage.KMSKeyARN != "" {
		in.EncryptionConfiguration = encryption(n.Storage.KMSKeyARN)
	}
	if n.Storage.Class != "" {
		in.StorageClassConfiguration = &types.StorageClassConfiguration{StorageClass: types.StorageClass(n.Storage.Class)}
	}
	return in, nil
}

// typeDocument goes through JSON because the SDK's documents ignore MarshalJSON.
func typeDocument(t iceberg.Type) (document.Interface, error) {
	data, err := json.Marshal(t)
	if err != nil {
		return nil, err
	}
	var value any
	err = json.Unmarshal(data, &value)
	return document.NewLazyDocument(value), err
}

func id32(id int) *int32 { return new(int32(id)) } //nolint:gosec // a new table's ids are bounded by iceberg.MaxFields
