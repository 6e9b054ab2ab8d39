package lakeformation

import (
	"slices"
	"strings"

	"lakehouse-sandbox/internal/wire"
)

// revoke takes all that is asked or nothing. It works for a principal that has
// been deleted and on a resource that is no longer shared (assumed).
func (s *Service) revoke(caller wire.Caller, ch change) error {
	independent := switchRevokeGrantOption.Get(s.env) == "independent"
	if !independent && ch.rights.grantable&^ch.rights.held != 0 {
		return invalid("Permissions with grant option must be a subset of permissions.")
	}
	grants := s.columnGrants(ch)
	if len(ch.target.columns) == 0 {
		grants = nil
		if g := s.grants.find(ch.principal, ch.target, ch.condition); g != nil {
			grants = []*grant{g}
		}
	}
	if len(grants) == 0 {
		// hashicorp/aws's tests deregister a location before they revoke on it, and take only "No permissions revoked".
		if err := s.checkExists(ch.target); err != nil && ch.target.kind != kindLocation {
			return err
		}
		if err := s.checkPrincipal(ch.principal); err != nil {
			return err
		}
	}
	if err := s.checkGrantor(caller, ch); err != nil {
		return err
	}
	if err := s.checkHeld(ch, grants); err != nil {
		return err
	}
	if err := s.checkUnshare(caller, ch); err != nil {
		return err
	}
	taken := ch.rights
	if !independent {
		taken.grantable |= taken.held
	}
	for _, g := range grants {
		s.take(caller, g, ch.target.columns, taken)
	}
	s.unshare(ch.principal, ch.target.anchor)
	return nil
}

// checkHeld gives observed texts, the doubled words among them.
// https://github.com/hashicorp/terraform-provider-aws/issues/35160
func (s *Service) checkHeld(ch change, grants []*grant) error {
	var held rights
	if len(ch.target.columns) > 0 {
		held = rights{selectOnly, selectOnly}
		for _, column := range ch.target.columns {
			var on rights
			for _, g := range grants {
				if slices.Contains(g.target.columns, column) {
					on = on.plus(g.explicit)
				}
			}
			held = rights{held.held & on.held, held.grantable & on.grantable}
		}
	} else if len(grants) > 0 {
		held = grants[0].explicit
	}
	if ch.target.partial() && switchDescribeWithColumns.Get(s.env) == "sticky" &&
		s.directRights([]string{ch.principal}, ch.target.anchor).held.has(Describe) {
		held = rights{}
	}
	missing := ch.rights.minus(held)
	switch {
	case missing.empty():
		return nil
	case ch.target.kind == kindTag && (len(s.grants.of(ch.principal, ch.target.anchor)) > 0 || s.IsAdministrator(ch.principal)):
		return invalid("No permissions revoked. Revoking Tag permissions on Tags that grantee does not have permissions on")
	case held.empty():
		return invalid("No permissions revoked. Grantee has no permissions and no grantable permissions.")
	}
	var names []string
	for _, p := range (missing.held | missing.grantable).list() {
		names = append(names, string(p))
	}
	return invalid("No permissions revoked. Grantee does not does not have:[%s]", strings.Join(names, ", "))
}

// take removes rights from a grant, or from some of its columns.
func (s *Service) take(caller wire.Caller, g *grant, columns []string, taken rights) {
	if len(columns) == 0 {
		g.explicit, g.updated, g.updatedBy = g.explicit.minus(taken), s.env.Timestamp(), caller.ARN
		if g.rights().empty() {
			s.grants.remove(g)
		}
		return
	}
	hit := keep(g.target.columns, func(c string) bool { return slices.Contains(columns, c) })
	if len(hit) == 0 {
		return
	}
	s.grants.remove(g)
	rest := keep(g.target.columns, func(c string) bool { return !slices.Contains(columns, c) })
	for _, part := range []change{
		{g.principal, g.condition, target{anchor: g.target.anchor, columns: rest}, g.explicit},
		{g.principal, g.condition, target{anchor: g.target.anchor, columns: hit}, g.explicit.minus(taken)},
	} {
		if len(part.target.columns) > 0 && !part.rights.empty() {
			s.put(caller, part)
		}
	}
}
