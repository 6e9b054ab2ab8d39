package tfkit

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-lakehouse/internal/catalog"
)

// StringSetType is the type of a set of strings.
var StringSetType = types.SetType{ElemType: types.StringType}

// Collection is a list or a set.
type Collection interface{ Elements() []attr.Value }

// Known reports whether nothing in the values, at any depth, is unknown. Null is known.
func Known(values ...attr.Value) bool {
	return !slices.ContainsFunc(values, func(value attr.Value) bool { return !known(value) })
}

func known(value attr.Value) bool {
	var entries map[string]attr.Value
	switch v := value.(type) {
	case Collection:
		return !value.IsUnknown() && Known(v.Elements()...)
	case types.Map:
		entries = v.Elements()
	case types.Object:
		entries = v.Attributes()
	}
	for _, entry := range entries {
		if !known(entry) {
			return false
		}
	}
	return !value.IsUnknown()
}

// IsSet reports whether value is neither null nor unknown.
func IsSet(value attr.Value) bool { return !value.IsNull() && !value.IsUnknown() }

// Trimmed is a string without the white space and byte order mark that file() leaves around it.
func Trimmed(value types.String) string { return catalog.Trim(value.ValueString()) }

// StringOrNull is null for "".
func StringOrNull(s string) types.String {
	if s == "" {
		return types.StringNull()
	}
	return types.StringValue(s)
}

// Strings returns the elements of a list or set of strings that are neither null nor unknown.
func Strings(collection Collection) []string {
	var out []string
	for _, element := range collection.Elements() {
		if s, ok := element.(types.String); ok && IsSet(s) {
			out = append(out, s.ValueString())
		}
	}
	return out
}

// StringMap returns the entries of a map of strings that are neither null nor unknown. It is never nil.
func StringMap(m types.Map) map[string]string {
	out := map[string]string{}
	for key, element := range m.Elements() {
		if s, ok := element.(types.String); ok && IsSet(s) {
			out[key] = s.ValueString()
		}
	}
	return out
}

// Elements decodes a list into models. A null or unknown list has none.
func Elements[T any](ctx context.Context, report Report, list types.List) []T {
	var out []T
	if IsSet(list) {
		report.Add(list.ElementsAs(ctx, &out, false))
	}
	return out
}

// ListValue is a list of strings.
func ListValue[S ~string](values []S) types.List {
	return types.ListValueMust(types.StringType, stringElements(values))
}

// SetValue is a set of strings.
func SetValue[S ~string](values []S) types.Set {
	return types.SetValueMust(types.StringType, stringElements(values))
}

// SetOrNull is null for no values.
func SetOrNull[S ~string](values []S) types.Set {
	if len(values) == 0 {
		return types.SetNull(types.StringType)
	}
	return SetValue(values)
}

// MapValue is a map of strings.
func MapValue(values map[string]string) types.Map {
	elements := make(map[string]attr.Value, len(values))
	for key, value := range values {
		elements[key] = types.StringValue(value)
	}
	return types.MapValueMust(types.StringType, elements)
}

// MapOrNull is null for no entries.
func MapOrNull(values map[string]string) types.Map {
	if len(values) == 0 {
		return types.MapNull(types.StringType)
	}
	return MapValue(values)
}

func stringElements[S ~string](values []S) []attr.Value {
	elements := make([]attr.Value, len(values))
	for i, value := range values {
		elements[i] = types.StringValue(string(value))
	}
	return elements
}

// Fields opens a known object. The map belongs to the value, and must not be changed.
func Fields(object tftypes.Value) map[string]tftypes.Value {
	var fields map[string]tftypes.Value
	if !object.IsKnown() || object.IsNull() || object.As(&fields) != nil {
		return nil
	}
	return fields
}

// RefreshText is what AWS shows of a string, in the spelling of prior if same says that it means the same.
func RefreshText(prior types.String, actual string, same func(a, b string) bool) types.String {
	if IsSet(prior) && (prior.ValueString() == actual || same != nil && same(prior.ValueString(), actual)) {
		return prior
	}
	return StringOrNull(actual)
}

// TimeOrNull is a time in RFC 3339, and null for the zero time.
func TimeOrNull(t time.Time) types.String {
	if t.IsZero() {
		return types.StringNull()
	}
	return types.StringValue(t.UTC().Format(time.RFC3339))
}
