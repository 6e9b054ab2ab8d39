package catalog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/boolplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/s3tablescatalog"
)

const typeName = "lakehouse_s3tables_iam_catalog"

type model struct {
	AccessMode           types.String `tfsdk:"access_mode"`
	RoleARN              types.String `tfsdk:"lake_formation_role_arn"`
	InitialGrants        types.List   `tfsdk:"initial_grants"`
	AllowPermissionReset types.Bool   `tfsdk:"allow_permission_reset"`
	AcceptLockoutOf      types.Set    `tfsdk:"accept_lockout_of"`
	ExternalAccess       types.Bool   `tfsdk:"allow_full_table_external_data_access"`
	AdoptExisting        types.Bool   `tfsdk:"adopt_existing"`
	Adopted              types.Bool   `tfsdk:"adopted"`
	names
}

type names struct {
	CatalogID types.String `tfsdk:"catalog_id"`
	ARN       types.String `tfsdk:"arn"`
}

func namesIn(scope catalog.Scope) names {
	return names{
		CatalogID: types.StringValue(scope.Parent().Glue()),
		ARN:       types.StringValue(scope.CatalogARN(scope.Parent())),
	}
}

func (m model) mode() s3tablescatalog.Mode { return s3tablescatalog.Mode(m.AccessMode.ValueString()) }

// completed returns m with its unknown mode and role taken from s, as far as s knows them.
func (m model) completed(s s3tablescatalog.Setup) model {
	if m.AccessMode.IsUnknown() && !s.ModeUnknown {
		m.AccessMode = types.StringValue(string(s.Mode))
	}
	if m.RoleARN.IsUnknown() && !s.RoleUnknown {
		m.RoleARN = tfkit.StringOrNull(s.RoleARN)
	}
	return m
}

// applied returns m with what is unknown taken from a successful apply.
func (m model) applied(outcome s3tablescatalog.Outcome) model {
	if m.ExternalAccess.IsUnknown() {
		m.ExternalAccess = types.BoolValue(outcome.ExternalAccess)
	}
	return m.completed(outcome.Setup)
}

// refreshed keeps a role that is only configured: IAM mode ignores it, and that of a hybrid registration too.
func (m model) refreshed(found s3tablescatalog.Status) model {
	if found.Registered && found.Mode() != s3tablescatalog.IAM && found.RoleARN != tfkit.Trimmed(m.RoleARN) {
		m.RoleARN = tfkit.StringOrNull(found.RoleARN)
	}
	m.AccessMode = types.StringValue(string(found.Mode()))
	if found.Exists() {
		m.ExternalAccess = types.BoolValue(found.ExternalAccess())
	}
	return m
}

// unread is the state of an imported or moved catalog, for a refresh to complete.
func (m model) unread(scope catalog.Scope) model {
	m.names, m.Adopted = namesIn(scope), types.BoolValue(false)
	return m
}

// request is what a plan asks for. The initial grants are looked at only if the apply may switch modes.
func (m model) request(call *tfkit.Call, maySwitch bool) s3tablescatalog.Request {
	r := s3tablescatalog.Request{
		Setup:         s3tablescatalog.Setup{Mode: m.mode(), RoleARN: tfkit.Trimmed(m.RoleARN)},
		AllowReset:    m.AllowPermissionReset.ValueBool(),
		AcceptLockout: lfschema.OptionalConsent(call, m.AcceptLockoutOf),
	}
	if tfkit.IsSet(m.ExternalAccess) {
		r.ExternalAccess = m.ExternalAccess.ValueBoolPointer()
	}
	if maySwitch && r.Mode == s3tablescatalog.LakeFormation {
		r.InitialGrants = resolveInitialGrants(call, m.InitialGrants)
	}
	return r
}

func catalogResource() tfkit.Resource[model] {
	return tfkit.Resource[model]{
		Name: typeName,
		Description: "The Glue catalog `s3tablescatalog`, through which Athena, Glue, EMR and Redshift " +
			"reach every table bucket of the account and Region.",
		Attributes: map[string]schema.Attribute{
			"access_mode": schema.StringAttribute{
				Optional: true,
				Computed: true,
				MarkdownDescription: "What decides access: `iam` or `lake_formation`. A change is made in place. " +
					"Left out, a new catalog is `iam` and an existing one keeps its mode. " +
					"It reads back as `mixed` after a switch that was cut off, and the next apply finishes the switch. " +
					"It can also read back as `hybrid`, which needs no action.",
				Validators: []validator.String{
					stringvalidator.OneOf(string(s3tablescatalog.IAM), string(s3tablescatalog.LakeFormation)),
				},
			},
			"lake_formation_role_arn": tfkit.Argument{
				Attribute: schema.StringAttribute{
					Optional: true,
					Computed: true,
					MarkdownDescription: "The role with which Lake Formation reads and writes the table buckets. " +
						"`lake_formation` mode needs it, and `iam` mode ignores it.",
					Validators: tfkit.Checked(func(text string) error {
						return fault.Needing(principal.CheckRoleARN(text), fault.NeedsServiceRole)
					}),
				},
				Same: tfkit.SameTrimmed,
			},
			"initial_grants": initialGrantsAttribute(),
			"allow_permission_reset": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Allows the two steps that end every Lake Formation grant and filter beneath the catalog: " +
					"switching back to `iam`, and destroying a catalog that has any.",
			},
			"accept_lockout_of": lfschema.ConsentAttribute("Who may lose access by a switch of `access_mode`. " +
				"Once it is set, even to an empty list, a switch that would lock out anybody else stops. " +
				"Left out, the plan only warns."),
			"allow_full_table_external_data_access": schema.BoolAttribute{
				Optional: true,
				Computed: true,
				MarkdownDescription: "Lets engines outside AWS get credentials for the tables that their caller may read in full. " +
					"Left out, a new catalog allows it and an existing one keeps its setting, also through a switch. " +
					"The account's data lake setting of the same name is separate.",
			},
			"adopt_existing": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Uses the catalog if the account already has one, instead of failing. " +
					"Destroy leaves an adopted catalog in place.",
			},
			"adopted": schema.BoolAttribute{
				Computed:            true,
				MarkdownDescription: "Whether `adopt_existing` found the catalog already there.",
				PlanModifiers:       []planmodifier.Bool{boolplanmodifier.UseStateForUnknown()},
			},
			"catalog_id": tfkit.FixedString("The catalog's id, `ACCOUNT:s3tablescatalog`."),
			"arn":        tfkit.FixedString("The catalog's ARN."),
		},
		Timeouts: tfkit.WriteTimeouts(30 * time.Minute),
		Identity: &tfkit.IdentitySpec[model]{
			Scoped:   true,
			Of:       func(*tfkit.Call, model) tfkit.Identity { return tfkit.Identity{} },
			ImportID: func(tfkit.Identity) string { return catalog.ParentName },
		},
		Validate: validateInitialGrants,
		Plan:     planCatalog,
		Create:   createCatalog,
		Read:     readCatalog,
		Update:   updateCatalog,
		Delete:   deleteCatalog,
		Import:   importCatalog,
		Moves:    []tfkit.Mover[model]{tfkit.MoveFrom(moveCatalog, "aws_glue_catalog")},

		ReleasedHome: func(m model) tfkit.Home { return tfkit.HomeOf(m.ARN) },
	}
}

func planCatalog(ctx context.Context, p *tfkit.Plan[model]) {
	if p.Step == tfkit.Destroy {
		return
	}
	// What will be adopted is not known for sure until apply.
	mayAdopt := p.Step == tfkit.Create && mayBeTrue(p.Planned.AdoptExisting)
	before := s3tablescatalog.Setup{
		Mode:        p.State.mode(),
		RoleARN:     p.State.RoleARN.ValueString(),
		ModeUnknown: mayAdopt,
		RoleUnknown: mayAdopt,
	}
	var configured s3tablescatalog.Setup
	if p.Configured("access_mode") {
		configured.Mode, configured.ModeUnknown = p.Planned.mode(), p.Planned.AccessMode.IsUnknown()
	} else {
		p.Planned.AccessMode = types.StringUnknown()
	}
	if p.Configured("lake_formation_role_arn") {
		configured.RoleARN, configured.RoleUnknown = p.Planned.RoleARN.ValueString(), p.Planned.RoleARN.IsUnknown()
	} else {
		p.Planned.RoleARN = types.StringUnknown()
	}
	switch {
	case p.Configured("allow_full_table_external_data_access"):
	case mayAdopt:
		p.Planned.ExternalAccess = types.BoolUnknown()
	case p.Step == tfkit.Create:
		p.Planned.ExternalAccess = types.BoolValue(true)
	default:
		p.Planned.ExternalAccess = p.State.ExternalAccess
	}
	after := configured.Complete(before)
	p.Planned = p.Planned.completed(after)

	switch {
	case after.LacksRole(before):
		reportError(p.Report, "Lake Formation mode needs a role", s3tablescatalog.ErrNoRole)
	case after.Mode == s3tablescatalog.Mixed:
		p.On("access_mode").Warnf("The catalog is between access modes",
			"Its settings are partly those of IAM and partly those of Lake Formation, so some principals may be shut out "+
				"and others let in. Set access_mode to the mode you want, and apply.")
	case configured.Mode != "" && (mayAdopt || p.Step != tfkit.Create && after.Mode != before.Mode):
		previewSwitch(ctx, p.Call, p.Planned, mayAdopt)
	}
	if after.Mode == s3tablescatalog.LakeFormation && !p.Failed() && p.TryConnect(ctx) {
		declareLakeFormation(p.Call)
		if before.Mode == after.Mode {
			warnOfOpenings(ctx, p.Call)
		} else {
			p.AWS.Sharing.Expected.Add(access.Register{LocationARN: p.Scope().ARN("s3tables", "bucket/*"), Mode: access.Registered},
				access.Close{Target: lakeformation.CatalogTarget(p.Scope().Parent())})
		}
	}
	if after.ModeUnknown && p.TryConnect(ctx) {
		p.AWS.Sharing.Expected.AddUnknown()
	}
}

func mayBeTrue(value types.Bool) bool { return value.IsUnknown() || value.ValueBool() }

// createCatalog saves nothing if it fails: a tainted catalog would be planned for
// replacement, while the next apply simply adopts again.
func createCatalog(ctx context.Context, op *tfkit.Operation[model]) {
	adopt := op.Plan.AdoptExisting.ValueBool()
	request := op.Plan.request(op.Call, adopt)
	if op.Failed() {
		return
	}
	outcome, err := op.AWS.S3TablesCatalog.CreateOrAdopt(ctx, request, adopt)
	lfschema.WarnOfRefusedDefaults(op.Report, outcome.RefusedDefaults)
	switch {
	case outcome.Action == s3tablescatalog.Creating && errors.Is(err, fault.ErrExists):
		op.AlreadyExists("The catalog "+catalog.ParentName+", of which an account has one in each Region,",
			op.Scope().Parent().Glue(),
			"To share it with whoever made it, set adopt_existing = true instead. Destroy then leaves it in place.")
	case err != nil:
		reportFailedAction(op.Report, outcome, err, "Cannot create the S3 Tables catalog")
	default:
		m := op.Plan.applied(outcome)
		m.names, m.Adopted = namesIn(op.Scope()), types.BoolValue(outcome.Adopted)
		op.Save(m)
	}
}

func readCatalog(ctx context.Context, op *tfkit.Operation[model]) {
	switch found, err := op.AWS.S3TablesCatalog.Read(ctx); {
	case errors.Is(err, s3tablescatalog.ErrHidden):
		op.Error("Cannot read the S3 Tables catalog", err, "If it has been deleted, take it out of state with terraform state rm.")
	case err != nil:
		reportError(op.Report, "Cannot read the S3 Tables catalog", err)
	case found.Remains(op.State.mode(), op.State.Adopted.ValueBool()):
		op.Save(op.State.refreshed(found))
	default:
		op.Remove()
	}
}

func updateCatalog(ctx context.Context, op *tfkit.Operation[model]) {
	switching := !op.Plan.AccessMode.Equal(op.State.AccessMode)
	keepsExternalAccess := op.Plan.ExternalAccess.Equal(op.State.ExternalAccess)
	if !switching && keepsExternalAccess && op.Plan.RoleARN.Equal(op.State.RoleARN) {
		op.Save(op.Plan)
		return
	}
	request := op.Plan.request(op.Call, switching)
	if keepsExternalAccess {
		request.ExternalAccess = nil
	}
	if op.Failed() {
		return
	}
	outcome, err := op.AWS.S3TablesCatalog.Update(ctx, op.State.mode(), request)
	lfschema.WarnOfRefusedDefaults(op.Report, outcome.RefusedDefaults)
	if err == nil {
		op.Save(op.Plan.applied(outcome))
		return
	}
	reportFailedAction(op.Report, outcome, err, "Cannot update the S3 Tables catalog")
	found, err := op.AWS.S3TablesCatalog.Read(ctx)
	if err != nil {
		// If AWS will not say how far the change got, it may have got anywhere. A zero Status is mixed.
		found = s3tablescatalog.Status{}
	}
	op.Save(op.State.refreshed(found))
}

func deleteCatalog(ctx context.Context, op *tfkit.Operation[model]) {
	if op.State.Adopted.ValueBool() {
		return
	}
	begun, err := op.AWS.S3TablesCatalog.Destroy(ctx, op.State.AllowPermissionReset.ValueBool())
	if refusal, refused := errors.AsType[*s3tablescatalog.ResetError](err); refused {
		refuseDelete(op.Report, refusal)
	} else if err != nil {
		reportError(op.Report, "Cannot delete the S3 Tables catalog", err)
	}
	if err != nil && begun {
		// A refresh keeps a mixed catalog in state until its registration is gone too.
		op.Save(op.State.refreshed(s3tablescatalog.Status{}))
	}
}

func importCatalog(_ context.Context, op *tfkit.Operation[model], id string) {
	scope := op.Scope()
	ref, err := catalog.ParseWithParent(id)
	elsewhere := ref.Account != "" && ref.Account != scope.Account || ref.Region != "" && ref.Region != scope.Region
	if err != nil || !ref.Parent || elsewhere {
		op.Errorf("Cannot import the S3 Tables catalog", "The provider works in account %s and Region %s, "+
			"so the only catalog it can import has the id %q, or %q for short.",
			scope.Account, scope.Region, scope.Parent().Glue(), catalog.ParentName)
		return
	}
	op.Save(op.State.unread(scope))
}

// awsCatalog is a Glue catalog in the state of hashicorp/aws.
type awsCatalog struct {
	ARN string `json:"arn"`
}

func moveCatalog(_ context.Context, source awsCatalog, to *tfkit.Moved[model]) error {
	ref, err := catalog.ParseWithParent(source.ARN)
	if err != nil || !ref.Parent || ref.Region == "" {
		return fmt.Errorf("%s stands for the catalog %s only, and this one is %q", typeName, catalog.ParentName, source.ARN)
	}
	to.Scope = catalog.Scope{Partition: ref.Partition, Region: ref.Region, Account: ref.Account}
	to.State, to.Identity = to.State.unread(to.Scope), tfkit.Identity{}
	return nil
}
