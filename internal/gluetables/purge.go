package gluetables

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/tablestore"
)

// Purge has deleteTable delete a table, and then deletes its files, which Glue never does. It fails,
// with the table still whole, as CheckUnprotected does, or if they may be another's too or the caller may not delete them.
func (s *Service) Purge(ctx context.Context, ref tablestore.Ref, deleteTable func() error) error {
	unlock, err := s.names.Lock(ctx, ref.Table)
	if err != nil {
		return err
	}
	defer unlock()
	metadata, err := s.unprotected(ctx, ref)
	if err != nil {
		return err
	}
	if metadata == nil {
		return deleteTable()
	}
	location, err := s.checkPurge(ctx, ref, metadata)
	if err != nil {
		return err
	}
	defer s.locations.holdForPurge(ref.Table, location)()
	// The checks can take long, and a table that has taken the name since may have taken the location too.
	if err := deleteTable(); err != nil || s.deleted.Take(ref.Table) != metadata.UUID {
		return err
	}
	return s.emptyAll(ctx, foldersOf(location))
}

func foldersOf(table catalog.Location) []catalog.Location {
	return []catalog.Location{table.Join("data"), table.Join("metadata")}
}

// checkPurge returns the table's location.
func (s *Service) checkPurge(ctx context.Context, ref tablestore.Ref, metadata *iceberg.Metadata) (catalog.Location, error) {
	location, err := catalog.ParseLocation(metadata.Location)
	if err == nil {
		err = s.CheckLocation(ctx, ref.Table, location)
	}
	files := foldersOf(location)
	if err == nil {
		_, err = s.aws.S3.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &location.Bucket, Prefix: new(files[0].Key("")), MaxKeys: new(int32(1))})
	}
	if err == nil {
		// S3 authorises the deletion of a missing object like any other.
		err = s.deleteObjects(ctx, location.Bucket, []s3types.ObjectIdentifier{{Key: new(files[0].Key("lakehouse-permission-check-" + rand.Text()))}})
	}
	if err != nil {
		return location, fault.WithCure(fmt.Errorf("nothing was deleted, because the files of table %s cannot be purged: %w", ref, err), fault.Cure{
			Text: "A purge takes s3:ListBucket and s3:DeleteObject as the caller, and a location that is this table's alone, " +
				"which takes glue:GetDatabases and glue:GetTables on the whole catalog to tell. " +
				"To delete the table and keep its files, first apply purge_on_destroy = false.",
		})
	}
	return location, nil
}

func (s *Service) emptyAll(ctx context.Context, files []catalog.Location) error {
	for i, folder := range files {
		// Nothing will come back for what is left, and these calls have just worked, so any failure gets another try.
		err := consistency.Retry(ctx, consistency.ListingLag, func(error) bool { return true }, func(ctx context.Context) error {
			return s.empty(ctx, folder)
		})
		if err != nil {
			cure := "Delete the rest with:\n"
			for _, left := range files[i:] {
				cure += fault.Command("aws", "s3", "rm", "--recursive", left.String()+"/")
			}
			return fault.WithCure(fmt.Errorf("the table is deleted, but not all of its files: %w", err), fault.Cure{Text: cure})
		}
	}
	return nil
}

func (s *Service) empty(ctx context.Context, folder catalog.Location) error {
	pages := s3.NewListObjectsV2Paginator(s.aws.S3, &s3.ListObjectsV2Input{Bucket: &folder.Bucket, Prefix: new(folder.Key(""))})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		var objects []s3types.ObjectIdentifier
		for _, object := range page.Contents {
			objects = append(objects, s3types.ObjectIdentifier{Key: object.Key})
		}
		if err := s.deleteObjects(ctx, folder.Bucket, objects); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) deleteObjects(ctx context.Context, bucket string, objects []s3types.ObjectIdentifier) error {
	if len(objects) == 0 {
		return nil
	}
	out, err := s.aws.S3.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &bucket, Delete: &s3types.Delete{Objects: objects, Quiet: new(true)}})
	if err == nil && len(out.Errors) > 0 {
		refused := out.Errors[0]
		err = fmt.Errorf("deleting s3://%s/%s: %s: %s", bucket, aws.ToString(refused.Key), aws.ToString(refused.Code), aws.ToString(refused.Message))
	}
	return err
}
