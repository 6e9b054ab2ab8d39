package tfkit

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Step is what a plan does to an object, as far as the provider can tell. Taint
// and -replace are invisible to it: they show only as a Create.
type Step int

const (
	Create Step = iota
	// Keep means that no argument changes. A plan rule may still change a computed attribute.
	Keep
	Update
	// Replace is followed by a second call, a Create, for the new object.
	Replace
	Destroy
)

// Plan is one resource's plan, for its plan rule to check and complete.
// Terraform plans again during apply, once every value is known.
type Plan[M any] struct {
	*Call
	Step Step
	// State is blank in a Create, and Planned in a Destroy. What the rule leaves in Planned is the plan.
	State, Planned M
	// Consequence may be set in a Replace, to say in the warning what the replacement costs.
	Consequence string

	resource *resourceType[M]
	// These hold the attributes of the configuration, the prior state and the plan.
	config, prior, planned map[string]tftypes.Value
	// changed holds the arguments whose meaning changes, or may.
	changed map[string]bool
	// respelled holds the collections and objects of which only the spelling changes.
	respelled []string
	replacing []string
}

// Changed reports whether the meaning of any of the arguments changes, as that
// of an unknown value may. In a Create, every argument that is set changes.
func (p *Plan[M]) Changed(arguments ...string) bool {
	return slices.ContainsFunc(arguments, func(name string) bool { return p.changed[name] })
}

// Configured reports whether the configuration sets an argument.
func (p *Plan[M]) Configured(argument string) bool { return !p.config[argument].IsNull() }

// ConfigValue returns an argument as it is configured, where Planned may hold its prior value.
func (p *Plan[M]) ConfigValue(ctx context.Context, argument string) attr.Value {
	return p.resource.attribute(argument).value(ctx, p.Report, p.config[argument])
}

// Replacing names the arguments that make the step a Replace.
func (p *Plan[M]) Replacing() []string { return p.replacing }

// OthersChange reports whether a resource of another type has planned a change, as far as this plan has got.
// That includes all that this resource depends on. What AWS shows now may then be different at apply.
func (p *Plan[M]) OthersChange() (found bool) {
	p.Provider.changing.Range(func(name, _ any) bool {
		found = name != p.resource.Name
		return !found
	})
	return found
}

func (r *resourceCall[M]) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var replacing []string
	call := r.newCall(&resp.Diagnostics, resp.Private)
	resp.Plan.Raw, replacing = r.plan(ctx, call, req.Config.Raw, req.State.Raw, req.Plan.Raw, req.Identity)
	for _, name := range replacing {
		resp.RequiresReplace.Append(path.Root(name))
	}
}

// plan is the plan pass. Its order is fixed: respell, keep what is not
// owned, settle, replace, and then the type's own rule.
func (r *resourceType[M]) plan(
	ctx context.Context, call *Call, config, prior, proposed tftypes.Value, identity *tfsdk.ResourceIdentity,
) (planned tftypes.Value, replacing []string) {
	p := &Plan[M]{
		Call:     call,
		resource: r,
		config:   Fields(config),
		prior:    Fields(prior),
		planned:  maps.Clone(Fields(proposed)),
		changed:  map[string]bool{},
	}
	switch {
	case prior.IsNull():
		p.Step, p.creating = Create, true
	case proposed.IsNull():
		p.Step = Destroy
	default:
		p.Step, p.planned[homeName] = Update, p.prior[homeName]
	}
	r.guardHome(p.Call, p.prior, identity)
	if replacedOnUnknownKey.Get(ctx, p.Call) {
		replacedOnUnknownKey.Clear(ctx, p.Call) // A delete that failed has left it in state.
	}
	if p.Step != Destroy {
		r.loadOwnership(ctx, p.Call, p.prior)
		p.respell(ctx)
		p.keepUnowned(ctx)
	}
	if p.Step == Update {
		p.settle()
	}
	if p.Step != Keep {
		p.Provider.changing.Store(r.Name, true)
	}
	if p.touchesObject(ctx) {
		p.TryConnect(ctx) // This refuses another account or Region, also where nothing was refreshed.
	}
	if p.Failed() {
		return proposed, nil
	}
	if r.Plan != nil || p.Step == Update {
		p.applyRules(ctx)
	}
	if p.Step == Destroy || p.Failed() {
		return proposed, p.replacing
	}
	return tftypes.NewValue(r.objectType, p.planned), p.replacing
}

// touchesObject reports whether the apply would change or delete an object that is in state.
func (p *Plan[M]) touchesObject(ctx context.Context) bool {
	if p.Step == Create {
		_, replaces := homeKey.stored(ctx, p.Call)
		return replaces
	}
	return p.Step != Keep
}

// applyRules runs the steps that look at the model.
func (p *Plan[M]) applyRules(ctx context.Context) {
	r := p.resource
	p.State = r.decode(ctx, p.Report, p.prior)
	p.Planned = p.State
	if p.Step != Keep {
		p.Planned = r.decode(ctx, p.Report, p.planned)
	}
	proposed := p.Planned
	if p.Step == Update && !p.Failed() {
		p.replace(ctx)
	}
	if r.Plan != nil && !p.Failed() {
		r.Plan(ctx, p)
	}
	if p.Failed() || p.Step == Destroy {
		return
	}
	if p.Step == Replace {
		p.warnOfReplacement()
	}
	if !reflect.DeepEqual(proposed, p.Planned) {
		p.planned = r.encode(ctx, p.Report, p.Planned, p.planned)
	}
}

// respell finds the arguments whose meaning changes. A string of which only the
// spelling changes keeps the one in state. Terraform allows that if both are set.
func (p *Plan[M]) respell(ctx context.Context) {
	for _, a := range p.resource.attributes {
		before, after := p.prior[a.name], p.planned[a.name]
		switch {
		case p.Step == Create:
			p.changed[a.name] = p.Configured(a.name)
			continue
		case a.IsComputed() && !p.Configured(a.name) && !after.IsKnown(), after.Equal(before):
			continue
		}
		p.planned[a.name] = p.respellNested(ctx, a, path.Root(a.name), before, after)
		switch {
		case p.planned[a.name].Equal(before):
		case !p.same(ctx, a, path.Root(a.name), before, after):
			p.changed[a.name] = true
		case before.IsNull() || after.IsNull():
		case a.AlwaysKeepsSpelling || after.Type().Is(tftypes.String):
			p.planned[a.name] = before
		default:
			p.respelled = append(p.respelled, a.name)
		}
	}
}

func (p *Plan[M]) same(ctx context.Context, a declared, at path.Path, before, after tftypes.Value) bool {
	if a.Same == nil || !after.IsFullyKnown() {
		return false
	}
	return a.Same(ctx, p.With(p.At(at)), a.value(ctx, p.Report, before), a.value(ctx, p.Report, after))
}

// respellNested keeps the spelling of the strings inside a nested attribute.
// Terraform compares each element of a list with the one that had its position.
func (p *Plan[M]) respellNested(ctx context.Context, a declared, at path.Path, before, after tftypes.Value) tftypes.Value {
	if len(a.nested) == 0 || before.IsNull() || after.IsNull() || !after.IsKnown() {
		return after
	}
	if after.Type().Is(tftypes.List{}) {
		was, now := elements(before), slices.Clone(elements(after))
		for i := range min(len(was), len(now)) {
			now[i] = p.respellNested(ctx, a, at.AtListIndex(i), was[i], now[i])
		}
		return tftypes.NewValue(after.Type(), now)
	}
	was, now := Fields(before), maps.Clone(Fields(after))
	for _, inner := range a.nested {
		name := inner.name
		switch {
		case was[name].IsNull() || now[name].IsNull() || now[name].Equal(was[name]):
		case p.same(ctx, inner, at.AtName(name), was[name], now[name]):
			now[name] = was[name]
		default:
			now[name] = p.respellNested(ctx, inner, at.AtName(name), was[name], now[name])
		}
	}
	return tftypes.NewValue(after.Type(), now)
}

// settle empties an update in which no argument changes any more. The framework
// has by then made the computed attributes unknown, on the strength of a
// difference that the earlier steps took back.
//
// By default a collection or object keeps its spelling only here, and only after a refresh.
// Otherwise this may be the second plan that Terraform makes during apply, which
// must agree with every part that the first one knew, even if the part that was
// unknown turns out to mean no change. The protocol does not say which plan it
// is, but an apply never refreshes.
func (p *Plan[M]) settle() {
	for name, planned := range p.planned {
		switch {
		case !planned.IsKnown() && !p.Configured(name) && !p.changed[name]:
		case slices.Contains(p.respelled, name) && p.Provider.refreshed.Load():
		case !planned.Equal(p.prior[name]):
			return
		}
	}
	p.Step, p.planned = Keep, p.prior
}

// replacedOnUnknownKey reaches Delete through the plan of the successor.
const replacedOnUnknownKey Private[bool] = "replaced_on_unknown"

// ReplacedOnUnknown reports whether a delete is planned only because of [Argument.UnknownReplaces].
// Nobody has asked for it, so it must check again that nothing would be lost.
func (op *Operation[M]) ReplacedOnUnknown(ctx context.Context) bool {
	return replacedOnUnknownKey.Get(ctx, op.Call)
}

// replace makes the step a Replace if an argument that only a new object can have changes.
func (p *Plan[M]) replace(ctx context.Context) {
	var edited, unknown []string
	certain := false
	for _, a := range p.resource.attributes {
		if !p.changed[a.name] || a.Replaces == nil || !a.Replaces(ctx, p) {
			continue
		}
		edited = append(edited, a.name)
		if p.planned[a.name].IsFullyKnown() {
			certain = true
		} else if a.UnknownReplaces == nil || !a.UnknownReplaces(ctx, p) {
			unknown = append(unknown, a.name)
		}
	}
	if len(edited) > len(unknown) {
		p.Step, p.replacing = Replace, edited
		if !certain {
			replacedOnUnknownKey.Set(ctx, p.Call, true)
		}
		return
	}
	for _, name := range unknown {
		object := p.resource.Describe(p.State)
		p.About(object).On(name).Warnf(capitalize(name+" not known until apply"),
			"Replacing %s could lose data or access, so the provider assumes that its %s is unchanged. "+
				"If it does change, the apply stops and deletes nothing; then plan again. "+
				"To replace it on purpose, plan with -replace.", object, name)
	}
}

// warnOfReplacement also serves a change that comes to light only during apply.
// Terraform then stops, and calls it a bug in the provider.
func (p *Plan[M]) warnOfReplacement() {
	object := p.resource.Describe(p.State)
	detail := "The " + strings.Join(p.replacing, " and ") + " of " + object + " cannot change in place."
	p.On(p.replacing[0]).Warnf(capitalize(object+" will be replaced"), "%s\n\n"+
		"If the value was unknown at plan, the apply stops with \"inconsistent final plan\" and changes nothing here. "+
		"Plan again, with -replace for this resource if the value is unknown in every plan.",
		strings.TrimSpace(detail+" "+p.Consequence))
}
