package tables

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/gluetables"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

// databaseFields are the attributes that the resource and the data source share.
type databaseFields struct {
	Name        types.String `tfsdk:"name"`
	Location    types.String `tfsdk:"location"`
	Description types.String `tfsdk:"description"`
	Properties  types.Map    `tfsdk:"properties"`
	Tags        types.Map    `tfsdk:"tags"`
	IAMAccess   types.Bool   `tfsdk:"grant_iam_access"`
	ARN         types.String `tfsdk:"arn"`
	Catalog     types.String `tfsdk:"catalog"`
}

type databaseModel struct {
	databaseFields
	ForceDestroy types.Bool `tfsdk:"force_destroy"`
	TagsAll      types.Map  `tfsdk:"tags_all"`
}

func (m *databaseFields) setPlace(scope catalog.Scope) {
	m.ARN, m.Catalog = types.StringValue(databaseContainer(scope, m.Name).arn), types.StringValue(scope.Account)
}

// setAll records all but the tags.
func (m *databaseFields) setAll(d gluetables.Database) {
	m.Location, m.Description = tfkit.StringOrNull(d.Location), tfkit.StringOrNull(d.Description)
	m.Properties, m.IAMAccess = tfkit.MapOrNull(d.Properties), types.BoolPointerValue(d.IAMAccess)
}

// refresh reads what m holds. A model without tags_all is being imported, moved or listed, and takes on every setting.
func (m *databaseModel) refresh(ctx context.Context, call *tfkit.Call) error {
	unread := m.TagsAll.IsNull()
	d, err := call.AWS.GlueTables.ReadDatabase(ctx, m.Name.ValueString(), gluetables.DatabaseParts{
		Tags:      unread || len(m.TagsAll.Elements()) > 0,
		IAMAccess: unread || tfkit.IsSet(m.IAMAccess),
	})
	if err != nil {
		return err
	}
	m.setPlace(call.Scope())
	if unread {
		m.setAll(d)
		m.Tags, m.TagsAll = call.Provider.ImportedTags(d.Tags)
		m.ForceDestroy = types.BoolValue(false)
		return nil
	}
	if tfkit.IsSet(m.Location) {
		m.Location = tfkit.RefreshText(m.Location, d.Location, gluetables.SameLocation)
	}
	if tfkit.IsSet(m.Description) {
		m.Description = tfkit.RefreshText(m.Description, d.Description, nil)
	}
	if tfkit.IsSet(m.IAMAccess) {
		m.IAMAccess = types.BoolPointerValue(d.IAMAccess)
	}
	m.Properties = tfkit.RefreshEntries(m.Properties, d.Properties)
	m.Tags, m.TagsAll = tfkit.RefreshEntries(m.Tags, d.Tags), tfkit.RefreshEntries(m.TagsAll, d.Tags)
	return nil
}
