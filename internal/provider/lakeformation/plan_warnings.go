package lakeformation

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/provider/session"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

// mostForecasts keeps a plan that removes a thousand resources cheap. Each costs several requests.
const mostForecasts = 50

// mayForecast reports whether the plan can afford to judge one more change, and says so once if not.
func mayForecast(call *tfkit.Call) bool {
	made := call.AWS.AccessPlans.Forecasts.Add(1)
	if made == mostForecasts+1 {
		call.Warnf("Not every change of access was evaluated",
			"This plan removes or loosens many LF-tags, opt-ins, filters or expressions, and only the first %d "+
				"were checked for what they open or end. To see the rest, plan fewer at a time, with -target.", mostForecasts)
	}
	return made <= mostForecasts
}

// destroysDeposed reports whether this is the plan that Terraform makes, during apply, for the
// old object of create_before_destroy. What that gives up was judged as an edit, at plan.
func destroysDeposed[M any](p *tfkit.Plan[M]) bool {
	return p.Step == tfkit.Destroy && p.AWS.Overlap.Closed()
}

// askEach gathers the answers about each of objects.
func askEach(
	objects []lakeformation.Target, q access.Query, ask func(access.Query) ([]access.Effect, error),
) (all []access.Effect, err error) {
	for _, q.Target = range objects {
		effects, err := ask(q)
		if err != nil {
			return nil, err
		}
		all = append(all, effects...)
	}
	return all, nil
}

// warnOfGains says who gains what by changes that the configuration asks for. what starts
// a sentence, as in "Changing data filter eu".
func warnOfGains(
	ctx context.Context, call *tfkit.Call, what string, objects []lakeformation.Target, changes ...access.Change,
) {
	q := access.Query{Changes: changes, Shared: true}
	var gains []access.Effect
	concerned, err := call.AWS.Access.Concerned(ctx, q)
	if len(concerned) > 0 && mayForecast(call) {
		gains, err = askEach(objects, q, func(q access.Query) ([]access.Effect, error) { return call.AWS.Access.Gains(ctx, q) })
	}
	if err != nil {
		call.Warn("Cannot tell whether the plan widens access", fmt.Errorf("%s: %w", what, err),
			"Check who would gain access before you apply, for example with lakehouse review.")
		return
	}
	if len(gains) == 0 {
		return
	}
	text := "With the grants that exist now:\n\n" + access.Summarize(gains)
	if slices.ContainsFunc(gains, func(e access.Effect) bool { return e.Rows != "" && e.Partly }) {
		text += "\n\nRow filters are compared as text, so one that is only stricter is listed too."
	}
	call.Warnf(what+" widens access", "%s", text)
}

// dependents is what ends with a tag, a tag's value, an expression or a filter.
type dependents struct {
	grants      []lakeformation.Grant
	assignments []lakeformation.Assignment
	// blocked means that assignments do not end, but make AWS refuse the deletion.
	blocked bool
}

// list names them, but for those whose parts go anyway. It is empty if there are none.
func (d dependents) list(goesAnyway func(parts []string) bool) string {
	const most = 4
	grants := slices.DeleteFunc(slices.Clone(d.grants), func(g lakeformation.Grant) bool {
		return goesAnyway(lakeformation.GrantParts([]lakeformation.Grant{g}))
	})
	var grantLines, tagLines []string
	for _, set := range lakeformation.GrantSets(grants) {
		grantLines = append(grantLines,
			fmt.Sprintf("%s on %s for %s", set.Permissions, set.Target, access.ShortNames(set.Principals)))
	}
	remark := ""
	if d.blocked {
		remark = ", which must be removed first: AWS does not delete a value that is assigned"
	}
	for _, a := range d.assignments {
		for key, value := range a.Tags {
			if !goesAnyway(lakeformation.TagParts([]lakeformation.Assignment{a})) {
				tagLines = append(tagLines, fmt.Sprintf("%s = %s on %s%s", key, value, a.Target, remark))
			}
		}
	}
	some := func(lines []string, noun string) []string {
		if more := len(lines) - most; more > 0 {
			return append(lines[:most], fmt.Sprintf("and %d more %s", more, noun))
		}
		return lines
	}
	return access.Lines(slices.Concat(some(tagLines, "assignments"), some(grantLines, "grants")))
}

// planDeletion is the plan rule of a type whose deletion ends what was made elsewhere. object names what
// the resource gives up, or is empty. find looks up what depends on the clash if there is one, and else on object.
//
// Those resources have no change, so what they lose stays lost until the next apply. A clash stops for that.
func planDeletion[M any](p *tfkit.Plan[M], noun string, clash session.Clash, object string, find func() (dependents, error)) {
	if len(clash.Parts) == 0 && object == "" || destroysDeposed(p) {
		return
	}
	d, err := find()
	switch {
	case len(clash.Parts) == 0 && err != nil:
		p.Warn("Cannot tell what else a deletion ends", fmt.Errorf("%s: %w", object, err),
			"Grants and assignments that depend on it are deleted too. Check for them before you apply.")
	case len(clash.Parts) == 0:
		if list := d.list(p.AWS.Overlap.GivesUp); list != "" {
			p.Warnf("Deleting "+object+" ends what depends on it", "These end with it, wherever they were made:\n\n%s", list)
		}
	case err != nil:
		p.RefuseOverlap(clash, "The provider could not check which grants and assignments would be deleted with it. "+tfkit.Detail(err))
	case len(d.grants)+len(d.assignments) > 0:
		p.RefuseOverlap(clash, "These would end with it:\n\n"+d.list(func([]string) bool { return false }))
	default:
		p.WarnOfOverlap(noun, clash, "")
	}
}
