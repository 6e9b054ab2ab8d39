package views

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

// rebuiltKey means that the view has lost the properties that an import found, and that are not declared.
const rebuiltKey tfkit.Private[bool] = "rebuilt"

func managedArgument() tfkit.Argument {
	return tfkit.Argument{
		Attribute: schema.BoolAttribute{
			Optional: true,
			Computed: true,
			MarkdownDescription: "Whether only Glue can write to the view. That needs S3 Tables and Glue 6.0, " +
				"which is then the default of `glue_version`. A change rebuilds the view.",
		},
		Owns: tfkit.Whole,
	}
}

func partitionArgument() tfkit.Argument {
	return tfkit.Argument{
		Attribute: schema.ListAttribute{
			Optional:    true,
			Computed:    true,
			ElementType: types.StringType,
			Validators:  []validator.List{tfkit.Each{Check: tfkit.Parses(iceberg.ParseTerm)}},
			MarkdownDescription: "Columns of the query's result to partition the view by, written as for `lakehouse_table`. " +
				"A change rebuilds the view.",
		},
		Owns: func(value attr.Value) map[string]string {
			if list, _ := value.(types.List); tfkit.IsSet(list) {
				return map[string]string{"terms": fmt.Sprint(termsOf(list))}
			}
			return map[string]string{}
		},
	}
}

func propertiesArgument() tfkit.Argument {
	return tfkit.Argument{
		Attribute: schema.MapAttribute{
			Optional:            true,
			Computed:            true,
			ElementType:         types.StringType,
			MarkdownDescription: "Iceberg table properties that the view is built with. A change rebuilds the view.",
		},
		Owns: tfkit.ByKey,
	}
}

func termsOf(list types.List) (terms []iceberg.Term) {
	for _, text := range tfkit.Strings(list) {
		if term, err := iceberg.ParseTerm(text); err == nil {
			terms = append(terms, term)
		}
	}
	return terms
}

// declaring is m with only those of its properties that have one of the keys. The rest were found by an import,
// may be AWS's own, and must neither cause a rebuild nor go into one.
func (m mvModel) declaring(keys ...[]string) mvModel {
	if tfkit.Known(m.Properties) {
		properties, kept := tfkit.StringMap(m.Properties), slices.Concat(keys...)
		maps.DeleteFunc(properties, func(key, _ string) bool { return !slices.Contains(kept, key) })
		m.Properties = tfkit.MapOrNull(properties)
	}
	return m
}

// readLayout completes an imported or listed view. Without it, a layout that the configuration declares is a change.
func (m *mvModel) readLayout(ctx context.Context, call *tfkit.Call, view mv.View) {
	layout, err := call.AWS.MaterializedViews.ReadLayout(ctx, view)
	if err != nil {
		call.Warn("Cannot read the layout of materialized view "+view.String(), err,
			"The state therefore lacks its partition_by and properties. Declaring them rebuilds the view, "+
				"and a rebuild without them drops them. To avoid both, fix that error and import the view again.")
		return
	}
	texts := make([]string, len(layout.PartitionBy))
	for i, term := range layout.PartitionBy {
		texts[i] = term.String()
	}
	m.PartitionBy = tfkit.ListValue(texts)
	maps.DeleteFunc(layout.Properties, func(key, value string) bool { return iceberg.CheckProperty(key, value) != nil })
	m.Properties = tfkit.MapOrNull(layout.Properties)
}

func validateLayout(report tfkit.Report, config mvModel, spec mv.Spec) {
	if err := spec.CheckManaged(); err != nil && tfkit.Known(config.Catalog) {
		report.On("managed").Invalid(err)
	}
	for key, value := range spec.Properties {
		if err := iceberg.CheckProperty(key, value); err != nil {
			report.On("properties").Key(key).Error("Invalid table property", err)
		}
	}
}
