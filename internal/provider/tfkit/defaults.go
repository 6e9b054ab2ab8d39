package tfkit

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	dataschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/boolplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/defaults"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// defaultValues holds those attributes of an object that have a default, or have one inside them. Every default is static.
type defaultValues map[string]defaultValue

type defaultValue struct {
	// own is null if the attribute itself has none.
	own    tftypes.Value
	nested defaultValues
}

// heldBy reports whether an object, or each of a list, has the default wherever its configuration is null.
func (all defaultValues) heldBy(state, config tftypes.Value) bool {
	if len(all) == 0 || state.IsNull() {
		return true
	}
	if _, isList := state.Type().(tftypes.List); isList {
		return slices.EqualFunc(elements(state), elements(config), all.heldBy)
	}
	have, configured := Fields(state), Fields(config)
	for name, d := range all {
		takesDefault := configured[name].IsNull() && !d.own.IsNull()
		if takesDefault && !d.own.Equal(have[name]) || !d.nested.heldBy(have[name], configured[name]) {
			return false
		}
	}
	return true
}

// defaultsOf also reports whether the attributes are plain: whether, defaults apart, the framework leaves their known
// values alone. It may not with a plan modifier, a custom type or a write-only attribute. A kind not named here is not plain.
func defaultsOf(ctx context.Context, attributes map[string]schema.Attribute) (all defaultValues, plain bool) {
	all = defaultValues{}
	for name, attribute := range attributes {
		own, inner, plain := inspect(ctx, attribute)
		nested, nestedPlain := defaultsOf(ctx, inner)
		if !plain || !nestedPlain || attribute.IsWriteOnly() || !isBaseType(attribute.GetType()) {
			return nil, false
		}
		d := defaultValue{nested: nested}
		if own != nil {
			var err error
			if d.own, err = own.ToTerraformValue(ctx); err != nil || d.own.IsNull() {
				return nil, false
			}
		}
		if own != nil || len(nested) > 0 {
			all[name] = d
		}
	}
	return all, true
}

// inspect returns an attribute's default and the attributes inside it, and whether its plan modifiers touch only unknown values.
func inspect(ctx context.Context, attribute schema.Attribute) (fallback attr.Value, inner map[string]schema.Attribute, plain bool) {
	switch a := attribute.(type) {
	case schema.StringAttribute:
		if a.Default != nil {
			var resp defaults.StringResponse
			a.Default.DefaultString(ctx, defaults.StringRequest{}, &resp)
			fallback = resp.PlanValue
		}
		return fallback, nil, only(a.PlanModifiers, stringplanmodifier.UseStateForUnknown())
	case schema.BoolAttribute:
		if a.Default != nil {
			var resp defaults.BoolResponse
			a.Default.DefaultBool(ctx, defaults.BoolRequest{}, &resp)
			fallback = resp.PlanValue
		}
		return fallback, nil, only(a.PlanModifiers, boolplanmodifier.UseStateForUnknown())
	case schema.Int32Attribute:
		if a.Default != nil {
			var resp defaults.Int32Response
			a.Default.DefaultInt32(ctx, defaults.Int32Request{}, &resp)
			fallback = resp.PlanValue
		}
		return fallback, nil, a.PlanModifiers == nil
	case schema.ListAttribute:
		if a.Default != nil {
			var resp defaults.ListResponse
			a.Default.DefaultList(ctx, defaults.ListRequest{}, &resp)
			fallback = resp.PlanValue
		}
		return fallback, nil, a.PlanModifiers == nil
	case dataschema.StringAttribute:
		return nil, nil, true
	case schema.Int64Attribute:
		return nil, nil, a.Default == nil && a.PlanModifiers == nil
	case schema.SetAttribute:
		return nil, nil, a.Default == nil && a.PlanModifiers == nil
	case schema.MapAttribute:
		return nil, nil, a.Default == nil && a.PlanModifiers == nil
	case schema.SingleNestedAttribute:
		return nil, a.Attributes, a.Default == nil && a.PlanModifiers == nil
	case schema.ListNestedAttribute:
		return nil, a.NestedObject.Attributes, a.Default == nil && a.PlanModifiers == nil && a.NestedObject.PlanModifiers == nil
	case schema.MapNestedAttribute:
		// heldBy does not look for defaults inside a map.
		within, plain := defaultsOf(ctx, a.NestedObject.Attributes)
		return nil, nil, plain && len(within) == 0 && a.Default == nil && a.PlanModifiers == nil && a.NestedObject.PlanModifiers == nil
	}
	return nil, nil, false
}

func only[T comparable](values []T, allowed T) bool {
	return !slices.ContainsFunc(values, func(value T) bool { return value != allowed })
}

// isBaseType is false for a float or a custom type at any depth, which may have its own idea of equality or validity.
func isBaseType(kind attr.Type) bool {
	switch t := kind.(type) {
	case basetypes.StringType, basetypes.BoolType, basetypes.Int32Type, basetypes.Int64Type:
		return true
	case basetypes.ListType:
		return isBaseType(t.ElemType)
	case basetypes.SetType:
		return isBaseType(t.ElemType)
	case basetypes.MapType:
		return isBaseType(t.ElemType)
	case basetypes.ObjectType:
		for _, inner := range t.AttrTypes {
			if !isBaseType(inner) {
				return false
			}
		}
		return true
	}
	return false
}
