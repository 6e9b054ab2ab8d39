package s3tables

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3tables"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/tablestore"
)

// Update renames, commits, sets maintenance and tags, in that order.
func (s *Tables) Update(ctx context.Context, ref tablestore.Ref, e tablestore.Edit) (*tablestore.Table, error) {
	at, err := s.locate(ctx, ref)
	if err != nil {
		return nil, err
	}
	table := &tablestore.Table{Ref: at.Ref}
	// The rename goes first: it is the step most likely to be refused, and unlike
	// a dropped column it can be taken back.
	if e.Name != "" && (at.Database != e.Namespace || at.Name != e.Name) {
		table.Database, table.Name = e.Namespace, e.Name
		if err := s.rename(ctx, at.Ref, table.Table); err != nil {
			return nil, err
		}
	}
	if !e.Shape.IsEmpty() {
		table.Metadata, err = s.reshape(ctx, table.Ref, at.hasMetadata, e)
		if err != nil {
			return nil, err
		}
	}
	// Maintenance follows the commit, since sort compaction needs the sort order.
	if len(e.Maintenance) > 0 {
		have, err := s.maintenance(ctx, table.Table)
		if err != nil {
			return nil, fmt.Errorf("reading the maintenance settings of table %s: %w", table.Table, err)
		}
		if err := s.putMaintenance(ctx, table.Table, have, e.Maintenance); err != nil {
			return nil, err
		}
	}
	if err := retag(ctx, s.aws, table.ARN, e.SetTags, e.RemoveTags); err != nil {
		return nil, fmt.Errorf("tagging table %s: %w", table.Table, err)
	}
	return table, nil
}

func (s *Tables) rename(ctx context.Context, from tablestore.Ref, to catalog.Table) error {
	in := &sdk.RenameTableInput{TableBucketARN: s.bucket(to), Namespace: &from.Database, Name: &from.Name}
	if to.Database != from.Database {
		in.NewNamespaceName = &to.Database
	}
	if to.Name != from.Name {
		in.NewName = &to.Name
	}
	// A rename is by name. Sent again after a lost reply, it would move whichever
	// table has since taken the old one; so each attempt is followed by a look.
	resends := 5
	passing := func(err error) bool {
		if fault.Ambiguous(err) {
			resends--
			return resends >= 0
		}
		return concurrent(err)
	}
	err := consistency.Retry(ctx, consistency.ConflictLag, passing, func(ctx context.Context) error {
		_, err := s.aws.S3Tables.RenameTable(client.OnlyIfRefused(ctx), in)
		if err == nil {
			return nil
		}
		if at, lookErr := s.locate(ctx, from); lookErr == nil && at.Table == to {
			return nil
		}
		return err
	})
	switch {
	case err == nil:
		return nil
	case nameTaken(err):
		err = fmt.Errorf("%w: %w", tablestore.ErrTableExists, err)
	case notFound(err):
		err = fmt.Errorf("%w: %w", tablestore.ErrNoNamespace, err)
	}
	return fmt.Errorf("renaming table %s to %s.%s: %w", from.Table, to.Database, to.Name, err)
}

func (s *Tables) reshape(ctx context.Context, ref tablestore.Ref, hasMetadata bool, e tablestore.Edit) (*iceberg.Metadata, error) {
	if !hasMetadata {
		// After a conflict the table has a schema: ours, if a reply was lost, or
		// another writer's, which Rebase will judge.
		if err := s.writeFirstMetadata(ctx, ref, e.Shape); err != nil && !conflict(err) {
			return nil, fmt.Errorf("giving table %s its first schema: %w", ref.Table, err)
		}
	}
	return s.rest.Change(ctx, ref.Table, func(fresh *iceberg.Metadata) (*iceberg.Change, error) {
		return iceberg.Rebase(e.Planned, fresh, e.Shape)
	})
}

// writeFirstMetadata makes a usable table of one that another tool created without
// metadata. The REST endpoint cannot commit to such a table, so this does what
// engines do underneath: write the file, then point the table at it.
func (s *Tables) writeFirstMetadata(ctx context.Context, ref tablestore.Ref, shape iceberg.Definition) error {
	at, err := s.locate(ctx, ref)
	if err != nil || at.hasMetadata {
		return err
	}
	change, err := iceberg.Diff(nil, shape)
	if err != nil {
		return err
	}
	warehouse, err := catalog.ParseLocation(at.warehouse)
	if err != nil {
		return err
	}
	file, err := iceberg.FirstMetadataFile(change, shape.Properties, newUUID(), at.warehouse, time.Now())
	if err != nil {
		return err
	}
	key := warehouse.Key("metadata/00000-" + newUUID() + ".metadata.json")
	put := &s3.PutObjectInput{Bucket: &warehouse.Bucket, Key: &key, Body: bytes.NewReader(file)}
	if _, err := s.aws.S3.PutObject(ctx, put); err != nil {
		return err
	}
	_, err = s.aws.S3Tables.UpdateTableMetadataLocation(ctx, &sdk.UpdateTableMetadataLocationInput{
		TableBucketARN:   s.bucket(at.Table),
		Namespace:        &at.Database,
		Name:             &at.Name,
		VersionToken:     &at.versionToken,
		MetadataLocation: new("s3://" + warehouse.Bucket + "/" + key),
	})
	return err
}

// newUUID returns a random (version 4) UUID.
func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // It never fails.
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
