package athena

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/upkeep"
)

// maintenanceTimeout allows for rounds of VACUUM, which have been seen to take 45 minutes each.
const maintenanceTimeout = 6 * time.Hour

type maintenanceModel struct {
	targetModel
	Optimize     types.Object `tfsdk:"optimize"`
	Vacuum       types.Object `tfsdk:"vacuum"`
	Triggers     types.Map    `tfsdk:"triggers"`
	Rounds       types.Int64  `tfsdk:"rounds"`
	BytesScanned types.Int64  `tfsdk:"bytes_scanned"`
}

func (m maintenanceModel) steps(ctx context.Context, report tfkit.Report) (job upkeep.Job) {
	if tfkit.IsSet(m.Optimize) {
		var optimize optimizeModel
		report.Add(m.Optimize.As(ctx, &optimize, basetypes.ObjectAsOptions{}))
		job.Optimize = optimize.step()
	}
	if tfkit.IsSet(m.Vacuum) {
		var vacuum vacuumModel
		fields := m.Vacuum.Attributes()
		vacuum.MaxAgeSeconds, _ = fields["max_snapshot_age_seconds"].(types.Int64)
		vacuum.MinSnapshots, _ = fields["min_snapshots_to_keep"].(types.Int64)
		vacuum.SkipPermissionCheck, _ = fields["skip_permission_check"].(types.Bool)
		job.Vacuum = vacuum.step()
	}
	return job
}

// maintenanceResource has no Read, since a run leaves no object that stands for it.
// A destroy leaves the table, and the retention that was set on it, as they are.
func maintenanceResource() tfkit.Resource[maintenanceModel] {
	return tfkit.Resource[maintenanceModel]{
		Name: "lakehouse_iceberg_maintenance",
		Description: "Runs Athena's OPTIMIZE, then VACUUM, on an Iceberg table in a general-purpose bucket: " +
			"on create, and again when the table, a step or `triggers` change.",
		Attributes: map[string]schema.Attribute{
			"database": tfkit.Argument{Attribute: databaseAttribute, Same: tfkit.SameFolded},
			"table":    tfkit.Argument{Attribute: tableAttribute, Same: tfkit.SameFolded},
			"catalog":  tfkit.Argument{Attribute: catalogAttribute, Same: tfkit.SameCatalog},
			"optimize": schema.SingleNestedAttribute{
				Optional:            true,
				MarkdownDescription: "Rewrites small files into large ones. `{}` compacts the whole table.",
				Attributes: map[string]schema.Attribute{
					"where": tfkit.Argument{Attribute: whereAttribute, Same: sameSQL},
				},
			},
			"vacuum": schema.SingleNestedAttribute{
				Optional: true,
				MarkdownDescription: "Expires old snapshots and deletes the files that only they needed. " +
					"`{}` uses the table's own retention.",
				Validators: []validator.Object{misnamedInVacuum},
				Attributes: tfkit.Declare(misnamedInVacuum, map[string]schema.Attribute{
					"max_snapshot_age_seconds": maxAgeAttribute,
					"min_snapshots_to_keep":    minSnapshotsAttribute,
					"skip_permission_check":    skipCheckAttribute,
				}),
			},
			"max_rounds": maxRoundsAttribute,
			"triggers":   tfkit.Triggers("Any values. A change runs the maintenance again."),
			"rounds": schema.Int64Attribute{
				Computed:            true,
				MarkdownDescription: "How often OPTIMIZE and VACUUM ran the last time, together.",
			},
			"bytes_scanned": schema.Int64Attribute{
				Computed:            true,
				MarkdownDescription: "The bytes that Athena scanned, and billed, in those rounds.",
			},
		},
		Timeouts: tfkit.Timeouts{Create: maintenanceTimeout, Update: maintenanceTimeout},
		Offline:  true,
		Validate: validateMaintenance,
		Plan:     planMaintenance,
		Create:   applyMaintenance,
		Update:   applyMaintenance,
	}
}

func validateMaintenance(_ context.Context, report tfkit.Report, config maintenanceModel) {
	if config.Optimize.IsNull() && config.Vacuum.IsNull() {
		report.On("optimize").Errorf("Missing optimize or vacuum", "Set optimize = {}, vacuum = {} or both.")
	}
}

func planMaintenance(ctx context.Context, p *tfkit.Plan[maintenanceModel]) {
	m := &p.Planned
	// Only one catalog can be maintained, however it is spelled, and a step that is
	// merely removed leaves nothing new to do.
	due := p.Changed("database", "table", "triggers") ||
		p.Changed("optimize") && !m.Optimize.IsNull() ||
		p.Changed("vacuum") && !m.Vacuum.IsNull()
	if !due {
		m.Rounds, m.BytesScanned = p.State.Rounds, p.State.BytesScanned
		return
	}
	m.Rounds, m.BytesScanned = types.Int64Unknown(), types.Int64Unknown()
	planUpkeep(ctx, p.Call, m.targetModel, m.steps(ctx, p.Report))
	warnOfUnknownRetention(m.about(p.Report), m.Vacuum)
}

// applyMaintenance records nothing after a failure, so that the next apply goes on with the work.
func applyMaintenance(ctx context.Context, op *tfkit.Operation[maintenanceModel]) {
	m := op.Plan
	if m.Rounds.IsUnknown() && op.Connect(ctx) {
		steps := m.steps(ctx, op.Report)
		steps.Progress = func(message string) { tflog.Info(ctx, message) }
		result := runUpkeep(ctx, op.Call, m.targetModel, steps)
		m.Rounds, m.BytesScanned = types.Int64Value(int64(result.Rounds)), types.Int64Value(result.BytesScanned)
	}
	if !op.Failed() {
		op.Save(m)
	}
}
