package views

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/provider/tfkit"
)

type listModel struct {
	Catalog  types.String `tfsdk:"catalog"`
	Database types.String `tfsdk:"database"`
}

func mvList() tfkit.List[listModel, mvModel] {
	return tfkit.List[listModel, mvModel]{
		Resource:    mvResource(),
		Description: "Finds the materialized views of a catalog, or of one database in it.",
		Attributes: map[string]schema.Attribute{
			"catalog": tfkit.CatalogAttribute(),
			"database": schema.StringAttribute{
				Optional:            true,
				Validators:          nameValidators,
				MarkdownDescription: "The database or namespace to look in. Left out, it is all of them.",
			},
		},
		Find: findMVs,
	}
}

func findMVs(ctx context.Context, q *tfkit.Query[mvModel], config listModel) {
	in := q.Catalog(config.Catalog)
	if q.Failed() {
		return
	}
	views, err := q.AWS.MaterializedViews.List(ctx, in, config.Database.ValueString())
	if err != nil {
		q.Error("Cannot list materialized views", err)
		return
	}
	for _, view := range views {
		m := foundMV(q.Scope(), q.Blank, view)
		if q.WholeState {
			m.readLayout(ctx, q.Call, view)
		}
		if !q.Emit(q.Scope().TableID(view.Table), m) {
			return
		}
	}
}
