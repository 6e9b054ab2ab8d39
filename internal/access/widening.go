package access

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// Gap is what anybody can read in the snapshot during, and neither before nor after. [Apply] made both of before.
func Gap(before, during, after *Snapshot) []Effect {
	type cell struct {
		principal    principal.ID
		position     int
		column, rows string
	}
	transient := map[cell]bool{}
	for _, e := range Gains(Diff(after, during)) {
		for _, column := range e.Columns {
			transient[cell{e.Principal, e.position, column, e.Rows}] = true
		}
	}
	var gap []Effect
	for _, e := range Gains(Diff(before, during)) {
		e.Permissions = Select
		e.Columns = slices.DeleteFunc(e.Columns, func(column string) bool {
			return !transient[cell{e.Principal, e.position, column, e.Rows}]
		})
		if len(e.Columns) > 0 {
			gap = append(gap, e)
		}
	}
	return gap
}

// Gap is [Gap] on the forecast's snapshot, for a state that the changes during lead to on the way to that of end.
func (f *Forecast) Gap(ctx context.Context, during, end []Change) ([]Effect, error) {
	if !newComparison(f.Snapshot, Apply(f.Snapshot, during...)).reroutes(true) {
		return nil, nil
	}
	if err := f.askIAM(ctx); err != nil {
		return nil, err
	}
	return Gap(f.Snapshot, Apply(f.Snapshot, during...), Apply(f.Snapshot, end...)), nil
}

// Gains says who gains what by q.Changes, which are to grants, LF-tags, opt-ins, filters and
// expressions. Finding nobody while a part is hidden from the caller is an error.
func (r *Reader) Gains(ctx context.Context, q Query) ([]Effect, error) {
	return r.judge(ctx, q, func(f *Forecast) ([]Effect, error) {
		effects, err := f.Effects(ctx, q.Changes...)
		return Gains(effects), err
	})
}

// Gap is Gains for what can be read once q.Changes are made, and not if end is made in their place.
func (r *Reader) Gap(ctx context.Context, q Query, end []Change) ([]Effect, error) {
	return r.judge(ctx, q, func(f *Forecast) ([]Effect, error) { return f.Gap(ctx, q.Changes, end) })
}

// Lockouts is the losses after which an opt-in on a table, or on all tables, leaves principals unable
// to read. unusable lists those who lack a grant, and whom IAM would not let use one. It shares its reads.
func (r *Reader) Lockouts(
	ctx context.Context, set lakeformation.OptInSet,
) (losses []Effect, unusable []principal.ID, err error) {
	optIn := OptIn(set.OptIns())
	grant := Grant(lakeformation.GrantSet{
		Principals:  set.Principals,
		Target:      set.Target,
		Permissions: lakeformation.Permissions{lakeformation.Select},
	}.Grants())
	q := Query{Target: set.Target, Changes: []Change{optIn}, Shared: true}
	losses, err = r.judge(ctx, q, func(f *Forecast) ([]Effect, error) {
		effects, err := f.Effects(ctx, optIn)
		effects = slices.DeleteFunc(effects, func(e Effect) bool { return !e.ShutOut })
		for _, e := range Diff(f.Snapshot, Apply(f.Snapshot, grant, optIn)) {
			ungranted := func(loss Effect) bool { return loss.Principal == e.Principal && !loss.Unusable }
			if e.Unusable && !slices.Contains(unusable, e.Principal) && slices.ContainsFunc(effects, ungranted) {
				unusable = append(unusable, e.Principal)
			}
		}
		return effects, err
	})
	return losses, unusable, err
}

// judge asks about a forecast of only those whom q.Changes concern. It reads no
// table if they concern nobody, and a target that does not exist has no effects.
func (r *Reader) judge(ctx context.Context, q Query, ask func(*Forecast) ([]Effect, error)) ([]Effect, error) {
	concerned, err := r.Concerned(ctx, q)
	if err != nil || len(concerned) == 0 {
		return nil, err
	}
	if !slices.ContainsFunc(concerned, r.standsForMany) {
		q.Principals = concerned
	}
	f, err := r.Forecast(ctx, q)
	if errors.Is(err, fault.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	effects, err := ask(f)
	if err == nil && len(effects) == 0 {
		err = f.blindness()
	}
	return effects, err
}

func (s *Snapshot) blindness() error {
	if len(s.Blind) == 0 {
		return nil
	}
	return fault.Needing(errors.New(strings.Join(s.Blind, " ")), s.Needs)
}

func (r *Reader) standsForMany(p principal.ID) bool {
	return p == principal.IAMAllowed || strings.TrimSuffix(string(p), ":IAMPrincipals") == r.clients.Scope.Account
}

// Concerned lists the principals whose access q.Changes can change.
func (r *Reader) Concerned(ctx context.Context, q Query) (who []principal.ID, err error) {
	for _, change := range q.Changes {
		written := governanceOf(change)
		grants := written.Grants
		switch c := change.(type) {
		case Grant, Revoke, OptIn, OptOut:
		case Assign, Unassign:
			grants, err = r.grantsWhere(ctx, q, func(t lakeformation.Target) bool {
				return t.ResourceType == lakeformation.KindTable
			})
		case SetExpression:
			grants, err = r.grantsWhere(ctx, q, func(t lakeformation.Target) bool {
				return t.ResourceType == lakeformation.KindTable && t.ExpressionName == c.Name
			})
		case SetFilter:
			grants, err = r.GrantsThroughFilter(ctx, c.target())
		default:
			who = append(who, principal.IAMAllowed)
		}
		if err != nil {
			return nil, err
		}
		for _, g := range grants {
			who = append(who, g.Principal)
		}
		for _, o := range written.OptIns {
			who = append(who, o.Principal)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(who))), nil
}

// grantsWhere picks from the account's grants by their target. It is an error if the caller is not shown them all.
func (r *Reader) grantsWhere(
	ctx context.Context, q Query, keep func(lakeformation.Target) bool,
) (grants []lakeformation.Grant, err error) {
	if q.Target.Kind == "" {
		q.Target = lakeformation.CatalogTarget(r.clients.Scope.Default())
	}
	g := r.newGatherer(q)
	if err := g.readSettings(ctx); err != nil {
		return nil, err
	}
	if err := g.blindness(); err != nil {
		return nil, err
	}
	listed, err := g.account.grants.Get(ctx, struct{}{}, r.lake.AllGrants)
	if err != nil {
		return nil, fmt.Errorf("listing the grants: %w", r.lake.Explain(ctx, err))
	}
	for _, grant := range listed {
		if keep(grant.Target) {
			grants = append(grants, grant)
		}
	}
	return grants, nil
}

// WithoutGrantsIn lists those of principals to whom Lake Formation would not show a database
// or a catalog, since they hold nothing on it or in it. Any tag grant on databases is taken to match.
func (r *Reader) WithoutGrantsIn(
	ctx context.Context, target lakeformation.Target, principals []principal.ID,
) (without []principal.ID, err error) {
	f, err := r.Forecast(ctx, Query{Target: target, Principals: principals, Shared: true})
	if errors.Is(err, fault.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	e := newEvaluator(f.Snapshot)
	for _, p := range f.Principals {
		who, identities := e.resolve(p), identitiesOf(p.ID)
		holds := p.Admin != lakeformation.NotAdmin ||
			slices.ContainsFunc(e.Tables, func(t *Table) bool { return len(e.granted(who, t)) > 0 }) ||
			slices.ContainsFunc(e.Grants, func(g lakeformation.Grant) bool {
				return (Beneath(g.Target, target) || g.Target.ResourceType == lakeformation.KindDatabase) &&
					slices.Contains(identities, g.Principal.Key())
			})
		if !holds {
			without = append(without, p.ID)
		}
	}
	return without, nil
}
