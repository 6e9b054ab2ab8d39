package s3tables

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3tables"
	"github.com/aws/aws-sdk-go-v2/service/s3tables/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/tablestore"
)

// List yields the tables of a bucket, or with a zero bucket of the whole
// account; a namespace narrows that. It leaves out what cannot be managed as a
// table: replicas, AWS's own tables and materialized views. An error ends it.
func (s *Tables) List(ctx context.Context, bucket catalog.ID, namespace string) iter.Seq2[tablestore.Ref, error] {
	return func(yield func(tablestore.Ref, error) bool) {
		buckets := []catalog.ID{bucket}
		var err error
		if !bucket.IsS3Tables() {
			buckets, err = listBuckets(ctx, s.aws)
			if err != nil {
				err = fmt.Errorf("listing table buckets: %w", err)
			}
		}
		for _, b := range buckets {
			var more bool
			more, err = s.listBucket(ctx, b, namespace, yield)
			if notFound(err) && !bucket.IsS3Tables() {
				err = nil // Not every bucket has the namespace.
			} else if !more {
				break
			}
		}
		if err != nil {
			yield(tablestore.Ref{}, err)
		}
	}
}

func (s *Tables) listBucket(
	ctx context.Context, bucket catalog.ID, namespace string, yield func(tablestore.Ref, error) bool,
) (more bool, err error) {
	in := &sdk.ListTablesInput{TableBucketARN: new(s.aws.Scope.BucketARN(bucket))}
	if namespace != "" {
		in.Namespace = &namespace
	}
	views := map[string]map[string]bool{}
	for pages := sdk.NewListTablesPaginator(s.aws.S3Tables, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return false, fmt.Errorf("listing the tables of %s: %w", bucket.Bucket, err)
		}
		for _, t := range page.Tables {
			table := catalog.Table{Catalog: bucket, Database: namespaceName(t.Namespace), Name: aws.ToString(t.Name)}
			ref := tablestore.Ref{Table: table, ARN: aws.ToString(t.TableARN)}
			if views[ref.Database] == nil {
				views[ref.Database], err = s.views(ctx, bucket, ref.Database)
				if err != nil {
					return false, err
				}
			}
			managed := t.Type == types.TableTypeAws || aws.ToString(t.ManagedByService) != ""
			if !managed && !views[ref.Database][ref.Name] && !yield(ref, nil) {
				return false, nil
			}
		}
	}
	return true, nil
}

// views names a namespace's materialized views, which only Glue can tell from
// tables. A bucket that Glue lacks, or hides from the caller, shows none.
func (s *Tables) views(ctx context.Context, bucket catalog.ID, namespace string) (map[string]bool, error) {
	listed, err := s.glue.Tables(ctx, bucket, namespace)
	if err != nil && !errors.Is(err, fault.ErrNotFound) && !fault.AccessDenied(err) {
		return nil, fmt.Errorf("looking for materialized views in %s.%s: %w", bucket.Bucket, namespace, err)
	}
	names := map[string]bool{}
	for _, t := range listed {
		names[aws.ToString(t.Name)] = aws.ToBool(t.IsMaterializedView)
	}
	return names, nil
}
