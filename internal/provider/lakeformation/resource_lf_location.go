package lakeformation

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/awsstate"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/enforcement"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

// nextLocation is the ARN that a replacement registers. Terraform hands Delete the new object's plan.
const nextLocation tfkit.Private[string] = "successor"

type locationModel struct {
	Location         types.String `tfsdk:"location"`
	RoleARN          types.String `tfsdk:"role_arn"`
	Hybrid           types.Bool   `tfsdk:"hybrid"`
	AcceptLockoutOf  types.Set    `tfsdk:"accept_lockout_of"`
	AcceptExposureTo types.Set    `tfsdk:"accept_exposure_to"`
}

// unreadLocation names a location; the refresh that follows an import or a move reads the rest.
func unreadLocation(location string) locationModel {
	return locationModel{
		Location:         types.StringValue(lakeformation.ShortLocation(location)),
		Hybrid:           types.BoolValue(false),
		AcceptLockoutOf:  types.SetNull(types.StringType),
		AcceptExposureTo: types.SetNull(types.StringType),
	}
}

// ownRole is empty for the service-linked role, however that is written.
func ownRole(roleARN types.String) string {
	if lakeformation.IsServiceLinkedRole(tfkit.Trimmed(roleARN)) {
		return ""
	}
	return tfkit.Trimmed(roleARN)
}

// serviceLinked reports whether m is known to use the service-linked role.
func (m locationModel) serviceLinked() bool {
	return !m.RoleARN.IsUnknown() && ownRole(m.RoleARN) == ""
}

func (m locationModel) registration(call *tfkit.Call) lakeformation.Registration {
	arn, err := lakeformation.LocationARN(call.Scope(), m.Location.ValueString())
	if err != nil {
		call.On("location").Invalid(err)
	}
	return lakeformation.Registration{
		ARN:     arn,
		RoleARN: ownRole(m.RoleARN),
		Hybrid:  m.Hybrid.ValueBool(),
		// S3 Tables reach Lake Formation as a federated catalog.
		WithFederation: lakeformation.IsTableBucketLocation(arn),
	}
}

// edit leads from a registration of the same location to m's.
func (m locationModel) edit(call *tfkit.Call, from lakeformation.Registration) enforcement.LocationEdit {
	return enforcement.LocationEdit{
		From:           from,
		To:             m.registration(call),
		AcceptLockout:  lfschema.OptionalConsent(call, m.AcceptLockoutOf),
		AcceptExposure: lfschema.Consent(call, m.AcceptExposureTo),
	}
}

func locationIdentity(location string) tfkit.Identity {
	return tfkit.Identity{"location": types.StringValue(lakeformation.ShortLocation(location))}
}

func locationResource() tfkit.Resource[locationModel] {
	// AWS cannot edit a registration to or from the service-linked role.
	serviceLinked := tfkit.If(func(_ context.Context, p *tfkit.Plan[locationModel]) bool {
		return p.State.serviceLinked() || p.Planned.serviceLinked()
	})
	return tfkit.Resource[locationModel]{
		Name: "lakehouse_lf_location",
		Description: "Registers an S3 location or a table bucket with Lake Formation, " +
			"which then hands out the credentials for its data.",
		Attributes: map[string]schema.Attribute{
			"location": tfkit.Argument{
				Attribute: schema.StringAttribute{
					Required:            true,
					MarkdownDescription: "`s3://BUCKET/PREFIX`, its ARN, or a table bucket's ARN.",
					Validators:          tfkit.Checked(lakeformation.CheckLocation),
				},
				Same:     tfkit.NeedsAWS(tfkit.SameInScope(sameLocation)),
				Replaces: tfkit.Always,
			},
			"role_arn": tfkit.Argument{
				Attribute: schema.StringAttribute{
					Optional: true,
					MarkdownDescription: "The role that Lake Formation reads and writes the data as. " +
						"Left out, it is Lake Formation's service-linked role, which cannot serve table buckets.",
					Validators: tfkit.Checked(principal.CheckRoleARN),
				},
				Same:     tfkit.SameValue(func(a, b types.String) bool { return ownRole(a) == ownRole(b) }),
				Replaces: serviceLinked,
				// A role_arn where there was none is an edit, even before its value is known.
				UnknownReplaces: tfkit.If(func(_ context.Context, p *tfkit.Plan[locationModel]) bool {
					return p.State.RoleARN.IsNull()
				}),
			},
			"hybrid": tfkit.Argument{
				Attribute: schema.BoolAttribute{
					Optional: true,
					Computed: true,
					Default:  booldefault.StaticBool(false),
					MarkdownDescription: "Hybrid access mode: principals who are not opted in keep using " +
						"their own IAM rights. The default is `false`.",
				},
				Replaces: serviceLinked,
			},
			"accept_lockout_of": lfschema.ConsentAttribute("Who may lose access when `hybrid` becomes `false`. " +
				"Once it is set, even to an empty list, that change stops if it would lock out anybody else. " +
				"Left out, the plan only warns."),
			"accept_exposure_to": lfschema.AcceptExposureAttribute(
				"while the location is deregistered, for a change that involves the service-linked role"),
		},
		Timeouts: timeouts,
		Identity: &tfkit.IdentitySpec[locationModel]{
			Attributes: map[string]identityschema.Attribute{
				"location": tfkit.RequiredID("The location's s3:// URL or ARN."),
			},
			Scoped:  true,
			Mutable: true,
			Of: func(call *tfkit.Call, m locationModel) tfkit.Identity {
				return locationIdentity(m.registration(call).ARN)
			},
			ImportID: func(id tfkit.Identity) string { return id.Text("location") },
		},
		Describe: func(m locationModel) string { return "the registration of " + tfkit.Trimmed(m.Location) },
		Validate: validateLocation,
		Plan:     planLocation,
		Create:   createLocation,
		Read:     readLocation,
		Update:   updateLocation,
		Delete:   deleteLocation,
		Import:   importLocation,
		Moves:    []tfkit.Mover[locationModel]{tfkit.MoveFrom(moveLocation, "aws_lakeformation_resource")},

		// IAM passes a role only to a service in the role's own account.
		ReleasedHome: func(m locationModel) tfkit.Home { return tfkit.HomeOf(m.RoleARN) },
	}
}

func sameLocation(_ tfkit.Report, scope catalog.Scope, before, after types.String) bool {
	was, _ := lakeformation.LocationARN(scope, before.ValueString())
	now, _ := lakeformation.LocationARN(scope, after.ValueString())
	return was == now
}

func validateLocation(_ context.Context, report tfkit.Report, config locationModel) {
	if lakeformation.IsTableBucketLocation(config.Location.ValueString()) && config.serviceLinked() {
		report.On("role_arn").Errorf("A table bucket needs role_arn",
			"Lake Formation's service-linked role has no rights on S3 Tables. "+
				`Make a lakehouse_service_role with service = "lakeformation", and give its ARN.`)
	}
}

func createLocation(ctx context.Context, op *tfkit.Operation[locationModel]) {
	want := op.Plan.registration(op.Call)
	if op.Failed() {
		return
	}
	if standing := op.AWS.Handover.Locations.Take(want.ARN); standing != nil {
		editLocation(ctx, op, *standing)
		return
	}
	name := lakeformation.ShortLocation(want.ARN)
	switch err := op.AWS.LakeFormation.Register(ctx, want); {
	case errors.Is(err, fault.ErrExists):
		op.AlreadyExists("A registration of "+name, name)
	case err != nil:
		op.Error("Cannot register the location", fmt.Errorf("location %s: %w", name, err))
	default:
		op.Save(op.Plan)
	}
}

func readLocation(ctx context.Context, op *tfkit.Operation[locationModel]) {
	m, recorded := op.State, op.State.registration(op.Call)
	if op.Failed() {
		return
	}
	actual, err := op.AWS.LakeFormation.Registration(ctx, recorded.ARN)
	if !found(op, "location "+tfkit.Trimmed(m.Location), err) {
		return
	}
	if actual.RoleARN != recorded.RoleARN {
		m.RoleARN = tfkit.StringOrNull(actual.RoleARN)
	}
	m.Hybrid = types.BoolValue(actual.Hybrid)
	op.Save(m)
}

func updateLocation(ctx context.Context, op *tfkit.Operation[locationModel]) {
	editLocation(ctx, op, op.State.registration(op.Call))
}

// editLocation serves an update, and the create that replaces a registration of the same location.
func editLocation(ctx context.Context, op *tfkit.Operation[locationModel], from lakeformation.Registration) {
	m, edit := op.Plan, op.Plan.edit(op.Call, from)
	if op.Failed() {
		return
	}
	registered, err := op.AWS.Enforcement.EditLocation(ctx, edit)
	if err == nil {
		op.Save(m)
		return
	}
	if !leavingHybrid(from.ARN).Refused(op.On("hybrid"), err) && !refusedGap(op.Report, edit, err) {
		op.Error("Cannot change the location", fmt.Errorf("location %s: %w", tfkit.Trimmed(m.Location), err))
	}
	if registered && op.State.Location.IsNull() {
		// The registration that the replacement was to take over stays in state.
		m.RoleARN, m.Hybrid = tfkit.StringOrNull(from.RoleARN), types.BoolValue(from.Hybrid)
		op.Save(m)
	}
}

func deleteLocation(ctx context.Context, op *tfkit.Operation[locationModel]) {
	recorded := op.State.registration(op.Call)
	if op.Failed() {
		return
	}
	if nextLocation.Get(ctx, op.Call) == recorded.ARN {
		// Deregistering would end the location's protection and its grants, for a create that may never come.
		op.AWS.Handover.Locations.Leave(recorded.ARN, &recorded)
		return
	}
	if err := op.AWS.LakeFormation.Deregister(ctx, recorded.ARN); err != nil {
		op.Error("Cannot deregister the location", fmt.Errorf("location %s: %w", tfkit.Trimmed(op.State.Location), err))
	}
}

func importLocation(_ context.Context, op *tfkit.Operation[locationModel], id string) {
	arn, err := lakeformation.LocationARN(op.Scope(), id)
	if err != nil {
		invalidImportID(op.Report, err, "s3://lake-data/sales")
		return
	}
	op.Save(unreadLocation(arn))
}

func moveLocation(_ context.Context, source awsstate.Block, to *tfkit.Moved[locationModel]) error {
	to.State, to.Identity = unreadLocation(source.ARN), locationIdentity(source.ARN)
	return lakeformation.CheckLocation(source.ARN)
}
