package lakeformation

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

type adminModel struct {
	Principal           types.String `tfsdk:"principal"`
	ReadOnly            types.Bool   `tfsdk:"read_only"`
	RemoveDeletedAdmins types.Bool   `tfsdk:"remove_deleted_admins"`
}

func (m adminModel) principal() principal.ID { return principal.ID(tfkit.Trimmed(m.Principal)) }

func (m adminModel) role() lakeformation.AdminRole {
	if m.ReadOnly.ValueBool() {
		return lakeformation.ReadOnlyAdmin
	}
	return lakeformation.Admin
}

func (m adminModel) describe() string { return "administrator " + string(m.principal()) }

func adminResource() tfkit.Resource[adminModel] {
	return tfkit.Resource[adminModel]{
		Name:        "lakehouse_lf_admin",
		Description: "One data lake administrator. Every other administrator and setting is kept.",
		Attributes: map[string]schema.Attribute{
			"principal": tfkit.Argument{
				Attribute: schema.StringAttribute{
					Required:            true,
					MarkdownDescription: "The ARN of an IAM role or user.",
					Validators:          tfkit.Checked(lakeformation.CheckAdmin),
				},
				Same:     tfkit.SameTrimmed,
				Replaces: tfkit.Always,
				// The caller would be refused every other change until it was an administrator again.
				UnknownReplaces: tfkit.If(func(ctx context.Context, p *tfkit.Plan[adminModel]) bool {
					return p.TryConnect(ctx) && !p.State.principal().SameIdentity(principal.ID(p.AWS.CallerARN))
				}),
			},
			"read_only": schema.BoolAttribute{
				Optional: true,
				Computed: true,
				Default:  booldefault.StaticBool(false),
				MarkdownDescription: "A read-only administrator sees all metadata and permissions, and changes nothing. " +
					"The default is `false`.",
			},
			"remove_deleted_admins": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "AWS refuses every change to the settings while they list a deleted role or user. " +
					"If `true`, such an entry is removed, with a warning; otherwise the error names it.",
			},
		},
		Timeouts: timeouts,
		Identity: &tfkit.IdentitySpec[adminModel]{
			Attributes: map[string]identityschema.Attribute{"principal": tfkit.RequiredID("The administrator's ARN.")},
			Scoped:     true,
			Of: func(_ *tfkit.Call, m adminModel) tfkit.Identity {
				return tfkit.Identity{"principal": types.StringValue(string(m.principal()))}
			},
			ImportID: func(id tfkit.Identity) string { return id.Text("principal") },
		},
		Describe: adminModel.describe,
		Plan:     planAdmin,
		Create:   createAdmin,
		Read:     readAdmin,
		Update:   updateAdmin,
		Delete:   deleteAdmin,
		Import:   importAdmin,
	}
}

func planAdmin(ctx context.Context, p *tfkit.Plan[adminModel]) {
	if p.Step != tfkit.Keep && p.Step != tfkit.Destroy && p.Planned.role() == lakeformation.Admin && p.TryConnect(ctx) &&
		(p.Planned.Principal.IsUnknown() || p.Planned.principal().SameIdentity(principal.ID(p.AWS.CallerARN))) {
		p.AWS.Sharing.ExpectedAdmin.Store(true)
	}
	ends := p.Step == tfkit.Destroy || p.Step == tfkit.Replace ||
		(p.Step == tfkit.Update && p.Planned.role() != lakeformation.Admin)
	if !ends || p.State.role() != lakeformation.Admin || !p.TryConnect(ctx) {
		return
	}
	if p.State.principal().SameIdentity(principal.ID(p.AWS.CallerARN)) {
		p.Warnf("The caller will stop being a data lake administrator",
			"Terraform runs as %s. Lake Formation changes that come after this one will be refused, "+
				"so name this resource in their depends_on.", p.State.principal())
	}
}

func createAdmin(ctx context.Context, op *tfkit.Operation[adminModel]) {
	who := op.Plan.principal()
	switch settings, err := op.AWS.LakeFormation.Settings(ctx); {
	case err != nil:
		op.Error("Cannot read the data lake settings", err)
	case lakeformation.RoleOf(settings, who) != lakeformation.NotAdmin:
		op.AlreadyExists("Data lake "+op.Plan.describe(), string(who),
			"After the import, destroying the resource removes that administrator.")
	case setAdmin(ctx, op.Call, op.Plan, op.Plan.role(), "Cannot add the administrator"):
		op.Save(op.Plan)
	}
}

func readAdmin(ctx context.Context, op *tfkit.Operation[adminModel]) {
	m := op.State
	switch role, err := op.AWS.LakeFormation.AdminRoleOf(ctx, m.principal()); {
	case !found(op, "data lake settings", err):
	case role == lakeformation.NotAdmin:
		op.Remove()
	default:
		m.ReadOnly = types.BoolValue(role == lakeformation.ReadOnlyAdmin)
		op.Save(m)
	}
}

func updateAdmin(ctx context.Context, op *tfkit.Operation[adminModel]) {
	if setAdmin(ctx, op.Call, op.Plan, op.Plan.role(), "Cannot change the administrator") {
		op.Save(op.Plan)
	}
}

func deleteAdmin(ctx context.Context, op *tfkit.Operation[adminModel]) {
	setAdmin(ctx, op.Call, op.State, lakeformation.NotAdmin, "Cannot remove the administrator")
}

// setAdmin gives m's principal role, and reports whether AWS accepted that.
func setAdmin(ctx context.Context, call *tfkit.Call, m adminModel, role lakeformation.AdminRole, summary string) bool {
	removed, err := call.AWS.LakeFormation.SetAdmin(ctx, m.principal(), role, m.RemoveDeletedAdmins.ValueBool())
	for _, deleted := range removed {
		call.About(string(deleted)).Warnf("Removed a deleted administrator",
			"%s no longer exists, and blocked every change to the data lake settings.", deleted)
	}
	switch {
	case err == nil:
	case errors.Is(err, lakeformation.ErrUnverified) && role != lakeformation.NotAdmin:
		// Failing here would leave an administrator that no state knows of.
		call.About(string(m.principal())).Warn("Cannot read the administrator back", err, "It is recorded in state, and the next plan checks it.")
	default:
		call.Error(summary, fmt.Errorf("%s: %w", m.describe(), err))
		return false
	}
	return true
}

func importAdmin(_ context.Context, op *tfkit.Operation[adminModel], id string) {
	if err := lakeformation.CheckAdmin(id); err != nil {
		invalidImportID(op.Report, err, "arn:aws:iam::111122223333:role/platform")
		return
	}
	op.Save(adminModel{Principal: types.StringValue(id), ReadOnly: types.BoolValue(false)})
}
