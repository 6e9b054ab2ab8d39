package views

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

const (
	changeTimeout = time.Hour
	readTimeout   = 5 * time.Minute

	notesKey tfkit.Private[mv.Notes] = "view"
)

func mvResource() tfkit.Resource[mvModel] {
	return tfkit.Resource[mvModel]{
		Name: mvTypeName,
		Description: "An Iceberg materialized view in the Glue Data Catalog, on S3 Tables or in a general bucket. " +
			"Each change runs as a short-lived Glue Spark job.",
		Attributes: mvAttributes(),
		Timeouts:   tfkit.Timeouts{Create: changeTimeout, Read: readTimeout, Update: changeTimeout, Delete: changeTimeout},
		Identity: &tfkit.IdentitySpec[mvModel]{
			Attributes: map[string]identityschema.Attribute{
				"catalog":  tfkit.OptionalID(tfkit.CatalogDescription),
				"database": tfkit.RequiredID(databaseDescription),
				"name":     tfkit.RequiredID(nameDescription),
			},
			Of: func(call *tfkit.Call, m mvModel) tfkit.Identity {
				in := types.StringValue(call.Catalog(m.Catalog).Glue())
				return tfkit.Identity{"catalog": in, "database": m.Database, "name": m.Name}
			},
			ImportID: func(id tfkit.Identity) string {
				return id.Text("catalog") + "." + id.Text("database") + "." + id.Text("name")
			},
		},
		Describe: func(m mvModel) string { return "materialized view " + m.label() },
		Validate: validateMV,
		Plan:     planMV,
		Create:   createMV,
		Read:     readMV,
		Update:   updateMV,
		Delete:   deleteMV,
		Import:   importMV,

		// A view's jobs run as its definer, which has to be a role of the provider's account.
		ReleasedHome: func(m mvModel) tfkit.Home { return tfkit.HomeOf(m.Definer) },
		// A state without a record of what it owns is the first release's, or an import's. Neither has declared a layout.
		ReleasedOwnership: func(context.Context, *tfkit.Call) tfkit.Ownership { return tfkit.Ownership{} },
	}
}

func mvAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"database": tfkit.Argument{Attribute: nameAttribute(databaseDescription), Replaces: tfkit.Always},
		"name":     tfkit.Argument{Attribute: nameAttribute(nameDescription), Replaces: tfkit.Always},
		"query": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Required:   true,
				Validators: tfkit.Parsed(mv.ParseQuery),
				MarkdownDescription: "The `SELECT`, in Spark SQL. " +
					"Tables have three-part names, such as a `lakehouse_table`'s `spark_name`. " +
					"A change rebuilds the view, unless only white space, comments or the case of unquoted words changed.",
			},
			Same: tfkit.SameText(mv.SameQuery),
		},
		"definer_role_arn": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Required: true,
				Validators: tfkit.Checked(func(text string) error {
					return fault.Needing(principal.CheckRoleARN(text), fault.NeedsServiceRole)
				}),
				MarkdownDescription: "The role that creates the view and that AWS refreshes it as. " +
					"It trusts `glue.amazonaws.com` and may pass itself. A change rebuilds the view.",
			},
			Same: tfkit.SameText(principal.SameRole),
		},
		"catalog": tfkit.Argument{Attribute: tfkit.CatalogAttribute(), Same: tfkit.SameCatalog, Replaces: tfkit.Always},
		"scratch_location": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Optional:   true,
				Validators: tfkit.Parsed(mv.ParseScratch),
				MarkdownDescription: "An `s3://` folder for the job's script, which the definer may read and write. " +
					"The default is the provider's `scratch_location`.",
			},
			Same: tfkit.SameParsed(catalog.ParseLocation),
		},
		"refresh_every": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Optional:   true,
				Validators: tfkit.Parsed(mv.ParseSchedule),
				MarkdownDescription: "How often AWS refreshes the view, such as `6h` or `2d`: " +
					"from 1 hour (10 minutes with Glue 6.0) to 90 days. Left out, it never does. " +
					"A change is made in place.",
			},
			Same: tfkit.SameParsed(mv.ParseSchedule),
		},
		"catalog_aliases": tfkit.Argument{
			Attribute: schema.MapAttribute{
				Optional:    true,
				ElementType: types.StringType,
				Validators: []validator.Map{
					mapvalidator.NoNullValues(),
					mapvalidator.KeysAre(tfkit.Checked(mv.CheckAlias)...),
				},
				MarkdownDescription: "Further catalogs that the query reads, each under the name that it has there. " +
					"The view's own table bucket is always `s3t_catalog`, " +
					"and the account's default catalog is `glue_catalog`.",
			},
			Same:                tfkit.SameValue(sameAliases),
			AlwaysKeepsSpelling: true,
		},
		"glue_version": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Optional:   true,
				Validators: tfkit.Parsed(mv.ParseGlueVersion),
				MarkdownDescription: fmt.Sprintf("The version of Glue that the job runs on. "+
					"The default, and the least, is `%s`. A change alone runs no job.", mv.DefaultGlueVersion),
			},
			Same: tfkit.SameParsed(mv.ParseGlueVersion),
		},
		"managed":      managedArgument(),
		"partition_by": partitionArgument(),
		"properties":   propertiesArgument(),
		"job":          jobAttribute(),
		"grant_iam_access": schema.BoolAttribute{
			Optional: true,
			MarkdownDescription: "Whether `IAM_ALLOWED_PRINCIPALS` holds the view, " +
				"so that IAM alone decides who reads it. `true` and `false` are enforced on every apply. " +
				"Left out, a new view is opened only if every source table is itself open to IAM, " +
				"and later changes to that grant are left alone.",
		},
		"accept_exposure_to": lfschema.AcceptExposureAttribute("in a source, through this view, once it is created or rebuilt"),
		"columns":            columnsAttribute(mvColumnsDescription),
		"sources":            sourcesAttribute(),
		"last_refresh":       lastRefreshAttribute(),
		"incremental_blockers": schema.ListAttribute{
			Computed:            true,
			ElementType:         types.StringType,
			MarkdownDescription: blockersDescription + " It is known at plan.",
		},
		"location": computedString(locationDescription),
	}
}

func sameAliases(before, after types.Map) bool {
	return maps.EqualFunc(tfkit.StringMap(before), tfkit.StringMap(after), func(a, b string) bool {
		was, errBefore := catalogOfAnyAccount(a)
		now, errAfter := catalogOfAnyAccount(b)
		return errBefore == nil && errAfter == nil && was == now
	})
}

// validateMV leaves what is wrong with one attribute alone to that attribute's validator.
func validateMV(_ context.Context, report tfkit.Report, config mvModel) {
	var badCatalogs diag.Diagnostics
	spec := config.spec(tfkit.ReportTo(&badCatalogs), catalogOfAnyAccount)
	if _, err := mv.ParseGlueVersion(config.GlueVersion.ValueString()); err == nil || config.GlueVersion.IsNull() && !config.Managed.IsUnknown() {
		if err := spec.Schedule.Check(spec.Glue); err != nil {
			report.On("refresh_every").Invalid(err)
		}
	}
	if !config.GlueVersion.IsUnknown() && !badCatalogs.HasError() {
		validateLayout(report, config, spec)
	}
	if spec.View.Catalog.IsS3Tables() && mv.CheckIdentifier(spec.View.Name) == nil {
		if err := catalog.CheckTableName(spec.View.Name); err != nil {
			report.On("name").Invalid(err)
		}
	}
	if !tfkit.Known(config.Catalog, config.Aliases) {
		return
	}
	if badCatalogs.HasError() {
		report.Add(badCatalogs)
		return
	}
	switch _, partial, err := spec.Sources(); {
	case err != nil:
		report.On("query").Invalid(err)
	case len(partial) > 0:
		report.On("query").Warnf("Source table without a catalog",
			"The query reads %s. A materialized view can be built only from names of three parts: "+
				"write %s.DATABASE.TABLE, or use the table's spark_name.",
			strings.Join(partial, ", "), spec.View.Catalog.Spark())
	}
}

func createMV(ctx context.Context, op *tfkit.Operation[mvModel]) {
	spec := op.Plan.specToApply(op.Call)
	if op.Failed() {
		return
	}
	outcome, err := op.AWS.MaterializedViews.Create(ctx, spec)
	warn(op.Report, spec.View.String(), outcome.Warnings)
	switch {
	case errors.Is(err, fault.ErrExists):
		op.AlreadyExists("Materialized view "+spec.View.String(), op.Scope().TableID(spec.View))
	case err != nil:
		fail(op.Report, "create", spec.View, err)
	}
	if outcome.View != nil {
		op.Plan.setComputed(op.Scope(), *outcome.View, mv.LastRefresh{})
		notesKey.Set(ctx, op.Call, outcome.Notes())
		op.Save(op.Plan)
	}
}

func readMV(ctx context.Context, op *tfkit.Operation[mvModel]) {
	m, name, notes := op.State, op.State.resolve(op.Call), notesKey.Get(ctx, op.Call)
	if op.Failed() {
		return
	}
	before := mv.Recorded{
		Query:     m.Query.ValueString(),
		Definer:   m.Definer.ValueString(),
		Schedule:  m.schedule(),
		IAMAccess: m.IAMAccess.ValueBoolPointer(),
		Notes:     notes,
	}
	now, err := op.AWS.MaterializedViews.Read(ctx, name, before)
	if err != nil {
		fail(op.Report, "read", name, err)
		return
	}
	switch now.Presence {
	case mv.Gone:
		op.Remove()
	case mv.Unmounted:
		op.Warnf("Cannot read materialized view "+name.String(),
			"It is still in its table bucket, but the account has no s3tablescatalog to show it. "+
				"Create that with lakehouse_s3tables_iam_catalog. "+
				"The view's grants went with the old catalog; grant_iam_access = true opens it to IAM again.")
	case mv.Hidden:
		op.Warn("Cannot read materialized view "+name.String(), now.Denial)
	case mv.OnlyJobLeft:
		notesKey.Set(ctx, op.Call, now.Recorded.Notes)
	case mv.Present:
		warn(op.Report, name.String(), now.Warnings)
		m.Query, m.Definer = tfkit.StringOrNull(now.Recorded.Query), tfkit.StringOrNull(now.Recorded.Definer)
		m.IAMAccess = types.BoolPointerValue(now.Recorded.IAMAccess)
		if now.Recorded.Schedule != before.Schedule {
			m.RefreshEvery = scheduleValue(now.Recorded.Schedule)
		}
		if tfkit.IsSet(m.Managed) || now.View.Managed {
			m.Managed = types.BoolValue(now.View.Managed)
		}
		last, err := op.AWS.MaterializedViews.LastRefresh(ctx, now.View)
		m.setComputed(op.Scope(), now.View, last)
		if err != nil {
			op.Warn("Cannot list the refreshes of materialized view "+name.String(), err, "last_refresh stays as it was.")
			m.LastRefresh = op.State.LastRefresh
		}
		if rebuiltKey.Get(ctx, op.Call) {
			m = m.declaring(op.Owned("properties"))
		}
		notesKey.Set(ctx, op.Call, now.Recorded.Notes)
		op.Save(m)
	}
}

func updateMV(ctx context.Context, op *tfkit.Operation[mvModel]) {
	declared := slices.Collect(maps.Keys(op.Declared(ctx, "properties")))
	from := op.State.declaring(declared, op.Owned("properties")).specToApply(op.With(tfkit.Aside()))
	to := op.Plan.declaring(declared).specToApply(op.Call)
	notes := notesKey.Get(ctx, op.Call)
	if op.Failed() {
		return
	}
	outcome, err := op.AWS.MaterializedViews.Update(ctx, from, to, notes.AccessOwed)
	warn(op.Report, to.View.String(), outcome.Warnings)
	if err != nil {
		// The prior state stays, and the next refresh reads how far the change got.
		fail(op.Report, "update", to.View, err)
		return
	}
	if mv.NeedsRebuild(from, to) {
		rebuiltKey.Set(ctx, op.Call, true)
	}
	if op.Plan.Columns.IsUnknown() {
		// The next refresh fills in what cannot be read now.
		last, _ := op.AWS.MaterializedViews.LastRefresh(ctx, *outcome.View)
		op.Plan.setComputed(op.Scope(), *outcome.View, last)
	}
	notesKey.Set(ctx, op.Call, outcome.Notes())
	op.Save(op.Plan)
}

func deleteMV(ctx context.Context, op *tfkit.Operation[mvModel]) {
	spec := op.State.specToApply(op.Call)
	last := mv.LastSeen{Location: op.State.Location.ValueString(), AccessOwed: notesKey.Get(ctx, op.Call).AccessOwed}
	if op.Failed() {
		return
	}
	warnings, err := op.AWS.MaterializedViews.Delete(ctx, spec, last)
	warn(op.Report, spec.View.String(), warnings)
	if err != nil {
		fail(op.Report, "drop", spec.View, err)
	}
}

func importMV(ctx context.Context, op *tfkit.Operation[mvModel], id string) {
	in, database, table, err := mv.ParseID(id)
	if err != nil {
		op.Error("Invalid import id", err)
		return
	}
	name := catalog.Table{Catalog: op.Catalog(types.StringValue(in)), Database: database, Name: table}
	if op.Failed() {
		return
	}
	view, err := op.AWS.MaterializedViews.Get(ctx, name)
	if err != nil {
		fail(op.Report, "import", name, err)
		return
	}
	m := foundMV(op.Scope(), op.State, view)
	m.readLayout(ctx, op.Call, view)
	op.Save(m)
}
