package tables

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/gluetables"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/tablestore"
)

// This file holds what differs between an S3 table and a table in a database.

// validatePlace wants a bucket and a namespace, or a database.
func validatePlace(report tfkit.Report, config tableFields) {
	const choice = "Set bucket and namespace for an S3 table, or database for a table in the default catalog."
	switch {
	case tfkit.IsSet(config.Database) && (tfkit.IsSet(config.Bucket) || tfkit.IsSet(config.Namespace)):
		report.On("database").Errorf("Table is in two places", "database cannot be set together with bucket or namespace. %s", choice)
	case config.Database.IsNull() && config.Bucket.IsNull():
		report.On("bucket").Errorf("Missing required argument", "The table has no bucket and no database. %s", choice)
	case config.Database.IsNull() && config.Namespace.IsNull():
		report.On("namespace").Errorf("Missing required argument", "The table has a bucket and no namespace. %s", choice)
	}
}

// validateKind refuses what only the other kind of table can have.
func validateKind(report tfkit.Report, config tableModel) {
	validatePlace(report, config.tableFields)
	if report.Failed() || config.Bucket.IsUnknown() && config.Database.IsUnknown() {
		return
	}
	refuse := func(set bool, why string, argument ...string) {
		if set {
			report.On(argument...).Errorf("Unsupported argument", "%s Remove %s.", why, strings.Join(argument, "."))
		}
	}
	checkName, maintenance := catalog.CheckTableName, config.Maintenance.Attributes()
	if config.inDatabase() {
		checkName = catalog.CheckGlueName
		const ofTheBucket = "The files of a table in a database go by the settings of their S3 bucket."
		refuse(tfkit.IsSet(config.KMSKeyARN), ofTheBucket, "kms_key_arn")
		refuse(tfkit.IsSet(config.StorageClass), ofTheBucket, "storage_class")
		refuse(len(config.Tags.Elements()) > 0, "Glue has no tags for tables. Tag the database, or use LF-tags or properties.", "tags")
		_, marks := config.Properties.Elements()[tablestore.ProtectionProperty]
		if marks {
			report.On("properties").Key(tablestore.ProtectionProperty).Errorf("Invalid table property",
				"%q is the provider's own property; set deletion_protection instead.", tablestore.ProtectionProperty)
		}
		validateOptimizers(report.On("maintenance"), config)
	} else {
		isSet := func(name string) bool { return maintenance[name] != nil && tfkit.IsSet(maintenance[name]) }
		refuse(tfkit.IsSet(config.Location), "S3 Tables chooses where a table's files lie.", "location")
		refuse(tfkit.IsSet(config.PurgeOnDestroy) && !config.PurgeOnDestroy.ValueBool(),
			"The files of an S3 table always go with it.", "purge_on_destroy")
		refuse(isSet(tablestore.MaintenanceRole), "S3 Tables runs maintenance without a role of yours.", "maintenance", tablestore.MaintenanceRole)
		refuse(isSet(tablestore.OrphanFiles), "S3 Tables removes such files by the maintenance.unreferenced_files of lakehouse_table_bucket.",
			"maintenance", tablestore.OrphanFiles)
	}
	if err := checkName(config.Name.ValueString()); err != nil && tfkit.IsSet(config.Name) {
		report.On("name").Invalid(err)
	}
}

func validateOptimizers(report tfkit.Report, config tableModel) {
	parts, settings := config.Maintenance.Attributes(), maintenanceOf(config.Maintenance)
	if len(parts) == 0 {
		return
	}
	role := parts[tablestore.MaintenanceRole]
	delete(parts, tablestore.MaintenanceRole)
	jobs := slices.Collect(maps.Values(parts))
	switch {
	case role.IsNull() && slices.ContainsFunc(jobs, tfkit.IsSet):
		report.Errorf("Missing required attribute", "%s", tfkit.WithAdvice("Glue runs a table's optimizers as a role of yours. "+
			"Set maintenance.role_arn.", fault.NeedsGlueRole|fault.NeedsOptimizerPolicy))
	case !role.IsNull() && !slices.ContainsFunc(jobs, func(job attr.Value) bool { return !job.IsNull() }):
		report.Errorf("Maintenance names no job",
			"Glue runs only the jobs that maintenance lists. Add compaction = {}, snapshots = {} or orphan_files = {}.")
	}
	if hours := settings.Number(tablestore.SnapshotsMaxHours); hours%gluetables.HoursPerDay != 0 {
		report.On(tablestore.Snapshots, "max_age_hours").Errorf("Invalid max_age_hours",
			"Glue counts a snapshot's age in days. Write a multiple of 24, such as %d.", (hours/gluetables.HoursPerDay+1)*gluetables.HoursPerDay)
	}
	if _, both := tfkit.StringMap(config.Properties)[gluetables.FileSizeProperty]; both && settings[tablestore.CompactionSizeMB] != "" {
		report.On(tablestore.Compaction, "target_file_size_mb").Errorf("File size is set twice",
			"Glue takes the size from the property %s, which this setting writes. Remove one of the two.", gluetables.FileSizeProperty)
	}
}

func staysInBuckets(_ context.Context, p *tfkit.Plan[tableModel]) bool {
	return !p.State.inDatabase() && !p.Planned.inDatabase()
}

// refuseMove stops the edits that AWS cannot make in place, and for which a new table would leave the rows behind.
// A value that is unknown is taken to stay, and is checked again at apply.
func refuseMove(p *tfkit.Plan[tableModel]) {
	const cure = "Undo the edit. To move the rows, declare a second table, copy them with INSERT INTO, and then remove this one."
	was, is := &p.State, &p.Planned
	if was.inDatabase() != is.inDatabase() && is.nameIsKnown() {
		p.On("database").Errorf("Table cannot be moved", "AWS cannot move %s between a table bucket and a database. %s", was.label(), cure)
		return
	}
	for _, fixed := range []struct {
		argument string
		was, is  types.String
	}{{"database", was.Database, is.Database}, {"name", was.Name, is.Name}, {"location", was.Location, is.Location}} {
		if was.inDatabase() && p.Changed(fixed.argument) && tfkit.IsSet(fixed.is) {
			p.On(fixed.argument).Errorf("Table cannot be renamed or moved", "The %s of table %s is %s, and Glue cannot change it. %s",
				fixed.argument, was.label(), fixed.was, cure)
		}
	}
}

// planLocation checks where a new table in a database would lie. What cannot be told yet, the create checks.
func (p *tablePlanner) planLocation(ctx context.Context) {
	m := &p.Planned
	if !m.inDatabase() || !m.nameIsKnown() || p.Configured("location") && m.Location.IsUnknown() || !p.TryConnect(ctx) {
		return
	}
	asked, _ := catalog.ParseLocation(m.Location.ValueString())
	location, err := p.AWS.GlueTables.Place(ctx, m.ref(p.Call).Table, asked)
	switch {
	case errors.Is(err, gluetables.ErrLocation):
		p.Error("Invalid location", err)
	case errors.Is(err, gluetables.ErrUnchecked):
		p.On("location").Warn("Cannot tell whether table "+m.label()+" overlaps another", err,
			"Make sure that no other table lies in, above or below "+location.String()+".")
	}
	if location.Bucket == "" || p.Failed() {
		return
	}
	if rule := p.AWS.GlueTables.ExpiringRule(ctx, location); rule != "" {
		p.On("location").Warnf("A lifecycle rule would delete files of table "+m.label(),
			"Rule %s of bucket %s expires objects in %s. Iceberg never rewrites a file that is still in use, so the table "+
				"would lose rows and become unreadable. Keep the rule away from that folder.", rule, location.Bucket, location)
	}
}

// planCleanUp refuses to switch on a job that would delete another table's files.
func (p *tablePlanner) planCleanUp(ctx context.Context, before, after tablestore.Maintenance) {
	if p.Step != tfkit.Update || !p.State.inDatabase() || !gluetables.StartsCleanUp(before, after) || !p.TryConnect(ctx) {
		return
	}
	err := p.AWS.GlueTables.CheckCleanUp(ctx, p.State.ref(p.Call).Table, p.State.Location.ValueString())
	if errors.Is(err, gluetables.ErrLocation) {
		p.On("maintenance").Errorf("Maintenance would delete another table's files", "%s", tfkit.Detail(err))
	}
}

// purges reports whether the provider deletes the table's files itself.
func (m *tableModel) purges() bool { return m.inDatabase() && m.PurgeOnDestroy.ValueBool() }

// loss says what deleting the table costs.
func (m *tableModel) loss() string {
	if m.inDatabase() && !m.PurgeOnDestroy.ValueBool() {
		return "take it and its grants out of the catalog"
	}
	return "delete all of its data for good"
}
