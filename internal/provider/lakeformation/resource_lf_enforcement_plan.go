package lakeformation

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/enforcement"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/session"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

// unknownEnforcement is declared by an enforcement that could turn out to be about anything.
const unknownEnforcement = "what may be the target of an enforcement that is not known until apply"

func closingOf(target lakeformation.Target) lfschema.Closing {
	return lfschema.Closing{
		Change:     "The enforcement",
		Of:         target.String(),
		Afterwards: "After the enforcement, only principals with a grant have access.",
		Cure: "The apply goes ahead only if each has a grant by then, or is in accept_lockout_of. " +
			"Name the lakehouse_lf_grant resources that they fall back on in this resource's depends_on.",
	}
}

func planEnforcement(ctx context.Context, p *tfkit.Plan[enforcementModel]) {
	if p.Step != tfkit.Keep {
		// A destroy that failed has left its successor in state, where a plain destroy must not find it.
		nextEnforcement.Clear(ctx, p.Call)
	}
	if p.Step == tfkit.Create {
		// A create that is cut off succeeds, and lists what it left.
		p.Planned.OpenToIAM = types.ListUnknown(types.StringType)
		nextEnforcement.Set(ctx, p.Call, &enforcementSuccessor{})
	}
	switch {
	case !p.TryConnect(ctx):
	case p.Step == tfkit.Destroy:
		planEnforcementEnd(ctx, p)
	case tfkit.Known(p.Planned.Target):
		planKnownEnforcement(ctx, p)
	default:
		if p.Step == tfkit.Update && p.State.RestoreOnDestroy.ValueBool() && mayBeTrue(p.Planned.RestoreOnDestroy) {
			past := p.State.history(ctx, p.Call)
			reopened := restorable(ctx, p, past.Target, past.Removed)
			refuseReopening(p, p.AWS.Overlap.GiveUp(enforcedAround(p, reopened), nil, false))
		}
		declareEnforcement(p, unknownEnforcement)
		p.AWS.Sharing.Expected.AddUnknown()
	}
}

func mayBeTrue(value types.Bool) bool { return value.IsUnknown() || value.ValueBool() }

func planEnforcementEnd(ctx context.Context, p *tfkit.Plan[enforcementModel]) {
	if !p.State.RestoreOnDestroy.ValueBool() {
		return
	}
	if p.AWS.Enforcement.HasEnforced() {
		// During an apply, Terraform plans a destroy only for an object that create_before_destroy has deposed.
		nextEnforcement.Set(ctx, p.Call, &enforcementSuccessor{})
		return
	}
	past := p.State.history(ctx, p.Call)
	if reopened := restorable(ctx, p, past.Target, past.Removed); !reopened.Empty() {
		refuseReopening(p, p.AWS.Overlap.GiveUp(append(enforcedAround(p, reopened), unknownEnforcement), nil, true))
		warnOfReopening(ctx, p, "Destroying the enforcement", past.Target, reopened)
	}
}

func planKnownEnforcement(ctx context.Context, p *tfkit.Plan[enforcementModel]) {
	e := p.Planned.resolve(p.Call)
	if p.Failed() {
		return
	}
	declareEnforcement(p, lfschema.Enforced(e.Target)...)
	p.AWS.Sharing.Expected.Add(access.Close{Target: e.Target})
	switch {
	case p.Step == tfkit.Create:
		nextEnforcement.Set(ctx, p.Call, &enforcementSuccessor{Target: &e.Target, Restore: e.Restore})
	case p.Changed("target") || p.State.isOpen():
		e.Past, e.Restore = p.State.history(ctx, p.Call), mayBeTrue(p.Planned.RestoreOnDestroy)
		planRetarget(ctx, p, e)
	default:
		return
	}
	if p.Failed() {
		return
	}
	switch lockout, err := p.AWS.Enforcement.Preview(ctx, e); {
	case errors.Is(err, fault.ErrNotFound):
		// This plan may create the target. Apply looks again.
	case err != nil:
		closingOf(e.Target).WarnOfUnknown(p.On("target"), err)
	default:
		closingOf(e.Target).Warn(p.On("target"), lockout)
	}
}

func planRetarget(ctx context.Context, p *tfkit.Plan[enforcementModel], e enforcement.Enforcement) {
	_, reopened := e.Retarget()
	if reopened.Empty() {
		return
	}
	reopened = restorable(ctx, p, e.Past.Target, reopened)
	refuseReopening(p, p.AWS.Overlap.GiveUp(enforcedAround(p, reopened), nil, false))
	if follows, _ := p.AWS.Enforcement.FollowsNamespace(ctx, e); follows {
		p.Warnf("Nothing is restored on "+e.Past.Target.String(), "The new target has no tables of its own, "+
			"so the provider assumes that the namespace is being renamed, and the tables stay closed. "+
			"If this apply gives it a table of its own first, restore_on_destroy reopens these to IAM instead:%s",
			lfschema.ListSome(reopened.Names()))
		return
	}
	warnOfReopening(ctx, p, "Changing the enforcement's target", e.Past.Target, reopened)
}

// restorable takes all of removed to be so, if AWS will not say.
func restorable(
	ctx context.Context, p *tfkit.Plan[enforcementModel], target lakeformation.Target, removed enforcement.Openings,
) enforcement.Openings {
	if left, err := p.AWS.Enforcement.Restorable(ctx, target, removed); err == nil {
		return left
	}
	return removed
}

// enforcedAround names every enforcement that the openings would break.
func enforcedAround(p *tfkit.Plan[enforcementModel], reopened enforcement.Openings) []string {
	return lfschema.Enforced(reopened.Closers(lakeformation.CatalogTarget(catalog.ID{Account: p.Scope().Account}))...)
}

func declareEnforcement(p *tfkit.Plan[enforcementModel], parts ...string) {
	refuseReopening(p, p.AWS.Overlap.Declare(func() []string { return parts }, p.Step == tfkit.Create))
}

func refuseReopening(p *tfkit.Plan[enforcementModel], clash session.Clash) {
	if len(clash.Parts) > 0 {
		clash.Parts = slices.Compact(clash.Parts)
		p.RefuseOverlap(clash, "Because of restore_on_destroy, whoever IAM allows could read there, past every grant "+
			"and filter. Applying restore_on_destroy = false to the enforcement that gives it up prevents that too.")
	}
}

// warnOfReopening tells a plan's reader what restore_on_destroy will hand back to IAM, and who gains by it.
func warnOfReopening(
	ctx context.Context, p *tfkit.Plan[enforcementModel], change string,
	target lakeformation.Target, reopened enforcement.Openings,
) {
	names := reopened.Names()
	if len(names) == 0 || p.Failed() {
		return
	}
	// The warning holds without the names of those who gain.
	gains, _ := p.AWS.Enforcement.PreviewReopen(ctx, target, reopened)
	p.Warnf(change+" reopens "+names[0]+" to IAM", "Because of restore_on_destroy, whoever IAM allows "+
		"and is not opted in will again reach these, past every grant and filter:%s%s",
		lfschema.ListSome(names), lfschema.Paragraph(access.Summarize(gains)))
}
