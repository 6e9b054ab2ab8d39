package tfkit

import (
	"context"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// modelField is where a model keeps an attribute.
type modelField struct {
	name  string
	index []int
	kind  attr.Type
	null  reflect.Value
}

// fieldsOfModel is nil unless M holds each attribute, and nothing else, as the framework's own value of it.
func fieldsOfModel[M any](ctx context.Context, attributes map[string]schema.Attribute) (fields []modelField) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[M]()) {
		if field.Anonymous && field.Type.Kind() == reflect.Struct {
			continue
		}
		name := field.Tag.Get("tfsdk")
		if attributes[name] == nil || !field.IsExported() {
			return nil
		}
		kind := attributes[name].GetType()
		null, err := kind.ValueFromTerraform(ctx, tftypes.NewValue(kind.TerraformType(ctx), nil))
		if err != nil || reflect.TypeOf(null) != field.Type || !isBaseType(kind) {
			return nil
		}
		fields = append(fields, modelField{name, field.Index, kind, reflect.ValueOf(null)})
	}
	if len(fields) != len(attributes) {
		return nil
	}
	return fields
}

// decode makes a model of an object's attributes. Those of no object make the blank model, in which all is null.
// The framework's Get reads the model's tags anew each time, so it is left the models that need its conversions.
func (r *resourceType[M]) decode(ctx context.Context, report Report, fields map[string]tftypes.Value) M {
	var m M
	layout := r.modelFields()
	if layout == nil {
		state := tfsdk.State{Schema: r.modelSchema, Raw: tftypes.NewValue(r.modelType, pick(r.modelType, fields))}
		report.Add(state.Get(ctx, &m))
		return m
	}
	model := reflect.ValueOf(&m).Elem()
	for _, field := range layout {
		value := field.null
		if raw := fields[field.name]; !raw.IsNull() {
			decoded, err := field.kind.ValueFromTerraform(ctx, raw)
			if err != nil {
				report.Error("Cannot read "+field.name, err, providerFault)
				continue
			}
			value = reflect.ValueOf(decoded)
		}
		model.FieldByIndex(field.index).Set(value)
	}
	return m
}
