package views

import (
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

// mvFacts is what the resource and the data source both say of a materialized view.
type mvFacts struct {
	viewName
	Query        types.String `tfsdk:"query"`
	Definer      types.String `tfsdk:"definer_role_arn"`
	RefreshEvery types.String `tfsdk:"refresh_every"`
	Columns      types.List   `tfsdk:"columns"`
	Blockers     types.List   `tfsdk:"incremental_blockers"`
	Location     types.String `tfsdk:"location"`
	Managed      types.Bool   `tfsdk:"managed"`
	Sources      types.List   `tfsdk:"sources"`
	LastRefresh  types.Object `tfsdk:"last_refresh"`
}

// setAll takes everything but the name from AWS.
func (f *mvFacts) setAll(scope catalog.Scope, view mv.View, last mv.LastRefresh) {
	f.Query = tfkit.StringOrNull(view.Query)
	f.Definer = tfkit.StringOrNull(view.Definer)
	f.RefreshEvery = scheduleValue(view.Schedule)
	f.Managed = types.BoolValue(view.Managed)
	f.setComputed(scope, view, last)
}

func (f *mvFacts) setComputed(scope catalog.Scope, view mv.View, last mv.LastRefresh) {
	f.Columns, f.Sources = columnsValue(view.Columns), sourcesValue(scope, view.Sources)
	f.Location = tfkit.StringOrNull(view.Location)
	f.Blockers, f.LastRefresh = blockersValue(f.Query), lastRefreshValue(last)
}

func blockersValue(query types.String) types.List {
	if query.IsUnknown() {
		return types.ListUnknown(types.StringType)
	}
	if blockers := mv.IncrementalBlockers(query.ValueString()); blockers != nil {
		return tfkit.ListValue(blockers)
	}
	return types.ListNull(types.StringType)
}

func scheduleValue(schedule mv.Schedule) types.String {
	if schedule == 0 {
		return types.StringNull()
	}
	return types.StringValue(schedule.String())
}

type mvModel struct {
	mvFacts
	PartitionBy types.List   `tfsdk:"partition_by"`
	Properties  types.Map    `tfsdk:"properties"`
	Scratch     types.String `tfsdk:"scratch_location"`
	Aliases     types.Map    `tfsdk:"catalog_aliases"`
	GlueVersion types.String `tfsdk:"glue_version"`
	Job         types.Object `tfsdk:"job"`
	IAMAccess   types.Bool   `tfsdk:"grant_iam_access"`
	Accepted    types.Set    `tfsdk:"accept_exposure_to"`
}

// foundMV is the state of an imported or listed view.
func foundMV(scope catalog.Scope, m mvModel, view mv.View) mvModel {
	aliases := map[string]string{}
	for alias, id := range view.Aliases() {
		aliases[alias] = id.Path()
		if id.IsDefault() {
			aliases[alias] = id.Account
		}
	}
	m.Aliases = tfkit.MapOrNull(aliases)
	m.Catalog = tfkit.StringOrNull(scope.Short(view.Catalog))
	m.Database, m.Name = types.StringValue(view.Database), types.StringValue(view.Name)
	m.setAll(scope, view, mv.LastRefresh{})
	if !view.Managed && view.Schedule.Check(mv.DefaultGlueVersion) != nil {
		m.GlueVersion = types.StringValue(mv.MinutesGlueVersion.String())
	}
	return m
}

// schedule reads a refresh_every that has been validated, or that came from AWS.
func (m mvModel) schedule() mv.Schedule {
	schedule, _ := mv.ParseSchedule(m.RefreshEvery.ValueString())
	return schedule
}

// spec turns a model whose arguments are valid and known into what the domain
// package takes. resolve says what a catalog's text means. An imported view may
// have a query that the provider would refuse, and gets none.
func (m mvModel) spec(report tfkit.Report, resolve func(string) (catalog.ID, error)) mv.Spec {
	spec := mv.Spec{
		View:      catalog.Table{Database: m.Database.ValueString(), Name: m.Name.ValueString()},
		Definer:   tfkit.Trimmed(m.Definer),
		Schedule:  m.schedule(),
		IAMAccess: m.IAMAccess.ValueBoolPointer(),
		Aliases:   map[string]catalog.ID{},
		Glue:      mv.DefaultGlueVersion,
		Job:       jobOptions(m.Job),
		Layout:    mv.Layout{Managed: m.Managed.ValueBool(), PartitionBy: termsOf(m.PartitionBy), Properties: tfkit.StringMap(m.Properties)},
	}
	if spec.Managed {
		spec.Glue = mv.ManagedGlueVersion
	}
	spec.Query, _ = mv.ParseQuery(m.Query.ValueString())
	if version, err := mv.ParseGlueVersion(m.GlueVersion.ValueString()); err == nil {
		spec.Glue = version
	}
	var err error
	spec.View.Catalog, err = resolve(m.Catalog.ValueString())
	if err != nil {
		report.On("catalog").Invalid(err)
	}
	for alias, text := range tfkit.StringMap(m.Aliases) {
		spec.Aliases[alias], err = resolve(text)
		if err != nil {
			report.On("catalog_aliases").Key(alias).Error("Invalid catalog_aliases", err)
		}
	}
	if err := spec.CheckAliases(); err != nil && !report.Failed() {
		report.On("catalog_aliases").Invalid(err)
	}
	return spec
}

// specToApply is spec with the provider's defaults.
func (m mvModel) specToApply(call *tfkit.Call) mv.Spec {
	spec := m.spec(call.Report, call.Scope().Catalog)
	spec.JobTags, spec.Consent = call.Provider.DefaultTags, lfschema.Consent(call, m.Accepted)
	if scratch := m.scratch(call.Provider); tfkit.IsSet(scratch) {
		var err error
		spec.Scratch, err = mv.ParseScratch(scratch.ValueString())
		if err != nil {
			call.Error("Invalid scratch_location", err)
		}
	}
	return spec
}

func (m mvModel) scratch(provider *tfkit.Provider) types.String {
	if m.Scratch.IsNull() {
		return provider.ScratchLocation
	}
	return m.Scratch
}

// catalogOfAnyAccount resolves a catalog as far as that can be done without credentials.
func catalogOfAnyAccount(text string) (catalog.ID, error) {
	ref, err := catalog.Parse(text)
	return catalog.ID{Bucket: ref.Bucket}, err
}
