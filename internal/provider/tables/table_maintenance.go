package tables

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int32validator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/gluetables"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/s3tables"
	"terraform-provider-lakehouse/internal/tablestore"
)

var maintenanceTypes = map[string]attr.Type{
	"compaction": types.ObjectType{AttrTypes: map[string]attr.Type{
		"enabled":             types.BoolType,
		"target_file_size_mb": types.Int32Type,
		"strategy":            types.StringType,
	}},
	"snapshots":    types.ObjectType{AttrTypes: snapshotsTypes},
	"orphan_files": types.ObjectType{AttrTypes: orphansTypes},
	"role_arn":     types.StringType,
}

var snapshotsTypes = map[string]attr.Type{
	"enabled":       types.BoolType,
	"min_to_keep":   types.Int32Type,
	"max_age_hours": types.Int32Type,
}

var orphansTypes = map[string]attr.Type{
	"enabled":      types.BoolType,
	"min_age_days": types.Int32Type,
}

// misnamedInSnapshots has the names that hashicorp/aws and lakehouse_iceberg_maintenance
// give the retention. Without it, AWS would expire the snapshots that were meant to be kept.
var misnamedInSnapshots = tfkit.MisnamedKeys{
	{Key: "max_snapshot_age_hours", Advice: "write `max_age_hours`"},
	{Key: "max_snapshot_age_seconds", Advice: "write `max_age_hours`, in hours"},
	{Key: "min_snapshots_to_keep", Advice: "write `min_to_keep`"},
	{Key: "status", Advice: "write `enabled`, which is true or false"},
}

// misnamedInOrphans has hashicorp/aws's name. Without it, files would go after three days.
var misnamedInOrphans = tfkit.MisnamedKeys{{Key: "orphan_file_retention_period_in_days", For: []string{"min_age_days"}}}

// maintenanceArgumentTypes are the resource's. The data source has maintenanceTypes.
var maintenanceArgumentTypes = map[string]attr.Type{
	"compaction":   maintenanceTypes["compaction"],
	"orphan_files": types.ObjectType{AttrTypes: misnamedInOrphans.Types(maps.Clone(orphansTypes))},
	"role_arn":     types.StringType,
	"snapshots":    types.ObjectType{AttrTypes: misnamedInSnapshots.Types(maps.Clone(snapshotsTypes))},
}

func maintenanceArgument() tfkit.Argument {
	flag := func(description string) schema.Attribute {
		return schema.BoolAttribute{Optional: true, MarkdownDescription: description}
	}
	number := func(limit validator.Int32, description string) schema.Attribute {
		return schema.Int32Attribute{Optional: true, Validators: []validator.Int32{limit}, MarkdownDescription: description}
	}
	compaction := schema.SingleNestedAttribute{
		Optional:            true,
		MarkdownDescription: "Merging of small files.",
		Attributes: map[string]schema.Attribute{
			"enabled": flag("Whether compaction runs. The default is true."),
			"target_file_size_mb": number(int32validator.Between(64, 512),
				"The size of merged files, from 64 to 512 MB. AWS's default is 512."),
			"strategy": schema.StringAttribute{
				Optional:   true,
				Validators: tfkit.OneOf(tablestore.CompactionStrategies...),
				MarkdownDescription: "One of `" + strings.Join(tablestore.CompactionStrategies, "`, `") + "`. " +
					"The last two need `sort_by`. `auto` sorts if the table has a sort order. " +
					"AWS's default is `auto` on S3 Tables, and `binpack` in a database.",
			},
		},
	}
	snapshots := schema.SingleNestedAttribute{
		Optional:            true,
		MarkdownDescription: "Expiry of old snapshots, which ends time travel to them.",
		Validators:          []validator.Object{misnamedInSnapshots},
		Attributes: tfkit.Declare(misnamedInSnapshots, map[string]schema.Attribute{
			"enabled":     flag("Whether snapshots expire. The default is true."),
			"min_to_keep": number(int32validator.AtLeast(1), "How many snapshots stay, however old. AWS's default is 1."),
			"max_age_hours": number(int32validator.AtLeast(1), "The age at which the others expire. AWS's default is 120. "+
				"In a database it is a multiple of 24."),
		}),
	}
	orphans := schema.SingleNestedAttribute{
		Optional:            true,
		MarkdownDescription: "With `database`, the deletion of files in `location` that no snapshot refers to.",
		Validators:          []validator.Object{misnamedInOrphans},
		Attributes: tfkit.Declare(misnamedInOrphans, map[string]schema.Attribute{
			"enabled": flag("Whether they are deleted. The default is true."),
			"min_age_days": number(int32validator.AtLeast(1),
				"How old such a file must be. Keep it above the time that your longest write takes. AWS's default is 3."),
		}),
	}
	role := schema.StringAttribute{
		Optional:            true,
		Validators:          tfkit.Checked(func(text string) error { return fault.Needing(principal.CheckRoleARN(text), fault.NeedsServiceRole) }),
		MarkdownDescription: "With `database`, the role that Glue's optimizers run as. It is required there.",
	}
	return tfkit.Argument{
		Attribute: schema.SingleNestedAttribute{
			Optional: true,
			Computed: true,
			MarkdownDescription: "The upkeep that AWS runs by itself. S3 Tables runs its jobs unless they are switched off. " +
				"In a database, each job that is named here gets a Glue table optimizer. A setting that the configuration never had " +
				"is left alone; one that is taken out goes back to AWS's default.",
			Attributes: map[string]schema.Attribute{
				"compaction": compaction, "snapshots": snapshots, "orphan_files": orphans, "role_arn": role,
			},
		},
		Owns: func(value attr.Value) map[string]string {
			object, _ := value.(types.Object)
			return maintenanceOf(object)
		},
	}
}

// maintenanceOf returns the settings that are neither null nor unknown. Beside a role, to name a job switches it on.
func maintenanceOf(value types.Object) tablestore.Maintenance {
	settings := tablestore.Maintenance{}
	role, _ := value.Attributes()[tablestore.MaintenanceRole].(types.String)
	if tfkit.IsSet(role) {
		settings[tablestore.MaintenanceRole] = tfkit.Trimmed(role)
	}
	for job, element := range value.Attributes() {
		object, _ := element.(types.Object)
		if !role.IsNull() && tfkit.IsSet(object) {
			settings[tablestore.EnabledKey(job)] = "true"
		}
		for name, setting := range object.Attributes() {
			if !tfkit.IsSet(setting) {
				continue
			}
			switch v := setting.(type) {
			case types.Bool:
				settings[job+"."+name] = strconv.FormatBool(v.ValueBool())
			case types.Int32:
				settings[job+"."+name] = strconv.Itoa(int(v.ValueInt32()))
			case types.String:
				settings[job+"."+name] = strings.ToLower(v.ValueString())
			}
		}
	}
	return settings
}

// maintenanceValue is the maintenance attribute that holds just these settings.
func maintenanceValue(settings tablestore.Maintenance) types.Object {
	return maintenanceObject(maintenanceArgumentTypes, settings)
}

func maintenanceObject(jobTypes map[string]attr.Type, settings tablestore.Maintenance) types.Object {
	if len(settings) == 0 {
		return types.ObjectNull(jobTypes)
	}
	jobs := map[string]attr.Value{tablestore.MaintenanceRole: tfkit.StringOrNull(settings[tablestore.MaintenanceRole])}
	for job, jobType := range jobTypes {
		objectType, isJob := jobType.(types.ObjectType)
		if !isJob {
			continue
		}
		values := map[string]attr.Value{}
		for name, kind := range objectType.AttrTypes {
			key := job + "." + name
			text, has := settings[key]
			switch {
			case kind.Equal(types.BoolType) && has:
				values[name] = types.BoolValue(settings.Enabled(key))
			case kind.Equal(types.BoolType):
				values[name] = types.BoolNull()
			case kind.Equal(types.Int32Type) && has:
				values[name] = types.Int32Value(settings.Number(key))
			case kind.Equal(types.Int32Type):
				values[name] = types.Int32Null()
			default:
				values[name] = tfkit.StringOrNull(text)
			}
		}
		jobs[job] = types.ObjectNull(objectType.AttrTypes)
		if slices.ContainsFunc(slices.Collect(maps.Values(values)), tfkit.IsSet) {
			jobs[job] = types.ObjectValueMust(objectType.AttrTypes, values)
		}
	}
	return types.ObjectValueMust(jobTypes, jobs)
}

// defaultMaintenance is what the table has where nothing is set.
func (m *tableFields) defaultMaintenance(record tablestore.Record) tablestore.Maintenance {
	if m.inDatabase() {
		return gluetables.DefaultMaintenance(cmp.Or(record.Metadata, &iceberg.Metadata{}).Properties)
	}
	return s3tables.DefaultMaintenance()
}

// maintenanceChanges is the settings to send, to go from state to m: those that are set, and the defaults of those that are given up.
func (m *tableFields) maintenanceChanges(call *tfkit.Call, state types.Object, record tablestore.Record) tablestore.Maintenance {
	set, givenUp := tfkit.EntryChanges(maintenanceOf(state), maintenanceOf(m.Maintenance), call.Owned("maintenance"))
	return m.defaultMaintenance(record).Only(givenUp).With(set)
}
