package tables

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/gluetables"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/s3tables"
	"terraform-provider-lakehouse/internal/tablestore"
)

// The data source says the same of these attributes.
const (
	tableARNDescription     = "The table's ARN. That of an S3 table stays the same when the table is renamed or moved."
	tableCatalogDescription = "The table's catalog, for the `catalog` of other types: `s3tablescatalog/BUCKET`, " +
		"or the account's id for a table in a database."
	sparkNameDescription = "The table's name in the query of a materialized view: `glue_catalog.DATABASE.NAME`, " +
		"or `s3t_catalog.NAMESPACE.NAME` for a view in the same table bucket."
	uuidDescription         = "Iceberg's id of the table. A table that is dropped and made again has another."
	metadataFileDescription = "The table's current metadata file. Every commit by any engine changes it."
	fieldIDsDescription     = "The Iceberg id of every column and nested field, by full name: " +
		"`id`, `address.city`, `tags.element`, `prices.value`."
)

func tableAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"bucket": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Optional:            true,
				Validators:          tfkit.BucketValidators,
				MarkdownDescription: tfkit.BucketDescription + " Set this and `namespace`, or `database`.",
			},
			Same: func(ctx context.Context, call *tfkit.Call, before, after attr.Value) bool {
				return !before.IsNull() && !after.IsNull() && tfkit.SameBucket(ctx, call, before, after)
			},
			Replaces:        tfkit.If(staysInBuckets),
			UnknownReplaces: tfkit.If(hasNothingToLose),
		},
		"namespace": schema.StringAttribute{
			Optional:            true,
			Validators:          tfkit.Checked(catalog.CheckNamespaceName),
			MarkdownDescription: "The table's namespace. Changing it moves the table, with its data and ARN.",
		},
		"database": schema.StringAttribute{
			Optional:            true,
			Validators:          tfkit.GlueNameValidators,
			MarkdownDescription: "The table's database in the default catalog, in place of `bucket` and `namespace`. It cannot change.",
		},
		"location": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Optional:   true,
				Computed:   true,
				Validators: tfkit.Parsed(gluetables.ParseLocation),
				MarkdownDescription: "With `database`, the `s3://` folder of the table's files. By default it is the table's name " +
					"under the database's location. It cannot change, be a bucket's root, or overlap another table's.",
			},
			Same: tfkit.SameText(gluetables.SameLocation),
		},
		"name": schema.StringAttribute{
			Required: true,
			MarkdownDescription: "The table's name: lower-case letters, digits and underscores. " +
				"Changing it renames an S3 table, with its data and ARN. Glue cannot rename a table in a database.",
		},
		"columns": columnsAttribute(),
		"identifier_fields": tfkit.Argument{
			Attribute: schema.SetAttribute{
				Optional:    true,
				Computed:    true,
				ElementType: types.StringType,
				Validators:  []validator.Set{setvalidator.NoNullValues()},
				MarkdownDescription: "The full names of the required fields that identify a row, for engines that upsert. " +
					"Iceberg does not enforce that they are unique. If the configuration never set any, the table's are left alone.",
			},
			Owns: tfkit.Whole,
		},

		"renames": renamesAttribute(),
		"accept_exposure_to": lfschema.AcceptExposureAttribute(
			"while the table is renamed, moved or replaced, or a column is renamed"),
		"allow_column_drop": schema.SetAttribute{
			Optional:    true,
			ElementType: types.StringType,
			Validators:  []validator.Set{setvalidator.NoNullValues()},
			MarkdownDescription: "The full names of the columns and nested fields that may be dropped, with their data, " +
				"when `columns` lacks them. Taking out any other column fails at plan, and one that was added outside is kept.",
		},
		"partition_by": partitionTerms.argument("How new data is partitioned. Each entry is a column, `year(COLUMN)`, " +
			"`month(COLUMN)`, `day(COLUMN)`, `hour(COLUMN)`, `bucket(N, COLUMN)` or `truncate(N, COLUMN)`. " +
			"Spark's and Trino's spellings, such as `days(COLUMN)` and `bucket(COLUMN, N)`, mean the same. " +
			"Left out, the table is not partitioned."),
		"sort_by": sortTerms.argument("How new data is sorted. Each entry is a column or a transform, " +
			"then `asc` (the default) or `desc`, then `nulls first` (the default when ascending) or `nulls last`. " +
			"Left out, the table is not sorted."),
		"properties": tfkit.Argument{
			Attribute: schema.MapAttribute{
				Optional:    true,
				Computed:    true,
				ElementType: types.StringType,
				MarkdownDescription: "Iceberg table properties. Those that the configuration never set are left alone. " +
					"`format-version` chooses the table format, and can only go up.",
			},
			Owns: tfkit.ByKey,
		},
		"maintenance": maintenanceArgument(),
		"kms_key_arn": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Optional:   true,
				Computed:   true,
				Validators: tfkit.Checked(catalog.CheckKeyARN),
				MarkdownDescription: "The KMS key that encrypts an S3 table; its policy must allow " +
					"`maintenance.s3tables.amazonaws.com`. Left out, a new table takes its bucket's encryption " +
					"and an existing one keeps its own. Another key means a new table.",
			},
			Same:            tfkit.SameTrimmed,
			Replaces:        storageDiffers(func(s tablestore.Storage) string { return s.KMSKeyARN }),
			UnknownReplaces: tfkit.If(hasNothingToLose),
		},
		"storage_class": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Optional:   true,
				Computed:   true,
				Validators: tfkit.OneOf(s3tables.StorageClasses...),
				MarkdownDescription: "`" + strings.Join(s3tables.StorageClasses, "` or `") + "`, for an S3 table. " +
					"Left out, a new table takes its bucket's class and an existing one keeps its own. " +
					"Another class means a new table.",
			},
			Same:            tfkit.SameFolded,
			Replaces:        storageDiffers(func(s tablestore.Storage) string { return s.Class }),
			UnknownReplaces: tfkit.If(hasNothingToLose),
		},
		"tags": tfkit.Tags(),
		"deletion_protection": schema.BoolAttribute{
			Optional: true,
			Computed: true,
			Default:  booldefault.StaticBool(true),
			MarkdownDescription: "While true, the default, the table is neither destroyed nor replaced. " +
				"Setting it to false takes an apply of its own.",
		},
		"purge_on_destroy": schema.BoolAttribute{
			Optional: true,
			MarkdownDescription: "With `database`, whether destroy also deletes the `data/` and `metadata/` folders of `location`. " +
				"By default the files stay. It must be applied before the destroy.",
		},

		"uuid":               computedText(uuidDescription),
		"metadata_location":  computedText(metadataFileDescription),
		"maintenance_status": jobsAttribute(),
		"arn":                schema.StringAttribute{Computed: true, MarkdownDescription: tableARNDescription},
		"catalog":            schema.StringAttribute{Computed: true, MarkdownDescription: tableCatalogDescription},
		"spark_name":         schema.StringAttribute{Computed: true, MarkdownDescription: sparkNameDescription},
		"field_ids": schema.MapAttribute{
			Computed:            true,
			ElementType:         types.Int64Type,
			MarkdownDescription: fieldIDsDescription,
		},
		"tags_all": tfkit.TagsAll(),
	}
}

func optionalText(description string) schema.Attribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: description}
}

func columnsAttribute() schema.Attribute {
	attributes := map[string]schema.Attribute{
		"name": optionalText("Required. The column's name, in lower case."),
		"type": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Optional:   true,
				Validators: tfkit.Parsed(iceberg.ParseType),
				MarkdownDescription: "Required. An Iceberg type or its SQL spelling, such as `long`, `BIGINT`, " +
					"`decimal(10,2)`, `list<string>` or `struct<city: string not null, postcode: int comment 'five digits'>`.",
			},
			Same: tfkit.SameText(sameType),
		},
		"required": schema.BoolAttribute{
			Optional: true,
			Computed: true,
			Default:  booldefault.StaticBool(false),
			MarkdownDescription: "Whether every row must have a value; false by default. " +
				"A column can be required only from the table's creation on.",
		},
		"doc": optionalText("What the column means. Engines show it as the column's comment."),
	}
	return schema.ListNestedAttribute{
		Required:   true,
		Validators: []validator.List{listvalidator.NoNullValues()},
		MarkdownDescription: "The columns, in order. They can be added, reordered, renamed, documented, widened " +
			"and made optional in place, also inside structs, lists and maps.",
		NestedObject: schema.NestedAttributeObject{Validators: tfkit.ElementNeeds("name", "type"), Attributes: attributes},
	}
}

func renamesAttribute() schema.Attribute {
	return schema.ListNestedAttribute{
		Optional:   true,
		Validators: []validator.List{listvalidator.NoNullValues()},
		MarkdownDescription: "Columns and nested fields that keep their data under a new name. " +
			"An entry does nothing once the table has the new name, so it may stay.",
		NestedObject: schema.NestedAttributeObject{
			Validators: tfkit.ElementNeeds("from", "to"),
			Attributes: map[string]schema.Attribute{
				"from": optionalText("Required. The full name in the table, such as `address.zip`."),
				"to":   optionalText("Required. The full name in `columns`, such as `address.postcode`."),
			},
		},
	}
}

// validateTable checks what is wrong whatever the table looks like. The rest
// waits for the plan: under ignore_changes, the columns here are not the table's.
func validateTable(_ context.Context, report tfkit.Report, config tableModel) {
	validateKind(report, config)
	if tfkit.IsSet(config.Columns) {
		columns := columnsOf(config.Columns)
		names := make([]iceberg.Field, len(columns))
		for i, c := range columns {
			names[i].Name = c.Name.ValueString()
			if !tfkit.IsSet(c.Name) {
				names[i].Name = fmt.Sprintf("\x00unknown %d", i)
			}
		}
		reportProblems(report, tfkit.Report.Errorf, iceberg.CheckColumns(names))
	}
	for key, value := range tfkit.StringMap(config.Properties) {
		if err := iceberg.CheckProperty(key, value); err != nil {
			report.On("properties").Key(key).Error("Invalid table property", err)
		}
	}
	for key, element := range config.Properties.Elements() {
		value, _ := element.(types.String)
		if cure, inert := iceberg.InertProperty(key, value.ValueString(), !config.inDatabase()); inert && !value.IsNull() {
			report.On("properties").Key(key).Warnf("Property "+key+" has no effect",
				"This name belongs to an engine's DDL. The table stores it, and does not act on it. %s", cure)
		}
	}
	if _, set := tfkit.StringMap(config.Tags)[s3tables.ProtectionTag]; set {
		report.On("tags").Key(s3tables.ProtectionTag).Errorf("Invalid tag",
			"%q is the provider's own tag; set deletion_protection instead.", s3tables.ProtectionTag)
	}
}

// severity is Errorf or Warnf of [tfkit.Report].
type severity func(report tfkit.Report, summary, format string, args ...any)

// reportProblems reports each problem on its attribute.
func reportProblems(report tfkit.Report, say severity, problems iceberg.Problems) {
	for _, p := range problems {
		at := report.On(string(p.Part))
		switch {
		case p.Key != "":
			at = at.Key(p.Key)
		case p.Index != iceberg.Whole:
			at = at.Index(p.Index)
		}
		say(at, p.Summary, "%s", p.Detail)
	}
}
