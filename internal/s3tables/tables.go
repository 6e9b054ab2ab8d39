package s3tables

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3tables"
	"golang.org/x/sync/errgroup"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/tablestore"
)

// Tables works on the tables that one identity can reach.
type Tables struct {
	aws  *client.Clients
	rest *iceberg.Client
	glue *glue.Service
}

var _ tablestore.Store = (*Tables)(nil)

// NewTables returns the tables that clients reach. Only Glue can tell them from materialized views.
func NewTables(clients *client.Clients, dataCatalog *glue.Service) *Tables {
	return &Tables{aws: clients, rest: iceberg.NewClient(clients), glue: dataCatalog}
}

// StorageClasses are the classes that a table can have, and that a bucket can give its new tables.
var StorageClasses = []string{"STANDARD", "INTELLIGENT_TIERING"}

// Read sends the requests of all parts at once.
func (s *Tables) Read(ctx context.Context, ref tablestore.Ref, seen *iceberg.Metadata, parts tablestore.Parts) (*tablestore.Table, error) {
	if seen != nil && ref.ARN != "" {
		table, err := s.read(ctx, ref, true, parts)
		if err == nil && table.Metadata.UUID == seen.UUID && table.Metadata.Location == seen.Location {
			return table, nil
		}
		// The name may be gone, or now be another table's. A policy that names
		// tables makes the first a 403. Only the ARN can tell.
		if status := fault.Status(err); err != nil && (status < http.StatusBadRequest || status > http.StatusNotFound) {
			return nil, fmt.Errorf("reading table %s: %w", ref.Table, err)
		}
	}
	at, err := s.locate(ctx, ref)
	if err != nil {
		return nil, err
	}
	table, err := s.read(ctx, at.Ref, at.hasMetadata, parts)
	if err != nil {
		return nil, fmt.Errorf("reading table %s: %w", at.Table, err)
	}
	return table, nil
}

func (s *Tables) read(ctx context.Context, ref tablestore.Ref, hasMetadata bool, parts tablestore.Parts) (*tablestore.Table, error) {
	table := &tablestore.Table{Ref: ref}
	var group errgroup.Group
	if hasMetadata {
		group.Go(func() (err error) {
			table.Metadata, err = s.rest.Load(ctx, ref.Table)
			return err
		})
	}
	if parts.Tags {
		group.Go(func() error {
			out, err := s.aws.S3Tables.ListTagsForResource(ctx, &sdk.ListTagsForResourceInput{ResourceArn: &ref.ARN})
			if err == nil {
				table.Tags = out.Tags
				delete(table.Tags, ProtectionTag)
			}
			return err
		})
	}
	if parts.Maintenance {
		group.Go(func() (err error) {
			table.Maintenance, err = s.maintenance(ctx, ref.Table)
			return err
		})
		group.Go(func() (err error) {
			table.Jobs, err = s.jobs(ctx, ref.Table)
			return err
		})
	}
	if parts.Storage {
		group.Go(func() (err error) {
			table.Storage, err = s.Storage(ctx, ref.Table)
			return err
		})
	}
	return table, group.Wait()
}

// HoldsData reports whether a table has a snapshot now. One that is gone has none.
func (s *Tables) HoldsData(ctx context.Context, ref tablestore.Ref) (bool, error) {
	table, err := s.Read(ctx, ref, nil, tablestore.Parts{})
	if errors.Is(err, fault.ErrNotFound) {
		return false, nil
	}
	return err == nil && table.Metadata != nil && len(table.Metadata.Refs) > 0, err
}

// Storage reads a table's encryption and storage class.
func (s *Tables) Storage(ctx context.Context, t catalog.Table) (tablestore.Storage, error) {
	var storage tablestore.Storage
	var group errgroup.Group
	group.Go(func() error {
		out, err := s.aws.S3Tables.GetTableEncryption(ctx, &sdk.GetTableEncryptionInput{
			TableBucketARN: s.bucket(t),
			Namespace:      &t.Database,
			Name:           &t.Name,
		})
		if err == nil && out.EncryptionConfiguration != nil {
			storage.KMSKeyARN = aws.ToString(out.EncryptionConfiguration.KmsKeyArn)
		}
		return err
	})
	group.Go(func() error {
		out, err := s.aws.S3Tables.GetTableStorageClass(ctx, &sdk.GetTableStorageClassInput{
			TableBucketARN: s.bucket(t),
			Namespace:      &t.Database,
			Name:           &t.Name,
		})
		if err == nil && out.StorageClassConfiguration != nil {
			storage.Class = string(out.StorageClassConfiguration.StorageClass)
		}
		return err
	})
	err := group.Wait()
	return storage, err
}

// tableVersion is what GetTable says of a table.
type tableVersion struct {
	tablestore.Ref
	hasMetadata  bool
	versionToken string
	warehouse    string
}

func (s *Tables) locate(ctx context.Context, ref tablestore.Ref) (tableVersion, error) {
	at, err := getTable(ctx, s.aws, ref)
	switch {
	case notFound(err):
		return at, fault.NotFound(fmt.Errorf("%s: the table does not exist", ref))
	case err != nil:
		return at, fmt.Errorf("finding table %s: %w", ref, err)
	}
	return at, nil
}

func getTable(ctx context.Context, c *client.Clients, ref tablestore.Ref) (tableVersion, error) {
	in := &sdk.GetTableInput{TableArn: &ref.ARN}
	if ref.ARN == "" {
		in = &sdk.GetTableInput{
			TableBucketARN: new(c.Scope.BucketARN(ref.Catalog)),
			Namespace:      &ref.Database,
			Name:           &ref.Name,
		}
	}
	out, err := c.S3Tables.GetTable(ctx, in)
	if err != nil {
		return tableVersion{}, err
	}
	table := catalog.Table{Catalog: ref.Catalog, Database: namespaceName(out.Namespace), Name: aws.ToString(out.Name)}
	return tableVersion{
		Ref:          tablestore.Ref{Table: table, ARN: aws.ToString(out.TableARN)},
		hasMetadata:  aws.ToString(out.MetadataLocation) != "",
		versionToken: aws.ToString(out.VersionToken),
		warehouse:    aws.ToString(out.WarehouseLocation),
	}, nil
}

// Delete removes a table and its data. A table that is already gone is no error,
// and another table that has taken its name is not touched.
func (s *Tables) Delete(ctx context.Context, ref tablestore.Ref) error {
	// A conflict is a writer's commit since locate. After "not found", locate
	// tells a deleted table from a renamed one.
	moved := func(err error) bool { return conflict(err) || notFound(err) }
	return consistency.Retry(ctx, consistency.ConflictLag, moved, func(ctx context.Context) error {
		at, err := s.locate(ctx, ref)
		if errors.Is(err, fault.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		return s.deleteVersion(ctx, at)
	})
}

// deleteVersion deletes a table only if nothing was committed to it since at was read.
func (s *Tables) deleteVersion(ctx context.Context, at tableVersion) error {
	_, err := s.aws.S3Tables.DeleteTable(ctx, &sdk.DeleteTableInput{
		TableBucketARN: s.bucket(at.Table),
		Namespace:      &at.Database,
		Name:           &at.Name,
		VersionToken:   &at.versionToken,
	})
	if err != nil {
		return fmt.Errorf("deleting table %s: %w", at.Table, err)
	}
	return nil
}

func (s *Tables) bucket(t catalog.Table) *string { return new(s.aws.Scope.BucketARN(t.Catalog)) }

func notFound(err error) bool { return fault.Is(err, "NotFoundException") }

func conflict(err error) bool { return fault.Status(err) == http.StatusConflict }

func nameTaken(err error) bool { return conflict(err) && !concurrent(err) }
