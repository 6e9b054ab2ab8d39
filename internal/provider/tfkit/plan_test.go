package tfkit_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

type planModel struct {
	Name    types.String `tfsdk:"name"`
	Catalog types.String `tfsdk:"catalog"`
	Zone    types.String `tfsdk:"zone"`
	Note    types.String `tfsdk:"note"`
	Members types.List   `tfsdk:"members"`
	Columns types.List   `tfsdk:"columns"`
	ID      types.String `tfsdk:"id"`
}

// planned declares one argument of each kind. rule may be nil.
func planned(rule func(context.Context, *tfkit.Plan[planModel])) tfkit.Resource[planModel] {
	text := schema.StringAttribute{Optional: true}
	return tfkit.Resource[planModel]{
		Attributes: map[string]schema.Attribute{
			"name":    tfkit.Argument{Attribute: text, Same: tfkit.SameFolded, Replaces: tfkit.Always},
			"catalog": tfkit.Argument{Attribute: tfkit.CatalogAttribute(), Same: tfkit.SameCatalog, Replaces: tfkit.Always},
			"zone": tfkit.Argument{
				Attribute: text,
				Replaces: tfkit.If(func(_ context.Context, p *tfkit.Plan[planModel]) bool {
					return !p.State.Zone.IsNull()
				}),
				UnknownReplaces: tfkit.If(func(_ context.Context, p *tfkit.Plan[planModel]) bool {
					return p.State.Note.ValueString() == "empty"
				}),
			},
			"note": text,
			"members": tfkit.Argument{
				Attribute: schema.ListAttribute{Optional: true, ElementType: types.StringType},
				Same: tfkit.SameElements(func(a, b []string) bool {
					return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
				}),
			},
			"columns": schema.ListNestedAttribute{
				Optional: true,
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"name": text,
					"type": tfkit.Argument{Attribute: text, Same: tfkit.SameText(strings.EqualFold)},
				}},
			},
			"id": schema.StringAttribute{Computed: true},
		},
		Describe: func(m planModel) string { return "thing " + m.Name.ValueString() },
		Plan:     rule,
	}
}

func TestPlanPass(t *testing.T) {
	const replaced = "WARNING %s: Thing a will be replaced"
	for name, c := range map[string]struct {
		state, config string
		noRefresh     bool

		want        string
		step        tfkit.Step
		changed     []string
		replacing   []string
		diagnostics []string
	}{
		"a new object": {
			config: `{"name":"a"}`,
			want:   `{"name":"a","id":"?"}`, step: tfkit.Create, changed: []string{"name"},
		},
		"a destroy": {state: `{"name":"a","id":"1"}`, step: tfkit.Destroy},
		"no edit": {
			state: `{"name":"a","id":"1"}`, config: `{"name":"a"}`,
			want: `{"name":"a","id":"1"}`, step: tfkit.Keep,
		},
		"an edit in place": {
			state: `{"name":"a","id":"1"}`, config: `{"name":"a","note":"n"}`,
			want: `{"name":"a","note":"n","id":"?"}`, step: tfkit.Update, changed: []string{"note"},
		},
		"a respelled string needs no refresh": {
			state: `{"name":"a","id":"1"}`, config: `{"name":" A"}`, noRefresh: true,
			want: `{"name":"a","id":"1"}`, step: tfkit.Keep,
		},
		"a respelled string beside an edit": {
			state: `{"name":"a","id":"1"}`, config: `{"name":"A","note":"n"}`,
			want: `{"name":"a","note":"n","id":"?"}`, step: tfkit.Update, changed: []string{"note"},
		},
		"a catalog with and without its account": {
			state: `{"catalog":"s3tablescatalog/lake","id":"1"}`, config: `{"catalog":"111122223333:s3tablescatalog/lake"}`,
			want: `{"catalog":"s3tablescatalog/lake","id":"1"}`, step: tfkit.Keep,
		},
		"null cannot be kept, but replaces nothing": {
			state: `{"name":"a","id":"1"}`, config: `{"name":"a","catalog":"111122223333"}`,
			want: `{"name":"a","catalog":"111122223333","id":"?"}`, step: tfkit.Update,
		},
		"a respelled list": {
			state: `{"members":["x","y"],"id":"1"}`, config: `{"members":["y","x"]}`,
			want: `{"members":["x","y"],"id":"1"}`, step: tfkit.Keep,
		},
		"a respelled list in what may be the plan during apply": {
			state: `{"members":["x","y"],"id":"1"}`, config: `{"members":["y","x"]}`, noRefresh: true,
			want: `{"members":["y","x"],"id":"?"}`, step: tfkit.Update,
		},
		"a respelled list beside an edit": {
			state: `{"members":["x","y"],"id":"1"}`, config: `{"members":["y","x"],"note":"n"}`,
			want: `{"members":["y","x"],"note":"n","id":"?"}`, step: tfkit.Update, changed: []string{"note"},
		},
		"a list that is partly unknown": {
			state: `{"members":["x"],"id":"1"}`, config: `{"members":["x","?"]}`,
			want: `{"members":["x","?"],"id":"?"}`, step: tfkit.Update, changed: []string{"members"},
		},
		"a respelled nested string": {
			state: `{"columns":[{"name":"c","type":"int"}],"id":"1"}`, config: `{"columns":[{"name":"c","type":"INT"}]}`,
			want: `{"columns":[{"name":"c","type":"int"}],"id":"1"}`, step: tfkit.Keep,
		},
		"a respelled nested string beside an unknown element": {
			state: `{"columns":[{"type":"int"},{"type":"int"}],"id":"1"}`, config: `{"columns":[{"type":"INT"},"?",{"type":"X"}]}`,
			want: `{"columns":[{"type":"int"},"?",{"type":"X"}],"id":"?"}`, step: tfkit.Update, changed: []string{"columns"},
		},
		"another name": {
			state: `{"name":"a","id":"1"}`, config: `{"name":"b"}`,
			want: `{"name":"b","id":"?"}`, step: tfkit.Replace, changed: []string{"name"},
			replacing: []string{"name"}, diagnostics: []string{strings.Replace(replaced, "%s", "name", 1)},
		},
		"an unknown name is taken to stay": {
			state: `{"name":"a","id":"1"}`, config: `{"name":"?"}`,
			want: `{"name":"?","id":"?"}`, step: tfkit.Update, changed: []string{"name"},
			diagnostics: []string{"WARNING name: Name not known until apply (thing a)"},
		},
		"an unknown name beside a replacement": {
			state: `{"name":"a","zone":"x","id":"1"}`, config: `{"name":"?","zone":"y"}`,
			want: `{"name":"?","zone":"y","id":"?"}`, step: tfkit.Replace, changed: []string{"name", "zone"},
			replacing: []string{"name", "zone"}, diagnostics: []string{strings.Replace(replaced, "%s", "name", 1)},
		},
		"a condition that does not hold": {
			state: `{"name":"a","id":"1"}`, config: `{"name":"a","zone":"y"}`,
			want: `{"name":"a","zone":"y","id":"?"}`, step: tfkit.Update, changed: []string{"zone"},
		},
		"an unknown value that is declared to replace": {
			state: `{"name":"a","zone":"x","note":"empty","id":"1"}`, config: `{"name":"a","zone":"?","note":"empty"}`,
			want: `{"name":"a","zone":"?","note":"empty","id":"?"}`, step: tfkit.Replace, changed: []string{"zone"},
			replacing: []string{"zone"}, diagnostics: []string{strings.Replace(replaced, "%s", "zone", 1)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var step tfkit.Step
			var changed []string
			p := start(t, planned(func(_ context.Context, p *tfkit.Plan[planModel]) {
				step = p.Step
				changed = slices.DeleteFunc([]string{"catalog", "columns", "id", "members", "name", "note", "zone"},
					func(name string) bool { return !p.Changed(name) })
			}))
			if !c.noRefresh {
				p.refresh(object{state: `{}`})
			}
			got := p.plan(object{state: c.state}, c.config).expect(t, c.want, c.diagnostics...)
			if step != c.step || !slices.Equal(changed, c.changed) || !slices.Equal(got.replacing, c.replacing) {
				t.Errorf("step %d, changed %q, replacing %q; want %d, %q, %q",
					step, changed, got.replacing, c.step, c.changed, c.replacing)
			}
		})
	}
}

func TestAlwaysKeepsSpelling(t *testing.T) {
	r := planned(nil)
	members, _ := r.Attributes["members"].(tfkit.Argument)
	members.AlwaysKeepsSpelling = true
	r.Attributes["members"] = members
	p, state := start(t, r), object{state: `{"members":["x","y"],"id":"1"}`}
	p.plan(state, `{"members":["y","x"]}`).expect(t, state.state)
	p.plan(state, `{"members":["y","x"],"note":"n"}`).expect(t, `{"members":["x","y"],"note":"n","id":"?"}`)
}

func TestANewObjectHasNoPrivateState(t *testing.T) {
	var seen []string
	p := start(t, planned(func(ctx context.Context, p *tfkit.Plan[planModel]) {
		seen = append(seen, tfkit.Private[string]("key").Get(ctx, p.Call))
	}))
	private := privateState("key", `"old"`)
	p.plan(object{state: `{"id":"1"}`, private: private}, `{}`)
	p.plan(object{private: private}, `{}`)
	if !slices.Equal(seen, []string{"old", ""}) {
		t.Errorf("saw %q", seen)
	}
}

func TestRuleRunsAfterSettling(t *testing.T) {
	p := start(t, planned(func(_ context.Context, p *tfkit.Plan[planModel]) { p.Planned.ID = types.StringUnknown() }))
	p.plan(object{state: `{"name":"a","id":"1"}`}, `{"name":"A"}`).expect(t, `{"name":"a","id":"?"}`)
}

func TestReplacementIsExplainedOrRefused(t *testing.T) {
	state := object{state: `{"name":"a","id":"1"}`}
	p := start(t, planned(func(_ context.Context, p *tfkit.Plan[planModel]) { p.Consequence = "Its grants end." }))
	acctest.Says(t, p.plan(state, `{"name":"b"}`).details, "name of thing a", "Its grants end.", "inconsistent final plan")

	p = start(t, planned(func(_ context.Context, p *tfkit.Plan[planModel]) { p.Errorf("Protected", "No.") }))
	p.plan(state, `{"name":"b"}`).expect(t, `{"name":"b","id":"?"}`, "ERROR : Protected")
}

func TestComparisonThatNeedsAnUnknownProviderFails(t *testing.T) {
	p := start(t, planned(nil))
	p.data.Connector, p.data.Unknown = nil, []string{"profile"}
	got := p.plan(object{state: `{"catalog":"s3tablescatalog/one","id":"1"}`}, `{"catalog":"s3tablescatalog/two"}`)
	got.expect(t, `{"catalog":"s3tablescatalog/two","id":"?"}`, "ERROR catalog: Provider configuration not known yet")
	if len(got.replacing) > 0 {
		t.Errorf("replaces %q", got.replacing)
	}
}

func TestKeepSpelling(t *testing.T) {
	lower := func(s string) (string, error) { return strings.ToLower(s), nil }
	got := tfkit.KeepSpelling([]string{"a", "b", "c"}, []string{"C", "Gone", "A"}, lower)
	if want := []string{"C", "A", "b"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnUnknownPartOfAnArgumentIsTakenToStay(t *testing.T) {
	r := planned(nil)
	members, _ := r.Attributes["members"].(tfkit.Argument)
	members.Replaces = tfkit.Always
	r.Attributes["members"] = members
	got := start(t, r).plan(object{state: `{"name":"a","members":["x"],"id":"1"}`}, `{"name":"a","members":["?"]}`)
	if got.expect(t, `{"name":"a","members":["?"],"id":"?"}`, "WARNING members: Members not known until apply (thing a)"); got.replacing != nil {
		t.Errorf("replaces %q", got.replacing)
	}
}

func TestDeleteKnowsWhetherOnlyAnUnknownValueReplaces(t *testing.T) {
	var seen []bool
	r := planned(nil)
	r.Delete = func(ctx context.Context, op *tfkit.Operation[planModel]) {
		seen = append(seen, op.ReplacedOnUnknown(ctx))
	}
	p, prior := start(t, r), object{state: `{"name":"a","zone":"x","note":"empty","id":"1"}`}
	for _, config := range []string{`{"name":"b","zone":"?"}`, `{"name":"a","zone":"?"}`} {
		successor := p.plan(object{private: p.plan(prior, config).private}, config)
		p.applyPlan(prior, ``, object{private: successor.private})
		prior.private = successor.private // as after a delete that failed
	}
	p.apply(prior, ``)
	if want := []bool{false, true, false}; !slices.Equal(seen, want) {
		t.Errorf("saw %v, want %v", seen, want)
	}
}
