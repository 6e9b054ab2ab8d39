package iam

import (
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/provider/tfkit"
)

const (
	useCatalog = "write `catalog`, which takes `s3tablescatalog/BUCKET` or a table bucket's ARN"
	useTables  = "write `tables = [NAME]`"
	useEntries = "write `database`, in one entry for each"
	useNames   = "write `catalog`, `database` and `tables` in the entry itself"
	useGrant   = "IAM allows only whole tables. Set `access_mode = \"lake_formation\"`, " +
		"and limit columns and rows with `lakehouse_lf_grant`"
)

// misnamedInAllow has the keys without which an entry would allow more than it seems to.
var misnamedInAllow = tfkit.MisnamedKeys{
	// These are arguments of this provider's other types.
	{Key: "bucket", For: []string{"catalog"}, Advice: useCatalog},
	{Key: "namespace", For: []string{"database"}},
	{Key: "table", For: []string{"tables"}, Advice: useTables},
	{Key: "name", For: []string{"tables", "database", "catalog"}, Advice: "write `database` or `tables`, whichever it names"},
	{Key: "target", Type: types.MapType{ElemType: types.StringType}, Advice: useNames},
	{Key: "columns", Type: tfkit.StringListType, Advice: useGrant},
	{Key: "excluded_columns", Type: tfkit.StringListType, Advice: useGrant},
	{Key: "data_filter", Advice: useGrant},
	{Key: "row_filter", Advice: useGrant},
	{Key: "owner_catalog", For: []string{"catalog"}},

	// These follow the plural of tables.
	{Key: "databases", Type: tfkit.StringListType, For: []string{"database"}, Advice: useEntries},
	{Key: "namespaces", Type: tfkit.StringListType, For: []string{"database"}, Advice: useEntries},

	// These are hashicorp/aws's.
	{Key: "catalog_id", For: []string{"catalog"}},
	{Key: "table_bucket_arn", For: []string{"catalog"}, Advice: useCatalog},
	{Key: "database_name", For: []string{"database"}},
	{Key: "table_name", For: []string{"tables"}, Advice: useTables},
	{Key: "column_names", Type: tfkit.StringListType, Advice: useGrant},
	{Key: "excluded_column_names", Type: tfkit.StringListType, Advice: useGrant},
	{Key: "resources", Type: tfkit.StringListType, Advice: useNames},
}
