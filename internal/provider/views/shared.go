package views

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

// This file holds what the types of this package share.

const (
	mvTypeName = "lakehouse_materialized_view"

	databaseDescription  = "The view's database, or its namespace on S3 Tables."
	nameDescription      = "The view's name."
	mvColumnsDescription = "The view's columns in order, without the `__ivm_*` columns that AWS adds for its own use."
	locationDescription  = "Where AWS keeps the view's data."
	blockersDescription  = "Why AWS will recompute the whole view on each refresh, as far as the query's text shows. " +
		"Empty if nothing in it does."
)

var (
	nameValidators = tfkit.Checked(mv.CheckIdentifier)
	columnType     = types.ObjectType{AttrTypes: map[string]attr.Type{"name": types.StringType, "type": types.StringType}}
)

func nameAttribute(description string) schema.StringAttribute {
	return schema.StringAttribute{Required: true, Validators: nameValidators, MarkdownDescription: description}
}

func computedString(description string) schema.StringAttribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

func columnsAttribute(description string) schema.ListNestedAttribute {
	return schema.ListNestedAttribute{
		Computed:            true,
		MarkdownDescription: description,
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"name": computedString("The column's name."),
			"type": computedString("The column's type, as Glue spells it."),
		}},
	}
}

// viewName is the arguments that name a view.
type viewName struct {
	Catalog  types.String `tfsdk:"catalog"`
	Database types.String `tfsdk:"database"`
	Name     types.String `tfsdk:"name"`
}

func (n viewName) label() string { return n.Database.ValueString() + "." + n.Name.ValueString() }

func (n viewName) resolve(call *tfkit.Call) catalog.Table {
	return catalog.Table{Catalog: call.Catalog(n.Catalog), Database: n.Database.ValueString(), Name: n.Name.ValueString()}
}

func sourcesAttribute() schema.ListAttribute {
	return schema.ListAttribute{
		Computed:            true,
		ElementType:         types.StringType,
		MarkdownDescription: "What the query reads, sorted: `DATABASE.NAME`, or `s3tablescatalog/BUCKET.NAMESPACE.NAME`.",
	}
}

func sourcesValue(scope catalog.Scope, sources []catalog.Table) types.List {
	ids := make([]string, len(sources))
	for i, source := range sources {
		ids[i] = scope.TableID(source)
	}
	return tfkit.ListValue(slices.Sorted(slices.Values(ids)))
}

func columnsValue(of []glue.Column) types.List {
	columns := make([]attr.Value, len(of))
	for i, column := range of {
		columns[i] = types.ObjectValueMust(columnType.AttrTypes, map[string]attr.Value{
			"name": types.StringValue(column.Name),
			"type": types.StringValue(column.Type),
		})
	}
	return types.ListValueMust(columnType, columns)
}
