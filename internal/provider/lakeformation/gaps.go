package lakeformation

import (
	"context"
	"slices"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/provider/session"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

// refuseGap stops the plan if a clash exposes anything, together with the other clashes
// of the plan, and either before or after what else the plan adds.
// A caller who may not see that gets a warning. It reports whether it has said anything.
func refuseGap[M any](ctx context.Context, p *tfkit.Plan[M], gap session.AccessEdit, others []session.AccessEdit) bool {
	var adds []access.Change
	removes := slices.Clone(gap.Removes)
	for _, other := range others {
		switch {
		case !other.Meets(gap):
		case len(other.Clash.Parts) > 0:
			removes = append(removes, other.Removes...)
		default:
			adds = append(adds, other.Adds...)
		}
	}
	exposed, err := findGap(ctx, p.Call, gap.Objects, removes, nil)
	if err == nil && len(exposed) == 0 && len(adds) > 0 {
		exposed, err = findGap(ctx, p.Call, gap.Objects, slices.Concat(adds, removes), adds)
	}
	switch {
	case fault.AccessDenied(err) || fault.NeedsOf(err).Has(fault.NeedsReadOnlyAdmin):
		p.WarnOfOverlap("protection", gap.Clash, "The caller cannot tell what that would expose. "+tfkit.Detail(err))
	case err != nil:
		p.RefuseOverlap(gap.Clash, "The provider could not check what that would expose. "+tfkit.Detail(err))
	case len(exposed) > 0:
		p.RefuseOverlap(gap.Clash, "Meanwhile:\n\n"+access.Summarize(exposed))
	}
	return err != nil || len(exposed) > 0
}

func findGap(
	ctx context.Context, call *tfkit.Call, objects []lakeformation.Target, during, end []access.Change,
) ([]access.Effect, error) {
	return askEach(objects, access.Query{Changes: during, Shared: true},
		func(q access.Query) ([]access.Effect, error) { return call.AWS.Access.Gap(ctx, q, end) })
}

// judgeEdit notes an edit, and judges it beside those that were planned earlier.
// clashed says that it meets another resource part for part, which has been judged.
func judgeEdit[M any](ctx context.Context, p *tfkit.Plan[M], edit session.AccessEdit, clashed bool) {
	earlier := p.AWS.AccessPlans.Note(edit)
	if clashed || p.AWS.Overlap.Closed() {
		return
	}
	// Who takes over from whom matters only among tags and opt-ins, which name their objects.
	placed := len(edit.Objects) > 0
	var neighbours []session.AccessEdit
	for _, other := range earlier {
		switch {
		case !other.Meets(edit):
		case len(other.Clash.Parts) > 0:
			if len(edit.Adds) > 0 && mayForecast(p.Call) && refuseGap(ctx, p, other, append(earlier, edit)) {
				return
			}
		case edit.MayAdd != nil:
			refuseUnknownTaker(ctx, p, other, edit)
		case other.MayAdd != nil:
			refuseUnknownTaker(ctx, p, edit, other)
		case placed && len(other.Objects) > 0:
			neighbours = append(neighbours, other)
		}
	}
	refuseEarlyRemoval(ctx, p.Call, neighbours, []session.AccessEdit{edit})
	refuseEarlyRemoval(ctx, p.Call, []session.AccessEdit{edit}, neighbours)
}

// refuseUnknownTaker stops a plan that cannot tell whether one resource puts back what another removes.
func refuseUnknownTaker[M any](ctx context.Context, p *tfkit.Plan[M], giver, taker session.AccessEdit) {
	for _, removal := range giver.Removes {
		lapsing := taker.MayAdd(removal)
		if lapsing == nil || p.Failed() {
			continue
		}
		if exposed, _ := findGap(ctx, p.Call, giver.Objects, []access.Change{lapsing}, nil); len(exposed) > 0 {
			p.Errorf(tfkit.OverlapSummary, "The plan is %s. Another resource, whose arguments are not known until apply, "+
				"may declare the same, and Terraform may run the removal first. Meanwhile:\n\n%s\n\n"+
				"If a resource only changed its address, add this block:\n\n%s\n\n"+
				"Otherwise make the two changes in two applies.", lapsing, access.Summarize(exposed), tfkit.MovedBlock(taker.Type))
		}
	}
}

// refuseEarlyRemoval stops a plan in which some resources remove a protection and others add one that
// takes its place, such as an opt-in on all tables for that on one. Terraform may run the removal first.
func refuseEarlyRemoval(ctx context.Context, call *tfkit.Call, givers, takers []session.AccessEdit) {
	var objects []lakeformation.Target
	var during, late []access.Change
	for _, taker := range takers {
		late = append(late, taker.Adds...)
	}
	if len(late) == 0 || call.Failed() {
		return
	}
	for _, giver := range givers {
		if len(giver.Removes) > 0 {
			objects, during = append(objects, giver.Objects...), append(append(during, giver.Adds...), giver.Removes...)
		}
	}
	// What cannot be told is reported by the resource that removes.
	if exposed, _ := findGap(ctx, call, access.Outermost(objects), during, slices.Concat(during, late)); len(exposed) > 0 {
		call.Errorf(tfkit.OverlapSummary,
			"One resource removes an LF-tag or an opt-in, and another adds one that takes its place. "+
				"Terraform may run the removal first. Meanwhile:\n\n%s\n\n"+
				"Add the new one in one apply, and remove the old one in the next. Or make it an edit of one resource, "+
				"with a moved block if its address changes: that adds before it removes.", access.Summarize(exposed))
	}
}
