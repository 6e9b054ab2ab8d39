package tfkit_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/athena"
	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/provider/session"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

func TestMain(m *testing.M) { acctest.Main(m) }

const (
	typeName = "test_thing"
	account  = "111122223333"
	// unknown stands for an unknown value in the JSON of these tests.
	unknown = "?"
)

// testProvider has one resource type.
type testProvider struct {
	data  *tfkit.Provider
	types *tfkit.Types
}

func (*testProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "test"
}
func (*testProvider) Schema(context.Context, provider.SchemaRequest, *provider.SchemaResponse) {}
func (*testProvider) DataSources(context.Context) []func() datasource.DataSource               { return nil }
func (p *testProvider) ListResources(context.Context) []func() list.ListResource {
	return p.types.Lists
}

func (p *testProvider) Resources(context.Context) []func() resource.Resource {
	return p.types.Resources
}

func (p *testProvider) Configure(_ context.Context, _ provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	resp.ResourceData, resp.ListResourceData = p.data, p.data
	p.types.Configure(p.data)
}

// process speaks the plugin protocol to one provider process, as Terraform would.
type process struct {
	t        *testing.T
	server   tfprotov6.ProviderServer
	data     *tfkit.Provider
	schema   *tfprotov6.Schema
	identity tftypes.Type
	types    *tfkit.Types
	// frameworkCalls grows with each request about the resource that the framework serves.
	frameworkCalls atomic.Int32
}

func start[M any](t *testing.T, r tfkit.Resource[M], lists ...tfkit.Type) *process {
	t.Helper()
	return startIn(t, tfkit.Home{Account: account, Region: "us-east-1"}, r, lists...)
}

func startIn[M any](t *testing.T, home tfkit.Home, r tfkit.Resource[M], lists ...tfkit.Type) *process {
	t.Helper()
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<GetCallerIdentityResponse><GetCallerIdentityResult><Account>%s</Account>`+
			`<Arn>arn:aws:iam::%[1]s:user/tester</Arn></GetCallerIdentityResult></GetCallerIdentityResponse>`, home.Account)
	}))
	t.Cleanup(sts.Close)
	settings := client.Settings{Region: home.Region, AccessKey: "key", SecretKey: "secret"}
	settings.Endpoints.STS = sts.URL
	p := &process{t: t, data: &tfkit.Provider{Connector: session.NewConnector(settings, athena.Settings{})}}
	r.Name = typeName
	p.types = tfkit.Register(append(lists, r)...)
	construct := p.types.Resources[0]
	p.types.Resources[0] = func() resource.Resource {
		p.frameworkCalls.Add(1)
		return construct()
	}
	p.server = p.types.Server(&testProvider{p.data, p.types})

	schemas := must(p.server.GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{}))
	if len(schemas.Diagnostics) > 0 {
		t.Fatal(schemas.Diagnostics[0].Detail)
	}
	p.schema = schemas.ResourceSchemas[typeName]
	identities := must(p.server.GetResourceIdentitySchemas(t.Context(), &tfprotov6.GetResourceIdentitySchemasRequest{}))
	if identity, ok := identities.IdentitySchemas[typeName]; ok {
		p.identity = identity.ValueType()
	}
	config := wire(schemas.Provider.ValueType(), `{}`)
	must(p.server.ConfigureProvider(t.Context(), &tfprotov6.ConfigureProviderRequest{Config: config}))
	return p
}

// must is for the calls that fail only if a test is written wrongly.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// object is a resource instance, as state or as a plan. Its JSON leaves out what is null.
type object struct {
	state, identity string
	// home is the attribute managed_in, which state leaves out.
	home      string
	private   []byte
	replacing []string
	// diagnostics holds "SEVERITY attribute: summary", and details their texts.
	diagnostics []string
	details     string
}

// whole is the state with its home.
func (o object) whole() string {
	if o.home == "" {
		return o.state
	}
	var fields map[string]any
	if err := json.Unmarshal([]byte(o.state), &fields); err != nil {
		panic(err)
	}
	fields["managed_in"] = o.home
	return string(must(json.Marshal(fields)))
}

func wire(kind tftypes.Type, text string) *tfprotov6.DynamicValue {
	if text == "" {
		text = "null"
	}
	var decoded any
	if err := json.Unmarshal([]byte(text), &decoded); err != nil {
		panic(fmt.Sprint(text, ": ", err))
	}
	return new(must(tfprotov6.NewDynamicValue(kind, fromJSON(kind, decoded))))
}

func fromJSON(kind tftypes.Type, value any) tftypes.Value {
	switch v := value.(type) {
	case []any:
		elements := []tftypes.Value{}
		for _, element := range v {
			list, _ := kind.(tftypes.List)
			elements = append(elements, fromJSON(list.ElementType, element))
		}
		return tftypes.NewValue(kind, elements)
	case map[string]any:
		fields := map[string]tftypes.Value{}
		if object, ok := kind.(tftypes.Object); ok {
			for name, fieldType := range object.AttributeTypes {
				fields[name] = fromJSON(fieldType, v[name])
			}
			return tftypes.NewValue(kind, fields)
		}
		for key, element := range v {
			fields[key] = fromJSON(tftypes.String, element)
		}
		return tftypes.NewValue(kind, fields)
	}
	if value == unknown {
		value = tftypes.UnknownValue
	}
	return tftypes.NewValue(kind, value)
}

func toJSON(value tftypes.Value) any {
	var (
		text     string
		elements []tftypes.Value
		fields   map[string]tftypes.Value
	)
	switch {
	case !value.IsKnown():
		return unknown
	case value.IsNull():
		return nil
	case value.As(&text) == nil:
		return text
	case value.As(&elements) == nil:
		out := []any{}
		for _, element := range elements {
			out = append(out, toJSON(element))
		}
		return out
	case value.As(&fields) == nil:
		out := map[string]any{}
		for name, field := range fields {
			if !field.IsNull() {
				out[name] = toJSON(field)
			}
		}
		return out
	}
	panic(value)
}

func unwire(kind tftypes.Type, value *tfprotov6.DynamicValue) string {
	if value == nil {
		return ""
	}
	return strings.TrimPrefix(string(must(json.Marshal(toJSON(must(value.Unmarshal(kind)))))), "null")
}

func (p *process) object(
	state *tfprotov6.DynamicValue, identity *tfprotov6.ResourceIdentityData, private []byte, diags []*tfprotov6.Diagnostic,
) object {
	o := object{state: unwire(p.schema.ValueType(), state), private: private}
	var fields map[string]any
	if json.Unmarshal([]byte(o.state), &fields) == nil {
		o.home, _ = fields["managed_in"].(string)
		delete(fields, "managed_in")
		o.state = string(must(json.Marshal(fields)))
	}
	if identity != nil {
		o.identity = unwire(p.identity, identity.IdentityData)
	}
	for _, d := range diags {
		o.diagnostics = append(o.diagnostics, fmt.Sprintf("%s %s: %s", d.Severity, pathText(d.Attribute), d.Summary))
		o.details += d.Detail + "\n"
	}
	return o
}

func pathText(at *tftypes.AttributePath) string {
	var steps []string
	for _, step := range at.Steps() {
		steps = append(steps, fmt.Sprint(step))
	}
	return strings.Join(steps, ".")
}

func (p *process) value(text string) *tfprotov6.DynamicValue { return wire(p.schema.ValueType(), text) }

func (p *process) identityData(text string) *tfprotov6.ResourceIdentityData {
	if text == "" {
		return nil
	}
	return &tfprotov6.ResourceIdentityData{IdentityData: wire(p.identity, text)}
}

// propose fills the computed attributes that config leaves out from state, as Terraform does before a plan.
func (p *process) propose(state, config string) string {
	var prior, configured map[string]any
	if json.Unmarshal([]byte(state), &prior) != nil || json.Unmarshal([]byte(config), &configured) != nil {
		return config
	}
	proposed := maps.Clone(configured)
	for _, a := range p.schema.Block.Attributes {
		if a.Computed && configured[a.Name] == nil {
			proposed[a.Name] = prior[a.Name]
		}
	}
	return string(must(json.Marshal(proposed)))
}

func (p *process) plan(prior object, config string) object {
	resp := must(p.server.PlanResourceChange(p.t.Context(), &tfprotov6.PlanResourceChangeRequest{
		TypeName:         typeName,
		Config:           p.value(config),
		PriorState:       p.value(prior.whole()),
		ProposedNewState: p.value(p.propose(prior.whole(), config)),
		PriorPrivate:     prior.private,
		PriorIdentity:    p.identityData(prior.identity),
	}))
	planned := p.object(resp.PlannedState, resp.PlannedIdentity, resp.PlannedPrivate, resp.Diagnostics)
	for _, at := range resp.RequiresReplace {
		planned.replacing = append(planned.replacing, pathText(at))
	}
	return planned
}

// apply plans config, which is "" to destroy, and applies that plan.
func (p *process) apply(prior object, config string) object {
	return p.applyPlan(prior, config, p.plan(prior, config))
}

func (p *process) applyPlan(prior object, config string, planned object) object {
	resp := must(p.server.ApplyResourceChange(p.t.Context(), &tfprotov6.ApplyResourceChangeRequest{
		TypeName:        typeName,
		Config:          p.value(config),
		PriorState:      p.value(prior.whole()),
		PlannedState:    p.value(planned.whole()),
		PlannedPrivate:  planned.private,
		PlannedIdentity: p.identityData(planned.identity),
	}))
	return p.object(resp.NewState, resp.NewIdentity, resp.Private, resp.Diagnostics)
}

func (p *process) refresh(prior object) object {
	resp := must(p.server.ReadResource(p.t.Context(), &tfprotov6.ReadResourceRequest{
		TypeName:        typeName,
		CurrentState:    p.value(prior.whole()),
		Private:         prior.private,
		CurrentIdentity: p.identityData(prior.identity),
	}))
	return p.object(resp.NewState, resp.NewIdentity, resp.Private, resp.Diagnostics)
}

func (p *process) importing(id, identity string) object {
	resp := must(p.server.ImportResourceState(p.t.Context(), &tfprotov6.ImportResourceStateRequest{
		TypeName: typeName,
		ID:       id,
		Identity: p.identityData(identity),
	}))
	if len(resp.ImportedResources) == 0 {
		return p.object(nil, nil, nil, resp.Diagnostics)
	}
	imported := resp.ImportedResources[0]
	return p.object(imported.State, imported.Identity, imported.Private, resp.Diagnostics)
}

// privateState is private state as the framework stores it.
func privateState(key, value string) []byte {
	return must(json.Marshal(map[string][]byte{key: []byte(value)}))
}

// expect checks an object's state, and that it came with just these diagnostics.
func (o object) expect(t *testing.T, state string, diagnostics ...string) object {
	t.Helper()
	if state != "" {
		var decoded any
		if err := json.Unmarshal([]byte(state), &decoded); err != nil {
			t.Fatal(err)
		}
		state = string(must(json.Marshal(decoded)))
	}
	if o.state != state {
		t.Errorf("state is\n%s\nwant\n%s", o.state, state)
	}
	if !slices.Equal(o.diagnostics, diagnostics) {
		t.Errorf("diagnostics are %q, want %q\n%s", o.diagnostics, diagnostics, o.details)
	}
	return o
}
