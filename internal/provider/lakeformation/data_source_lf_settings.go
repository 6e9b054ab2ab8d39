package lakeformation

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

type settingsDataModel struct {
	settingsModel
	Admins         types.Set `tfsdk:"admins"`
	ReadOnlyAdmins types.Set `tfsdk:"read_only_admins"`
	Parameters     types.Map `tfsdk:"parameters"`
}

func settingsDataSource() tfkit.DataSource[settingsDataModel] {
	flag := func(description string) schema.Attribute {
		return schema.BoolAttribute{Computed: true, MarkdownDescription: description}
	}
	texts := func(description string) schema.Attribute {
		return schema.SetAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
	}
	return tfkit.DataSource[settingsDataModel]{
		Name: settingsTypeName,
		Schema: schema.Schema{
			MarkdownDescription: "Reads the account's data lake settings.",
			Attributes: map[string]schema.Attribute{
				versionArgument:           schema.Int64Attribute{Computed: true, MarkdownDescription: settingDescriptions[versionArgument]},
				ownersArgument:            texts(settingDescriptions[ownersArgument]),
				fullTableArgument:         flag(settingDescriptions[fullTableArgument]),
				filteringArgument:         flag(settingDescriptions[filteringArgument]),
				filteringAccountsArgument: texts(settingDescriptions[filteringAccountsArgument]),
				sessionTagsArgument:       texts(settingDescriptions[sessionTagsArgument]),
				"admins":                  texts("The data lake administrators."),
				"read_only_admins":        texts("The read-only administrators."),
				"parameters":              schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "All of AWS's parameters."},
			},
		},
		Read: lookUpSettings,
	}
}

func lookUpSettings(ctx context.Context, call *tfkit.Call, m *settingsDataModel) {
	settings, err := call.AWS.LakeFormation.Settings(ctx)
	if err != nil {
		call.Error("Cannot read the data lake settings", err)
		return
	}
	holders := map[lakeformation.AdminRole][]principal.ID{}
	for _, listed := range slices.Concat(settings.DataLakeAdmins, settings.ReadOnlyAdmins) {
		p := lakeformation.PrincipalFromAWS(&listed)
		role := lakeformation.RoleOf(settings, p)
		holders[role] = append(holders[role], p)
	}
	m.settingsModel, m.Parameters = newSettingsModel(lakeformation.OptionsOf(settings)), tfkit.MapValue(settings.Parameters)
	m.Admins, m.ReadOnlyAdmins = tfkit.SetValue(holders[lakeformation.Admin]), tfkit.SetValue(holders[lakeformation.ReadOnlyAdmin])
}
