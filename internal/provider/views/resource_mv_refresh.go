package views

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

const (
	refreshTypeName        = "lakehouse_mv_refresh"
	refreshTimeout         = 2 * time.Hour
	fullRefreshDescription = "Recompute the whole view. " +
		"By default AWS is asked for an incremental refresh, and may run a full one all the same."
)

// refreshRequest is the arguments that the resource and the action share.
type refreshRequest struct {
	viewName
	Full types.Bool `tfsdk:"full_refresh"`
}

type refreshResult struct {
	RunID          types.String  `tfsdk:"run_id"`
	Status         types.String  `tfsdk:"status"`
	RefreshType    types.String  `tfsdk:"refresh_type"`
	DPUSeconds     types.Float64 `tfsdk:"dpu_seconds"`
	ProcessedBytes types.Int64   `tfsdk:"processed_bytes"`
}

type refreshModel struct {
	refreshRequest
	refreshResult
	Triggers types.Map `tfsdk:"triggers"`
}

// refreshResource has no Read: a finished run does not change, and AWS forgetting it is no reason for another.
func refreshResource() tfkit.Resource[refreshModel] {
	return tfkit.Resource[refreshModel]{
		Name: refreshTypeName,
		Description: "Refreshes a materialized view and waits for the result, " +
			"on create and again whenever `triggers` change.",
		Attributes: map[string]schema.Attribute{
			"database": nameAttribute(databaseDescription),
			"name":     nameAttribute(nameDescription),
			"catalog":  tfkit.Argument{Attribute: tfkit.CatalogAttribute(), Same: tfkit.SameCatalog},
			"full_refresh": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: fullRefreshDescription + " A change applies from the next refresh, and starts none.",
			},
			"triggers":     tfkit.Triggers("Any values. A change refreshes the view again."),
			"run_id":       computedString("The id of the latest refresh that this resource ran."),
			"status":       computedString("`SUCCEEDED`. Any other ending fails the apply."),
			"refresh_type": computedString("What AWS ran: `INCREMENTAL` or `FULL`."),
			"dpu_seconds": schema.Float64Attribute{
				Computed:            true,
				MarkdownDescription: "The compute that AWS bills for the run.",
			},
			"processed_bytes": schema.Int64Attribute{Computed: true, MarkdownDescription: "The bytes that the run read."},
		},
		Timeouts: tfkit.Timeouts{Create: refreshTimeout, Update: refreshTimeout},
		Offline:  true,
		Plan:     planRefresh,
		Create:   applyRefresh,
		Update:   applyRefresh,
	}
}

func planRefresh(_ context.Context, p *tfkit.Plan[refreshModel]) {
	if p.Step == tfkit.Update && !p.Changed("catalog", "database", "name", "triggers") {
		p.Planned.refreshResult = p.State.refreshResult
	}
}

func applyRefresh(ctx context.Context, op *tfkit.Operation[refreshModel]) {
	if op.Plan.RunID.IsUnknown() && op.Connect(ctx) {
		refresh := op.Plan.run(ctx, op.Call, nil)
		op.Plan.refreshResult = refreshResult{
			RunID:          types.StringValue(refresh.RunID),
			Status:         types.StringValue(refresh.Status),
			RefreshType:    tfkit.StringOrNull(refresh.Type),
			DPUSeconds:     types.Float64Value(refresh.DPUSeconds),
			ProcessedBytes: types.Int64Value(refresh.ProcessedBytes),
		}
	}
	if !op.Failed() {
		op.Save(op.Plan)
	}
}

// run runs one refresh, unless the call has failed already.
func (r refreshRequest) run(ctx context.Context, call *tfkit.Call, progress func(string)) mv.Refresh {
	view := r.resolve(call)
	if call.Failed() {
		return mv.Refresh{}
	}
	refresh, err := call.AWS.MaterializedViews.Refresh(ctx, mv.RefreshRequest{View: view, Full: r.Full.ValueBool(), Progress: progress})
	warn(call.Report, view.String(), refresh.Warnings)
	if err != nil {
		fail(call.Report, "refresh", view, err)
	}
	return refresh
}
