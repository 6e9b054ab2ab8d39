package tfkit

import (
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/catalog"
)

// These describe the arguments that many types have.
const (
	CatalogDescription = "The catalog: `s3tablescatalog/BUCKET`, `ACCOUNT:s3tablescatalog/BUCKET`, " +
		"a table bucket's ARN or an account id. Left out, it is the account's default catalog."
	BucketDescription = "The table bucket's name or ARN."
)

var (
	CatalogValidators = Parsed(catalog.Parse)
	BucketValidators  = Parsed(catalog.ParseBucket)
	// GlueNameValidators check the name of a new database, table or view of the default catalog.
	GlueNameValidators = Checked(catalog.CheckGlueName)

	// SameCatalog and SameBucket see through the ways to write a catalog and a table bucket.
	SameCatalog = samePlace(catalog.Scope.Catalog)
	SameBucket  = samePlace(catalog.Scope.Bucket)
)

func samePlace(resolve func(catalog.Scope, string) (catalog.ID, error)) Comparison {
	return NeedsAWS(SameInScope(func(report Report, scope catalog.Scope, before, after types.String) bool {
		now, err := resolve(scope, after.ValueString())
		if err != nil {
			report.Invalid(err)
			return true
		}
		was, err := resolve(scope, before.ValueString())
		return err == nil && was == now
	}))
}

// CatalogAttribute is an optional catalog. Compare it with [SameCatalog].
func CatalogAttribute() schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: CatalogDescription, Validators: CatalogValidators}
}

// BucketAttribute is a required table bucket. Compare it with [SameBucket].
func BucketAttribute() schema.StringAttribute {
	return schema.StringAttribute{Required: true, MarkdownDescription: BucketDescription, Validators: BucketValidators}
}

// Catalog resolves a known argument named catalog, or reports it as invalid. The call must be connected.
func (c *Call) Catalog(value types.String) catalog.ID {
	id, err := c.Scope().Catalog(value.ValueString())
	if err != nil {
		c.On("catalog").Invalid(err)
	}
	return id
}

// Bucket resolves a known argument named bucket, or reports it as invalid. The call must be connected.
func (c *Call) Bucket(value types.String) catalog.ID {
	id, err := c.Scope().Bucket(value.ValueString())
	if err != nil {
		c.On("bucket").Invalid(err)
	}
	return id
}

// FixedString is a computed string that no update can change.
func FixedString(description string) schema.StringAttribute {
	return schema.StringAttribute{
		Computed:            true,
		MarkdownDescription: description,
		PlanModifiers:       []planmodifier.String{stringplanmodifier.UseStateForUnknown()},
	}
}

// Triggers is the argument whose change repeats a resource's work.
func Triggers(description string) Argument {
	return Argument{
		Attribute: schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: description},
		Same:      SameMap,
	}
}
