package views

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

func viewDataSource() tfkit.DataSource[viewFacts] {
	return tfkit.DataSource[viewFacts]{
		Name: viewTypeName,
		Schema: schema.Schema{
			MarkdownDescription: "Looks up an Athena view or a Data Catalog view.",
			Attributes: map[string]schema.Attribute{
				"catalog":          viewCatalogAttribute(),
				"database":         schema.StringAttribute{Required: true, Validators: tfkit.GlueNameValidators, MarkdownDescription: "The view's database."},
				"name":             schema.StringAttribute{Required: true, Validators: tfkit.GlueNameValidators, MarkdownDescription: nameDescription},
				"query":            computedString("The view's `SELECT`, as AWS keeps it. Null if Glue withholds it."),
				"security":         computedString("`invoker` for an Athena view, and `definer` for a Data Catalog view."),
				"definer_role_arn": computedString("The role as which a Data Catalog view reads its sources."),
				"description":      computedString("What the view shows."),
				"columns":          columnsAttribute(viewColumnsDescription),
				"sources":          sourcesAttribute(),
			},
		},
		Read: lookUpView,
	}
}

func lookUpView(ctx context.Context, call *tfkit.Call, m *viewFacts) {
	name := m.resolve(call)
	if call.Failed() {
		return
	}
	switch v, err := call.AWS.Views.Get(ctx, name); {
	case errors.Is(err, fault.ErrNotFound):
		failView(call.Report, "find", name, fault.Needing(err, fault.NeedsCreatingFirst))
	case err != nil:
		failView(call.Report, "read", name, err)
	default:
		m.setAll(call.Scope(), v)
	}
}
