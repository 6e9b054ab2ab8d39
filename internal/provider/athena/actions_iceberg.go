package athena

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/action/schema"

	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/upkeep"
)

type optimizeActionModel struct {
	targetModel
	optimizeModel
}

func optimizeAction() tfkit.Action[optimizeActionModel] {
	return tfkit.Action[optimizeActionModel]{
		Name: "lakehouse_iceberg_optimize",
		Schema: schema.Schema{
			MarkdownDescription: "Compacts an Iceberg table in a general-purpose bucket with Athena's OPTIMIZE, " +
				"round after round until it is done.",
			Attributes: map[string]schema.Attribute{
				"database":   databaseAttribute,
				"table":      tableAttribute,
				"catalog":    catalogAttribute,
				"max_rounds": maxRoundsAttribute,
				"where":      whereAttribute,
			},
		},
		Plan: func(ctx context.Context, call *tfkit.Call, m optimizeActionModel) {
			planUpkeep(ctx, call, m.targetModel, upkeep.Job{Optimize: m.step()})
		},
		Invoke: func(ctx context.Context, call *tfkit.Call, m optimizeActionModel, progress func(string)) {
			invokeUpkeep(ctx, call, m.targetModel, upkeep.Job{Optimize: m.step(), Progress: progress})
		},
	}
}

type vacuumActionModel struct {
	targetModel
	vacuumModel
}

func vacuumAction() tfkit.Action[vacuumActionModel] {
	return tfkit.Action[vacuumActionModel]{
		Name: "lakehouse_iceberg_vacuum",
		Schema: schema.Schema{
			MarkdownDescription: "Expires an Iceberg table's old snapshots and deletes their files with Athena's VACUUM, " +
				"after checking that the caller may delete them.",
			Attributes: map[string]schema.Attribute{
				"database":                 databaseAttribute,
				"table":                    tableAttribute,
				"catalog":                  catalogAttribute,
				"max_rounds":               maxRoundsAttribute,
				"max_snapshot_age_seconds": maxAgeAttribute,
				"min_snapshots_to_keep":    minSnapshotsAttribute,
				"skip_permission_check":    skipCheckAttribute,
			},
		},
		Plan: func(ctx context.Context, call *tfkit.Call, m vacuumActionModel) {
			planUpkeep(ctx, call, m.targetModel, upkeep.Job{Vacuum: m.step()})
			warnOfUnknownRetention(m.about(call.Report), m.MaxAgeSeconds, m.MinSnapshots)
		},
		Invoke: func(ctx context.Context, call *tfkit.Call, m vacuumActionModel, progress func(string)) {
			invokeUpkeep(ctx, call, m.targetModel, upkeep.Job{Vacuum: m.step(), Progress: progress})
		},
	}
}

// invokeUpkeep needs no timeout of its own: max_rounds and Athena's limit on each query bound it.
func invokeUpkeep(ctx context.Context, call *tfkit.Call, m targetModel, steps upkeep.Job) {
	result := runUpkeep(ctx, call, m, steps)
	if !call.Failed() {
		steps.Progress(fmt.Sprintf("rounds: %d, bytes scanned: %d", result.Rounds, result.BytesScanned))
	}
}
