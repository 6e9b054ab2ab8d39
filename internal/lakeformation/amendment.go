package lakeformation

import (
	"context"
	"maps"
	"slices"

	"terraform-provider-lakehouse/internal/catalog"
)

// Amendment is a change to governance. What is in both parts is removed first.
type Amendment struct{ Removed, Added Governance }

// Empty reports whether g holds nothing.
func (g Governance) Empty() bool { return len(g.Grants)+len(g.Tags)+len(g.OptIns)+len(g.Filters) == 0 }

// Amended is g after a. A tag is removed by its key, and a filter by its name.
func (g Governance) Amended(a Amendment) Governance {
	g = g.without(a.Removed).without(Governance{OptIns: a.Added.OptIns, Filters: a.Added.Filters})
	return Governance{
		Grants:  Merge(slices.Concat(g.Grants, a.Added.Grants)),
		Tags:    slotsOf(slices.Concat(g.Tags, a.Added.Tags)).assignments(),
		OptIns:  slices.Concat(g.OptIns, a.Added.OptIns),
		Filters: slices.Concat(g.Filters, a.Added.Filters),
	}
}

func (g Governance) without(removed Governance) Governance {
	revoked := rightsOf(removed.Grants)
	grants := slices.Clone(g.Grants)
	for i, grant := range grants {
		// What AWS lists beside ALL goes with it.
		all := grant
		all.Permissions, all.Grantable = Permissions{All}, nil
		if len(rightsOf([]Grant{all}).where(revoked.has)) > 0 {
			grants[i] = AsGranted(grant)
		}
	}
	tags := slotsOf(g.Tags)
	for at := range slotsOf(removed.Tags) {
		delete(tags, at)
	}
	return Governance{
		Grants: rightsOf(grants).where(func(r right) bool {
			// A grant option does not outlive its permission.
			permission := r
			permission.option = false
			return !revoked.has(r) && !revoked.has(permission)
		}).grants(),
		Tags:   tags.assignments(),
		OptIns: slices.DeleteFunc(slices.Clone(g.OptIns), keyed(removed.OptIns).has),
		Filters: slices.DeleteFunc(slices.Clone(g.Filters), func(f Filter) bool {
			return slices.ContainsFunc(removed.Filters, func(other Filter) bool { return f.Target().Equal(other.Target()) })
		}),
	}
}

// Then is a followed by next.
func (a Amendment) Then(next Amendment) Amendment {
	return Amendment{
		Removed: a.Removed.Amended(Amendment{Added: next.Removed}).without(next.Added),
		Added:   a.Added.Amended(next),
	}
}

// Difference is the Amendment that leads from before to after.
func Difference(before, after Governance) Amendment {
	return Amendment{Removed: before.beyond(after), Added: after.beyond(before)}
}

// beyond is what g holds and other does not hold alike.
func (g Governance) beyond(other Governance) Governance {
	tags, theirs := slotsOf(g.Tags), slotsOf(other.Tags)
	maps.DeleteFunc(tags, func(at slot, v slotValue) bool { return theirs[at].value == v.value })
	return Governance{
		Grants: Subtract(g.Grants, other.Grants),
		Tags:   tags.assignments(),
		OptIns: slices.DeleteFunc(slices.Clone(g.OptIns), keyed(other.OptIns).has),
		Filters: slices.DeleteFunc(slices.Clone(g.Filters), func(f Filter) bool {
			return slices.ContainsFunc(other.Filters, func(o Filter) bool { return f.Target().Equal(o.Target()) && f.Equal(o) })
		}),
	}
}

// Custodian keeps the governance of a table that is being dropped and made
// again, to put it back afterwards. Meanwhile AWS has nothing to revoke, and
// nothing to show, so the owners of grants, tags and opt-ins turn to it.
type Custodian interface {
	// Owed returns the grants that are yet to be put back on a table.
	Owed(ctx context.Context, table catalog.Table) ([]Grant, error)
	// Amend changes what will be put back on a table, if anything will.
	Amend(ctx context.Context, table catalog.Table, a Amendment) error
}

// SetCustodian must be called before s is used.
func (s *Service) SetCustodian(c Custodian) { s.custodian = c }

// Announce tells the custodian of a change that is about to be written, so that no restore undoes it.
func (s *Service) Announce(ctx context.Context, a Amendment) error {
	removed, added := a.Removed.byTable(), a.Added.byTable()
	tables := maps.Clone(removed)
	maps.Copy(tables, added)
	for table := range tables {
		if !s.inCustody(table) {
			continue
		}
		if err := s.custodian.Amend(ctx, table, Amendment{removed[table], added[table]}); err != nil {
			return err
		}
	}
	return nil
}

// announceOwner is Announce for an owner's change, which removes nothing that another has claimed.
func (s *Service) announceOwner(ctx context.Context, from, to Governance) error {
	a := Difference(from, to)
	a.Removed = Governance{
		Grants: rightsOf(a.Removed.Grants).where(func(r right) bool { return !s.claimed(r) }).grants(),
		Tags:   slotsOf(a.Removed.Tags).where(func(at slot) bool { return !s.claimed(at) }).assignments(),
		OptIns: slices.DeleteFunc(a.Removed.OptIns, func(o OptIn) bool { return s.claimed(o.key()) }),
	}
	return s.Announce(ctx, a)
}

// inCustody reports whether the custodian could be keeping a table's governance.
func (s *Service) inCustody(table catalog.Table) bool {
	return s.custodian != nil && table.Name != "" && table.Catalog.Account == s.scope.Account
}

// owedRights is what the custodian has yet to put back on object.
func (s *Service) owedRights(ctx context.Context, object Target) (rights, error) {
	if !s.inCustody(object.TableName()) {
		return nil, nil
	}
	owed, err := s.custodian.Owed(ctx, object.TableName())
	return rightsOf(owed), err
}

// byTable leaves out filters, which are never announced.
func (g Governance) byTable() map[catalog.Table]Governance {
	tables := map[catalog.Table]Governance{}
	add := func(t Target, edit func(*Governance)) {
		part := tables[t.TableName()]
		edit(&part)
		tables[t.TableName()] = part
	}
	for _, grant := range g.Grants {
		add(grant.Target, func(part *Governance) { part.Grants = append(part.Grants, grant) })
	}
	for _, a := range g.Tags {
		add(a.Target, func(part *Governance) { part.Tags = append(part.Tags, a) })
	}
	for _, o := range g.OptIns {
		add(o.Target, func(part *Governance) { part.OptIns = append(part.OptIns, o) })
	}
	return tables
}
