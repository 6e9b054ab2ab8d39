package s3tables

import (
	"context"
	"errors"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/tablestore"
)

// ErrChanged means that someone else changed the object after it was last read.
var ErrChanged = errors.New("changed by someone else since the plan was made")

// BucketOrTable is the bucket or table that a policy or replication belongs to.
type BucketOrTable struct {
	Bucket catalog.ID
	// Namespace and Table are empty for the bucket itself.
	Namespace, Table string
	// ARN is set by Locate.
	ARN string
}

// IsTable reports whether it is a table.
func (s BucketOrTable) IsTable() bool { return s.Table != "" }

func (s BucketOrTable) String() string {
	if s.IsTable() {
		return "table " + s.Bucket.Bucket + "/" + s.Namespace + "/" + s.Table
	}
	return "table bucket " + s.Bucket.Bucket
}

// Locate completes a bucket or table. A table with an ARN is found by that, since it
// keeps its ARN, policy and replication through a rename; one without is found
// by name. A bucket is not looked up.
func (m Buckets) Locate(ctx context.Context, s BucketOrTable) (BucketOrTable, error) {
	if !s.IsTable() {
		s.ARN = *m.arn(s.Bucket)
		return s, nil
	}
	table := catalog.Table{Catalog: s.Bucket, Database: s.Namespace, Name: s.Table}
	at, err := getTable(ctx, m.Clients, tablestore.Ref{Table: table, ARN: s.ARN})
	if err != nil {
		return s, markNotFound(err)
	}
	return BucketOrTable{Bucket: s.Bucket, Namespace: at.Database, Table: at.Name, ARN: at.ARN}, nil
}

// move gives a policy or replication to a bucket or table, which it locates and
// returns. If that is another than from, it then takes the known one off from.
func move[V any](
	ctx context.Context, m Buckets, from, to BucketOrTable, known, want V,
	set func(ctx context.Context, on BucketOrTable, known, want V) error,
	remove func(ctx context.Context, from BucketOrTable, known V) error,
) (BucketOrTable, error) {
	to, err := m.Locate(ctx, to)
	if err != nil {
		return to, err
	}
	if to.ARN == from.ARN || !to.IsTable() && !from.IsTable() && to.Bucket == from.Bucket {
		return to, set(ctx, to, known, want)
	}
	// Naming the new value as the known one lets a rerun pass over its own earlier write.
	switch err := set(ctx, to, want, want); {
	case errors.Is(err, ErrChanged):
		return to, fault.ErrExists
	case err != nil:
		return to, err
	}
	return to, remove(ctx, from, known)
}
