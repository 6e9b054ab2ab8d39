package tables

import (
	"cmp"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/gluetables"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/tablestore"
)

// tableFields are the attributes that the resource and the data source share.
type tableFields struct {
	Bucket       types.String `tfsdk:"bucket"`
	Namespace    types.String `tfsdk:"namespace"`
	Database     types.String `tfsdk:"database"`
	Name         types.String `tfsdk:"name"`
	Location     types.String `tfsdk:"location"`
	Columns      types.List   `tfsdk:"columns"`
	Identifiers  types.Set    `tfsdk:"identifier_fields"`
	PartitionBy  types.List   `tfsdk:"partition_by"`
	SortBy       types.List   `tfsdk:"sort_by"`
	Properties   types.Map    `tfsdk:"properties"`
	Maintenance  types.Object `tfsdk:"maintenance"`
	KMSKeyARN    types.String `tfsdk:"kms_key_arn"`
	StorageClass types.String `tfsdk:"storage_class"`
	Tags         types.Map    `tfsdk:"tags"`
	ARN          types.String `tfsdk:"arn"`
	Catalog      types.String `tfsdk:"catalog"`
	SparkName    types.String `tfsdk:"spark_name"`
	FieldIDs     types.Map    `tfsdk:"field_ids"`
	UUID         types.String `tfsdk:"uuid"`
	MetadataFile types.String `tfsdk:"metadata_location"`
	Jobs         types.Map    `tfsdk:"maintenance_status"`
}

type tableModel struct {
	tableFields
	Renames            types.List `tfsdk:"renames"`
	AllowColumnDrop    types.Set  `tfsdk:"allow_column_drop"`
	AcceptExposureTo   types.Set  `tfsdk:"accept_exposure_to"`
	DeletionProtection types.Bool `tfsdk:"deletion_protection"`
	PurgeOnDestroy     types.Bool `tfsdk:"purge_on_destroy"`
	TagsAll            types.Map  `tfsdk:"tags_all"`
}

// knownAfterApply stands in for a doc or a property's value that is unknown, on which no check depends.
const knownAfterApply = "(known after apply)"

// unreadTable fills a blank model for a table that is known only by name or
// ARN. bucket is empty for one in a database. Its null columns tell a refresh to take everything from AWS.
func unreadTable(m tableModel, bucket string, ref tablestore.Ref) tableModel {
	m.Bucket, m.ARN = tfkit.StringOrNull(bucket), tfkit.StringOrNull(ref.ARN)
	*m.parent(), m.Name = tfkit.StringOrNull(ref.Database), tfkit.StringOrNull(ref.Name)
	m.DeletionProtection = types.BoolValue(true)
	return m
}

// inDatabase tells a table of the default catalog from an S3 table.
func (m *tableFields) inDatabase() bool { return m.Bucket.IsNull() || tfkit.IsSet(m.Database) }

// parent is the table's database or namespace.
func (m *tableFields) parent() *types.String {
	if m.inDatabase() {
		return &m.Database
	}
	return &m.Namespace
}

func (m *tableFields) nameIsKnown() bool {
	return tfkit.Known(m.Bucket, m.Namespace, m.Database, m.Name)
}

func (m *tableFields) identity(bucket types.String) tfkit.Identity {
	return tfkit.Identity{"bucket": bucket, "namespace": m.Namespace, "database": m.Database, "name": m.Name}
}

// ref resolves the table that m names, or reports its bucket as invalid.
func (m *tableFields) ref(call *tfkit.Call) tablestore.Ref {
	table := catalog.Table{Catalog: call.Scope().Default(), Database: m.parent().ValueString(), Name: m.Name.ValueString()}
	if !m.inDatabase() {
		table.Catalog = call.Bucket(m.Bucket)
	}
	return tablestore.Ref{Table: table, ARN: m.ARN.ValueString(), UUID: m.UUID.ValueString()}
}

// label names the table in a message that may come before AWS is asked anything.
func (m *tableFields) label() string { return m.parent().ValueString() + "." + m.Name.ValueString() }

func (m *tableFields) storage() tablestore.Storage {
	return tablestore.Storage{KMSKeyARN: tfkit.Trimmed(m.KMSKeyARN), Class: strings.ToUpper(m.StorageClass.ValueString())}
}

// setPlace records where the table is.
func (m *tableFields) setPlace(scope catalog.Scope, ref tablestore.Ref) {
	*m.parent(), m.Name, m.ARN = types.StringValue(ref.Database), types.StringValue(ref.Name), types.StringValue(ref.ARN)
	m.Catalog = types.StringValue(cmp.Or(scope.Short(ref.Catalog), scope.Account))
	m.SparkName = types.StringValue(ref.SparkName())
}

// setFiles records which table this is, and where its files are.
func (m *tableFields) setFiles(metadata *iceberg.Metadata) {
	metadata = cmp.Or(metadata, &iceberg.Metadata{})
	m.UUID, m.MetadataFile = tfkit.StringOrNull(metadata.UUID), tfkit.StringOrNull(metadata.File)
	if m.inDatabase() {
		m.Location = tfkit.RefreshText(m.Location, metadata.Location, gluetables.SameLocation)
	} else {
		m.Location = types.StringNull()
	}
}

// setShape records a table's columns, partitioning and order. A value that still
// means the same is left as it is, which keeps its spelling and spares a wide table the rebuilding.
func (m *tableFields) setShape(metadata *iceberg.Metadata) {
	if metadata == nil {
		metadata = &iceberg.Metadata{}
	}
	fields := metadata.Schema().Fields
	m.Columns = refreshColumns(m.Columns, fields)
	m.FieldIDs = refreshFieldIDs(m.FieldIDs, fields)
	if tfkit.IsSet(m.Identifiers) {
		m.Identifiers = tfkit.SetValue(metadata.IdentifierFields())
	}
	m.PartitionBy = partitionTerms.refresh(m.PartitionBy, metadata.PartitionBy())
	m.SortBy = sortTerms.refresh(m.SortBy, metadata.SortBy())
}

// setSettings records all of a table's settings, also those that no configuration declares.
func (m *tableFields) setSettings(table *tablestore.Table) {
	m.KMSKeyARN, m.StorageClass = tfkit.StringOrNull(table.Storage.KMSKeyARN), tfkit.StringOrNull(table.Storage.Class)
	m.Maintenance = maintenanceValue(table.Maintenance)
	if table.Metadata != nil && m.Identifiers.IsNull() {
		m.Identifiers = tfkit.SetOrNull(table.Metadata.IdentifierFields())
	}
}

// definition is what a plan asks of the table's Iceberg metadata. It reports
// false if something that decides the outcome is unknown. state is nil for a new table.
// identified says whether the configuration sets identifier_fields, where m may hold those of an import.
func (m *tableModel) definition(
	call *tfkit.Call, state *tableModel, record tablestore.Record, identified bool,
) (d iceberg.Definition, known bool) {
	var columnsKnown, partitionKnown, sortKnown bool
	d.Columns, columnsKnown = fieldsOf(m.Columns)
	d.PartitionBy, partitionKnown = partitionTerms.of(m.PartitionBy)
	d.SortBy, sortKnown = sortTerms.of(m.SortBy)
	d.Renames, d.AllowDrop = renamesOf(m.Renames), tfkit.Strings(m.AllowColumnDrop)
	d.Properties = propertiesOf(m.Properties)
	if identified || len(call.Owned("identifier_fields")) > 0 {
		d.IdentifierFields = append([]string{}, tfkit.Strings(m.Identifiers)...)
	}
	if state != nil {
		d.Properties, d.RemoveProperties = tfkit.EntryChanges(
			tfkit.StringMap(state.Properties), d.Properties, call.Owned("properties"))
		d = record.Narrow(d, renamesOf(state.Renames), tablestore.EditedParts{
			Columns:          !m.Columns.Equal(state.Columns),
			IdentifierFields: !m.Identifiers.Equal(state.Identifiers),
			PartitionBy:      !partitionTerms.same(state.PartitionBy, m.PartitionBy),
			SortBy:           !sortTerms.same(state.SortBy, m.SortBy),
		})
	}
	version := m.Properties.Elements()[iceberg.FormatVersionProperty]
	return d, tfkit.Known(m.Identifiers) && !m.Properties.IsUnknown() && (version == nil || !version.IsUnknown()) &&
		(d.Columns == nil || columnsKnown && tfkit.Known(m.Renames, m.AllowColumnDrop)) &&
		(d.PartitionBy == nil || partitionKnown) &&
		(d.SortBy == nil || sortKnown)
}

// propertiesOf returns the properties that are not null, with a stand-in for each unknown value.
func propertiesOf(properties types.Map) map[string]string {
	declared := tfkit.StringMap(properties)
	for key, value := range properties.Elements() {
		if value.IsUnknown() {
			declared[key] = knownAfterApply
		}
	}
	return declared
}

// renamesOf opens a list of renames. Unknown names come out empty.
func renamesOf(list types.List) []iceberg.Rename {
	var renames []iceberg.Rename
	for _, element := range list.Elements() {
		object, _ := element.(types.Object)
		from, _ := object.Attributes()["from"].(types.String)
		to, _ := object.Attributes()["to"].(types.String)
		renames = append(renames, iceberg.Rename{From: from.ValueString(), To: to.ValueString()})
	}
	return renames
}
