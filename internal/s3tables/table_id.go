package s3tables

import (
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/tablestore"
)

// BucketName is the shortest text that means the table bucket id in scope.
func BucketName(scope catalog.Scope, id catalog.ID) string {
	if id.Account == scope.Account {
		return id.Bucket
	}
	return scope.BucketARN(id)
}

// BucketARNOf is the ARN of the bucket in a table's ARN.
func BucketARNOf(tableARN string) string {
	return tableARN[:max(0, strings.LastIndex(tableARN, "/table/"))]
}

// ImportID is the id that ParseImportID reads as t.
func ImportID(scope catalog.Scope, t catalog.Table) string {
	return BucketName(scope, t.Catalog) + "/" + t.Database + "/" + t.Name
}

// ParseImportID reads BUCKET/NAMESPACE/TABLE, where BUCKET is a name or an ARN;
// the same with semicolons, as hashicorp/aws writes it; or a table's ARN.
func ParseImportID(scope catalog.Scope, id string) (tablestore.Ref, error) {
	text := strings.TrimRight(catalog.Trim(id), "/")
	separator := "/"
	if strings.Contains(text, ";") {
		separator = ";"
	}
	parts := strings.Split(text, separator)
	n := len(parts)
	if n < 3 {
		return tablestore.Ref{}, fmt.Errorf("%q is not a table's id; write BUCKET/NAMESPACE/TABLE, or the table's ARN", id)
	}
	bucket, err := scope.Bucket(strings.Join(parts[:n-2], separator))
	if err != nil {
		return tablestore.Ref{}, fmt.Errorf("%q is not BUCKET/NAMESPACE/TABLE or a table's ARN: %w", id, err)
	}
	// The UUID in an ARN has hyphens, which no table's name has.
	if arn.IsARN(text) && separator == "/" && parts[n-2] == "table" && strings.Contains(parts[n-1], "-") {
		return tablestore.Ref{Table: catalog.Table{Catalog: bucket}, ARN: text}, nil
	}
	t := catalog.Table{Catalog: bucket, Database: parts[n-2], Name: parts[n-1]}
	if err := catalog.CheckExistingName(t.Database); err != nil {
		return tablestore.Ref{}, err
	}
	return tablestore.Ref{Table: t}, catalog.CheckExistingName(t.Name)
}
