package lakeformation

import (
	"context"
	"fmt"

	listschema "github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

// namePrincipals names them in the result of a list.
func namePrincipals(principals []principal.ID) string {
	if len(principals) == 1 {
		return string(principals[0])
	}
	return fmt.Sprintf("%d principals", len(principals))
}

// listFilter narrows a list of grants or opt-ins.
type listFilter struct {
	Catalog   types.String `tfsdk:"catalog"`
	Database  types.String `tfsdk:"database"`
	Principal types.String `tfsdk:"principal"`
}

func listFilterAttributes() map[string]listschema.Attribute {
	return map[string]listschema.Attribute{
		"catalog": listschema.StringAttribute{
			Optional:            true,
			MarkdownDescription: "Only this catalog and what is in it. Left out, every catalog.",
			Validators:          tfkit.CatalogValidators,
		},
		"database": listschema.StringAttribute{
			Optional:            true,
			MarkdownDescription: "Only databases of this name and what is in them.",
		},
		"principal": listschema.StringAttribute{
			Optional:            true,
			MarkdownDescription: "Only this principal.",
			Validators:          tfkit.Parsed(principal.Parse),
		},
	}
}

func (f listFilter) matcher(call *tfkit.Call) func(principal.ID, lakeformation.Target) bool {
	id, database := call.Catalog(f.Catalog), lakeformation.Fold(f.Database.ValueString())
	holder, _ := principal.Parse(f.Principal.ValueString())
	return func(p principal.ID, t lakeformation.Target) bool {
		return (f.Catalog.IsNull() || t.Catalog == id) &&
			(f.Database.IsNull() || lakeformation.Fold(t.Database) == database) &&
			(f.Principal.IsNull() || p == holder)
	}
}

// listRows lists the grants or opt-ins that pass a filter, or reports why it cannot.
func listRows[T lakeformation.Row](
	ctx context.Context, call *tfkit.Call, f listFilter, what string, all func(context.Context) ([]T, error),
) []T {
	matches := f.matcher(call)
	if call.Failed() {
		return nil
	}
	rows, err := all(ctx)
	if err != nil {
		call.Error("Cannot list the "+what, err)
		return nil
	}
	warnUnlessAdmin(ctx, call)
	return lakeformation.RowsWhere(rows, matches)
}

func warnUnlessAdmin(ctx context.Context, call *tfkit.Call) {
	if err := call.AWS.LakeFormation.RequireAdmin(ctx); err != nil {
		call.Warn("The list may be incomplete", fmt.Errorf("AWS lists only what the caller may see: %w", err))
	}
}
