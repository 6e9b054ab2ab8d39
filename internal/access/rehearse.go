package access

import (
	"context"
	"slices"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// Step is a change, and who makes it.
type Step struct {
	Source string
	Change Change
}

// Rehearsal is where the steps of a whole plan end.
type Rehearsal struct {
	// Before and After have the tables that the steps touch, the views on those, and what the views read.
	// Before has the gaps.
	Before, After *Snapshot
	Shifts        []Shift
	BrokenViews   []BrokenView
}

// stage holds what one Rehearsal is worked out from.
type stage struct {
	*gatherer
	steps []Step
	known []View
	reach reach
	iam   plannedIAM
	// later runs parallel to the snapshot's Principals, and has their rights once the plan's policies hold.
	later []Principal
}

// Rehearse applies steps together, in their order, to what AWS has now. It lists every
// catalog, but reads the rest only for the tables and principals that the steps concern.
// known are views as their owner has them on record, for when Glue withholds their query.
func (r *Reader) Rehearse(ctx context.Context, steps []Step, known []View) (*Rehearsal, error) {
	q := Query{Target: lakeformation.CatalogTarget(r.clients.Scope.Default()), BeforeRegistering: true}
	q.Changes, q.Planned = changesOf[Change](steps), slices.Concat(changesOf[Grant](steps)...)
	s := &stage{gatherer: r.newGatherer(q), steps: steps, known: known, reach: reach{}}
	if slices.ContainsFunc(steps, isA[EditIAM]) {
		s.iam = s.planIAM(ctx, steps)
	}
	if len(s.iam.sources) == 0 && !slices.ContainsFunc(steps, func(step Step) bool { return !isA[EditIAM](step) }) {
		return &Rehearsal{Before: s.Snapshot, After: s.Snapshot}, nil
	}
	if _, err := s.run(ctx, s.readSettings, s.chooseTables, s.readGovernance, s.readForNewObjects, s.askIAM); err != nil {
		return nil, err
	}
	after := s.after("")
	return &Rehearsal{Before: s.Snapshot, After: after, Shifts: s.explain(s.shifts(after)), BrokenViews: s.brokenViews(after)}, nil
}

func isA[C Change](step Step) bool {
	_, is := step.Change.(C)
	return is
}

func changesOf[C Change](steps []Step) (changes []C) {
	for _, step := range steps {
		if c, is := step.Change.(C); is {
			changes = append(changes, c)
		}
	}
	return changes
}

// after is the snapshot at the end of the plan, were it without the steps of one source.
func (s *stage) after(omitted string) *Snapshot {
	var changes []Change
	for _, step := range s.steps {
		if step.Source == omitted {
			continue
		}
		// Each Revoke goes through every grant, so those in a row are made as one.
		if more, revokes := step.Change.(Revoke); revokes && len(changes) > 0 {
			if last, joins := changes[len(changes)-1].(Revoke); joins {
				changes[len(changes)-1] = append(last, more...)
				continue
			}
		}
		if first, revokes := step.Change.(Revoke); revokes {
			step.Change = slices.Clone(first)
		}
		changes = append(changes, step.Change)
	}
	after := Apply(s.Snapshot, changes...)

	// IAM and registrations go by a table's name and files, and not by what it was called before.
	asked, moved := make(map[catalog.Table]int, len(s.Tables)), map[int]int{}
	for i, t := range s.Tables {
		asked[t.Table] = i
	}
	for i, t := range after.Tables {
		if at := asked[t.Table]; at != i {
			moved[i], t.files, t.storage = at, s.Tables[at].files, s.Tables[at].storage
			t.Registration = after.registrationOf(t)
		}
	}
	after.Principals = slices.Clone(s.later)
	for k, p := range after.Principals {
		if len(moved) > 0 && p.Rights != nil {
			rights := make([]Rights, len(after.Tables))
			copy(rights, p.Rights)
			for i, at := range moved {
				rights[i] = p.Rights[at]
			}
			after.Principals[k].Rights = rights
		}
	}
	s.markBroken(after)
	return after
}

func (s *stage) compare(after *Snapshot) comparison {
	c := newComparison(s.Snapshot, after)
	c.routesOf = evaluator.queryable
	return c
}
