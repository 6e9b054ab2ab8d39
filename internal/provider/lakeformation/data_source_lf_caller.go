package lakeformation

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/iamsim"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

type callerModel struct {
	RequireAdmin types.Bool `tfsdk:"require_admin"`
	Admin        types.Bool `tfsdk:"admin"`
}

// callerDataSource can refuse at plan what a resource cannot: only Terraform knows
// whether something earlier in the apply makes the caller an administrator.
func callerDataSource() tfkit.DataSource[callerModel] {
	return tfkit.DataSource[callerModel]{
		Name: "lakehouse_lf_caller",
		Schema: schema.Schema{
			MarkdownDescription: "Whether the caller is a data lake administrator. It can stop a plan that needs one, before anything is written.",
			Attributes: map[string]schema.Attribute{
				"require_admin": schema.BoolAttribute{
					Optional:            true,
					MarkdownDescription: "If `true`, any other caller is an error that prints the `lakehouse_lf_admin` to add.",
				},
				"admin": schema.BoolAttribute{
					Computed:            true,
					MarkdownDescription: "Whether the caller is a data lake administrator. A read-only one does not count.",
				},
			},
		},
		Read: readCaller,
	}
}

func readCaller(ctx context.Context, call *tfkit.Call, m *callerModel) {
	role, err := call.AWS.LakeFormation.AdminRoleOf(ctx, principal.ID(call.AWS.CallerARN))
	if err != nil {
		call.Error("Cannot read the data lake settings", err)
		return
	}
	m.Admin = types.BoolValue(role == lakeformation.Admin)
	if role == lakeformation.Admin || !m.RequireAdmin.ValueBool() {
		return
	}
	// A caller who may not read its role is still told the ARN without a path.
	arn, _ := iamsim.PrincipalARN(ctx, call.AWS.IAM, call.AWS.CallerARN)
	call.On("require_admin").Errorf("The caller is not a data lake administrator",
		"This configuration needs one, and IAM rights alone do not make %s one. Add:\n\n"+
			"resource \"lakehouse_lf_admin\" \"caller\" {\n  principal = %q\n}\n\n"+
			"Apply it first, in a configuration of its own. Or name it in the depends_on of this data source "+
			"and of the Lake Formation resources.", call.AWS.CallerARN, cmp.Or(arn, "ARN_OF_A_ROLE_OR_USER"))
}
