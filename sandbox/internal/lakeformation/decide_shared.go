package lakeformation

import (
	"maps"
	"slices"
)

// audience is a role or user of another account, with the names under which the owner can have granted to it.
type audience struct {
	principal string
	// receiver is the principal's own Lake Formation.
	receiver *Service
	// direct names the principal itself, and account its account, organization and units.
	direct, account []string
}

func (to audience) all() []string { return slices.Concat(to.direct, to.account) }

// audienceOf reports false for a principal of this account, or of one that it has never met.
func (s *Service) audienceOf(principal string) (audience, bool) {
	receiver := s.peers.Get(accountOf(principal))
	if receiver == nil || receiver == s {
		return audience{}, false
	}
	return audience{principal, receiver, s.holders(principal, false), s.accountHolders(receiver)}, true
}

// accountHolders lists the names under which a whole account receives grants.
func (s *Service) accountHolders(receiver *Service) []string {
	return append(s.ram.GroupsOf(receiver.account), receiver.account)
}

// Shares reports whether a share lets a principal of another account reach an object, so far as the owner's resource
// policies go. Decide says what the principal may do with it.
func (s *Service) Shares(principal string, o Object) bool {
	to, ok := s.audienceOf(principal)
	return ok && s.offers(to.all(), o)
}

// offers reports whether an object, or something in it, has been delivered to the holders.
func (s *Service) offers(holders []string, o Object) bool {
	switch {
	case o.federated() && s.deliveredVersion(holders) < versionFederated,
		!o.federated() && o.Database != "" && s.directory.UsesManagedKey():
		return false
	case o.Database == "" && !o.federated():
		return slices.ContainsFunc(s.deliveredTo(holders), func(g *grant) bool {
			return g.target.Database != "" || g.target.federated() || g.target.kind == kindPolicy
		})
	case s.decideFor(holders, 0, o, Describe).Allowed:
		return true
	}
	// Observed: with a share by tags, the receiver's administrator sees every table of a shared database.
	return o.Table != "" && len(s.policies(holders, policyTable)) > 0 && s.offers(holders, o.database())
}

// deliveredTo returns the grants that have reached holders in other accounts, oldest first.
func (s *Service) deliveredTo(holders []string) (grants []*grant) {
	for _, h := range holders {
		for a := range s.grants.deliveries[h] {
			grants = append(grants, s.live([]string{h}, a)...)
		}
	}
	slices.SortFunc(grants, bySeq)
	return grants
}

// deliveredVersion returns the highest cross-account version under which the holders were granted anything.
func (s *Service) deliveredVersion(holders []string) (version int) {
	for _, h := range holders {
		for _, d := range s.grants.deliveries[h] {
			version = max(version, d.version)
		}
	}
	return version
}

// decideShared is Decide for a principal of another account. It has what the owner granted to it directly, and what its
// own administrator granted within what the owner gave the account.
// https://docs.aws.amazon.com/lake-formation/latest/dg/cross-account-read-data.html
func (s *Service) decideShared(to audience, o Object, p Permission) Decision {
	offered := s.offers(to.all(), o)
	administers := p == Describe && to.receiver.SeesEverything(to.principal) && s.offers(to.account, o)
	if o.Database != "" && s.OpenToIAM(o) {
		switch {
		case offered && (!s.hybrid(o) || s.deliveredVersion(to.all()) < versionHybrid):
			return Decision{refusal: errIllegalCombination()}
		case !offered || !administers && !s.optedInAcross(to, o):
			return Decision{Allowed: true, ByIAM: true}
		}
	}
	if administers || !offered {
		return Decision{Allowed: administers}
	}
	var implicit permSet
	if to.receiver.IsAdministrator(to.principal) && switchReceiverAdmin.Get(to.receiver.env) == "everything" {
		implicit = setOf(All)
	}
	passedOn := s.withGrantsOf(to.receiver, o).decideFor(to.direct, implicit, o, p)
	return s.decideFor(to.direct, 0, o, p).or(s.decideFor(to.account, 0, o, p).and(passedOn))
}

// optedInAcross is documented: the owner opts in the account or the principal, and the receiver opts in those whom it
// passes an account's share on to.
// https://docs.aws.amazon.com/lake-formation/latest/dg/hybrid-access-mode-cross-account-IAM.html
func (s *Service) optedInAcross(to audience, o Object) bool {
	return s.optedInToShare(to.direct, o) || s.optedInToShare(to.account, o) && to.receiver.optedInToShare(to.direct, o)
}

// optedInToShare is documented: across accounts, an opt-in on all tables counts only beside one on their database.
// https://docs.aws.amazon.com/lake-formation/latest/dg/notes-hybrid.html
func (s *Service) optedInToShare(holders []string, o Object) bool {
	return s.optIns.hasAny(holders, s.optInAnchors(o)...) ||
		o.Table != "" && s.optIns.hasAny(holders, allTablesOf(o)) && s.optIns.hasAny(holders, anchorOf(o.database()))
}

// withGrantsOf returns the owner's catalog and tags under a receiver's grants, for decisions on one object.
// The receiver can grant on the owner's filters and on its own.
func (s *Service) withGrantsOf(receiver *Service, o Object) *Service {
	filters := map[string]*cellsFilter{}
	maps.Copy(filters, s.filters[o])
	maps.Copy(filters, receiver.filters[o])
	view := *s
	view.env, view.iam, view.grants = receiver.env, receiver.iam, receiver.grants
	view.filters = map[Object]map[string]*cellsFilter{o: filters}
	return &view
}

// VisibleCells returns the blocks of a table whose columns Glue shows a principal, or nil for all columns.
func (s *Service) VisibleCells(principal string, o Object) []Cells {
	if s.SeesEverything(principal) {
		return nil
	}
	d := s.Decide(principal, o, Select)
	if to, ok := s.audienceOf(principal); ok && (!d.Allowed || to.receiver.SeesEverything(principal)) {
		d = s.decideFor(to.all(), 0, o, Select)
	}
	return d.Cells
}

// or returns what either decision allows.
func (d Decision) or(other Decision) Decision {
	switch {
	case !other.Allowed, d.Allowed && d.Cells == nil:
		return d
	case !d.Allowed, other.Cells == nil:
		return other
	}
	return Decision{Allowed: true, Cells: slices.Concat(d.Cells, other.Cells)}
}

// and returns what both decisions allow. Documented: the filters of an owner and a receiver intersect.
// https://docs.aws.amazon.com/lake-formation/latest/dg/data-filtering-notes.html
func (d Decision) and(other Decision) Decision {
	switch {
	case !d.Allowed || !other.Allowed:
		return Decision{}
	case other.Cells == nil:
		return d
	case d.Cells == nil:
		return other
	}
	var cells []Cells
	for _, a := range d.Cells {
		for _, b := range other.Cells {
			both := Cells{keep(a.Columns, func(c string) bool { return slices.Contains(b.Columns, c) }), a.Rows + b.Rows}
			if a.Rows != "" && b.Rows != "" {
				both.Rows = "(" + a.Rows + ") AND (" + b.Rows + ")"
			}
			if len(both.Columns) > 0 {
				cells = append(cells, both)
			}
		}
	}
	return Decision{Allowed: len(cells) > 0, Cells: cells}
}
