package tfkit

import (
	"bytes"
	"context"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// direct is the shortcut of a type whose schema is plain.
type direct[M any] struct {
	*resourceType[M]
	defaults defaultValues
	// noIdentity is the null identity, or nil for a type that has none.
	noIdentity *tfsdk.ResourceIdentity
}

// shortcut is nil if the schema has anything that only the framework acts on.
func (r *resourceType[M]) shortcut(ctx context.Context) shortcut {
	defaults, plain := defaultsOf(ctx, r.schema.Attributes)
	if !plain {
		return nil
	}
	d := &direct[M]{resourceType: r, defaults: defaults}
	if r.Identity != nil {
		schema := r.Identity.schema()
		d.noIdentity = &tfsdk.ResourceIdentity{Schema: schema, Raw: tftypes.NewValue(schema.Type().TerraformType(ctx), nil)}
	}
	return d
}

func (d *direct[M]) openState(req *tfprotov6.UpgradeResourceStateRequest) *tfprotov6.UpgradeResourceStateResponse {
	if req.RawState == nil || req.Version != d.schema.Version {
		return nil
	}
	lenient := tfprotov6.UnmarshalOpts{ValueFromJSONOpts: tftypes.ValueFromJSONOpts{IgnoreUndefinedAttributes: true}}
	state, err := req.RawState.UnmarshalWithOpts(d.objectType, lenient)
	if err != nil {
		return nil
	}
	upgraded, err := tfprotov6.NewDynamicValue(d.objectType, state)
	if err != nil {
		return nil
	}
	return &tfprotov6.UpgradeResourceStateResponse{UpgradedState: &upgraded}
}

// instance is what a request says of an object that is in state.
type instance struct {
	state    tftypes.Value
	identity *tfsdk.ResourceIdentity
	private  privateData
}

// open reports false for no object, for one that is yet to get its identity, and for whatever the framework should complain of.
func (d *direct[M]) open(state *tfprotov6.DynamicValue, identity *tfprotov6.ResourceIdentityData, private []byte) (in instance, ok bool) {
	in.private, ok = parsePrivate(private)
	if !ok || state == nil {
		return in, false
	}
	if d.noIdentity != nil {
		if identity == nil || identity.IdentityData == nil {
			return in, false
		}
		raw, err := identity.IdentityData.Unmarshal(d.noIdentity.Raw.Type())
		if err != nil || raw.IsFullyNull() {
			return in, false
		}
		in.identity = &tfsdk.ResourceIdentity{Schema: d.noIdentity.Schema, Raw: raw}
	} else if identity != nil {
		return in, false
	}
	var err error
	in.state, err = state.Unmarshal(d.objectType)
	return in, err == nil && !in.state.IsNull()
}

func (d *direct[M]) refresh(ctx context.Context, provider *Provider, req *tfprotov6.ReadResourceRequest) *tfprotov6.ReadResourceResponse {
	in, ok := d.open(req.CurrentState, req.CurrentIdentity, req.Private)
	if !ok {
		return nil
	}
	var diags diag.Diagnostics
	r := &resourceCall[M]{d.resourceType, configured{provider}}
	x := exchange{
		call:          r.newCall(&diags, in.private),
		prior:         in.state,
		priorIdentity: in.identity,
		state:         &tfsdk.State{Schema: d.schema, Raw: in.state},
	}
	if in.identity != nil {
		x.identity = new(*in.identity)
	}
	r.read(ctx, x)

	resp := &tfprotov6.ReadResourceResponse{NewIdentity: req.CurrentIdentity}
	if x.identity != nil && !x.identity.Raw.Equal(in.identity.Raw) {
		if !d.Identity.Mutable || x.identity.Raw.IsFullyNull() {
			return nil // The framework reads again, and refuses this identity.
		}
		resp.NewIdentity = &tfprotov6.ResourceIdentityData{IdentityData: toWire(x.call.Report, d.noIdentity.Raw.Type(), x.identity.Raw)}
	}
	resp.NewState = d.stateToWire(x.call.Report, x.state.Raw, in.state, req.CurrentState)
	resp.Private = in.private.toWire(x.call.Report)
	resp.Diagnostics = diagnosticsToWire(ctx, diags)
	return resp
}

// planUnedited answers if the framework would hand the plan pass the prior state as the plan. The whole pass still runs.
func (d *direct[M]) planUnedited(
	ctx context.Context, provider *Provider, req *tfprotov6.PlanResourceChangeRequest,
) *tfprotov6.PlanResourceChangeResponse {
	if req.Config == nil || !sameOnWire(req.PriorState, req.ProposedNewState) {
		return nil
	}
	in, ok := d.open(req.PriorState, req.PriorIdentity, req.PriorPrivate)
	if !ok {
		return nil
	}
	config, err := req.Config.Unmarshal(d.objectType)
	if err != nil || !d.defaults.heldBy(in.state, config) {
		return nil
	}
	var diags diag.Diagnostics
	call := configured{provider}.newCall(&diags, in.private)
	planned, replacing := d.plan(ctx, call, config, in.state, in.state, in.identity)

	resp := &tfprotov6.PlanResourceChangeResponse{PlannedIdentity: req.PriorIdentity}
	for _, name := range replacing {
		resp.RequiresReplace = append(resp.RequiresReplace, tftypes.NewAttributePath().WithAttributeName(name))
	}
	resp.PlannedState = d.stateToWire(call.Report, planned, in.state, req.PriorState)
	resp.PlannedPrivate = in.private.toWire(call.Report)
	resp.Diagnostics = diagnosticsToWire(ctx, diags)
	return resp
}

// stateToWire sends back what Terraform sent, if the state is still that.
func (d *direct[M]) stateToWire(report Report, state, prior tftypes.Value, sent *tfprotov6.DynamicValue) *tfprotov6.DynamicValue {
	// This is far cheaper than Equal, and sees at once a map that is the same one.
	if reflect.DeepEqual(Fields(state), Fields(prior)) {
		return sent
	}
	return toWire(report, d.objectType, state)
}

func sameOnWire(a, b *tfprotov6.DynamicValue) bool {
	return a != nil && b != nil && bytes.Equal(a.MsgPack, b.MsgPack) && bytes.Equal(a.JSON, b.JSON)
}
