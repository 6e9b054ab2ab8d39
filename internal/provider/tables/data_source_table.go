package tables

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/tablestore"
)

func tableDataSource() tfkit.DataSource[tableFields] {
	attributes := map[string]schema.Attribute{
		"bucket": schema.StringAttribute{
			Optional:            true,
			Validators:          tfkit.BucketValidators,
			MarkdownDescription: tfkit.BucketDescription + " Set this and `namespace`, or `database`.",
		},
		"namespace": schema.StringAttribute{
			Optional:            true,
			Validators:          tfkit.Checked(catalog.CheckExistingName),
			MarkdownDescription: "The table's namespace.",
		},
		"database": schema.StringAttribute{
			Optional:            true,
			Validators:          tfkit.GlueNameValidators,
			MarkdownDescription: "The table's database in the default catalog.",
		},
		"name": requiredText("The table's name.", tfkit.Checked(catalog.CheckExistingName)),

		"columns": schema.ListNestedAttribute{
			Computed: true,
			MarkdownDescription: "The columns, in order, in the form that the resource takes. " +
				"A table that was created without a schema has none.",
			NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
				"name":     computedText("The column's name."),
				"type":     computedText("The column's type, in Iceberg's spelling."),
				"required": computedFlag("Whether every row must have a value."),
				"doc":      computedText("The column's comment, if it has one."),
			}},
		},
		"identifier_fields": schema.SetAttribute{
			Computed:            true,
			ElementType:         types.StringType,
			MarkdownDescription: "The fields that identify a row.",
		},
		"location":           computedText("The folder of the files of a table in a database."),
		"uuid":               computedText(uuidDescription),
		"metadata_location":  computedText(metadataFileDescription),
		"maintenance_status": jobsAttribute(),
		"partition_by":       computedTexts("How new data is partitioned."),
		"sort_by":            computedTexts("How new data is sorted."),
		"properties":         computedMap(types.StringType, "All of the table's Iceberg properties, and its `format-version`."),
		"maintenance": computedGroup("The upkeep that AWS runs by itself. Null for a table in a database without optimizers.", map[string]schema.Attribute{
			"role_arn": computedText("The role that Glue's optimizers run as."),
			"orphan_files": computedGroup("The deletion of files that no snapshot refers to, in a database.", map[string]schema.Attribute{
				"enabled":      computedFlag("Whether they are deleted."),
				"min_age_days": computedNumber("How old such a file must be."),
			}),
			"compaction": computedGroup("Merging of small files.", map[string]schema.Attribute{
				"enabled":             computedFlag("Whether compaction runs."),
				"target_file_size_mb": computedNumber("The size of merged files."),
				"strategy":            computedText("How files are merged."),
			}),
			"snapshots": computedGroup("Expiry of old snapshots.", map[string]schema.Attribute{
				"enabled":       computedFlag("Whether snapshots expire."),
				"min_to_keep":   computedNumber("How many snapshots stay, however old."),
				"max_age_hours": computedNumber("The age at which the others expire."),
			}),
		}),
		"kms_key_arn":   computedText("The KMS key that encrypts the table, or null if S3 manages the keys."),
		"storage_class": computedText("The table's storage class."),
		"tags":          computedMap(types.StringType, "All of the table's tags."),
		"arn":           computedText(tableARNDescription),
		"catalog":       computedText(tableCatalogDescription),
		"spark_name":    computedText(sparkNameDescription),
		"field_ids":     computedMap(types.Int64Type, fieldIDsDescription),
	}
	return tfkit.DataSource[tableFields]{
		Name: "lakehouse_table",
		Schema: schema.Schema{
			MarkdownDescription: "Looks up an Iceberg table, in a table bucket or a database, with the schema that engines see now.",
			Attributes:          attributes,
		},
		Validate: func(_ context.Context, report tfkit.Report, config tableFields) { validatePlace(report, config) },
		Read:     lookUpTable,
	}
}

func lookUpTable(ctx context.Context, call *tfkit.Call, m *tableFields) {
	ref := m.ref(call)
	if call.Failed() {
		return
	}
	everything := tablestore.Parts{Tags: true, Maintenance: true, Storage: true}
	switch table, err := call.AWS.Tables.Of(ref.Table).Read(ctx, ref, nil, everything); {
	case errors.Is(err, fault.ErrNotFound):
		call.Error("Table not found", err,
			"Check the table's name and place. If this configuration creates the table, name it in depends_on.")
	case err != nil:
		call.Error("Cannot read the table", err, tableCure(err)...)
	default:
		// Empty lists are easier to use in expressions than nulls.
		m.PartitionBy, m.SortBy = tfkit.ListValue([]string{}), tfkit.ListValue([]string{})
		m.Identifiers, m.Jobs = tfkit.SetValue([]string{}), jobsValue(table.Jobs)
		m.setFiles(table.Metadata)
		m.setPlace(call.Scope(), table.Ref)
		m.setShape(table.Metadata)
		m.setSettings(table)
		m.Maintenance = maintenanceObject(maintenanceTypes, table.Maintenance)
		m.Properties, m.Tags = tfkit.MapValue(table.Properties()), tfkit.MapValue(call.Provider.IgnoredTags.Without(table.Tags))
	}
}
