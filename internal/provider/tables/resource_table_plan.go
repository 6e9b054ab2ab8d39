package tables

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/gluetables"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/provider/session"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/s3tables"
	"terraform-provider-lakehouse/internal/tablestore"
)

func isProtected(p *tfkit.Plan[tableModel]) bool {
	return p.State.DeletionProtection.ValueBool() || p.Planned.DeletionProtection.ValueBool()
}

// hasNothingToLose asks AWS, since the plan may not have refreshed.
func hasNothingToLose(ctx context.Context, p *tfkit.Plan[tableModel]) bool {
	if isProtected(p) || !p.TryConnect(ctx) {
		return false
	}
	holds, err := p.AWS.S3Tables.HoldsData(ctx, p.State.ref(p.Call))
	return err == nil && !holds
}

// storageDiffers holds if an edited storage setting is not the table's own. It asks
// AWS about a null in state, which is also what a caller who may not read it is left with.
func storageDiffers(setting func(tablestore.Storage) string) tfkit.Condition {
	return tfkit.If(func(ctx context.Context, p *tfkit.Plan[tableModel]) bool {
		want := setting(p.Planned.storage())
		if p.State.inDatabase() || p.Planned.inDatabase() {
			return false
		}
		if want == "" || setting(p.State.storage()) != "" {
			return true
		}
		if !p.Connect(ctx) {
			return false
		}
		actual, err := p.AWS.S3Tables.Storage(ctx, p.State.ref(p.Call).Table)
		if err != nil {
			p.Error("Cannot read the table's encryption and storage class", err)
		}
		return err == nil && setting(actual) != want
	})
}

// protectedKey is set by the plan of a protected table. Under -replace, Terraform hands it on to the plan of the new one.
const protectedKey tfkit.Private[bool] = "protected"

func planTable(ctx context.Context, p *tfkit.Plan[tableModel]) {
	replacesProtected := protectedKey.Follows(ctx, p.Call)
	if p.Step != tfkit.Create && p.State.DeletionProtection.ValueBool() {
		protectedKey.Set(ctx, p.Call, true)
	} else {
		protectedKey.Clear(ctx, p.Call)
	}
	switch {
	case replacesProtected:
		// Under create_before_destroy, its Delete would refuse only after its tags and grants had left for the new table.
		p.On("deletion_protection").Errorf("Table is protected from deletion", "Replacing the table would lose all of its "+
			"rows, and deletion_protection is on. Leave out -replace, or first apply deletion_protection = false.")
	case p.Step == tfkit.Destroy:
		refuseIfProtected(p.Report, p.State)
		if p.State.purges() && !p.Failed() {
			p.Warnf("The files of table "+p.State.label()+" will be deleted", "purge_on_destroy is set, so data/ and metadata/ "+
				"in %s go with the table. They cannot be recovered, unless the bucket keeps versions.", p.State.Location.ValueString())
		}
	case p.Step != tfkit.Create && p.State.Columns.IsNull():
		p.Errorf("Table has not been read yet", "A moved block has just brought table %s from another resource type, and its schema is not known. "+
			"Plan once without -refresh=false.", p.State.label())
	case p.Step == tfkit.Replace && isProtected(p):
		p.On(p.Replacing()[0]).Errorf("Table is protected from replacement",
			"The %s of %s cannot change in place, and a new table would lose all of its data, "+
				"so deletion_protection stops it. Undo the edit. Or, to start again with an empty table, "+
				"first apply deletion_protection = false by itself, and then make the edit.",
			strings.Join(p.Replacing(), " and "), p.State.label())
	case p.Step == tfkit.Replace:
		p.Consequence = "The table will be deleted with all of its data, and an empty one created."
	default:
		planner := tablePlanner{Plan: p, record: recordKey.Get(ctx, p.Call)}
		planner.plan(ctx)
	}
	if !p.Failed() {
		planSuccession(ctx, p)
	}
}

// tablePlanner works out the plan of a table that is created or stays. Terraform plans
// again at apply, once every value is known, so a check that has to be skipped is only put off.
type tablePlanner struct {
	*tfkit.Plan[tableModel]
	record tablestore.Record
	// change is what the plan does to the Iceberg metadata, if that is known.
	change *iceberg.Change
	// steps says in words what an update will do, and notes what follows from it.
	steps, notes []string
}

func (p *tablePlanner) plan(ctx context.Context) {
	if p.State.DeletionProtection.ValueBool() && p.TryConnect(ctx) {
		in := bucketContainer(types.StringValue(s3tables.BucketARNOf(p.State.ARN.ValueString())))
		if p.State.inDatabase() {
			in = databaseContainer(p.Scope(), p.State.Database)
		}
		in.record(ctx, p.Call, func(plan *session.ContainerPlan) { plan.ProtectedTable = p.State.label() })
	}
	warnOfFailingJobs(p.Report, p.State, maintenanceOf(p.Planned.Maintenance))
	switch p.Step {
	case tfkit.Create:
		p.planSparkName()
		p.planCatalog(ctx)
		p.planShape(nil)
		p.planLocation(ctx)
		p.planViews(ctx)
	case tfkit.Update:
		if refuseMove(p.Plan); p.Failed() {
			return
		}
		p.planSparkName()
		p.keepFixedValues()
		p.noteRename()
		p.noteEntries(ctx)
		p.planShape(&p.State)
		p.planGovernance(ctx)
		p.planViews(ctx)
	default:
	}
	p.planOwed(ctx)
	p.planUpkeep(ctx)
	if p.Step != tfkit.Create && !p.Failed() {
		p.announce()
	}
}

// planSparkName and planCatalog make those known early, so that the queries and
// policies built from them can be checked in the same plan.
func (p *tablePlanner) planSparkName() {
	m := &p.Planned
	m.SparkName = types.StringUnknown()
	if tfkit.Known(m.Namespace, m.Database, m.Name) {
		table := catalog.Table{Database: m.parent().ValueString(), Name: m.Name.ValueString()}
		if !m.inDatabase() {
			table.Catalog.Bucket = "any"
		}
		m.SparkName = types.StringValue(table.SparkName())
	}
}

func (p *tablePlanner) planCatalog(ctx context.Context) {
	switch ref, err := catalog.ParseBucket(p.Planned.Bucket.ValueString()); {
	case p.Planned.inDatabase() && p.TryConnect(ctx):
		p.Planned.Catalog = types.StringValue(p.Scope().Account)
	case err != nil:
	case ref.Account == "":
		p.Planned.Catalog = types.StringValue(catalog.ID{Bucket: ref.Bucket}.Path())
	case p.TryConnect(ctx):
		p.Planned.Catalog = types.StringValue(p.Scope().Short(p.Bucket(p.Planned.Bucket)))
	}
}

// keepFixedValues plans what no update can change.
func (p *tablePlanner) keepFixedValues() {
	p.Planned.ARN, p.Planned.Catalog, p.Planned.UUID = p.State.ARN, p.State.Catalog, p.State.UUID
	if !p.Configured("location") {
		p.Planned.Location = p.State.Location
	}
	if !p.Changed("maintenance") {
		p.Planned.Jobs = p.State.Jobs
	}
	if !p.Configured("kms_key_arn") {
		p.Planned.KMSKeyARN = p.State.KMSKeyARN
	}
	if !p.Configured("storage_class") {
		p.Planned.StorageClass = p.State.StorageClass
	}
}

func (p *tablePlanner) noteRename() {
	if !p.State.inDatabase() && p.Changed("namespace", "name") && tfkit.Known(p.Planned.Namespace, p.Planned.Name) {
		p.steps = append(p.steps, "rename the table to "+p.Planned.label())
		p.notes = append(p.notes, "The table keeps its ARN and data. "+
			"Queries, views and IAM policies that use its old name are not updated.")
	}
}

// noteEntries says what becomes of the properties, maintenance settings and tags that an import found.
func (p *tablePlanner) noteEntries(ctx context.Context) {
	late := false
	for _, entries := range []struct {
		argument, noun string
		planned        attr.Value
		inState        int
	}{
		{"properties", "properties", p.Planned.Properties, len(p.State.Properties.Elements())},
		{"maintenance", "maintenance settings", p.Planned.Maintenance, len(maintenanceOf(p.State.Maintenance))},
		{"tags", "tags", p.Planned.Tags, len(p.State.TagsAll.Elements())},
	} {
		if unlisted := p.Unlisted(ctx, entries.argument); len(unlisted) > 0 {
			p.notes = append(p.notes, fmt.Sprintf(
				"These %s leave the state but stay on the table, since the configuration never set them: %s.",
				entries.noun, strings.Join(unlisted, ", ")))
		}
		partlyUnknown := tfkit.IsSet(entries.planned) && !tfkit.Known(entries.planned)
		late = late || partlyUnknown && entries.inState > len(p.Owned(entries.argument))
	}
	// This inconsistency cannot be avoided. A map with an unknown value must be planned as
	// configured. If the value turns out unchanged, the plan at apply keeps what the import
	// found, as any other plan would: Terraform gives a provider nothing to tell the two apart.
	if late {
		p.notes = append(p.notes, "A property, tag or maintenance setting is not known until apply, "+
			"and the state still lists others that the import found. If the value turns out unchanged, "+
			"Terraform may stop with \"inconsistent final plan\" before anything is written to the table. Apply again.")
	}
}

// planShape checks what the plan asks of the Iceberg metadata, and plans field_ids. state is nil for a new table.
func (p *tablePlanner) planShape(state *tableModel) {
	p.Planned.FieldIDs = p.State.FieldIDs
	if p.Changed("columns") {
		p.Planned.FieldIDs = types.MapUnknown(types.Int64Type)
	}
	definition, known := p.Planned.definition(p.Call, state, p.record, p.Configured("identifier_fields"))
	table := p.record.Metadata
	if definition.Properties[iceberg.FormatVersionProperty] == "3" && (table == nil || table.FormatVersion < 3) {
		// https://docs.aws.amazon.com/prescriptive-guidance/latest/apache-iceberg-on-aws/table-spec-v3.html
		p.aboutTable().On("properties").Key(iceberg.FormatVersionProperty).Warnf("Athena cannot read Iceberg format version 3",
			"Athena can neither query nor write table %s in that format, and a table cannot go back to version 2. "+
				"Go on only if every engine that uses the table supports version 3.", p.Planned.label())
	}
	if !known {
		p.checkKnownNames()
		p.notes = append(p.notes, "Part of its definition is not known until apply. It is checked then, "+
			"before anything is written, and a column is dropped only if allow_column_drop names it.")
		return
	}
	if definition.IsEmpty() {
		return
	}
	change, err := iceberg.Diff(table, definition)
	if problems, ok := errors.AsType[iceberg.Problems](err); ok {
		reportProblems(p.aboutTable(), tfkit.Report.Errorf, problems)
		return
	}
	reportProblems(p.aboutTable(), tfkit.Report.Warnf, change.Warnings)
	if len(change.Steps) > 0 {
		p.steps = append(p.steps, change.Steps.String())
	}
	p.change = change
	if change.Steps.Rename() {
		p.notes = append(p.notes, "Queries and views refer to columns by name, and are not updated.")
	}
	if table != nil && definition.Columns != nil {
		// New ids stay unknown: an engine may take the next ones before apply.
		p.Planned.FieldIDs = fieldIDsValue(iceberg.FieldIDs(change.Schema.Fields), table.LastColumnID)
	}
}

// checkKnownNames is what can be checked of columns that are partly unknown.
func (p *tablePlanner) checkKnownNames() {
	existing := p.State.FieldIDs.Elements()
	for i, c := range columnsOf(p.Planned.Columns) {
		if name := c.Name.ValueString(); tfkit.IsSet(c.Name) && existing[name] == nil {
			if err := iceberg.CheckColumnName(name); err != nil {
				p.On("columns").Index(i).Error("Invalid column name", err)
			}
		}
	}
}

// planUpkeep catches settings that AWS would accept and then not act on.
func (p *tablePlanner) planUpkeep(ctx context.Context) {
	m := &p.Planned
	if !tfkit.Known(m.Maintenance) || m.Properties.IsUnknown() {
		return
	}
	before := maintenanceOf(p.State.Maintenance)
	after := before.With(m.maintenanceChanges(p.Call, p.State.Maintenance, p.record))
	if p.Changed("maintenance") {
		changed, _ := tfkit.EntryChanges(before, after, nil)
		for _, key := range slices.Sorted(maps.Keys(changed)) {
			p.steps = append(p.steps, fmt.Sprintf("set maintenance.%s to %s", key, changed[key]))
		}
		p.planCleanUp(ctx, before, after)
		if defaults := m.defaultMaintenance(p.record); defaults.With(before).ShortensHistory(defaults.With(after)) {
			p.notes = append(p.notes, "Snapshots will expire sooner than they do now, and time travel to them ends for good.")
		}
	}

	configured, _ := p.ConfigValue(ctx, "properties").(types.Map)
	declared := propertiesOf(configured)
	upkeep := p.record.Upkeep(after, declared, p.Owned("properties"))
	upkeep.Unsorted = !m.SortBy.IsUnknown() && len(m.SortBy.Elements()) == 0
	obstacles := s3tables.Obstacles
	if m.inDatabase() {
		obstacles = gluetables.Obstacles
		upkeep.Location, _ = catalog.ParseLocation(m.Location.ValueString())
		upkeep.SortBy, _ = sortTerms.of(m.SortBy)
	}
	if p.Changed("columns") || len(upkeep.SortBy) > 0 {
		upkeep.Columns, _ = fieldsOf(m.Columns)
	}
	edited := p.Step == tfkit.Create || p.Changed("maintenance", "properties", "sort_by")
	for _, o := range obstacles(upkeep) {
		at, say := p.aboutTable().On("maintenance"), severity(tfkit.Report.Warnf)
		if _, ours := declared[o.Property]; ours {
			at = p.aboutTable().On("properties").Key(o.Property)
		}
		if o.Blocks(edited, declared) {
			say = tfkit.Report.Errorf
		}
		say(at, o.Summary, "%s", o.Detail)
	}
}

// announce says what an update will do.
func (p *tablePlanner) announce() {
	paragraphs := p.notes
	if len(p.steps) > 0 {
		paragraphs = append([]string{"Apply will " + strings.Join(p.steps, "; ") + "."}, p.notes...)
	}
	if len(paragraphs) > 0 {
		p.Warnf("Table "+p.State.label()+" will change in place", "%s", strings.Join(paragraphs, "\n\n"))
	}
}

// aboutTable names the table in the summaries that follow, if its name is known.
func (p *tablePlanner) aboutTable() tfkit.Report {
	if !tfkit.Known(*p.Planned.parent(), p.Planned.Name) {
		return p.Report
	}
	return p.About("table " + p.Planned.label())
}
