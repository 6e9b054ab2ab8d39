package tfkit

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Resource declares a resource type. M is its model: a struct with a field for
// each attribute. The timeouts block and managed_in are not part of it.
type Resource[M any] struct {
	// Name is the whole name, such as "lakehouse_table".
	Name        string
	Description string
	// Attributes holds an [Argument] for each attribute that has plan rules.
	Attributes map[string]schema.Attribute
	Timeouts   Timeouts
	// Identity and Import are set together, or not at all.
	Identity *IdentitySpec[M]
	// Describe names an object in a sentence, as in "LF-tag team". A type with an argument that replaces needs it.
	Describe func(state M) string

	// Validate checks what concerns several arguments. Any value may be unknown, and there is no provider yet.
	Validate func(ctx context.Context, report Report, config M)
	// Plan is the type's own rule, which runs last in the plan pass.
	Plan func(ctx context.Context, plan *Plan[M])

	// Each of these runs connected to AWS and within its timeout. Without Read,
	// state stays as it is. Without Update, the plan is saved. Without Delete,
	// the object is only forgotten.
	Create, Read, Update, Delete func(ctx context.Context, op *Operation[M])
	// Offline leaves connecting to those four, for a type without an identity that may need no credentials.
	Offline bool
	// Import saves enough of the object for Read, which follows, to find it. id is trimmed.
	Import func(ctx context.Context, op *Operation[M], id string)
	// Moves are the types of hashicorp/aws whose state a moved block can hand over.
	Moves []Mover[M]

	// UntaggedWith names an argument with which the object takes no tags, and so none of the provider's default tags.
	UntaggedWith string
	// Global is for an object that is the same in every Region.
	Global bool

	// ReleasedHome is what a state that has no record of its home tells of it, as by an ARN.
	ReleasedHome func(state M) Home
	// ReleasedOwnership reads the owned keys from where the first release kept them, if that was the type's own record.
	ReleasedOwnership func(ctx context.Context, call *Call) Ownership
}

func (r Resource[M]) register(types *Types) {
	t := r.compile()
	types.shortcuts[r.Name] = t.shortcut(context.Background())
	types.Resources = append(types.Resources, func() resource.Resource {
		call := &resourceCall[M]{resourceType: t}
		if r.Identity == nil {
			return call
		}
		return importableCall[M]{call}
	})
}

// resourceType is a declaration with what follows from it, worked out once.
type resourceType[M any] struct {
	Resource[M]
	attributes, owning []declared
	// schema is what Terraform sees, and modelSchema that without the timeouts block and managed_in.
	schema, modelSchema   schema.Schema
	objectType, modelType tftypes.Object
	modelFields           func() []modelField
}

func (r Resource[M]) compile() *resourceType[M] {
	ctx := context.Background()
	t := &resourceType[M]{Resource: r}
	t.modelSchema.Attributes, t.attributes = declare(r.Attributes)
	t.owning = slices.DeleteFunc(slices.Clone(t.attributes), func(a declared) bool { return a.Owns == nil })
	t.schema = schema.Schema{
		MarkdownDescription: r.Description,
		Attributes:          maps.Clone(t.modelSchema.Attributes),
		Blocks:              r.Timeouts.blocks(ctx),
	}
	t.schema.Attributes[homeName] = homeAttribute
	t.objectType, _ = t.schema.Type().TerraformType(ctx).(tftypes.Object)
	t.modelType, _ = t.modelSchema.Type().TerraformType(ctx).(tftypes.Object)
	t.modelFields = sync.OnceValue(func() []modelField { return fieldsOfModel[M](ctx, t.modelSchema.Attributes) })
	return t
}

func (r *resourceType[M]) attribute(name string) declared {
	return r.attributes[slices.IndexFunc(r.attributes, func(a declared) bool { return a.name == name })]
}

// encode returns the attributes of a model, with the timeouts block and managed_in of beside.
func (r *resourceType[M]) encode(ctx context.Context, report Report, m M, beside map[string]tftypes.Value) map[string]tftypes.Value {
	state := tfsdk.State{Schema: r.modelSchema}
	report.Add(state.Set(ctx, &m))
	fields := pick(r.objectType, beside)
	maps.Copy(fields, Fields(state.Raw))
	return fields
}

// pick returns the attributes of an object type: as they are in fields, and otherwise null.
func pick(object tftypes.Object, fields map[string]tftypes.Value) map[string]tftypes.Value {
	picked := make(map[string]tftypes.Value, len(object.AttributeTypes))
	for name, kind := range object.AttributeTypes {
		value, ok := fields[name]
		if !ok {
			value = tftypes.NewValue(kind, nil)
		}
		picked[name] = value
	}
	return picked
}

// value is an attribute's value in the framework's form.
func (a declared) value(ctx context.Context, report Report, raw tftypes.Value) attr.Value {
	value, err := a.GetType().ValueFromTerraform(ctx, raw)
	if err != nil {
		report.Error("Cannot read "+a.name, err, providerFault)
		return a.GetType().ValueType(ctx)
	}
	return value
}

// text opens a string. Anything else is "".
func text(value tftypes.Value) string {
	var s string
	if value.IsNull() || value.As(&s) != nil {
		return ""
	}
	return s
}

// elements opens a known list. The slice belongs to the value, and must not be changed.
func elements(list tftypes.Value) []tftypes.Value {
	var values []tftypes.Value
	if list.As(&values) != nil {
		return nil
	}
	return values
}

// resourceCall serves one request about a resource type.
type resourceCall[M any] struct {
	*resourceType[M]
	configured
}

var (
	_ resource.ResourceWithConfigure      = (*resourceCall[struct{}])(nil)
	_ resource.ResourceWithValidateConfig = (*resourceCall[struct{}])(nil)
	_ resource.ResourceWithModifyPlan     = (*resourceCall[struct{}])(nil)
	_ resource.ResourceWithMoveState      = (*resourceCall[struct{}])(nil)
	_ resource.ResourceWithIdentity       = importableCall[struct{}]{}
	_ resource.ResourceWithImportState    = importableCall[struct{}]{}
)

func (r *resourceCall[M]) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = r.Name
	resp.ResourceBehavior.MutableIdentity = r.Identity != nil && r.Identity.Mutable
}

func (r *resourceCall[M]) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = r.schema
}

func (r *resourceCall[M]) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.provider, _ = req.ProviderData.(*Provider)
}

func (r *resourceCall[M]) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	if r.Validate == nil {
		return
	}
	report := ReportTo(&resp.Diagnostics)
	config := r.decode(ctx, report, Fields(req.Config.Raw))
	if !report.Failed() {
		r.Validate(ctx, report, config)
	}
}
