package review

import (
	"cmp"
	"slices"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/planfile"
)

// followedArguments hold one name and nothing else. A plan does not show whether an expression adds to
// what it refers to, as a location or a document may.
var followedArguments = []string{
	"principal", "principals", "readers", "data_lake_principal_identifier", "ignore_principals", "admins", "read_only_admins",
	"role", "roles", "user", "users", "policy_arn", "managed_policy_arns", "permissions_boundary",
	"catalog", "catalog_id", "table_catalog_id", "database_name", "bucket", "table_bucket_arn",
}

// follow is a planfile.Follower for the ARNs and ids that are made of names.
func (t *translator) follow(argument string, r *planfile.Resource, attribute string) (string, bool) {
	if !slices.Contains(followedArguments, argument) {
		return "", false
	}
	known, done := t.followed[r]
	if !done {
		// Set first, so that references in a circle end.
		t.followed[r] = nil
		known = t.madeOfNames(r)
		t.followed[r] = known
	}
	value, ok := known[cmp.Or(attribute, "arn")]
	return value, ok
}

func (t *translator) madeOfNames(r *planfile.Resource) (known map[string]string) {
	var named struct{ Name, Path, Bucket string }
	if r.Mode != "managed" || t.mayBeElsewhere(r) || r.After(nil).Decode(&named) != nil || named.Name+named.Bucket == "" {
		return nil
	}
	bucket := catalog.ID{Account: t.scope.Account, Bucket: named.Name}
	switch r.Type {
	case "aws_iam_role", "lakehouse_service_role":
		known = map[string]string{"arn": t.iamARN("role", named.Path, named.Name), "id": named.Name}
	case "aws_iam_user":
		known = map[string]string{"arn": t.iamARN("user", named.Path, named.Name), "id": named.Name}
	case "aws_iam_policy":
		arn := t.iamARN("policy", named.Path, named.Name)
		known = map[string]string{"arn": arn, "id": arn}
	case "aws_s3_bucket":
		known = map[string]string{"arn": catalog.Location{Bucket: named.Bucket}.ARN(t.scope.Partition), "id": named.Bucket}
	case "aws_s3tables_table_bucket", "lakehouse_table_bucket":
		known = map[string]string{"arn": t.scope.BucketARN(bucket), "catalog": bucket.Path(), "catalog_id": bucket.Glue()}
	case "lakehouse_namespace", "lakehouse_table", "lakehouse_database":
		if name, err := t.tableNamed(tableName{Bucket: named.Bucket}); err == nil {
			known = map[string]string{"catalog": t.scope.Reported(name.Catalog)}
		}
	case "lakehouse_materialized_view":
		var placed struct{ Catalog string }
		if r.After(t.follow).Decode(&placed) == nil {
			known = map[string]string{"catalog": placed.Catalog}
		}
	case "aws_glue_catalog_database", "aws_glue_catalog_table":
		known = map[string]string{"catalog_id": t.scope.Account}
	}
	return known
}

func (t *translator) iamARN(kind, path, name string) string {
	return t.scope.IAMARN(kind + cmp.Or(path, "/") + name)
}
