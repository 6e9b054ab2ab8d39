package lakeformation

import (
	"iter"
	"slices"
)

// sharer returns the Lake Formation of the other account that shares a target with the whole of this one, or nil.
func (s *Service) sharer(t target) *Service {
	owner := s.peers.Get(t.account())
	if owner == nil || owner == s {
		return nil
	}
	holders := owner.accountHolders(s)
	var shared bool
	switch t.kind {
	case kindObject, kindAllTables:
		shared = owner.offers(holders, t.Object)
	case kindFilter:
		shared = len(owner.live(holders, t.anchor)) > 0 || s.filters[t.Object][t.name] != nil && owner.offers(holders, t.Object)
	case kindLocation:
		shared = owner.locationRights(holders, t.name).held != 0
	default:
		shared = len(owner.live(holders, t.anchor)) > 0
	}
	if !shared {
		return nil
	}
	return owner
}

// checkReceived is checkExists for a target in another account.
func (s *Service) checkReceived(t target) error {
	switch owner := s.sharer(t); {
	case owner != nil:
		return owner.withGrantsOf(s, t.Object).checkExists(t)
	case switchForeignCatalogs.Get(s.env) == "unshared":
		return errHidden()
	}
	return nil
}

// entry describes one of the account's objects, or as much of another account's as is shared with it.
func (s *Service) entry(o Object) (Entry, bool) {
	owner := s.sharer(target{anchor: anchorOf(o)})
	if owner == nil {
		return s.directory.Entry(o)
	}
	entry, ok := owner.directory.Entry(o)
	if cells := owner.decideFor(owner.accountHolders(s), 0, o, Select).Cells; cells != nil {
		entry.Columns = keep(entry.Columns, func(column string) bool {
			return slices.ContainsFunc(cells, func(c Cells) bool { return slices.Contains(c.Columns, column) })
		})
	}
	return entry, ok
}

// checkPassOn is documented: a receiver grants only within its own account, and only what came with the grant option.
// https://docs.aws.amazon.com/lake-formation/latest/dg/cross-account-notes.html
func (s *Service) checkPassOn(ch change) error {
	if s.external(ch.principal) || ch.principal == IAMAllowedPrincipals {
		return denied("Not authorized to grant permissions for the resource") // the code is assumed
	}
	if owner := s.sharer(ch.target); owner != nil && ch.rights.held&^owner.passable(s, ch.target) != 0 {
		return errHidden()
	}
	return nil
}

// passable returns what a receiver may grant on one of this account's targets.
func (s *Service) passable(receiver *Service, t target) permSet {
	holders := s.accountHolders(receiver)
	switch {
	case t.kind == kindPolicy:
		return s.passableByTags(holders, t)
	case t.kind == kindFilter && receiver.filters[t.Object][t.name] != nil:
		// The receiver's own filter can only narrow what was shared, so the grant option on any part will do.
		grants := s.live(holders, anchorOf(t.Object))
		for name := range s.filters[t.Object] {
			grants = append(grants, s.live(holders, anchor{kindFilter, t.Object, name})...)
		}
		if slices.ContainsFunc(grants, func(g *grant) bool { return g.rights().grantable.has(Select) }) {
			return filterPerms
		}
	}
	options := s.grantableBy(holders, t)
	// Documented: whoever administers an account that has some columns, by name or by tags, can grant SELECT on all.
	// Only the shared ones show. https://docs.aws.amazon.com/lake-formation/latest/dg/data-filtering-notes.html
	// Assumed: a list of columns can name only those that are shared.
	shared, _ := receiver.entry(t.Object)
	if t.kind == kindObject && t.Table != "" && s.decideFor(holders, 0, t.Object, Select).Allowed &&
		!slices.ContainsFunc(t.columns, func(c string) bool { return !slices.Contains(shared.Columns, c) }) &&
		slices.ContainsFunc(slices.Concat(s.live(holders, t.anchor), s.policies(holders, policyTable)),
			func(g *grant) bool { return g.rights().grantable.has(Select) }) {
		options |= setOf(Select)
	}
	return options.implied(t.fits())
}

// passableByTags is documented: DESCRIBE on every tag and value in the expression is enough.
// https://docs.aws.amazon.com/lake-formation/latest/dg/permission-cascading-rules.html
func (s *Service) passableByTags(holders []string, t target) (options permSet) {
	hidden := func(p tagPair) bool { return s.tagRights(holders, p.TagKey, p.TagValues).held == 0 }
	if !slices.ContainsFunc(s.expressionOf(t), hidden) {
		return t.fits()
	}
	for _, g := range s.live(holders, t.anchor) {
		if g.target.same(t) && switchTagCascade.Get(s.env) == "identical" {
			options |= g.rights().grantable
		}
	}
	return options.implied(t.fits())
}

// received returns the grants of other accounts that a caller sees. Documented: one made straight to a role shows only
// to that role. Assumed: administrators see those made to the account.
func (s *Service) received(caller string) (grants []*grant) {
	for _, owner := range s.peers.Others() {
		holders := s.holders(caller, false)
		if s.SeesEverything(caller) {
			holders = append(holders, owner.accountHolders(s)...)
		}
		grants = append(grants, owner.deliveredTo(holders)...)
	}
	return grants
}

// firstReceived numbers received grants after all of the account's own.
const firstReceived = 1 << 40

// withReceived adds to a listing the received grants that pass its filters.
func (s *Service) withReceived(own grantSource, caller string, in *listPermissionsRequest) grantSource {
	t, err := s.parseResource(in.Resource)
	unfiltered := err != nil
	var l ledger[grant]
	for i, g := range s.received(caller) {
		if unfiltered || g.target.anchor == t.anchor && t.lists(g) && (in.Principal.id() == "" || in.Principal.id() == g.principal) {
			copied := *g
			copied.seq = firstReceived + uint64(i)
			l.add(copied.seq, &copied)
		}
	}
	return func(seq uint64) iter.Seq[*grant] {
		return func(yield func(*grant) bool) {
			for g := range own(seq) {
				if !yield(g) {
					return
				}
			}
			l.from(seq)(yield)
		}
	}
}

// receivedFilters returns the filters of other accounts on which the caller sees a grant.
func (s *Service) receivedFilters(caller string) (filters []*cellsFilter) {
	for _, g := range s.received(caller) {
		if t := g.target; t.kind == kindFilter && s.filters[t.Object][t.name] == nil {
			if f := s.peers.Get(t.account()).filters[t.Object][t.name]; !slices.Contains(filters, f) {
				filters = append(filters, f)
			}
		}
	}
	return filters
}
