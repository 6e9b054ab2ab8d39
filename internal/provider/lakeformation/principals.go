package lakeformation

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

// principalsArgument is required principals of any kind.
func principalsArgument(description string) tfkit.Argument {
	return principalList(true, tfkit.Parses(principal.Parse), description+" Each is the ARN of an IAM role or user, "+
		"a SAML or Identity Center user or group, an organization or an organizational unit; "+
		"an account's id or `:root` ARN; `ACCOUNT:IAMPrincipals`; or `IAM_ALLOWED_PRINCIPALS`.")
}

// principalList is principals in any order. It is a list because
// the framework takes quadratic time over a set: seconds for a thousand elements.
func principalList(required bool, check func(string) error, description string) tfkit.Argument {
	return tfkit.Argument{
		Attribute: schema.ListAttribute{
			Required:            required,
			Optional:            !required,
			ElementType:         types.StringType,
			MarkdownDescription: description + " Order and repeats make no difference, and an empty list means nobody.",
			Validators:          []validator.List{tfkit.Each{Check: check}},
		},
		Same: tfkit.SameValue(func(a, b types.List) bool {
			return slices.Equal(lfschema.Principals(a), lfschema.Principals(b))
		}),
	}
}

// principalsValue is principals as prior spells them.
func principalsValue(principals []principal.ID, prior types.List) types.List {
	return tfkit.ListValue(tfkit.KeepSpelling(principals, tfkit.Strings(prior), principal.Parse))
}
