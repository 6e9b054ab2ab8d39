package tables

import (
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/s3tables"
)

// bucketName is a valid bucket argument as an identity spells it.
func bucketName(call *tfkit.Call, bucket types.String) types.String {
	return types.StringValue(s3tables.BucketName(call.Scope(), call.Bucket(bucket)))
}

// homeInBucket is what the ARN of something in a bucket tells of its resource's home.
// A bucket argument that names an account may name another than the provider's.
func homeInBucket(bucket, arn types.String) tfkit.Home {
	home := tfkit.HomeOf(arn)
	if ref, _ := catalog.ParseBucket(bucket.ValueString()); ref.Account != "" {
		home.Account = ""
	}
	return home
}

// parseImportID reads an id that has one of the given numbers of names after the bucket.
func parseImportID(report tfkit.Report, id, form string, counts ...int) (bucket types.String, names []string) {
	// Where no names can follow, the slash of "s3tablescatalog/BUCKET" belongs to the bucket.
	if _, err := catalog.ParseBucket(id); err == nil && slices.Max(counts) == 0 {
		return types.StringValue(id), nil
	}
	text, names, err := s3tables.ParseID(id)
	if err == nil && !slices.Contains(counts, len(names)) {
		err = fmt.Errorf("%q has the wrong number of parts", id)
	}
	if err != nil {
		report.Error("Invalid import id", err, "Write "+form+", with the table bucket's name or ARN.")
	}
	return types.StringValue(text), names
}
