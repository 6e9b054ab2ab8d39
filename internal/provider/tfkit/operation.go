package tfkit

import (
	"context"
	"errors"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
)

// Operation is one create, read, update, delete or import of a resource.
type Operation[M any] struct {
	*Call
	// State is blank in a create and an import. Plan is set in a create and an update.
	State, Plan M

	resource *resourceType[M]
	// These hold the attributes of the configuration, the prior state and the plan.
	config, prior, planned map[string]tftypes.Value
	saved                  *M
	removed                bool
}

// Save makes state the resource's state, also if the operation fails. Without
// it, the prior state stays. A create that saves and then fails is tainted.
func (op *Operation[M]) Save(state M) { op.saved = &state }

// Remove takes the resource out of state, in a read that has found its object gone.
func (op *Operation[M]) Remove() { op.removed = true }

// Describe names the object that is in state, as [Resource.Describe] does.
func (op *Operation[M]) Describe() string { return op.resource.Describe(op.State) }

// Found reports whether a read succeeded. Only a definite not-found takes the
// resource out of state; any other error is reported under summary.
func (op *Operation[M]) Found(summary string, err error) bool {
	switch {
	case errors.Is(err, fault.ErrNotFound):
		op.Remove()
	case err != nil:
		op.Error(summary, err)
	}
	return err == nil
}

// AlreadyExists reports that object, such as `Table bucket "analytics"`, exists
// outside this state, with the import block that adopts it.
func (op *Operation[M]) AlreadyExists(object, importID string, alternatives ...string) {
	op.Errorf("Object already exists", "%s", paragraphs(object+" already exists. To manage it here, "+
		"add this block with your resource's name in place of NAME, and apply again:\n\n"+
		importBlock(op.resource.Name, importID)+"\n\nTerraform ignores that block for a resource that is in state, "+
		"as after a replacement that failed. Then run terraform state rm with its address first. "+
		"What that address held stays in AWS, for you to delete or import.", alternatives))
}

// exchange is what the framework's requests and responses for a resource have in common.
type exchange struct {
	call                *Call
	config, prior, plan tftypes.Value
	timeout             string
	priorIdentity       *tfsdk.ResourceIdentity
	state               *tfsdk.State
	identity            *tfsdk.ResourceIdentity
}

// run calls one of the type's operations, and writes what it saved to the response.
func (r *resourceCall[M]) run(ctx context.Context, x exchange, do func(context.Context, *Operation[M])) {
	op := &Operation[M]{
		Call:     x.call,
		resource: r.resourceType,
		config:   Fields(x.config),
		prior:    Fields(x.prior),
		planned:  Fields(x.plan),
	}
	op.State = r.decode(ctx, op.Report, op.prior)
	before, latest := op.State, op.prior
	if op.planned != nil {
		op.Plan, latest = r.decode(ctx, op.Report, op.planned), op.planned
	}
	r.loadOwnership(ctx, op.Call, op.prior)
	r.guardHome(op.Call, op.prior, x.priorIdentity)
	if op.Failed() || !r.Offline && !op.Connect(ctx) {
		return
	}
	bounded, cancel := r.Timeouts.bound(ctx, op.Report, x.timeout, latest)
	defer cancel()
	if op.Failed() {
		return
	}

	if op.planned != nil && op.AWS != nil {
		op.AWS.Overlap.Close()
	}
	do(bounded, op)

	state := before
	if op.saved != nil {
		state = *op.saved
	}
	if op.saved != nil && (op.planned != nil || op.ignoresTags() || !reflect.DeepEqual(state, before)) {
		fields := r.encode(ctx, op.Report, state, latest)
		op.keepIgnoredTags(fields)
		if op.prior == nil {
			fields[homeName] = tftypes.NewValue(tftypes.String, nil)
			if op.TryConnect(ctx) {
				fields[homeName] = r.homeIn(op.Scope()).attribute()
			}
		}
		x.state.Raw = tftypes.NewValue(r.objectType, fields)
		if op.planned != nil {
			op.ownDeclared(ctx, fields)
		}
	}
	if op.removed {
		x.state.RemoveResource(ctx)
	} else if op.saved != nil || !op.Failed() {
		r.rememberHome(ctx, op.Call)
	}
	if op.saved == nil && r.Identity.complete(x.priorIdentity) {
		return // The response starts with the prior identity.
	}
	// The framework wants an identity even of an object that a read found gone.
	if r.Identity != nil && x.identity != nil && (op.saved != nil || !op.Failed()) {
		r.Identity.write(ctx, op.Report, x.identity, r.Identity.Of(op.Call, state), op.Scope())
	}
}

func (r *resourceCall[M]) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	r.run(ctx, exchange{
		call:     r.newCall(&resp.Diagnostics, resp.Private),
		config:   req.Config.Raw,
		plan:     req.Plan.Raw,
		timeout:  "create",
		state:    &resp.State,
		identity: resp.Identity,
	}, r.Resource.Create)
}

func (r *resourceCall[M]) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	r.read(ctx, exchange{
		call:          r.newCall(&resp.Diagnostics, resp.Private),
		prior:         req.State.Raw,
		priorIdentity: req.Identity,
		state:         &resp.State,
		identity:      resp.Identity,
	})
}

func (r *resourceCall[M]) read(ctx context.Context, x exchange) {
	x.call.Provider.refreshed.Store(true)
	read := r.Resource.Read
	if read == nil {
		// Connecting checks and records the home of a state that does not show it.
		read = func(ctx context.Context, op *Operation[M]) {
			if op.prior[homeName].IsNull() {
				op.TryConnect(ctx)
			}
		}
	}
	x.timeout = "read"
	r.run(ctx, x, read)
}

func (r *resourceCall[M]) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	update := r.Resource.Update
	if update == nil {
		update = func(_ context.Context, op *Operation[M]) { op.Save(op.Plan) }
	}
	r.run(ctx, exchange{
		call:          r.newCall(&resp.Diagnostics, resp.Private),
		config:        req.Config.Raw,
		prior:         req.State.Raw,
		plan:          req.Plan.Raw,
		timeout:       "update",
		priorIdentity: req.Identity,
		state:         &resp.State,
		identity:      resp.Identity,
	}, update)
}

func (r *resourceCall[M]) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	if r.Resource.Delete == nil {
		return
	}
	r.run(ctx, exchange{
		call:          r.newCall(&resp.Diagnostics, resp.Private),
		prior:         req.State.Raw,
		timeout:       "delete",
		priorIdentity: req.Identity,
		state:         &resp.State,
	}, r.Resource.Delete)
}

// importableCall adds what the framework looks for in a type that has an identity.
type importableCall[M any] struct{ *resourceCall[M] }

func (r importableCall[M]) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = r.Identity.schema()
}

func (r importableCall[M]) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	r.run(ctx, exchange{
		call:          r.newCall(&resp.Diagnostics, resp.Private),
		priorIdentity: req.Identity,
		state:         &resp.State,
		identity:      resp.Identity,
	}, func(ctx context.Context, op *Operation[M]) {
		id := req.ID
		if id == "" {
			id = r.Identity.ImportID(readIdentity(ctx, op.Report, req.Identity))
		}
		r.Import(ctx, op, catalog.Trim(id))
	})
}
