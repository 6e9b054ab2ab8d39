package tables

import (
	"context"
	"errors"
	"iter"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	listschema "github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/tablestore"
)

type tableQuery struct {
	Bucket    types.String `tfsdk:"bucket"`
	Namespace types.String `tfsdk:"namespace"`
	Database  types.String `tfsdk:"database"`
}

func tableList() tfkit.List[tableQuery, tableModel] {
	return tfkit.List[tableQuery, tableModel]{
		Resource: tableResource(),
		Description: "Finds Iceberg tables, in table buckets and in the default catalog. " +
			"Materialized views, replicas and the tables that AWS manages are left out.",
		Attributes: map[string]listschema.Attribute{
			"bucket": listschema.StringAttribute{
				Optional:            true,
				Validators:          tfkit.BucketValidators,
				MarkdownDescription: tfkit.BucketDescription + " Left out, every table bucket of the account.",
			},
			"namespace": listschema.StringAttribute{
				Optional:            true,
				Validators:          tfkit.Checked(catalog.CheckExistingName),
				MarkdownDescription: "Only the tables of this namespace.",
			},
			"database": listschema.StringAttribute{
				Optional:            true,
				Validators:          append(tfkit.GlueNameValidators, stringvalidator.ConflictsWith(path.MatchRoot("bucket"), path.MatchRoot("namespace"))),
				MarkdownDescription: "Only the tables of this database of the default catalog.",
			},
		},
		Find: findTables,
	}
}

func findTables(ctx context.Context, q *tfkit.Query[tableModel], config tableQuery) {
	var bucket catalog.ID
	if tfkit.IsSet(config.Bucket) {
		bucket = q.Bucket(config.Bucket)
	}
	if q.Failed() {
		return
	}
	if config.Database.IsNull() && !emitTables(ctx, q, q.AWS.S3Tables.List(ctx, bucket, config.Namespace.ValueString()), false) {
		return
	}
	if config.Bucket.IsNull() && config.Namespace.IsNull() {
		// A list of everything also serves a caller who has only S3 Tables.
		emitTables(ctx, q, q.AWS.GlueTables.List(ctx, config.Database.ValueString()), config.Database.IsNull())
	}
}

// emitTables reports whether more are wanted.
func emitTables(ctx context.Context, q *tfkit.Query[tableModel], tables iter.Seq2[tablestore.Ref, error], mayBeDenied bool) bool {
	for ref, err := range tables {
		m := foundTable(q.Scope(), q.Blank, ref)
		if err == nil && q.WholeState {
			_, err = m.refresh(ctx, q.Call, ref, nil)
			if errors.Is(err, fault.ErrNotFound) {
				continue
			}
		}
		switch {
		case mayBeDenied && fault.AccessDenied(err):
			q.Warn("Tables of the default catalog are left out", err,
				"To list them too, allow the caller glue:GetDatabases and glue:GetTables.")
		case err != nil:
			q.Error("Cannot list tables", err, tableCure(err)...)
			return false
		case !q.Emit(tableID(q.Scope(), ref.Table), m):
			return false
		}
	}
	return true
}
