package lakeformation

import (
	"context"
	"errors"
	"maps"
	"slices"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/principal"
)

// Governance is what Lake Formation keeps under one table's name, and may lose
// when the table is renamed or dropped. It is stored, so its JSON names are fixed.
type Governance struct {
	Grants  []Grant      `json:"grants,omitempty"`
	Tags    []Assignment `json:"tags,omitempty"`
	OptIns  []OptIn      `json:"opt_ins,omitempty"`
	Filters []Filter     `json:"filters,omitempty"`
}

// GovernanceOf reads a table's governance afresh. Only an administrator is shown all of it.
func (s *Service) GovernanceOf(ctx context.Context, table catalog.Table) (Governance, error) {
	target := TableTarget(table)
	grants, err := s.GrantsOn(ctx, target)
	if err != nil {
		return Governance{}, err
	}
	tags, err := s.AssignedTags(ctx, target)
	if err != nil {
		return Governance{}, err
	}
	optIns, err := s.OptInsOn(ctx, target)
	if err != nil {
		return Governance{}, err
	}
	filters, err := s.FiltersOn(ctx, table)
	// A filter that nothing is granted through hides nothing, and shows nothing.
	if fault.AccessDenied(err) && !slices.ContainsFunc(grants, func(g Grant) bool { return g.Target.Kind == KindDataFilter }) {
		err = nil
	}
	return Governance{Grants: grants, Tags: tags.Assignments(target), OptIns: optIns, Filters: filters}, err
}

// Regrant makes again the grants that a listing has shown. It leaves out what AWS lists for
// administrators with no grant behind it: granted in earnest, that would outlast their being so.
func (s *Service) Regrant(ctx context.Context, listed []Grant) error {
	settings, err := s.sharedSettings(ctx)
	if err != nil {
		return s.Explain(ctx, err)
	}
	var grants []Grant
	for _, g := range listed {
		if RoleOf(settings, g.Principal) != NotAdmin && g.Grantable.Has(Drop) {
			// An administrator reads only by a grant.
			implicit := g.Grantable.Minus(Permissions{Select})
			g.Permissions, g.Grantable = g.Permissions.Minus(implicit), g.Grantable.Minus(implicit)
		}
		grants = append(grants, AsGranted(g))
	}
	return s.Grant(ctx, grants)
}

// PutBack restores saved grants or opt-ins with put. Those of a principal that has been
// deleted would fail for ever: it leaves them out, and returns their principals.
func PutBack[T Row](
	ctx context.Context, s *Service, saved []T, put func(context.Context, []T) error,
) (deleted []principal.ID, err error) {
	err = put(ctx, saved)
	if err == nil {
		return nil, nil
	}
	deleted = s.Deleted(ctx, slices.Collect(maps.Keys(byPrincipal(saved))))
	if len(deleted) == 0 {
		return nil, err
	}
	return deleted, put(ctx, slices.DeleteFunc(slices.Clone(saved), func(item T) bool {
		holder, _ := item.subject()
		return slices.Contains(deleted, holder)
	}))
}

// ColumnsFirst orders tags to put back: a column without its own inherits the table's, and the grants on that.
func ColumnsFirst(tags []Assignment) (steps [2][]Assignment) {
	for _, a := range tags {
		if a.Target.Kind == KindColumns {
			steps[0] = append(steps[0], a)
		} else {
			steps[1] = append(steps[1], a)
		}
	}
	return steps
}

// Fit returns those of included that a table with these columns still has. It reports false if none is left,
// or if an excluded column is missing: that may still be there, under another name. Nil columns has them all.
func Fit(included, excluded, columns []string) (kept []string, fits bool) {
	missing := func(name string) bool {
		return columns != nil && !slices.Contains(columns, name) && !slices.Contains(columns, FieldPath(name)[0])
	}
	kept = slices.DeleteFunc(slices.Clone(included), missing)
	return kept, (len(kept) > 0 || len(included) == 0) && !slices.ContainsFunc(excluded, missing)
}

// Unassign takes tags off their targets. One that is not there is no error.
func (s *Service) Unassign(ctx context.Context, assignments []Assignment) error {
	return s.joinErrors(ctx, s.removeTags(ctx, slotsOf(assignments), func(slot) {}))
}

// UnsetTags is those of wanted whose keys have no value in assigned.
func UnsetTags(wanted, assigned []Assignment) []Assignment {
	set, other := slotsOf(wanted), slotsOf(assigned)
	maps.DeleteFunc(set, func(at slot, _ slotValue) bool { return other[at].value != "" })
	return set.assignments()
}

// SetFilter creates a data filter, or redefines the one of its name.
func (s *Service) SetFilter(ctx context.Context, f Filter) error {
	if err := s.CreateFilter(ctx, f); !errors.Is(err, fault.ErrExists) {
		return err
	}
	return s.UpdateFilter(ctx, f)
}

// StillWanted is grants without what an owner has given up in this process, unless another has asked for it.
func (s *Service) StillWanted(grants []Grant) []Grant {
	granted := make([]Grant, len(grants))
	for i, g := range grants {
		granted[i] = AsGranted(g)
	}
	return rightsOf(granted).where(func(r right) bool {
		_, givenUp := s.givenUp.Load(r)
		return !givenUp || s.claimed(r)
	}).grants()
}
