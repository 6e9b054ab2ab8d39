package tfkit_test

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework-jsontypes/jsontypes"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"terraform-provider-lakehouse/internal/provider/tables"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

type shortcutModel struct {
	Name    types.String `tfsdk:"name"`
	Mode    types.String `tfsdk:"mode"`
	Columns types.List   `tfsdk:"columns"`
	Tags    types.Map    `tfsdk:"tags"`
	TagsAll types.Map    `tfsdk:"tags_all"`
	ID      types.String `tfsdk:"id"`
}

// actsOnItsName does in a read and a plan what the object's name says.
func actsOnItsName(mutable bool) tfkit.Resource[shortcutModel] {
	const noted tfkit.Private[string] = "noted"
	withDefault := schema.StringAttribute{Optional: true, Computed: true, Default: stringdefault.StaticString("usual")}
	act := func(ctx context.Context, call *tfkit.Call, m *shortcutModel) {
		switch m.Name.ValueString() {
		case "warns":
			call.On("columns").Index(0).On("kind").Warnf("One", "detail")
			call.On("tags").Key("k").Warnf("Two", "detail")
			call.Warnf("Three", "detail")
		case "fails":
			noted.Set(ctx, call, "kept")
			call.On("name").Errorf("Refused", "detail")
		case "notes":
			noted.Set(ctx, call, noted.Get(ctx, call)+"<more>")
		case "forgets":
			noted.Clear(ctx, call)
		case "drifts":
			m.ID = types.StringValue("2")
		}
	}
	return tfkit.Resource[shortcutModel]{
		Attributes: map[string]schema.Attribute{
			"name": schema.StringAttribute{Required: true},
			"mode": withDefault,
			"columns": schema.ListNestedAttribute{Optional: true, NestedObject: schema.NestedAttributeObject{
				Attributes: map[string]schema.Attribute{"kind": withDefault},
			}},
			"tags":     tfkit.Tags(),
			"tags_all": tfkit.TagsAll(),
			"id":       tfkit.FixedString(""),
		},
		Identity: &tfkit.IdentitySpec[shortcutModel]{
			Attributes: map[string]identityschema.Attribute{"id": tfkit.RequiredID("")},
			Mutable:    mutable,
			Of:         func(_ *tfkit.Call, m shortcutModel) tfkit.Identity { return tfkit.Identity{"id": m.ID} },
		},
		Plan: func(ctx context.Context, p *tfkit.Plan[shortcutModel]) { act(ctx, p.Call, &p.Planned) },
		Read: func(ctx context.Context, op *tfkit.Operation[shortcutModel]) {
			act(ctx, op.Call, &op.State)
			if op.State.Name.ValueString() == "gone" {
				op.Remove()
			} else if !op.Failed() {
				op.Save(op.State)
			}
		},
	}
}

func TestShortcutsAnswerAsTheFrameworkDoes(t *testing.T) {
	const usual = `"mode":"usual","columns":[{"kind":"usual"}]`
	for name, c := range map[string]struct {
		state, config, home string
		private             []byte
		noIdentity, mutable bool
		defaultTags         map[string]string
		// These say which requests are the framework's all the same.
		slowRead, slowPlan bool
	}{
		"idle":          {},
		"warns":         {},
		"fails":         {},
		"gone":          {},
		"notes":         {private: privateState("noted", `"some"`)},
		"forgets":       {private: privateState("noted", `"some"`)},
		"drifts":        {mutable: true},
		"elsewhere":     {home: "999999999999/us-east-1"},
		"default tags":  {defaultTags: map[string]string{"team": "data"}},
		"set":           {state: `"mode":"odd","columns":[{"kind":"odd"}]`, config: `"mode":"odd","columns":[{"kind":"odd"}]`},
		"edited":        {config: `"mode":"odd","columns":[{"kind":"usual"}]`, slowPlan: true},
		"default again": {state: `"mode":"odd","columns":[{"kind":"usual"}]`, slowPlan: true},
		"no identity":   {noIdentity: true},
		"imported":      {private: privateState(".import_before_read", "true"), slowRead: true, slowPlan: true},
		"damaged":       {private: privateState("noted", "{"), slowRead: true, slowPlan: true},
	} {
		t.Run(name, func(t *testing.T) {
			prior := object{
				state:    `{"name":"` + name + `","id":"1","tags_all":{},` + cmp.Or(c.state, usual) + `}`,
				identity: `{"id":"1"}`,
				home:     cmp.Or(c.home, account+"/us-east-1"),
				private:  c.private,
			}
			if c.noIdentity {
				prior.identity = ""
			}
			config := `{"name":"` + name + `",` + cmp.Or(c.config, `"columns":[{"kind":"usual"}]`) + `}`
			fast, slow := start(t, actsOnItsName(c.mutable)), start(t, actsOnItsName(c.mutable))
			fast.data.DefaultTags, slow.data.DefaultTags = c.defaultTags, c.defaultTags
			slow.types.DropShortcuts()
			expectSameAnswer(t, fast, slow, c.slowRead, func(p *process) object { return p.refresh(prior) })
			expectSameAnswer(t, fast, slow, c.slowPlan, func(p *process) object { return p.plan(prior, config) })
		})
	}
}

func expectSameAnswer(t *testing.T, fast, slow *process, byFramework bool, ask func(*process) object) object {
	t.Helper()
	before := fast.frameworkCalls.Load()
	got, want := ask(fast), ask(slow)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the answer is\n%+v\nand the framework's\n%+v", got, want)
	}
	if asked := fast.frameworkCalls.Load() > before; asked != byFramework {
		t.Errorf("the framework was asked: %v, want %v", asked, byFramework)
	}
	return got
}

func TestShortcutsLeaveTheFrameworkItsOwnWork(t *testing.T) {
	fast, slow := start(t, actsOnItsName(false)), start(t, actsOnItsName(false))
	slow.types.DropShortcuts()
	const state = `{"name":"drifts","id":"1","tags_all":{},"mode":"usual","columns":[{"kind":"usual"},{"kind":"odd"}]}`
	prior := object{state: state, identity: `{"id":"1"}`}

	refreshed := expectSameAnswer(t, fast, slow, true, func(p *process) object { return p.refresh(prior) })
	if !slices.Equal(refreshed.diagnostics, []string{"ERROR : Unexpected Identity Change"}) {
		t.Errorf("a changed identity gives %q", refreshed.diagnostics)
	}

	// Terraform proposes what is in state for a nested attribute that has been taken out of the configuration.
	expectSameAnswer(t, fast, slow, true, func(p *process) object {
		resp := must(p.server.PlanResourceChange(t.Context(), &tfprotov6.PlanResourceChangeRequest{
			TypeName:         typeName,
			Config:           p.value(`{"name":"drifts","columns":[{},{}]}`),
			PriorState:       p.value(state),
			ProposedNewState: p.value(state),
			PriorIdentity:    p.identityData(prior.identity),
		}))
		return p.object(resp.PlannedState, resp.PlannedIdentity, resp.PlannedPrivate, resp.Diagnostics)
	})
}

func TestShortcutOpensStateAsTheFrameworkDoes(t *testing.T) {
	fast, slow := start(t, actsOnItsName(false)), start(t, actsOnItsName(false))
	slow.types.DropShortcuts()
	for _, c := range []struct {
		stored      string
		version     int64
		byFramework bool
	}{
		{stored: `{"name":"a","columns":[{"kind":null}],"tags":{},"timeouts":null}`},
		{stored: `{"name":"a","of_a_later_release":1}`},
		{stored: `{"columns":"no list"}`, byFramework: true},
		{stored: `{"name":"a"}`, version: 1, byFramework: true},
	} {
		expectSameAnswer(t, fast, slow, c.byFramework, func(p *process) object {
			resp := must(p.server.UpgradeResourceState(t.Context(), &tfprotov6.UpgradeResourceStateRequest{
				TypeName: typeName, Version: c.version, RawState: &tfprotov6.RawState{JSON: []byte(c.stored)},
			}))
			return p.object(resp.UpgradedState, nil, nil, resp.Diagnostics)
		})
	}
}

func TestOnlyPlainSchemasHaveShortcuts(t *testing.T) {
	if slow := tfkit.Register(tables.Types()...).WithoutShortcut(); len(slow) > 0 {
		t.Errorf("an empty plan of %q takes the framework's time", slow)
	}
	for name, attribute := range map[string]schema.Attribute{
		"plan modifier": schema.StringAttribute{Optional: true, PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()}},
		"custom type":   schema.StringAttribute{Optional: true, CustomType: jsontypes.NormalizedType{}},
		"write-only":    schema.StringAttribute{Optional: true, WriteOnly: true},
		"float":         schema.ListAttribute{Optional: true, ElementType: types.Float64Type},
	} {
		nested := schema.SingleNestedAttribute{Optional: true, Attributes: map[string]schema.Attribute{"a": attribute}}
		r := tfkit.Resource[struct{}]{Name: typeName, Attributes: map[string]schema.Attribute{"nested": nested}}
		if len(tfkit.Register(r).WithoutShortcut()) == 0 {
			t.Errorf("a type with a %s has a shortcut", name)
		}
	}
}
