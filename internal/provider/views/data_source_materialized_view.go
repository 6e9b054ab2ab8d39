package views

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

func mvDataSource() tfkit.DataSource[mvFacts] {
	return tfkit.DataSource[mvFacts]{
		Name: mvTypeName,
		Schema: schema.Schema{
			MarkdownDescription: "Looks up a materialized view in the Glue Data Catalog.",
			Attributes: map[string]schema.Attribute{
				"database":         nameAttribute(databaseDescription),
				"name":             nameAttribute(nameDescription),
				"catalog":          tfkit.CatalogAttribute(),
				"query":            computedString("The view's `SELECT`, as AWS keeps it."),
				"definer_role_arn": computedString("The role that AWS refreshes the view as."),
				"refresh_every": computedString("How often AWS refreshes the view, such as `6h`. " +
					"Null if it has no schedule."),
				"columns":      columnsAttribute(mvColumnsDescription),
				"sources":      sourcesAttribute(),
				"last_refresh": lastRefreshAttribute(),
				"incremental_blockers": schema.ListAttribute{
					Computed:            true,
					ElementType:         types.StringType,
					MarkdownDescription: blockersDescription,
				},
				"managed":  schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether only Glue can write to the view."},
				"location": computedString(locationDescription),
			},
		},
		Read: lookUpMV,
	}
}

func lookUpMV(ctx context.Context, call *tfkit.Call, m *mvFacts) {
	name := m.resolve(call)
	if call.Failed() {
		return
	}
	view, err := call.AWS.MaterializedViews.Get(ctx, name)
	var last mv.LastRefresh
	if err == nil {
		last, err = call.AWS.MaterializedViews.LastRefresh(ctx, view)
	}
	if err != nil {
		fail(call.Report, "read", name, err)
		return
	}
	m.setAll(call.Scope(), view, last)
}
