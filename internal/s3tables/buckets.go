// Package s3tables manages S3 table buckets, their namespaces and tables, and
// the policies and replication of buckets and tables.
//
// The observed behaviour cited here is recorded in docs/api-semantics of
// https://github.com/aws-controllers-k8s/s3tables-controller.
package s3tables

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3tables"
	"github.com/aws/aws-sdk-go-v2/service/s3tables/types"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/tablestore"
)

var (
	// ErrNotEmpty means that a bucket or namespace still holds something.
	ErrNotEmpty = errors.New("not empty")
	// ErrUnfinished means that a bucket was created, and some of its settings were not made.
	ErrUnfinished = errors.New("the table bucket was created without all of its settings")
)

// Buckets works on the table buckets of one Region.
type Buckets struct{ *client.Clients }

// NewBuckets returns the table buckets that clients reach.
func NewBuckets(clients *client.Clients) Buckets { return Buckets{clients} }

func (m Buckets) arn(id catalog.ID) *string { return aws.String(m.Scope.BucketARN(id)) }

// missing includes a bucket that has just been deleted, and so all that it held.
func missing(err error) bool { return notFound(err) || nameLocked(err) }

// markNotFound marks AWS's not-found as fault.ErrNotFound.
func markNotFound(err error) error {
	if missing(err) {
		return fmt.Errorf("%w: %w", fault.ErrNotFound, err)
	}
	return err
}

func unlessMissing(err error) error {
	if missing(err) {
		return nil
	}
	return err
}

// nameLocked tells the ten minutes after a bucket's deletion from a real clash,
// which is also a 409.
func nameLocked(err error) bool { return fault.Says(err, "ConflictException", "transitional state") }

// concurrent tells the conflict that passes from the one of a name in use.
func concurrent(err error) bool { return fault.Says(err, "ConflictException", "concurrent") }

// write sends a request, and again if it met another write to the same object.
func write[In, Out any](
	ctx context.Context, call func(context.Context, In, ...func(*sdk.Options)) (Out, error), in In,
) error {
	return consistency.Retry(ctx, consistency.ConflictLag, concurrent, func(ctx context.Context) error {
		_, err := call(ctx, in)
		return err
	})
}

// createIfAbsent runs create if exists finds nothing. A conflict that follows a lost
// reply is then the echo of our own request, and counts as success.
func createIfAbsent(ctx context.Context, exists, create func(context.Context) error) error {
	if err := exists(ctx); err == nil {
		return fault.ErrExists
	} else if !errors.Is(err, fault.ErrNotFound) {
		return err
	}
	clash := func(err error) bool {
		return fault.Is(err, "ConflictException") && !nameLocked(err) && !concurrent(err)
	}
	_, err := consistency.CreateOnce(ctx, consistency.Creation{
		Send:   create,
		Taken:  clash,
		Echo:   clash,
		IsOurs: func(ctx context.Context) bool { return exists(ctx) == nil },
	})
	return err
}

// Exists returns nil for a bucket that exists, and otherwise fault.ErrNotFound or the failure.
func (m Buckets) Exists(ctx context.Context, id catalog.ID) error {
	_, err := m.S3Tables.GetTableBucket(ctx, &sdk.GetTableBucketInput{TableBucketARN: m.arn(id)})
	return markNotFound(err)
}

// Create makes a bucket, waiting until ctx ends for the name of a deleted one
// to come free. After ErrUnfinished the bucket exists: deleting it again would
// lock its name, so it is left for an Update to finish.
func (m Buckets) Create(ctx context.Context, id catalog.ID, s BucketSettings, onLocked func()) error {
	input := &sdk.CreateTableBucketInput{Name: &id.Bucket}
	if len(s.Tags) > 0 {
		input.Tags = s.Tags
	}
	if s.KMSKey != "" {
		input.EncryptionConfiguration = encryption(s.KMSKey)
	}
	if s.StorageClass != nil {
		input.StorageClassConfiguration = &types.StorageClassConfiguration{StorageClass: *s.StorageClass}
	}
	exists := func(ctx context.Context) error { return m.Exists(ctx, id) }
	err := createIfAbsent(ctx, exists, func(ctx context.Context) error {
		return consistency.Until(ctx, func(ctx context.Context) (bool, string, error) {
			err := write(ctx, m.S3Tables.CreateTableBucket, input)
			if nameLocked(err) {
				onLocked()
				return false, "a bucket of this name was deleted, and AWS holds the name for about ten minutes", nil
			}
			return true, "", err
		})
	})
	if err != nil {
		return err
	}
	made := BucketSettings{
		KMSKey:       s.KMSKey,
		StorageClass: s.StorageClass,
		Cleanup:      new(DefaultCleanup),
		Metrics:      new(false),
		Tags:         s.Tags,
	}
	if err := m.send(ctx, id, made, s); err != nil {
		return fmt.Errorf("%w: %w", ErrUnfinished, err)
	}
	return nil
}

// Delete removes a bucket. With force it first deletes every table and
// namespace, unless [Buckets.TablesToEmpty] objects; without, a bucket that holds any gives ErrNotEmpty.
func (m Buckets) Delete(ctx context.Context, id catalog.ID, force bool) error {
	if force {
		if err := m.empty(ctx, id); err != nil && !errors.Is(err, fault.ErrNotFound) {
			return err
		}
	}
	return deleteOutcome(write(ctx, m.S3Tables.DeleteTableBucket, &sdk.DeleteTableBucketInput{TableBucketARN: m.arn(id)}))
}

// deleteOutcome reads the outcome of a delete. "Not empty" is a 400, not a 409.
func deleteOutcome(err error) error {
	if fault.Says(err, "BadRequestException", "not empty") {
		return fmt.Errorf("%w: %w", ErrNotEmpty, err)
	}
	return unlessMissing(err)
}

func (m Buckets) empty(ctx context.Context, id catalog.ID) error {
	tables, err := m.TablesToEmpty(ctx, id)
	if err != nil {
		return err
	}
	err = inParallel(ctx, tables, func(ctx context.Context, t tablestore.Ref) error {
		return unlessMissing(write(ctx, m.S3Tables.DeleteTable, &sdk.DeleteTableInput{
			TableBucketARN: m.arn(id),
			Namespace:      &t.Database,
			Name:           &t.Name,
		}))
	})
	if err != nil {
		return err
	}
	namespaces, err := m.Namespaces(ctx, id)
	if err != nil {
		return err
	}
	return inParallel(ctx, namespaces, func(ctx context.Context, name string) error {
		return m.DeleteNamespace(ctx, id, name)
	})
}

func inParallel[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	return consistency.Each(ctx, len(items), func(ctx context.Context, i int) error { return do(ctx, items[i]) })
}

// List returns the account's own table buckets, leaving out those that AWS manages.
func (m Buckets) List(ctx context.Context) ([]catalog.ID, error) { return listBuckets(ctx, m.Clients) }

func listBuckets(ctx context.Context, c *client.Clients) ([]catalog.ID, error) {
	var ids []catalog.ID
	pages := sdk.NewListTableBucketsPaginator(c.S3Tables, &sdk.ListTableBucketsInput{})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, b := range page.TableBuckets {
			if b.Type != types.TableBucketTypeAws {
				ids = append(ids, catalog.ID{Account: c.Scope.Account, Bucket: aws.ToString(b.Name)})
			}
		}
	}
	return ids, nil
}

// Tables lists the tables of one namespace, or of the whole bucket if namespace is empty.
func (m Buckets) Tables(ctx context.Context, id catalog.ID, namespace string) ([]tablestore.Ref, error) {
	return m.tables(ctx, id, namespace, math.MaxInt)
}

// HoldsTables reports whether Tables would find any, and stops at the first.
func (m Buckets) HoldsTables(ctx context.Context, id catalog.ID, namespace string) (bool, error) {
	tables, err := m.tables(ctx, id, namespace, 1)
	return len(tables) > 0, err
}

func (m Buckets) tables(ctx context.Context, id catalog.ID, namespace string, enough int) ([]tablestore.Ref, error) {
	input := &sdk.ListTablesInput{TableBucketARN: m.arn(id)}
	if namespace != "" {
		input.Namespace = &namespace
	}
	var tables []tablestore.Ref
	for pages := sdk.NewListTablesPaginator(m.S3Tables, input); pages.HasMorePages() && len(tables) < enough; {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, markNotFound(err)
		}
		for _, t := range page.Tables {
			tables = append(tables, tablestore.Ref{
				Table: catalog.Table{Catalog: id, Database: namespaceName(t.Namespace), Name: aws.ToString(t.Name)},
				ARN:   aws.ToString(t.TableARN),
			})
		}
	}
	return tables, nil
}
