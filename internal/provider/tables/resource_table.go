package tables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/s3tables"
	"terraform-provider-lakehouse/internal/tablestore"
)

const tableTimeout = 10 * time.Minute

const recordKey tfkit.Private[tablestore.Record] = "table"

// releasedRecord is the part of the record in which the first release kept the owned keys.
type releasedRecord struct {
	Owned tfkit.Ownership `json:"owned"`
}

func tableResource() tfkit.Resource[tableModel] {
	return tfkit.Resource[tableModel]{
		Name: "lakehouse_table",
		Description: "An Iceberg table, in an S3 table bucket or in a database of the default Glue catalog. " +
			"Its schema, partitioning, sort order and properties all change in place.",
		Attributes: tableAttributes(),
		Timeouts:   tfkit.Timeouts{Create: tableTimeout, Read: tableTimeout, Update: tableTimeout, Delete: tableTimeout},
		Identity: &tfkit.IdentitySpec[tableModel]{
			Attributes: map[string]identityschema.Attribute{
				"bucket":    tfkit.OptionalID("The table bucket's name, or its ARN if it is another account's."),
				"namespace": tfkit.OptionalID("The table's namespace."),
				"database":  tfkit.OptionalID("The table's database, in place of a bucket and a namespace."),
				"name":      tfkit.RequiredID("The table's name."),
			},
			Mutable: true,
			Of: func(call *tfkit.Call, m tableModel) tfkit.Identity {
				if m.inDatabase() {
					return m.identity(m.Bucket)
				}
				return m.identity(bucketName(call, m.Bucket))
			},
			ImportID: func(id tfkit.Identity) string {
				if id.Text("bucket") == "" {
					return id.Text("database") + "." + id.Text("name")
				}
				return id.Text("bucket") + ";" + id.Text("namespace") + ";" + id.Text("name")
			},
		},
		Describe: func(m tableModel) string { return "table " + m.label() },
		Validate: validateTable,
		Plan:     planTable,
		Create:   createTable,
		Read:     readTable,
		Update:   taggingProtection(updateTable),
		Delete:   unlessProtected(deleteTable),
		Import:   importTable,
		Moves:    append(moveFrom("aws_s3tables_table", moveTable), tfkit.MoveFromGlue("aws_glue_catalog_table", moveGlueTable)...),

		UntaggedWith: "database",
		ReleasedHome: func(m tableModel) tfkit.Home { return homeInBucket(m.Bucket, m.ARN) },
		ReleasedOwnership: func(ctx context.Context, call *tfkit.Call) tfkit.Ownership {
			return tfkit.Private[releasedRecord](recordKey).Get(ctx, call).Owned
		},
	}
}

// saveTable saves a state, and the record that goes with it unless that is the one stored.
func saveTable(ctx context.Context, op *tfkit.Operation[tableModel], m tableModel, stored, record tablestore.Record) {
	op.Save(m)
	record = record.Trimmed(slices.AppendSeq(slices.Clone(op.Owned("properties")), maps.Keys(m.Properties.Elements())))
	if !record.Equal(stored) {
		recordKey.Set(ctx, op.Call, record)
	}
}

func createTable(ctx context.Context, op *tfkit.Operation[tableModel]) {
	m := op.Plan
	ref := m.ref(op.Call)
	if op.Failed() {
		return
	}
	var none tablestore.Record
	shape, _ := m.definition(op.Call, nil, none, !m.Identifiers.IsNull())
	location, _ := catalog.ParseLocation(m.Location.ValueString())
	table, err := op.AWS.Tables.Of(ref.Table).Create(ctx, tablestore.NewTable{
		Location:    location,
		Table:       ref.Table,
		Shape:       shape,
		Maintenance: maintenanceOf(m.Maintenance),
		Storage:     m.storage(),
		Tags:        tfkit.StringMap(m.TagsAll),
		Protected:   m.DeletionProtection.ValueBool(),
	})
	switch {
	case errors.Is(err, fault.ErrExists):
		op.AlreadyExists(fmt.Sprintf("Table %q", ref.Table), tableID(op.Scope(), ref.Table))
		return
	case table == nil:
		op.Error("Cannot create the table", err, tableCure(err)...)
		warnOfLostPredecessor(op.Call, ref.Table, op.AWS.Handover.Tables.Take(ref.Table))
		return
	case err != nil:
		// An error would taint the table, and deletion_protection would then refuse its replacement for ever.
		op.About(m.label()).Warn("Table created, but not finished", err, "The table is in the state. Apply again to finish it.")
	}

	if !takeOverGovernance(ctx, op.Call, table.Ref, shape) {
		return
	}
	warnIfUntagged(op.About(m.label()), table.Untagged)
	m.setPlace(op.Scope(), table.Ref)
	m.setFiles(table.Metadata)
	m.fillJobs(ctx, op.Call, table)
	m.FieldIDs = fillFieldIDs(m.FieldIDs, table.Metadata)
	if m.KMSKeyARN.IsUnknown() {
		m.KMSKeyARN = tfkit.StringOrNull(table.Storage.KMSKeyARN)
	}
	if m.StorageClass.IsUnknown() {
		m.StorageClass = tfkit.StringOrNull(table.Storage.Class)
	}
	saveTable(ctx, op, m, none, none.Observe(table.Metadata))
}

func readTable(ctx context.Context, op *tfkit.Operation[tableModel]) {
	m, record := op.State, recordKey.Get(ctx, op.Call)
	ref := m.ref(op.Call)
	if op.Failed() {
		return
	}
	switch metadata, err := m.refresh(ctx, op.Call, ref, record.Metadata); {
	case errors.Is(err, fault.ErrNotFound):
		op.Remove()
	case err != nil:
		op.Error("Cannot read the table", err, tableCure(err)...)
	default:
		saveTable(ctx, op, m, record, record.Observe(metadata))
	}
}

// refresh brings m up to date. It asks only about what m holds, unless m has never been read.
func (m *tableModel) refresh(
	ctx context.Context, call *tfkit.Call, ref tablestore.Ref, seen *iceberg.Metadata,
) (*iceberg.Metadata, error) {
	unread, maintenance := m.Columns.IsNull(), maintenanceOf(m.Maintenance)
	table, err := call.AWS.Tables.Of(ref.Table).Read(ctx, ref, seen, tablestore.Parts{
		Tags:        unread || len(m.TagsAll.Elements()) > 0,
		Maintenance: unread || len(maintenance) > 0,
		Storage:     unread,
		Declared:    maintenance,
	})
	if err != nil {
		return nil, err
	}
	m.setPlace(call.Scope(), table.Ref)
	m.setShape(table.Metadata)
	m.setFiles(table.Metadata)
	m.Jobs = jobsValue(table.Jobs)
	properties := table.Properties()
	if unread {
		// An imported, moved or listed table shows all of its settings, and owns none yet.
		m.setSettings(table)
		maps.DeleteFunc(properties, func(key, value string) bool { return iceberg.CheckProperty(key, value) != nil })
		m.Properties = tfkit.MapOrNull(properties)
		m.Tags, m.TagsAll = call.Provider.ImportedTags(table.Tags)
		return table.Metadata, nil
	}
	m.Properties = tfkit.RefreshEntries(m.Properties, properties)
	m.Tags, m.TagsAll = tfkit.RefreshEntries(m.Tags, table.Tags), tfkit.RefreshEntries(m.TagsAll, table.Tags)
	actual := tablestore.Maintenance{}
	for key := range maintenance {
		actual[key] = table.Maintenance[key]
	}
	if !maps.Equal(actual, maintenance) {
		m.Maintenance = maintenanceValue(actual)
	}
	return table.Metadata, nil
}

func updateTable(ctx context.Context, op *tfkit.Operation[tableModel]) {
	m, stored := op.Plan, recordKey.Get(ctx, op.Call)
	ref := op.State.ref(op.Call)
	if op.Failed() {
		return
	}
	edit := tablestore.Edit{
		Planned:     stored.Metadata,
		Maintenance: m.maintenanceChanges(op.Call, op.State.Maintenance, stored),
		Declared:    op.Declared(ctx, "maintenance"),
	}
	edit.Shape, _ = m.definition(op.Call, &op.State, stored, len(op.Declared(ctx, "identifier_fields")) > 0)
	if m.inDatabase() && m.marksProtection(op.State) {
		edit.Protected = m.DeletionProtection.ValueBoolPointer()
	}
	edit.SetTags, edit.RemoveTags = op.Changes(ctx, "tags")
	if m.label() != op.State.label() {
		edit.Namespace, edit.Name = m.Namespace.ValueString(), m.Name.ValueString()
	}
	consent := lfschema.Consent(op.Call, m.AcceptExposureTo)
	table, outcome, err := op.AWS.Governance.Update(ctx, ref, edit, consent, owedKey.Get(ctx, op.Call))
	recordGovernance(ctx, op.Call, m.label(), outcome)
	if err != nil {
		reportTableError(op.Report, "Cannot update the table", err)
		saveFailedUpdate(ctx, op, ref, stored)
		return
	}

	columns, _ := fieldsOf(m.Columns)
	record := stored.Observe(cmp.Or(table.Metadata, stored.Metadata)).Claim(columns)
	m.FieldIDs = fillFieldIDs(m.FieldIDs, record.Metadata)
	switch {
	case !m.MetadataFile.IsUnknown():
	case table.Metadata != nil:
		m.MetadataFile = tfkit.StringOrNull(table.Metadata.File)
	default:
		m.MetadataFile = op.State.MetadataFile
	}
	m.fillJobs(ctx, op.Call, &tablestore.Table{Ref: table.Ref, Metadata: record.Metadata})
	saveTable(ctx, op, m, stored, record)
}

// saveFailedUpdate saves what an update did before it failed. If the table
// cannot be read, the prior state stays, and the next refresh finds it by its ARN.
func saveFailedUpdate(
	ctx context.Context, op *tfkit.Operation[tableModel], ref tablestore.Ref, stored tablestore.Record,
) {
	ctx, cancel := consistency.Detached(ctx)
	defer cancel()
	// Any of the declared entries may have been written, so all are read back.
	withDeclared := func(prior types.Map, argument string) types.Map {
		declared := op.Declared(ctx, argument)
		if len(declared) == 0 {
			return prior
		}
		joined := tfkit.StringMap(prior)
		maps.Copy(joined, declared)
		return tfkit.MapValue(joined)
	}
	m := op.State
	m.Properties, m.TagsAll = withDeclared(m.Properties, "properties"), withDeclared(m.TagsAll, "tags")
	if len(op.Declared(ctx, "identifier_fields")) > 0 {
		m.Identifiers = op.Plan.Identifiers
	}
	if declared := op.Declared(ctx, "maintenance"); len(declared) > 0 {
		m.Maintenance = maintenanceValue(maintenanceOf(m.Maintenance).With(declared))
	}
	metadata, err := m.refresh(ctx, op.Call, ref, nil)
	if err != nil {
		return
	}
	if m.inDatabase() && tablestore.IsMarked(metadata) == op.Plan.DeletionProtection.ValueBool() {
		m.DeletionProtection = op.Plan.DeletionProtection
	}
	saveTable(ctx, op, m, stored, stored.Observe(metadata))
}

func deleteTable(ctx context.Context, op *tfkit.Operation[tableModel]) {
	ref := op.State.ref(op.Call)
	if op.Failed() {
		return
	}
	var err error
	if op.State.purges() {
		err = op.AWS.GlueTables.Purge(ctx, ref, func() error { return deleteOrReplace(ctx, op.Call, ref) })
	} else {
		err = deleteOrReplace(ctx, op.Call, ref)
	}
	if err != nil && !refusedAsProtected(op.Report, err) {
		reportTableError(op.Report, "Cannot delete the table", err)
	}
}

func importTable(_ context.Context, op *tfkit.Operation[tableModel], id string) {
	ref, err := s3tables.ParseImportID(op.Scope(), id)
	if err != nil {
		table, other := op.Scope().ParseTableID(id)
		if other != nil || table.Catalog != op.Scope().Default() {
			op.Error("Invalid import id", err, "For a table in a database, write DATABASE.NAME, or its Glue ARN "+
				"in the provider's account and Region.")
			return
		}
		ref = tablestore.Ref{Table: table}
	}
	op.Save(foundTable(op.Scope(), op.State, ref))
}

// foundTable is unreadTable for a table whose catalog is resolved.
func foundTable(scope catalog.Scope, blank tableModel, ref tablestore.Ref) tableModel {
	if ref.Catalog.IsS3Tables() {
		return unreadTable(blank, s3tables.BucketName(scope, ref.Catalog), ref)
	}
	return unreadTable(blank, "", ref)
}

func tableID(scope catalog.Scope, table catalog.Table) string {
	if table.Catalog.IsS3Tables() {
		return s3tables.ImportID(scope, table)
	}
	return scope.TableID(table)
}

// tableCure says what to do about the failures that have a known cause.
func tableCure(err error) []string {
	other, wrongKind := errors.AsType[*glue.WrongKindError](err)
	switch {
	case wrongKind && other.Kind == glue.HiveTable:
		return []string{tfkit.TypeFor(other.Kind), "If this was an Iceberg table, a plain UpdateTable has erased its parameters " +
			"table_type and metadata_location. Put them back from the table's previous version in Glue. " +
			"If it is another table, make Terraform forget this one with terraform state rm."}
	case wrongKind:
		return []string{tfkit.TypeFor(other.Kind)}
	case fault.HasCure(err) && fault.AccessDenied(err):
	case errors.Is(err, tablestore.ErrNoNamespace):
		return []string{"If they are in this configuration, refer to the namespace's attributes, " +
			"or name it in depends_on, so that it is created first."}
	case errors.Is(err, fault.ErrExists):
		return []string{"Choose another name, or rename or delete the other table first."}
	case fault.Says(err, "BadRequestException", "perform table maintenance"):
		return []string{"Let the principal maintenance.s3tables.amazonaws.com use kms:Decrypt and kms:GenerateDataKey " +
			"in the policy of the table's KMS key."}
	case fault.AccessDenied(err) || fault.Status(err) == http.StatusForbidden:
		return []string{"The caller needs the IAM permissions on the lakehouse_table page. On S3 Tables a schema counts as data: " +
			"reading it takes s3tables:GetTableData, and writing it s3tables:PutTableData. " +
			"Lake Formation grants do not cover these calls. In a database, the caller needs Glue's actions, " +
			"Lake Formation's permissions on the table, and access to its location."}
	}
	return nil
}
