package lakeformation

import (
	"slices"

	"lakehouse-sandbox/internal/wire"
)

// Documented limits.
const (
	maxBatchEntries         = 20
	maxPoliciesPerPrincipal = 50
	maxFiltersPerPrincipal  = 100
	maxInlineExpression     = 900
)

// permissionsEntry is the body of a grant or revoke, alone or in a batch.
type permissionsEntry struct {
	ID                         string       `json:"Id,omitempty"`
	Principal                  *Principal   `json:",omitempty"`
	Resource                   *resource    `json:",omitempty"`
	Permissions                []Permission `json:",omitempty"`
	PermissionsWithGrantOption []Permission `json:",omitempty"`
	Condition                  *condition   `json:",omitempty"`
}

// change is a permissionsEntry that has been parsed.
type change struct {
	principal, condition string
	target               target
	rights               rights
}

type changeFunc func(wire.Caller, change) error

func errModification() error { return invalid("Permissions modification is invalid.") } // observed

func (s *Service) parseChange(e permissionsEntry) (change, error) {
	ch := change{principal: e.Principal.id(), condition: e.Condition.text()}
	var err error
	if ch.rights.held, err = parsePermissions(e.Permissions); err != nil {
		return ch, err
	}
	if ch.rights.grantable, err = parsePermissions(e.PermissionsWithGrantOption); err != nil {
		return ch, err
	}
	if ch.principal == "" {
		return ch, errPrincipal("null")
	}
	if ch.target, err = s.parseResource(e.Resource); err != nil {
		return ch, err
	}
	if ch.rights.empty() || ch.rights.only(ch.target.fits()) != ch.rights {
		return ch, errModification()
	}
	return ch, nil
}

// pause lets other requests in for as long as a write takes.
func (s *Service) pause() {
	if d := switchWriteDuration.Get(s.env); d > 0 {
		s.env.Sleep(d)
	}
}

// applyAll applies each change by itself, and returns the error of each.
// Changes that already have an error are skipped.
func (s *Service) applyAll(caller wire.Caller, changes []change, errs []error, apply changeFunc) {
	for i, ch := range changes {
		if errs[i] == nil && s.external(ch.principal) {
			s.peers.Meet(accountOf(ch.principal))
		}
	}
	mine := map[anchor]bool{}
	for i, ch := range changes {
		if errs[i] != nil {
			continue
		}
		s.writes++
		every := switchConflictEvery.Get(s.env)
		if a := ch.target.anchor; s.writing[a] && !mine[a] || every > 0 && s.writes%every == 0 {
			errs[i] = errConflict(ch.target)
		} else {
			s.writing[a], mine[a] = true, true
		}
	}
	s.pause()
	for a := range mine {
		delete(s.writing, a)
	}
	for i, ch := range changes {
		if errs[i] == nil {
			errs[i] = apply(caller, ch)
		}
	}
}

type singleRequest struct {
	inCatalog
	permissionsEntry
}

func (s *Service) single(apply changeFunc) wire.Handler[singleRequest, wire.Empty] {
	return func(c *wire.Call, in *singleRequest) (*wire.Empty, error) {
		ch, err := s.parseChange(in.permissionsEntry)
		errs := []error{err}
		s.applyAll(c.Caller, []change{ch}, errs, apply)
		return nil, errs[0]
	}
}

type batchRequest struct {
	inCatalog
	Entries []permissionsEntry
}

type batchFailure struct {
	RequestEntry permissionsEntry
	Error        errorDetail
}

type batchReply struct{ Failures []batchFailure }

// batch is observed: it succeeds with Failures, and applies the other entries.
func (s *Service) batch(apply changeFunc) wire.Handler[batchRequest, batchReply] {
	return func(c *wire.Call, in *batchRequest) (*batchReply, error) {
		if len(in.Entries) == 0 || len(in.Entries) > maxBatchEntries {
			return nil, invalid("The number of entries must be between 1 and %d.", maxBatchEntries)
		}
		ids := map[string]bool{}
		changes, errs := make([]change, len(in.Entries)), make([]error, len(in.Entries))
		for i, e := range in.Entries {
			if e.ID == "" || ids[e.ID] {
				return nil, invalid("Each entry must have a unique Id.")
			}
			ids[e.ID] = true
			changes[i], errs[i] = s.parseChange(e)
		}
		s.applyAll(c.Caller, changes, errs, apply)
		reply := &batchReply{Failures: []batchFailure{}}
		for i, err := range errs {
			if err != nil {
				reply.Failures = append(reply.Failures, batchFailure{in.Entries[i], detailOf(err)})
			}
		}
		return reply, nil
	}
}

// checkGrantor is documented: administrators may grant and revoke anything,
// and others what they hold with the grant option.
func (s *Service) checkGrantor(caller wire.Caller, ch change) error {
	if !s.IsAdministrator(caller.ARN) && (ch.rights.held|ch.rights.grantable)&^s.grantable(caller.ARN, ch.target) != 0 {
		return errHidden()
	}
	if ch.target.federated() && ch.target.account() == s.account {
		return s.directory.CheckGrantor(caller, ch.target.Object)
	}
	return nil
}

// grantable returns what a principal who is no administrator may grant on a target.
func (s *Service) grantable(principal string, t target) permSet {
	if owner := s.peers.Get(t.account()); owner != nil && owner != s {
		return owner.withGrantsOf(s, t.Object).grantableBy(s.holders(principal, false), t)
	}
	return s.grantableBy(s.holders(principal, false), t)
}

func (s *Service) grantableBy(holders []string, t target) permSet {
	var options permSet
	switch t.kind {
	case kindObject:
		options = s.rightsOn(holders, t.Object).grantable
		for _, g := range s.live(holders, t.anchor) {
			if len(t.columns) > 0 && !slices.ContainsFunc(t.columns, func(c string) bool { return !selects(g.target.columns, g.target.excluded, c) }) {
				options |= g.rights().grantable
			}
		}
	case kindFilter:
		options = s.rightsOn(holders, t.Object).grantable | s.directRights(holders, t.anchor).grantable
	case kindLocation:
		options = s.locationRights(holders, t.name).grantable
	case kindTag:
		options = s.tagRights(holders, t.name, t.values).grantable
	case kindPolicy:
		if s.mayGrantWith(holders, t) {
			options = t.fits()
		}
	default:
		options = s.directRights(holders, t.anchor).grantable
	}
	if options.has(All) {
		options |= t.fits() &^ setOf(SuperUser)
	}
	return options
}

func (s *Service) mayGrantWith(holders []string, t target) bool {
	if t.expressionName != "" {
		return s.directRights(holders, s.expressionAnchor(t.expressionName)).held.implied(expressionPerms).has(GrantWithTagExpression)
	}
	return !slices.ContainsFunc(t.expression, func(p tagPair) bool {
		return !s.tagRights(holders, p.TagKey, p.TagValues).held.has(GrantWithTagExpression)
	})
}

// grant is idempotent (observed).
func (s *Service) grant(caller wire.Caller, ch change) error {
	if ch.rights.grantable&^ch.rights.held != 0 {
		return invalid("Permissions with grant option must be a subset of permissions.")
	}
	if err := s.checkPrincipal(ch.principal); err != nil {
		return err
	}
	// Observed: a wildcard grant under a resource link succeeds.
	if err := s.checkExists(ch.target); err != nil {
		return err
	}
	if err := s.checkGrantor(caller, ch); err != nil {
		return err
	}
	if err := s.checkGrantRules(ch); err != nil {
		return err
	}
	var err error
	if ch.target.account() == s.account {
		err = s.share(caller, ch)
	} else {
		err = s.checkPassOn(ch)
	}
	if err != nil {
		return err
	}
	if len(ch.target.columns) > 0 && switchColumnGrants.Get(s.env) == "merged" {
		s.grantColumns(caller, ch)
		return nil
	}
	s.put(caller, ch)
	return nil
}

func (s *Service) put(caller wire.Caller, ch change) {
	g := s.grants.ensure(ch.principal, ch.target, ch.condition)
	if s.outlived(g) {
		g.explicit = rights{}
	}
	g.explicit, g.holderID = g.explicit.plus(ch.rights), s.iam.PrincipalID(ch.principal)
	g.updated, g.updatedBy = s.env.Timestamp(), caller.ARN
}

// checkGrantRules holds the documented rules on what may go with what.
// https://docs.aws.amazon.com/lake-formation/latest/dg/lf-permissions-reference.html
func (s *Service) checkGrantRules(ch change) error {
	t := ch.target
	switch {
	case ch.principal == IAMAllowedPrincipals && (t.kind != kindObject || t.partial() || ch.rights.grantable != 0):
		return invalid("Permissions modification is invalid. %s can be granted only on a catalog, a database or a named table, without the grant option.", IAMAllowedPrincipals)
	case ch.rights.grantable != 0 && len(t.excluded) > 0:
		// https://docs.aws.amazon.com/lake-formation/latest/dg/data-filtering-notes.html
		return invalid("Permissions modification is invalid. The grant option needs a list of included columns.")
	case t.kind == kindObject && t.Database != "" && t.Table == "" && ch.rights.held&setOf(All, Drop) != 0 && s.external(ch.principal):
		// https://docs.aws.amazon.com/lake-formation/latest/dg/cross-account-notes.html
		return invalid("Permissions modification is invalid. DROP and ALL on a database cannot be granted to an external account.")
	case ch.rights.grantable.has(SuperUser) && !switchSuperUserGrantable.Get(s.env):
		return errModification()
	case t.Table != "" && (t.kind == kindFilter || t.partial()):
		if entry, _ := s.entry(t.Object); entry.MaterializedView {
			return invalid("Row and column filters are not supported on materialized views.")
		}
	case t.kind == kindObject && t.Database != "":
		if entry, _ := s.directory.Entry(t.Object); entry.Link && ch.rights.held&^setOf(All, Describe, Drop) != 0 {
			return errModification()
		}
	}

	mine := s.grants.of(ch.principal, t.anchor)
	isNew := s.grants.find(ch.principal, t, ch.condition) == nil
	switch {
	case t.kind == kindPolicy && isNew && len(mine) >= maxPoliciesPerPrincipal:
		return overLimit("A principal can hold at most %d LF-Tag policies for each resource type.", maxPoliciesPerPrincipal)
	case t.kind == kindFilter && isNew && s.filtersHeld(ch.principal, t.Object) >= maxFiltersPerPrincipal:
		return overLimit("A principal can hold at most %d data filters on a table.", maxFiltersPerPrincipal)
	}

	// SELECT on some columns excludes the permissions that reach the whole table.
	// Observed, against the guide: DESCRIBE can stand beside it.
	// https://github.com/hashicorp/terraform-provider-aws/issues/39082
	excludes := setOf(All, Alter, Drop, Delete, Insert)
	if switchDescribeWithColumns.Get(s.env) == "refused" {
		excludes |= describeOnly
	}
	for _, g := range mine {
		if t.partial() && g.rights().held&excludes != 0 || g.target.partial() && ch.rights.held&excludes != 0 {
			return errModification()
		}
	}
	return nil
}

func (s *Service) filtersHeld(principal string, table Object) int {
	n := 0
	for name := range s.filters[table] {
		n += len(s.grants.of(principal, anchor{kindFilter, table, name}))
	}
	return n
}

// columnGrants returns the principal's grants on lists of columns of the change's table.
func (s *Service) columnGrants(ch change) []*grant {
	return keep(s.grants.of(ch.principal, ch.target.anchor), func(g *grant) bool {
		return len(g.target.columns) > 0 && g.condition == ch.condition
	})
}

// grantColumns is assumed: lists of columns with the same rights become one row.
func (s *Service) grantColumns(caller wire.Caller, ch change) {
	held := map[string]rights{}
	for _, g := range append(s.columnGrants(ch), &grant{target: ch.target, explicit: ch.rights}) {
		for _, column := range g.target.columns {
			held[column] = held[column].plus(g.explicit)
		}
		if g.seq != 0 {
			s.grants.remove(g)
		}
	}
	for _, r := range []rights{{selectOnly, 0}, {selectOnly, selectOnly}, {0, selectOnly}} {
		var columns []string
		for column := range held {
			if held[column] == r {
				columns = append(columns, column)
			}
		}
		if len(columns) > 0 {
			s.put(caller, change{ch.principal, ch.condition, target{anchor: ch.target.anchor, columns: lowerSet(columns)}, r})
		}
	}
}
