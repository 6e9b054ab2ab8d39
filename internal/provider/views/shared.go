package views

import (
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

// This file holds what the types of this package share.

const (
	mvTypeName = "lakehouse_materialized_view"

	databaseDescription  = "The view's database, or its namespace on S3 Tables."
	nameDescription      = "The view's name."
	mvColumnsDescription = "The view's columns in order, without the `__ivm_*` columns that AWS adds for its own use."
	locationDescription  = "Where AWS keeps the view's data."
	blockersDescription  = "Why AWS will recompute the whole view on each refresh, as far as the query's text shows. " +
		"Empty if nothing in it does."

	scratchCure = `Set scratch_location = "s3://BUCKET/PREFIX" here or on the provider, ` +
		"in a bucket that the definer may read and write."
)

var (
	nameValidators = tfkit.Checked(mv.CheckIdentifier)
	columnType     = types.ObjectType{AttrTypes: map[string]attr.Type{"name": types.StringType, "type": types.StringType}}
)

func nameAttribute(description string) schema.StringAttribute {
	return schema.StringAttribute{Required: true, Validators: nameValidators, MarkdownDescription: description}
}

func computedString(description string) schema.StringAttribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

func columnsAttribute(description string) schema.ListNestedAttribute {
	return schema.ListNestedAttribute{
		Computed:            true,
		MarkdownDescription: description,
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"name": computedString("The column's name."),
			"type": computedString("The column's type, as Glue spells it."),
		}},
	}
}

// viewName is the arguments that name a view.
type viewName struct {
	Catalog  types.String `tfsdk:"catalog"`
	Database types.String `tfsdk:"database"`
	Name     types.String `tfsdk:"name"`
}

func (n viewName) label() string { return n.Database.ValueString() + "." + n.Name.ValueString() }

func (n viewName) resolve(call *tfkit.Call) catalog.Table {
	return catalog.Table{Catalog: call.Catalog(n.Catalog), Database: n.Database.ValueString(), Name: n.Name.ValueString()}
}

// mvFacts is what the resource and the data source both say of a view.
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

func sourcesAttribute() schema.ListAttribute {
	return schema.ListAttribute{
		Computed:            true,
		ElementType:         types.StringType,
		MarkdownDescription: "What the query reads, sorted: `DATABASE.NAME`, or `s3tablescatalog/BUCKET.NAMESPACE.NAME`.",
	}
}

func sourcesValue(scope catalog.Scope, sources []catalog.Table) types.List {
	ids := make([]string, len(sources))
	for i, source := range sources {
		ids[i] = scope.TableID(source)
	}
	return tfkit.ListValue(slices.Sorted(slices.Values(ids)))
}

func columnsValue(of []glue.Column) types.List {
	columns := make([]attr.Value, len(of))
	for i, column := range of {
		columns[i] = types.ObjectValueMust(columnType.AttrTypes, map[string]attr.Value{
			"name": types.StringValue(column.Name),
			"type": types.StringValue(column.Type),
		})
	}
	return types.ListValueMust(columnType, columns)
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

// warn reports the warnings about a view, which is named as in "sales.totals".
func warn(report tfkit.Report, view string, warnings []mv.Warning) {
	report = report.About(view)
	for _, w := range warnings {
		report.Warnf(w.Summary, "%s", tfkit.WithAdvice(tfkit.Sentence(w.Detail), w.Needs))
	}
}

// fail reports that the provider cannot do something to a view, such as "create" it.
func fail(report tfkit.Report, verb string, view catalog.Table, err error) {
	if refuseExposure(report, view, err) {
		return
	}
	var cure []string
	if errors.Is(err, mv.ErrNoScratch) {
		cure = append(cure, scratchCure)
	}
	report.Error("Cannot "+verb+" materialized view "+view.String(), err, cure...)
}

// refuseExposure reports err if it is an exposure, and says whether it was.
func refuseExposure(report tfkit.Report, view catalog.Table, err error) bool {
	refusal, refused := errors.AsType[*access.ExposureError](err)
	if !refused {
		return false
	}
	why := "A view has its own grants and LF-tags, and those that hide a column of a source do not carry over."
	cure := "Leave the column out of the query, or first take their access to the view away, in an apply of its own."
	if !refusal.Lasts {
		why = "AWS creates a view with its rows, and with only the default permissions and LF-tags of its database. " +
			"Its own access can be set only once its Glue job has ended."
		cure = "Leave the column out of the query."
	}
	cure += " If they read it through its database, keep the view in one that has a lakehouse_lf_enforcement " +
		"and LF-tags as strict as the column's, made in an earlier apply."
	lfschema.RefuseExposure(report.On("query"), "Building materialized view "+view.Database+"."+view.Name,
		refusal.Exposed, why, cure)
	return true
}
