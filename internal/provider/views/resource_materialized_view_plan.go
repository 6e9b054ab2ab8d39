package views

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

func planMV(ctx context.Context, p *tfkit.Plan[mvModel]) {
	if p.Step == tfkit.Destroy {
		return
	}
	p.Planned.Blockers = blockersValue(p.Planned.Query)
	warnOfFailedRefresh(p.Report, p.State)
	configured, _ := p.ConfigValue(ctx, "properties").(types.Map)
	declared := slices.Collect(maps.Keys(configured.Elements()))
	to, builds := p.Planned.declaring(declared), true
	var from *mvModel
	switch p.Step {
	case tfkit.Keep, tfkit.Update:
		// A name that is unknown is taken to stay.
		from, to.viewName = new(p.State.declaring(declared, p.Owned("properties"))), p.State.viewName
		update := mv.PlanUpdate(
			from.spec(tfkit.Aside(), catalogOfAnyAccount), to.spec(tfkit.Aside(), catalogOfAnyAccount),
			tfkit.Known(to.Query, to.Definer, to.Aliases, to.Managed, to.PartitionBy, to.Properties), notesKey.Get(ctx, p.Call))
		warn(p.Report, p.State.label(), update.Warnings)
		builds = update.Rebuilds
		p.Planned.Columns, p.Planned.Location = from.Columns, from.Location
		p.Planned.Sources, p.Planned.LastRefresh = from.Sources, from.LastRefresh
		if update.ReadsBack {
			p.Planned.Columns, p.Planned.Location = types.ListUnknown(columnType), types.StringUnknown()
			p.Planned.Sources, p.Planned.LastRefresh = types.ListUnknown(types.StringType), types.ObjectUnknown(lastRefreshTypes)
		} else if p.Step == tfkit.Keep {
			// Another release's wording is no reason for an update.
			p.Planned.Blockers = from.Blockers
		}
	case tfkit.Replace:
		p.Consequence = "AWS cannot rename or move a view, so it will be dropped. " +
			"Grants, tags and opt-ins that this configuration does not declare do not follow to the new name."
	default:
	}
	if (builds || p.Changed("refresh_every")) && to.scratch(p.Provider).IsNull() {
		p.Error("Missing scratch_location", mv.ErrNoScratch, scratchCure)
	}
	spec := to.spec(tfkit.Aside(), catalogOfAnyAccount)
	if doubt := spec.Schedule.Doubt(spec.Glue); doubt != nil && (builds || p.Changed("refresh_every")) && tfkit.Known(to.GlueVersion) {
		p.On("refresh_every").Warn("AWS may refuse this schedule", doubt)
	}
	if builds {
		for _, problem := range spec.Unbuildable() {
			p.On("query").Invalid(problem)
		}
		if err := spec.CheckManaged(); err != nil && tfkit.Known(to.Catalog, to.GlueVersion) {
			p.On("glue_version").Invalid(err)
		}
		if doubt, err := spec.CheckPartitions(); err != nil {
			p.On("partition_by").Invalid(err)
		} else if doubt != nil {
			p.On("partition_by").Warn("AWS may refuse this partitioning", doubt)
		}
		if doubt := spec.Query.Doubt(); doubt != nil {
			p.On("query").Warn("AWS may be unable to refresh this view", doubt)
		}
	}
	// The new view of a replacement has a plan of its own.
	if builds && p.Step != tfkit.Replace && !p.Failed() {
		planAccess(ctx, p.Call, from, to)
	}
}

// planAccess says what building the view would do to access. from is nil unless it is a rebuild.
func planAccess(ctx context.Context, call *tfkit.Call, from *mvModel, to mvModel) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if !tfkit.Known(to.Catalog, to.Database, to.Name) || !call.TryConnect(ctx) {
		return
	}
	call.AWS.Views.ExpectAny(to.resolve(call))
	if !tfkit.Known(to.Query, to.Aliases, to.IAMAccess, to.Accepted) {
		return
	}
	var before *mv.Spec
	if from != nil {
		before = new(from.spec(tfkit.Aside(), call.Scope().Catalog))
	}
	after := to.spec(call.Report, call.Scope().Catalog)
	if call.Failed() {
		return
	}
	after.Consent = lfschema.Consent(call, to.Accepted)
	warnings, err := call.AWS.MaterializedViews.PlanAccess(ctx, before, after)
	warn(call.Report, after.View.String(), warnings)
	if err != nil && !refuseExposure(call.Report, after.View, err) {
		lfschema.WarnOfUnknownExposure(call.Report, "materialized view "+after.View.Database+"."+after.View.Name, err)
	}
}
