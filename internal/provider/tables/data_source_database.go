package tables

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/gluetables"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

func databaseDataSource() tfkit.DataSource[databaseFields] {
	return tfkit.DataSource[databaseFields]{
		Name: databaseTypeName,
		Schema: schema.Schema{
			MarkdownDescription: "Looks up a database in the account's default Glue catalog.",
			Attributes: map[string]schema.Attribute{
				"name":             requiredText("The database's name.", tfkit.GlueNameValidators),
				"location":         computedText("The folder under which new tables lie, if it has one."),
				"description":      computedText("What the database is for."),
				"properties":       computedMap(types.StringType, "All of Glue's parameters of the database."),
				"tags":             computedMap(types.StringType, "All of the database's tags."),
				"grant_iam_access": computedFlag("Whether `IAM_ALLOWED_PRINCIPALS` holds the tables made in it from now on."),
				"arn":              computedText(databaseARNDescription),
				"catalog":          computedText(databaseCatalogDescription),
			},
		},
		Read: lookUpDatabase,
	}
}

func lookUpDatabase(ctx context.Context, call *tfkit.Call, m *databaseFields) {
	switch d, err := call.AWS.GlueTables.ReadDatabase(ctx, m.Name.ValueString(), gluetables.DatabaseParts{Tags: true}); {
	case errors.Is(err, fault.ErrNotFound):
		call.Error("Database not found", fault.Needing(err, fault.NeedsCreatingFirst))
	case err != nil:
		call.Error("Cannot read the database", err)
	default:
		m.setPlace(call.Scope())
		m.setAll(d)
		m.Properties, m.Tags = tfkit.MapValue(d.Properties), tfkit.MapValue(call.Provider.IgnoredTags.Without(d.Tags))
	}
}
