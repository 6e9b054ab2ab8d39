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

// open reports false for no object, and for whatever the framework should complain of.
func (d *direct[M]) open(state *tfprotov6.DynamicValue, identity *tfprotov6.ResourceIdentityData, private []byte) (in instance, ok bool) {
	in.private, ok = parsePrivate(private)
	if !ok || state == nil {
		return in, false
	}
	// OpenTofu and older Terraform keep no identity.
	in.identity = d.noIdentity
	if identity != nil {
		if d.noIdentity == nil || identity.IdentityData == nil {
			return in, false
		}
		raw, err := identity.IdentityData.Unmarshal(d.noIdentity.Raw.Type())
		if err != nil {
			return in, false
		}
		in.identity = &tfsdk.ResourceIdentity{Schema: d.noIdentity.Schema, Raw: raw}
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

	if !diags.HasError() && !d.allowsIdentity(in.identity, x.identity) {
		return nil // The framework reads again, and refuses it.
	}
	resp := &tfprotov6.ReadResourceResponse{NewIdentity: d.identityToWire(x.call.Report, x.identity)}
	resp.NewState = d.stateToWire(x.call.Report, x.state.Raw, in.state, req.CurrentState)
	resp.Private = in.private.toWire(x.call.Report)
	resp.Diagnostics = diagnosticsToWire(ctx, diags)
	return resp
}

// allowsIdentity is the framework's rule for the identity that a read leaves.
func (d *direct[M]) allowsIdentity(before, after *tfsdk.ResourceIdentity) bool {
	return after == nil || !after.Raw.IsFullyNull() && (d.Identity.Mutable || before.Raw.IsFullyNull() || after.Raw.Equal(before.Raw))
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

	resp := &tfprotov6.PlanResourceChangeResponse{PlannedIdentity: d.identityToWire(call.Report, in.identity)}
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

func (d *direct[M]) identityToWire(report Report, identity *tfsdk.ResourceIdentity) *tfprotov6.ResourceIdentityData {
	if identity == nil {
		return nil
	}
	return &tfprotov6.ResourceIdentityData{IdentityData: toWire(report, d.noIdentity.Raw.Type(), identity.Raw)}
}

func sameOnWire(a, b *tfprotov6.DynamicValue) bool {
	return a != nil && b != nil && bytes.Equal(a.MsgPack, b.MsgPack) && bytes.Equal(a.JSON, b.JSON)
}
