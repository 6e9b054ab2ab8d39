package views

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/provider/tfkit"
)

type viewQuery struct {
	Database types.String `tfsdk:"database"`
}

func viewList() tfkit.List[viewQuery, viewModel] {
	return tfkit.List[viewQuery, viewModel]{
		Resource:    viewResource(),
		Description: "Finds the Athena views and Data Catalog views of the default catalog.",
		Attributes: map[string]schema.Attribute{"database": schema.StringAttribute{
			Optional:            true,
			Validators:          tfkit.GlueNameValidators,
			MarkdownDescription: "The database to look in. Left out, it is all of them.",
		}},
		Find: findViews,
	}
}

func findViews(ctx context.Context, q *tfkit.Query[viewModel], config viewQuery) {
	views, err := q.AWS.Views.List(ctx, config.Database.ValueString())
	if err != nil {
		q.Error("Cannot list views", err)
		return
	}
	for _, v := range views {
		m := q.Blank
		m.setAll(q.Scope(), v)
		if !q.Emit(v.Name.String(), m) {
			return
		}
	}
}
