package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/view"
)

const (
	viewNotesKey tfkit.Private[view.Notes] = "view"
	// nextViewKey is set by the plan of a new view. Terraform hands that plan's
	// private data to the Delete that goes before it, which so learns of the replacement.
	nextViewKey tfkit.Private[string] = "successor"
)

func viewResource() tfkit.Resource[viewModel] {
	const limit = 10 * time.Minute
	return tfkit.Resource[viewModel]{
		Name: viewTypeName,
		Description: "A view in the default Glue catalog, made from SQL alone: an Athena view, " +
			"or a Data Catalog view that reads as its definer.",
		Attributes: viewAttributes(),
		Timeouts:   tfkit.Timeouts{Create: limit, Read: limit, Update: limit, Delete: limit},
		Identity: &tfkit.IdentitySpec[viewModel]{
			Attributes: map[string]identityschema.Attribute{
				"database": tfkit.RequiredID("The view's database."),
				"name":     tfkit.RequiredID(nameDescription),
			},
			Mutable:  true,
			Of:       func(_ *tfkit.Call, m viewModel) tfkit.Identity { return m.identity() },
			ImportID: func(id tfkit.Identity) string { return id.Text("database") + "." + id.Text("name") },
		},
		Describe: func(m viewModel) string { return "view " + m.label() },
		Validate: validateView,
		Plan:     planView,
		Create:   createView,
		Read:     readView,
		Update:   updateView,
		Delete:   deleteView,
		Import:   importView,
		Moves: tfkit.MoveFromGlue("aws_glue_catalog_table", func(source tfkit.GlueObject, to *tfkit.Moved[viewModel]) {
			to.State.Database, to.State.Name = types.StringValue(source.Database), types.StringValue(source.Name)
			to.Identity = to.State.identity()
		}),
	}
}

func (m viewModel) identity() tfkit.Identity {
	return tfkit.Identity{"database": m.Database, "name": m.Name}
}

// unread holds for a view that has just been imported or moved.
func (m viewModel) unread() bool { return m.Security.IsNull() }

// succession is equal for two views of which one can become the other.
func (m viewModel) succession() string { return "view " + m.label() }

func viewAttributes() map[string]schema.Attribute {
	const moves = " After a change, the view is made under its new name, and then the old one is dropped with its grants."
	return map[string]schema.Attribute{
		"catalog": tfkit.Argument{Attribute: viewCatalogAttribute(), Same: tfkit.SameCatalog},
		"database": schema.StringAttribute{
			Required:            true,
			Validators:          tfkit.GlueNameValidators,
			MarkdownDescription: "The view's database, in which the query's unqualified names are looked up." + moves,
		},
		"name": schema.StringAttribute{Required: true, Validators: tfkit.GlueNameValidators, MarkdownDescription: nameDescription + moves},
		"query": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Required:   true,
				Validators: tfkit.Parsed(view.ParseQuery),
				MarkdownDescription: "The `SELECT`, in Athena's SQL. A change is made in place, and keeps the view's grants. " +
					"White space, comments and the case of unquoted words make no change.",
			},
			Same: tfkit.SameText(view.SameQuery),
		},
		"security": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Optional:   true,
				Computed:   true,
				Default:    stringdefault.StaticString(string(view.Invoker)),
				Validators: tfkit.OneOf(string(view.Invoker), string(view.Definer)),
				MarkdownDescription: "With `invoker`, the default, readers need their own access to the sources. " +
					"With `definer`, a grant on the view is enough. A change makes the view again, and keeps its grants.",
			},
			Same: tfkit.SameFolded,
		},
		"definer_role_arn": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Optional:   true,
				Computed:   true,
				Validators: tfkit.Checked(func(text string) error { return fault.Needing(principal.CheckRoleARN(text), fault.NeedsServiceRole) }),
				MarkdownDescription: "With `security = \"definer\"`, the role as which the view reads its sources. " +
					"Left out, a new view takes the caller's role, and an existing one keeps its own.",
			},
			Same: tfkit.SameText(principal.SameRole),
		},
		"description": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Optional:            true,
				Validators:          []validator.String{stringvalidator.UTF8LengthAtMost(glue.MaxDescription)},
				MarkdownDescription: "What the view shows.",
			},
		},
		"accept_exposure_to": lfschema.AcceptExposureAttribute("in a source, through a Data Catalog view, once that is created or changed"),
		"columns":            columnsAttribute(viewColumnsDescription),
		"sources":            sourcesAttribute(),
	}
}

func validateView(_ context.Context, report tfkit.Report, config viewModel) {
	if config.Security.IsUnknown() {
		return
	}
	if config.security() != view.Definer {
		if tfkit.IsSet(config.Definer) {
			report.On("definer_role_arn").Errorf("View has no definer",
				`An Athena view reads as whoever queries it. Set security = "definer", or remove definer_role_arn.`)
		}
		return
	}
	spec := view.Spec{Name: catalog.Table{Database: cmp.Or(config.Database.ValueString(), "unknown")}, Query: config.Query.ValueString()}
	if err := spec.CheckSources(); err != nil {
		report.On("query").Invalid(err)
	}
}

func createView(ctx context.Context, op *tfkit.Operation[viewModel]) {
	spec := op.Plan.spec(op.Call)
	if op.Failed() {
		return
	}
	nextViewKey.Clear(ctx, op.Call)
	if old, left := op.AWS.Handover.Replaced.Take(op.Plan.succession()).(viewModel); left {
		outcome, err := op.AWS.Views.Redefine(ctx, spec, old.Query.ValueString())
		if outcome == nil {
			// The old view stands, and only the state can lead the next apply back to it.
			op.Save(old)
		}
		saveView(ctx, op, "create", spec, outcome, err)
		return
	}
	outcome, err := op.AWS.Views.Create(ctx, spec)
	if other, ok := errors.AsType[*glue.WrongKindError](err); ok && other.Kind.IsPlainView() {
		op.AlreadyExists("View "+spec.Name.String(), spec.Name.String())
		return
	}
	saveView(ctx, op, "create", spec, outcome, err)
}

// saveView records a write. Once the view is there, an error is only a warning: the next plan shows what is left.
func saveView(ctx context.Context, op *tfkit.Operation[viewModel], verb string, spec view.Spec, outcome *view.Outcome, err error) {
	if outcome == nil {
		failView(op.Report, verb, spec.Name, err)
		return
	}
	if summary := "View " + spec.Name.String() + " is written, but not finished"; fault.HasCure(err) {
		op.Warn(summary, err)
	} else if err != nil {
		op.Warn(summary, err, "Apply again to finish it.")
	}
	m := op.Plan
	m.Columns = columnsValue(outcome.Columns)
	if m.Sources.IsUnknown() {
		m.Sources = sourcesValue(op.Scope(), spec.Sources())
	}
	if m.Definer.IsUnknown() {
		m.Definer = tfkit.StringOrNull(outcome.Definer)
	}
	viewNotesKey.Set(ctx, op.Call, outcome.Notes)
	op.Save(m)
}

func readView(ctx context.Context, op *tfkit.Operation[viewModel]) {
	m, name := op.State, op.State.locate(op.Call)
	if op.Failed() {
		return
	}
	v, notes, err := op.AWS.Views.Read(ctx, name, m.Query.ValueString(), viewNotesKey.Get(ctx, op.Call))
	switch {
	case errors.Is(err, fault.ErrNotFound), view.Gone(err) && !m.unread():
		op.Remove()
	case err != nil:
		failView(op.Report, "read", name, err)
	default:
		m.setAll(op.Scope(), v)
		viewNotesKey.Set(ctx, op.Call, notes)
		op.Save(m)
	}
}

func updateView(ctx context.Context, op *tfkit.Operation[viewModel]) {
	spec, from := op.Plan.spec(op.Call), op.State.locate(op.Call)
	if op.Failed() {
		return
	}
	if from != spec.Name {
		outcome, err := op.AWS.Views.Rename(ctx, from, spec)
		saveView(ctx, op, "rename", spec, outcome, err)
		return
	}
	outcome, err := op.AWS.Views.Update(ctx, spec, op.State.Query.ValueString(), viewNotesKey.Get(ctx, op.Call))
	saveView(ctx, op, "update", spec, outcome, err)
}

func deleteView(ctx context.Context, op *tfkit.Operation[viewModel]) {
	name := op.State.locate(op.Call)
	switch {
	case op.Failed():
	case nextViewKey.Get(ctx, op.Call) == op.State.succession():
		// After -replace or taint, Terraform plans no change to the view's grants, which a drop would end.
		op.AWS.Handover.Replaced.Leave(op.State.succession(), op.State)
	default:
		if err := op.AWS.Views.Delete(ctx, name); err != nil {
			failView(op.Report, "drop", name, err)
		}
	}
}

func importView(_ context.Context, op *tfkit.Operation[viewModel], id string) {
	name, err := op.Scope().ParseTableID(id)
	if err == nil && name.Catalog != op.Scope().Default() {
		err = fmt.Errorf("the view is in account %s, but the provider works in %s; "+
			"use a provider configuration for that account", name.Catalog.Account, op.Scope().Account)
	}
	if err != nil {
		op.Error("Invalid import id", err)
		return
	}
	op.State.Database, op.State.Name = types.StringValue(name.Database), types.StringValue(name.Name)
	op.Save(op.State)
}
