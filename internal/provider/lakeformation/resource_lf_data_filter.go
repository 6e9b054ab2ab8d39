package lakeformation

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/awsstate"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

type filterModel struct {
	Catalog         types.String `tfsdk:"catalog"`
	Database        types.String `tfsdk:"database"`
	Table           types.String `tfsdk:"table"`
	Name            types.String `tfsdk:"name"`
	RowFilter       types.String `tfsdk:"row_filter"`
	Columns         types.Set    `tfsdk:"columns"`
	ExcludedColumns types.Set    `tfsdk:"excluded_columns"`
}

// unreadFilter names a filter; the refresh that follows an import or a move reads the rest.
func unreadFilter(spec lakeformation.Spec) filterModel {
	return filterModel{
		Catalog:         tfkit.StringOrNull(spec.Catalog),
		Database:        types.StringValue(spec.Database),
		Table:           types.StringValue(spec.Table),
		Name:            types.StringValue(spec.DataFilter),
		Columns:         types.SetNull(types.StringType),
		ExcludedColumns: types.SetNull(types.StringType),
	}
}

func (m filterModel) filter(call *tfkit.Call) lakeformation.Filter {
	return lakeformation.Filter{
		Table: catalog.Table{
			Catalog:  call.Catalog(m.Catalog),
			Database: tfkit.Trimmed(m.Database),
			Name:     tfkit.Trimmed(m.Table),
		},
		Name:            tfkit.Trimmed(m.Name),
		Rows:            m.RowFilter.ValueString(),
		Columns:         tfkit.Strings(m.Columns),
		ExcludedColumns: tfkit.Strings(m.ExcludedColumns),
	}
}

func filterIdentity(spec lakeformation.Spec) tfkit.Identity {
	return tfkit.Identity{
		"catalog":  tfkit.StringOrNull(spec.Catalog),
		"database": types.StringValue(spec.Database),
		"table":    types.StringValue(spec.Table),
		"name":     types.StringValue(spec.DataFilter),
	}
}

// justMoved marks a state that has not been refreshed since its move from hashicorp/aws.
const justMoved tfkit.Private[bool] = "moved"

func filterResource() tfkit.Resource[filterModel] {
	columns := func(description string, fewest int) tfkit.Argument {
		return tfkit.Argument{
			Attribute: schema.SetAttribute{
				Optional:            true,
				ElementType:         types.StringType,
				MarkdownDescription: description,
				Validators:          []validator.Set{tfkit.Each{Fewest: fewest, Check: checkName}},
			},
			Same: sameFoldedSet,
		}
	}
	return tfkit.Resource[filterModel]{
		Name: "lakehouse_lf_data_filter",
		Description: "A Lake Formation data filter: some rows and columns of one table. " +
			"Grant it with `target.data_filter` of `lakehouse_lf_grant`.",
		Attributes: map[string]schema.Attribute{
			"catalog": tfkit.Argument{
				Attribute:       tfkit.CatalogAttribute(),
				Same:            tfkit.SameCatalog,
				Replaces:        tfkit.Always,
				UnknownReplaces: filterUsage.ifUnused(),
			},
			"database": nameArgument("The table's database or namespace.", tfkit.SameParsed(fold), filterUsage.ifUnused()),
			"table":    nameArgument("The table.", tfkit.SameParsed(fold), filterUsage.ifUnused()),
			"name":     nameArgument("The filter's name.", tfkit.SameTrimmed, filterUsage.ifUnused()),
			"row_filter": tfkit.Argument{
				Attribute: schema.StringAttribute{
					Optional:            true,
					MarkdownDescription: "A PartiQL predicate, such as `region = 'eu'`. Left out, every row shows.",
					Validators:          tfkit.Checked(lakeformation.CheckRowFilter),
				},
				Same: tfkit.SameText(lakeformation.SameRows),
			},
			"columns":          columns("Only these columns show.", 1),
			"excluded_columns": columns("Every column but these shows, columns added later included.", 0),
		},
		Timeouts: timeouts,
		Identity: &tfkit.IdentitySpec[filterModel]{
			Attributes: map[string]identityschema.Attribute{
				"catalog":  tfkit.OptionalID("The catalog. Left out, the account's default catalog."),
				"database": tfkit.RequiredID("The table's database."),
				"table":    tfkit.RequiredID("The table."),
				"name":     tfkit.RequiredID("The filter's name."),
			},
			Scoped:  true,
			Mutable: true,
			Of: func(call *tfkit.Call, m filterModel) tfkit.Identity {
				return filterIdentity(m.filter(call).Target().Spec(call.Scope()))
			},
			ImportID: func(id tfkit.Identity) string {
				return lakeformation.Spec{
					Catalog:    id.Text("catalog"),
					Database:   id.Text("database"),
					Table:      id.Text("table"),
					DataFilter: id.Text("name"),
				}.ID()
			},
		},
		Describe: func(m filterModel) string { return "data filter " + tfkit.Trimmed(m.Name) },
		Validate: validateFilter,
		Plan:     planFilter,
		Create:   createFilter,
		Read:     readFilter,
		Update:   updateFilter,
		Delete:   filterUsage.guard(deleteFilter),
		Import:   importFilter,
		Moves:    []tfkit.Mover[filterModel]{tfkit.MoveFrom(moveFilter, "aws_lakeformation_data_cells_filter")},
	}
}

func validateFilter(_ context.Context, report tfkit.Report, config filterModel) {
	if tfkit.IsSet(config.Columns) && tfkit.IsSet(config.ExcludedColumns) {
		report.On("excluded_columns").Invalid(errors.New("a filter has columns or excluded_columns, not both. Keep one"))
	}
}

// filterParts is the filter's name, once that is known.
func filterParts(scope catalog.Scope, m filterModel) []string {
	id, err := scope.Catalog(m.Catalog.ValueString())
	if err != nil || !tfkit.Known(m.Catalog, m.Database, m.Table, m.Name) {
		return nil
	}
	table := catalog.Table{Catalog: id, Database: tfkit.Trimmed(m.Database), Name: tfkit.Trimmed(m.Table)}
	return []string{lakeformation.Filter{Table: table, Name: tfkit.Trimmed(m.Name)}.Target().String()}
}

func planFilter(ctx context.Context, p *tfkit.Plan[filterModel]) {
	if p.Step == tfkit.Replace {
		p.Consequence = "Deleting the filter deletes every grant through it." + regrantAdvice
	}
	if !p.TryConnect(ctx) {
		planNamesake(ctx, p, "")
		return
	}
	planNamesake(ctx, p, strings.Join(filterParts(p.Scope(), p.Planned), ""))
	subject, deleted := p.Planned, ""
	if p.Step == tfkit.Destroy || p.Step == tfkit.Replace {
		subject, deleted = p.State, p.State.filter(p.Call).Target().String()
	}
	planDeletion(p, "data filter", p.Overlap(filterParts), deleted, func() (dependents, error) {
		return filterUsage(ctx, p.Call, subject)
	})
	if m := p.Planned; p.Step == tfkit.Update && p.Changed("row_filter", "columns", "excluded_columns") &&
		tfkit.Known(m.Catalog, m.Database, m.Table, m.Name, m.RowFilter, m.Columns, m.ExcludedColumns) {
		f := p.AWS.LakeFormation.Renames.Undo().Filter(m.filter(p.Call).Fold())
		warnOfGains(ctx, p.Call, "Changing "+f.Target().String(), []lakeformation.Target{f.Target().Object()},
			access.SetFilter(f))
	}
}

func createFilter(ctx context.Context, op *tfkit.Operation[filterModel]) {
	f := op.Plan.filter(op.Call)
	if op.Failed() {
		return
	}
	create := op.AWS.LakeFormation.CreateFilter
	if op.AWS.LakeFormation.Renames.CarriedTo(f.Target().TableName()) {
		// The table has just been renamed, and may have brought the filter along.
		create = op.AWS.LakeFormation.SetFilter
	}
	switch err := create(ctx, f); {
	case succeedsNamesake(op, f.Target().String(), err):
		updateFilter(ctx, op)
	case errors.Is(err, fault.ErrExists):
		op.AlreadyExists("The "+f.Target().String(), f.Target().Spec(op.Scope()).ID())
	case err != nil:
		op.Error("Cannot create the data filter", fmt.Errorf("%s: %w", f.Target(), err))
	default:
		op.Save(op.Plan)
	}
}

func readFilter(ctx context.Context, op *tfkit.Operation[filterModel]) {
	m, recorded := op.State, op.State.filter(op.Call)
	if op.Failed() {
		return
	}
	actual, err := op.AWS.LakeFormation.Filter(ctx, recorded.Target())
	if !found(op, recorded.Target().String(), err) {
		return
	}
	// A move cannot know whether the catalog id that it brings is the provider's own account.
	if justMoved.Get(ctx, op.Call) {
		m.Catalog = tfkit.StringOrNull(recorded.Target().Spec(op.Scope()).Catalog)
		justMoved.Clear(ctx, op.Call)
	}
	if !lakeformation.SameRows(actual.Rows, recorded.Rows) {
		m.RowFilter = tfkit.StringOrNull(actual.Rows)
	}
	if !lakeformation.SameNames(actual.Columns, recorded.Columns) {
		m.Columns = tfkit.SetOrNull(actual.Columns)
	}
	if !lakeformation.SameNames(actual.ExcludedColumns, recorded.ExcludedColumns) {
		m.ExcludedColumns = tfkit.SetOrNull(actual.ExcludedColumns)
	}
	op.Save(m)
}

func updateFilter(ctx context.Context, op *tfkit.Operation[filterModel]) {
	f := op.Plan.filter(op.Call)
	if op.Failed() {
		return
	}
	if err := op.AWS.LakeFormation.UpdateFilter(ctx, f); err != nil {
		op.Error("Cannot change the data filter", fmt.Errorf("%s: %w", f.Target(), err))
		return
	}
	op.Save(op.Plan)
}

func deleteFilter(ctx context.Context, op *tfkit.Operation[filterModel]) {
	target := op.State.filter(op.Call).Target()
	if op.Failed() || leaveToNamesake(ctx, op, target.String()) {
		return
	}
	if err := op.AWS.LakeFormation.DeleteFilter(ctx, target); err != nil {
		op.Error("Cannot delete the data filter", fmt.Errorf("%s: %w", target, err))
	}
}

func importFilter(_ context.Context, op *tfkit.Operation[filterModel], id string) {
	target, _, err := lakeformation.ParseTarget(op.Scope(), id, []lakeformation.Kind{lakeformation.KindDataFilter})
	if err != nil {
		invalidImportID(op.Report, err, "catalog=s3tablescatalog/analytics;database=sales;table=orders;data_filter=eu_only")
		return
	}
	op.Save(unreadFilter(target.Spec(op.Scope())))
}

func moveFilter(ctx context.Context, source awsstate.Filter, to *tfkit.Moved[filterModel]) error {
	spec, _, err := source.Parse()
	to.State, to.Identity = unreadFilter(spec), filterIdentity(spec)
	justMoved.Set(ctx, to.Call, true)
	return err
}
