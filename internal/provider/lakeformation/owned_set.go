package lakeformation

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/listdefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

// ownedSet is the life cycle of a resource that owns a set of T: grants, opt-ins
// or tag assignments. Create, update and delete each move it from one set to
// another, and record how far they got.
type ownedSet[M setModel[M, T], T any] struct {
	// noun names one T, and the other three are the summaries of errors.
	noun, cannotCreate, cannotChange, cannotDelete string

	// parseLeftover reads one element of leftovers.
	parseLeftover func(scope catalog.Scope, id string) ([]T, error)
	// refresh returns what is in force of owned, and whether that differs from owned.
	refresh func(s *lakeformation.Service, ctx context.Context, owned []T) (held []T, drifted bool, err error)
	// recheck, if set, takes out of from what an update would keep but has lapsed since the plan.
	recheck func(s *lakeformation.Service, ctx context.Context, from, to []T) []T
	// reconcile returns what is held afterwards, also beside an error. It reports only warnings.
	reconcile func(ctx context.Context, call *tfkit.Call, from, to []T) ([]T, error)
	// reportExists, if set, reports fault.ErrExists, after which nothing has been written.
	reportExists func(op *tfkit.Operation[M], creating bool, err error)
	// targetOf points at the target of one T.
	targetOf func(*T) *lakeformation.Target
	// common is what a and b both hold.
	common func(a, b []T) []T
	// parts names each of the smallest things that set holds.
	parts func(set []T) []string
	// keep, if set, returns those of from that an edit to to must leave in force, outside state, and warns of them.
	keep func(ctx context.Context, call *tfkit.Call, from, to []T) []T
	// protection is set if the absence of a T can widen access.
	protection *protection[M, T]
}

// setModel is the model M of an ownedSet. It embeds setAttributes.
type setModel[M, T any] interface {
	Shared() setAttributes
	// Known reports whether every argument is.
	Known() bool
	// Declared is what the arguments ask for, given their target.
	Declared(target lakeformation.Target) []T
	// Holding returns the model changed to describe held.
	Holding(scope catalog.Scope, target lakeformation.Target, held []T) M
	identity(target lakeformation.Spec) tfkit.Identity
}

type setAttributes struct {
	Target    types.Object `tfsdk:"target"`
	Leftovers types.List   `tfsdk:"leftovers"`
}

func newSetAttributes(target lakeformation.Spec) setAttributes {
	return setAttributes{Target: lfschema.TargetValue(target), Leftovers: tfkit.ListValue[string](nil)}
}

func (a setAttributes) Shared() setAttributes { return a }

// target must be known.
func (a setAttributes) target(report tfkit.Report, scope catalog.Scope) lakeformation.Target {
	return lfschema.Resolve(report.On("target"), scope, a.Target)
}

// targetArgument leaves validation to the resource's Validate, which calls
// [lfschema.CheckTarget], so that the target is read once.
func targetArgument(description string, kinds ...lakeformation.Kind) tfkit.Argument {
	attribute := lfschema.TargetAttribute(description, kinds...)
	attribute.Validators = nil
	return tfkit.Argument{Attribute: attribute, Same: lfschema.SameTarget}
}

// leftoversAttribute holds what a resource still owns in AWS but its arguments
// cannot describe. Its planned value is always empty, so anything in it causes
// an update, and neither that nor a destroy can overlook it.
func leftoversAttribute(description string) schema.ListAttribute {
	return schema.ListAttribute{
		Computed:    true,
		ElementType: types.StringType,
		Default:     listdefault.StaticValue(tfkit.ListValue[string](nil)),
		MarkdownDescription: description +
			" The next apply completes or removes them, so this is empty after every successful apply.",
	}
}

var targetID = tfkit.RequiredID(`The target as in an import id, for example "database=sales;table=orders".`)

func optionalIDList(description string) identityschema.Attribute {
	return identityschema.ListAttribute{OptionalForImport: true, ElementType: types.StringType, Description: description}
}

// setImportID makes an import id of an identity's target and of the lists with these names.
func setImportID(lists ...string) func(tfkit.Identity) string {
	return func(id tfkit.Identity) string {
		fields := []string{id.Text("target")}
		if principals, _ := id["principals"].(types.List); tfkit.IsSet(principals) && len(principals.Elements()) == 0 {
			// Left out, the field could mean everybody. Empty, it is refused.
			fields = append(fields, "principals=")
		}
		for _, name := range lists {
			fields = append(fields, lakeformation.Field(name, id.List(name)...))
		}
		return lakeformation.JoinID(fields...)
	}
}

func (*ownedSet[M, T]) identity(call *tfkit.Call, m M) tfkit.Identity {
	return m.identity(m.Shared().target(call.Report, call.Scope()).Spec(call.Scope()))
}

// owned returns m's target, and all that m answers for: what it declares, and its leftovers.
func (s *ownedSet[M, T]) owned(report tfkit.Report, scope catalog.Scope, m M) (lakeformation.Target, []T) {
	target := m.Shared().target(report, scope)
	set := m.Declared(target)
	for _, id := range tfkit.Strings(m.Shared().Leftovers) {
		leftover, err := s.parseLeftover(scope, id)
		if err != nil {
			report.On("leftovers").Errorf("Cannot read the state", "%s",
				tfkit.Detail(err, "Remove the resource from the state and import it again."))
		}
		set = append(set, leftover...)
	}
	return target, set
}

func (s *ownedSet[M, T]) plan(ctx context.Context, p *tfkit.Plan[M]) {
	s.planSuccessor(ctx, p)
	if !p.TryConnect(ctx) {
		return
	}
	switch clash := p.Overlap(s.partsOf); {
	case s.protection != nil:
		s.planProtection(ctx, p, clash)
	case len(clash.Parts) > 0:
		p.WarnOfOverlap(s.noun, clash, "")
	}
}

// partsOf reports nothing: what is wrong with a plan or a state is reported where it is used.
func (s *ownedSet[M, T]) partsOf(scope catalog.Scope, m M) []string {
	if !tfkit.Known(m.Shared().Target) {
		return nil
	}
	_, set := s.owned(tfkit.Aside(), scope, m)
	return s.parts(set)
}

func (s *ownedSet[M, T]) create(ctx context.Context, op *tfkit.Operation[M]) {
	target, want := s.owned(op.Report, op.Scope(), op.Plan)
	if op.Failed() {
		return
	}
	if target.Table == "" {
		// What covers many tables could widen a rename that has just been checked.
		defer op.AWS.LakeFormation.Renames.AsOwner()()
	}
	switch held, err := s.reconcile(ctx, op.Call, s.inherit(op.Call, want), want); {
	case err == nil:
		op.Save(op.Plan)
	case s.reportExists != nil && errors.Is(err, fault.ErrExists):
		s.reportExists(op, true, err)
	case len(held) == 0:
		op.Error(s.cannotCreate, err)
	default:
		s.failMidway(op, s.cannotCreate, err, op.Plan, target, held)
	}
}

func (s *ownedSet[M, T]) read(ctx context.Context, op *tfkit.Operation[M]) {
	target, owned := s.owned(op.Report, op.Scope(), op.State)
	// A resource with no principals holds nothing, and is not gone for that.
	if op.Failed() || len(owned) == 0 {
		return
	}
	switch held, drifted, err := s.refresh(op.AWS.LakeFormation, ctx, owned); {
	case !found(op, s.noun+" on "+target.String(), err):
	case len(held) == 0:
		op.Remove()
	case drifted:
		op.Save(op.State.Holding(op.Scope(), target, held))
	}
}

func (s *ownedSet[M, T]) update(ctx context.Context, op *tfkit.Operation[M]) {
	target, want := s.owned(op.Report, op.Scope(), op.Plan)
	_, from := s.owned(op.Report, op.Scope(), op.State)
	if op.Failed() {
		return
	}
	defer s.followRenames(op.Call, from)()
	from = s.lessKept(ctx, op.Call, from, want)
	if s.recheck != nil {
		from = s.recheck(op.AWS.LakeFormation, ctx, from, want)
	}
	switch held, err := s.reconcile(ctx, op.Call, from, want); {
	case err == nil:
		op.Save(op.Plan)
	case s.reportExists != nil && errors.Is(err, fault.ErrExists):
		s.reportExists(op, false, err)
	default:
		s.failMidway(op, s.cannotChange, err, op.Plan, target, held)
	}
}

func (s *ownedSet[M, T]) delete(ctx context.Context, op *tfkit.Operation[M]) {
	successor := s.successor().Get(ctx, op.Call)
	target, owned := s.owned(op.Report, op.Scope(), op.State)
	if op.Failed() || s.leaveProtection(ctx, op.Call, owned, successor) {
		return
	}
	defer s.followRenames(op.Call, owned)()
	if held, err := s.reconcile(ctx, op.Call, owned, s.common(owned, successor)); err != nil {
		s.failMidway(op, s.cannotDelete, err, op.State, target, held)
	}
}

// followRenames gives set the names to which this apply has carried it, and holds off further renames until release.
func (s *ownedSet[M, T]) followRenames(call *tfkit.Call, set []T) (release func()) {
	log := &call.AWS.LakeFormation.Renames
	release = log.AsOwner()
	s.rename(set, log.Done())
	return release
}

func (s *ownedSet[M, T]) rename(set []T, renames lakeformation.Renames) {
	for i := range set {
		target := s.targetOf(&set[i])
		*target = renames.Target(*target)
	}
}

// beforeAndAfter is what a resource holds and will hold, under the names that AWS has now.
// A table or column that the same plan renames takes its governance along, which is no change.
func (s *ownedSet[M, T]) beforeAndAfter(p *tfkit.Plan[M]) (from, to []T) {
	log := &p.AWS.LakeFormation.Renames
	if p.Step != tfkit.Create {
		_, from = s.owned(p.Report, p.Scope(), p.State)
		s.rename(from, log.Done())
	}
	if p.Step != tfkit.Destroy && tfkit.Known(p.Planned.Shared().Target) {
		_, to = s.owned(p.Report, p.Scope(), p.Planned)
		s.rename(to, log.Undo())
	}
	return from, to
}

// failMidway reports err, and saves m changed to describe held.
func (*ownedSet[M, T]) failMidway(
	op *tfkit.Operation[M], summary string, err error, m M, target lakeformation.Target, held []T,
) {
	var cure []string
	if len(held) > 0 {
		cure = append(cure, "State records what is in force, and the next apply does the rest without interrupting it.")
	}
	op.Error(summary, err, cure...)
	op.Save(m.Holding(op.Scope(), target, held))
}
