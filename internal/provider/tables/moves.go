package tables

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/tablestore"
)

// awsState holds what the moves need from the states of hashicorp/aws. The
// refresh that follows a move reads the rest.
type awsState struct {
	ARN          string `json:"arn"`
	BucketARN    string `json:"table_bucket_arn"`
	Namespace    string `json:"namespace"`
	Name         string `json:"name"`
	Policy       string `json:"resource_policy"`
	ForceDestroy bool   `json:"force_destroy"`
}

// moveFrom moves one type of hashicorp/aws, whose state must name a table bucket.
func moveFrom[M any](sourceType string, convert func(awsState, catalog.Ref, *tfkit.Moved[M])) []tfkit.Mover[M] {
	return []tfkit.Mover[M]{tfkit.MoveFrom(func(_ context.Context, source awsState, to *tfkit.Moved[M]) error {
		bucket, err := catalog.ParseBucket(cmp.Or(source.BucketARN, source.ARN))
		if err == nil {
			convert(source, bucket, to)
		}
		return err
	}, sourceType)}
}

func moveBucket(source awsState, _ catalog.Ref, to *tfkit.Moved[bucketModel]) {
	to.State.Name, to.State.ARN = types.StringValue(source.Name), types.StringValue(source.ARN)
	to.State.ForceDestroy = types.BoolValue(source.ForceDestroy)
}

func moveNamespace(source awsState, _ catalog.Ref, to *tfkit.Moved[namespaceModel]) {
	to.State.Bucket, to.State.Name = types.StringValue(source.BucketARN), types.StringValue(source.Namespace)
}

// moveTable leaves out the schema in the source's state, which is the one that the table was created with.
func moveTable(source awsState, bucket catalog.Ref, to *tfkit.Moved[tableModel]) {
	table := catalog.Table{Database: source.Namespace, Name: source.Name}
	to.State = unreadTable(to.State, source.BucketARN, tablestore.Ref{Table: table, ARN: source.ARN})
	to.Identity = to.State.identity(types.StringValue(bucket.Bucket))
}

func moveGlueTable(source tfkit.GlueObject, to *tfkit.Moved[tableModel]) {
	to.State = unreadTable(to.State, "", tablestore.Ref{Table: catalog.Table{Database: source.Database, Name: source.Name}})
	to.Identity = to.State.identity(to.State.Bucket)
}

func moveDatabase(source tfkit.GlueObject, to *tfkit.Moved[databaseModel]) {
	to.State.Name = types.StringValue(source.Name)
	to.Identity = tfkit.Identity{"name": to.State.Name}
}

func moveBucketPolicy(source awsState, _ catalog.Ref, to *tfkit.Moved[bucketPolicyModel]) {
	to.State.Bucket, to.State.Policy = types.StringValue(source.BucketARN), types.StringValue(source.Policy)
}

func moveTablePolicy(source awsState, _ catalog.Ref, to *tfkit.Moved[tablePolicyModel]) {
	to.State.Bucket, to.State.Policy = types.StringValue(source.BucketARN), types.StringValue(source.Policy)
	to.State.Namespace, to.State.Table = types.StringValue(source.Namespace), types.StringValue(source.Name)
}
