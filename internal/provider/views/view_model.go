package views

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/view"
)

const (
	viewTypeName = "lakehouse_view"

	viewColumnsDescription = "The view's columns in order, as Athena works them out."
)

// viewCatalogAttribute can name only a default catalog.
func viewCatalogAttribute() schema.StringAttribute {
	return schema.StringAttribute{
		Optional:            true,
		MarkdownDescription: "The account's id, which is the same as leaving it out. Views live only in the default catalog.",
		Validators: tfkit.Checked(func(text string) error {
			ref, err := catalog.Parse(text)
			if err == nil && ref.Bucket != "" {
				// https://docs.aws.amazon.com/athena/latest/ug/gdc-register-s3-table-bucket-cat.html
				err = fmt.Errorf("a table bucket cannot hold a view; keep the view in a lakehouse_database, "+
					`and name its sources as "s3tablescatalog/%s".NAMESPACE.TABLE`, ref.Bucket)
			}
			return err
		}),
	}
}

// viewFacts is what the resource and the data source both say of a view.
type viewFacts struct {
	viewName
	Query       types.String `tfsdk:"query"`
	Security    types.String `tfsdk:"security"`
	Definer     types.String `tfsdk:"definer_role_arn"`
	Description types.String `tfsdk:"description"`
	Columns     types.List   `tfsdk:"columns"`
	Sources     types.List   `tfsdk:"sources"`
}

type viewModel struct {
	viewFacts
	Accepted types.Set `tfsdk:"accept_exposure_to"`
}

// locate resolves the view's name, or reports a catalog that is another account's.
func (f viewFacts) locate(call *tfkit.Call) catalog.Table {
	name := f.resolve(call)
	if !call.Failed() && name.Catalog != call.Scope().Default() {
		call.On("catalog").Errorf("Invalid catalog", "The catalog is account %s's, and Athena makes views only in the provider's own, %s. "+
			"Use a provider configuration for that account.", name.Catalog.Account, call.Scope().Account)
	}
	return name
}

func (f viewFacts) security() view.Security {
	return view.Security(strings.ToLower(f.Security.ValueString()))
}

func (m viewModel) spec(call *tfkit.Call) view.Spec {
	return view.Spec{
		Name:        m.locate(call),
		Query:       m.Query.ValueString(),
		Security:    m.security(),
		Definer:     tfkit.Trimmed(m.Definer),
		Description: m.Description.ValueString(),
		Consent:     lfschema.Consent(call, m.Accepted),
	}
}

// setAll takes from AWS all but the catalog, in the spelling that f has where that means the same.
func (f *viewFacts) setAll(scope catalog.Scope, v view.View) {
	f.Database, f.Name = types.StringValue(v.Name.Database), types.StringValue(v.Name.Name)
	f.Query = tfkit.StringOrNull(v.Query)
	f.Security = tfkit.RefreshText(f.Security, string(v.Security), strings.EqualFold)
	f.Definer = tfkit.RefreshText(f.Definer, v.Definer, principal.SameRole)
	f.Description = tfkit.RefreshText(f.Description, v.Description, nil)
	f.Columns, f.Sources = columnsValue(v.Columns), sourcesValue(scope, v.Reads)
}

// failView reports that the provider cannot do something to a view, such as "create" it.
func failView(report tfkit.Report, verb string, name catalog.Table, err error) {
	if refusal, refused := errors.AsType[*access.ExposureError](err); refused {
		lfschema.RefuseExposure(report.On("query"), "Defining view "+name.String(), refusal.Exposed,
			"A Data Catalog view reads as its definer, so the grants and LF-tags that hide a column of a source do not carry over.",
			"Leave the column out of the query, or first take their access to the view away, in an apply of its own.")
		return
	}
	var cure []string
	if other, ok := errors.AsType[*glue.WrongKindError](err); ok && !other.Kind.IsPlainView() {
		cure = append(cure, tfkit.TypeFor(other.Kind))
	}
	report.Error("Cannot "+verb+" view "+name.String(), err, cure...)
}
