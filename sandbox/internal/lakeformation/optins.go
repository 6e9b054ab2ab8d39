package lakeformation

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"lakehouse-sandbox/internal/wire"
)

type optInKey struct{ principal, condition string }

type optIn struct {
	optInKey
	seq       uint64
	anchor    anchor
	updated   wire.Time
	updatedBy string
}

type optInStore struct {
	seq      uint64
	ordered  ledger[optIn]
	byAnchor map[anchor]map[optInKey]*optIn
}

func (st *optInStore) add(a anchor, key optInKey, by string, at wire.Time) {
	if st.byAnchor[a] == nil {
		st.byAnchor[a] = map[optInKey]*optIn{}
	}
	st.seq++
	o := &optIn{key, st.seq, a, at, by}
	st.byAnchor[a][key] = o
	st.ordered.add(o.seq, o)
}

func (st *optInStore) remove(o *optIn) {
	st.ordered.remove(o.seq)
	if delete(st.byAnchor[o.anchor], o.optInKey); len(st.byAnchor[o.anchor]) == 0 {
		delete(st.byAnchor, o.anchor)
	}
}

func (st *optInStore) clear(a anchor) {
	for _, o := range st.byAnchor[a] {
		st.remove(o)
	}
}

// optedIn is observed in that a table's opt-in leaves its database on IAM, and
// by default assumes the reverse too.
func (s *Service) optedIn(principal string, o Object) bool {
	// Documented: https://docs.aws.amazon.com/lake-formation/latest/dg/abac-considerations.html
	if s.iam.HasTag(principal, "AmazonDataZoneProject") {
		return true
	}
	if len(s.optIns.byAnchor) == 0 {
		return false
	}
	anchors := s.optInAnchors(o)
	if o.Table != "" {
		anchors = append(anchors, allTablesOf(o))
	}
	return s.optIns.hasAny(s.holders(principal, false), anchors...)
}

// optInAnchors lists the objects whose opt-ins cover an object.
func (s *Service) optInAnchors(o Object) []anchor {
	anchors := []anchor{anchorOf(o)}
	if switchOptInScope.Get(s.env) == "cascade" {
		for parent, ok := o.Parent(); ok; parent, ok = parent.Parent() {
			anchors = append(anchors, anchorOf(parent))
		}
	}
	return anchors
}

func (st *optInStore) hasAny(holders []string, anchors ...anchor) bool {
	for _, holder := range holders {
		for _, a := range anchors {
			if st.byAnchor[a][optInKey{principal: holder}] != nil {
				return true
			}
		}
	}
	return false
}

type optInRequest struct {
	Principal *Principal
	Resource  *resource
	Condition *condition
}

// parseOptInTarget is documented: only catalogs, databases and tables take opt-ins.
// https://docs.aws.amazon.com/lake-formation/latest/dg/notes-hybrid.html
func (s *Service) parseOptInTarget(r *resource) (target, error) {
	t, err := s.parseResource(r)
	if err == nil && (t.kind != kindObject && t.kind != kindAllTables || r.TableWithColumns != nil) {
		err = invalid("Opt-ins are supported only on catalogs, databases and tables.")
	}
	return t, err
}

// changeOptIn runs the checks that creating and deleting share, then the change.
func (s *Service) changeOptIn(c *wire.Call, in *optInRequest, apply changeFunc) error {
	t, err := s.parseOptInTarget(in.Resource)
	switch {
	case err != nil:
		return err
	case !s.IsAdministrator(c.Caller.ARN):
		return errNotAdministrator("change opt-ins")
	}
	errs := []error{nil}
	s.applyAll(c.Caller, []change{{principal: in.Principal.id(), condition: in.Condition.text(), target: t}}, errs, apply)
	return errs[0]
}

func (s *Service) createOptIn(c *wire.Call, in *optInRequest) (*wire.Empty, error) {
	return nil, s.changeOptIn(c, in, func(caller wire.Caller, ch change) error {
		if ch.principal == IAMAllowedPrincipals {
			return errPrincipal(ch.principal)
		}
		if err := cmp.Or(s.checkPrincipal(ch.principal), s.checkExists(ch.target)); err != nil {
			return err
		}
		key := optInKey{ch.principal, ch.condition}
		switch {
		case ch.target.federated() && !switchHybridS3Tables.Get(s.env):
			return invalid("Hybrid access mode is not supported for S3 Tables.")
		case s.optIns.byAnchor[ch.target.anchor][key] == nil:
			s.optIns.add(ch.target.anchor, key, caller.ARN, s.env.Timestamp())
		case switchOptInRepeat.Get(s.env) != "success":
			// Assumed: the model has no AlreadyExists error, and AWS's own script reads this one as a duplicate.
			return invalid("The opt-in is invalid for this principal and resource.")
		}
		return nil
	})
}

func (s *Service) deleteOptIn(c *wire.Call, in *optInRequest) (*wire.Empty, error) {
	return nil, s.changeOptIn(c, in, func(_ wire.Caller, ch change) error {
		if o := s.optIns.byAnchor[ch.target.anchor][optInKey{ch.principal, ch.condition}]; o != nil {
			s.optIns.remove(o)
			return nil
		}
		if err := s.checkExists(ch.target); err != nil {
			return err
		}
		switch switchOptInRepeat.Get(s.env) {
		case "invalid_input":
			return invalid("The opt-in is invalid for this principal and resource.")
		case "not_found":
			return notFound("Entity not found")
		}
		return nil
	})
}

type listOptInsRequest struct {
	paging
	Principal *Principal
	Resource  *resource
}

type optInInfo struct {
	Resource      *resource
	Principal     Principal
	Condition     *condition `json:",omitempty"`
	LastModified  wire.Time
	LastUpdatedBy string
}

type listOptInsReply struct {
	LakeFormationOptInsInfoList []optInInfo
	NextToken                   string `json:",omitempty"`
}

func (s *Service) listOptIns(c *wire.Call, in *listOptInsRequest) (*listOptInsReply, error) {
	principal := in.Principal.id()
	switch {
	case !s.SeesEverything(c.Caller.ARN):
		return nil, errNotAdministrator("list opt-ins")
	case s.foreignIdentity(principal):
		// The code is observed: https://github.com/hashicorp/terraform-provider-aws/issues/49106
		return nil, invalid("Cross account principals are not supported as a filter.")
	case identityCenterKind(principal) != "":
		return nil, invalid("AccountId cannot be null or empty") // assumed, as for ListPermissions
	}
	source := &s.optIns.ordered
	if in.Resource.members() > 0 {
		t, err := s.parseOptInTarget(in.Resource)
		if err != nil {
			return nil, err
		}
		if err := s.checkExists(t); err != nil {
			return nil, err
		}
		source = &ledger[optIn]{}
		for _, o := range slices.SortedFunc(maps.Values(s.optIns.byAnchor[t.anchor]), func(a, b *optIn) int { return cmp.Compare(a.seq, b.seq) }) {
			source.add(o.seq, o)
		}
	}
	items, next, err := pageFrom(c, in.paging, func(start uint64) iter.Seq2[uint64, optInInfo] {
		return func(yield func(uint64, optInInfo) bool) {
			for o := range source.from(start) {
				if principal != "" && o.principal != principal {
					continue
				}
				if !yield(o.seq, optInInfo{target{anchor: o.anchor}.resource(), Principal{o.principal}, conditionOf(o.condition), o.updated, o.updatedBy}) {
					return
				}
			}
		}
	})
	return &listOptInsReply{items, next}, err
}

func (s *Service) optInNames() (names []string) {
	for o := range s.optIns.ordered.from(0) {
		name := o.principal + " " + target{anchor: o.anchor}.String()
		if o.condition != "" {
			name += " when " + o.condition
		}
		names = append(names, name)
	}
	return names
}
