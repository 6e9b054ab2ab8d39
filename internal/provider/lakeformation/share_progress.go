package lakeformation

import (
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/sharing"
)

// shareProgress is how either side of a share stands, and all that it answers for in AWS.
type shareProgress struct {
	Status types.String `tfsdk:"status"`
	Grants types.List   `tfsdk:"grants"`
	OptIns types.List   `tfsdk:"opt_ins"`
}

func newShareProgress(scope catalog.Scope, status sharing.Status, held sharing.Holdings) shareProgress {
	grants, optIns := held.IDs(scope)
	return shareProgress{Status: tfkit.StringOrNull(string(status)), Grants: tfkit.ListValue(grants), OptIns: tfkit.ListValue(optIns)}
}

var unknownShareProgress = shareProgress{
	Status: types.StringUnknown(),
	Grants: types.ListUnknown(types.StringType),
	OptIns: types.ListUnknown(types.StringType),
}

func withShareProgress(statuses string, attributes map[string]schema.Attribute) map[string]schema.Attribute {
	attributes["status"] = schema.StringAttribute{Computed: true, MarkdownDescription: statuses}
	attributes["grants"] = computedTexts("The grants that it owns, also those that were there before it, as import ids of `lakehouse_lf_grant`.")
	attributes["opt_ins"] = computedTexts("The opt-ins that it owns, as import ids of `lakehouse_lf_optin`.")
	return attributes
}

func computedTexts(description string) schema.ListAttribute {
	return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
}

func (p shareProgress) status() sharing.Status { return sharing.Status(p.Status.ValueString()) }

func (p shareProgress) held(report tfkit.Report, scope catalog.Scope) sharing.Holdings {
	held, err := sharing.ParseHoldings(scope, tfkit.Strings(p.Grants), tfkit.Strings(p.OptIns))
	if err != nil {
		report.On("grants").Error("Cannot read the state", err, "Remove the resource from the state and import it again.")
	}
	return held
}
