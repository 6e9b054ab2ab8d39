package lakeformation

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lakehouse-sandbox/internal/ram"
	"lakehouse-sandbox/internal/wire"
)

// The first CROSS_ACCOUNT_VERSION that has each feature (documented).
// https://docs.aws.amazon.com/lake-formation/latest/dg/optimize-ram.html
const (
	versionReusedShares = 2
	versionRolesAndTags = 3
	versionFederated    = 4
	versionHybrid       = 4
	versionWildcards    = 5
)

const versionParameter = "CROSS_ACCOUNT_VERSION"

func (s *Settings) version() int {
	v, _ := strconv.Atoi(s.Parameters[versionParameter]) // checked by putSettings
	return v
}

// delivery is how a principal of another account gets its grants on one anchor.
type delivery struct {
	// share is nil for what RAM does not carry.
	share   *ram.Share
	version int
}

// shareKind is one of the five shares that a receiver can have.
type shareKind uint8

const (
	shareNothing shareKind = iota
	shareDatabases
	shareTables
	shareAllTables
	shareTaggedDatabases
	shareTaggedTables
)

// shareKey names a share that later grants join.
type shareKey struct {
	principal string
	kind      shareKind
}

// ramPrincipal is the principal that RAM knows a grantee as.
func ramPrincipal(grantee string) string { return strings.TrimSuffix(grantee, allPrincipalsSuffix) }

func accountOf(grantee string) string { return ram.AccountOf(ramPrincipal(grantee)) }

// useName stands in RAM for a principal's grants on an anchor.
func useName(principal string, a anchor) string { return principal + " " + target{anchor: a}.String() }

// shareKindOf is observed in that a grant on an LF-tag makes no share, and assumes that a table bucket's catalog goes
// with the databases.
func (s *Service) shareKindOf(a anchor) shareKind {
	switch {
	case a.kind == kindPolicy && s.settings.version() < versionRolesAndTags:
		return shareNothing
	case a.kind == kindPolicy && a.name == policyDatabase:
		return shareTaggedDatabases
	case a.kind == kindPolicy:
		return shareTaggedTables
	case a.kind == kindAllTables:
		return shareAllTables
	case a.Table != "":
		return shareTables
	case a.Database != "" || a.federated():
		return shareDatabases
	}
	return shareNothing
}

// sharedARNs returns the resources that a share needs for an anchor: the object and all that holds it. The patterns for
// tags and for version 5 are assumed.
func (s *Service) sharedARNs(a anchor, k shareKind) []string {
	o := a.Object
	if k == shareAllTables || k == shareTaggedTables {
		o.Table = "*"
	}
	if a.kind == kindPolicy || s.settings.version() >= versionWildcards {
		o = Object{Catalog: s.account, Database: "*"}
		if k != shareDatabases && k != shareTaggedDatabases {
			o.Table = "*"
		}
	}
	arns := []string{s.directory.ARN(Object{Catalog: s.account})}
	for ok := true; ok; o, ok = o.Parent() {
		arns = append(arns, s.directory.ARN(o))
	}
	slices.Sort(arns)
	return slices.Compact(arns)
}

// checksSharing reports whether AWS's rules for sharing apply to a grantee.
func (s *Service) checksSharing(grantee string) bool {
	return s.peers.Get(accountOf(grantee)) != nil || switchUnusedAccounts.Get(s.env) == "checked"
}

// share delivers a grant on one of the account's resources, if it is to another account.
func (s *Service) share(caller wire.Caller, ch change) error {
	if !s.external(ch.principal) {
		return nil
	}
	if s.grants.deliveries[ch.principal] == nil {
		s.grants.deliveries[ch.principal] = map[anchor]delivery{}
	}
	err := s.checkShareable(caller, ch)
	if err == nil {
		err = s.deliver(caller, ch.principal, ch.target.anchor)
	}
	if !s.checksSharing(ch.principal) {
		return nil
	}
	return err
}

// deliver is observed in that a grant joins a share whose invitation has expired or was rejected, and sends no other.
func (s *Service) deliver(caller wire.Caller, principal string, a anchor) (err error) {
	d := s.grants.deliveries[principal][a]
	d.version = max(d.version, s.settings.version())
	if k := s.shareKindOf(a); k != shareNothing {
		key := shareKey{ramPrincipal(principal), k}
		if !d.share.Active() && s.settings.version() >= versionReusedShares {
			d.share = s.shares[key]
		}
		if d.share.Active() {
			err = d.share.Authorize(caller, "AssociateResourceShare")
		} else {
			d.share, err = s.newShare(caller, key)
		}
		if err != nil {
			return err
		}
		d.share.Use(useName(principal, a), s.sharedARNs(a, k))
	}
	s.grants.deliveries[principal][a] = d
	return nil
}

// newShare gives observed names.
func (s *Service) newShare(caller wire.Caller, key shareKey) (*ram.Share, error) {
	version, suffix := s.settings.version(), rand.Text()[:10]
	if version < versionReusedShares {
		return s.ram.Create(caller, "LakeFormation-"+suffix, key.principal)
	}
	share, err := s.ram.Create(caller, fmt.Sprintf("LakeFormation-V%d-%s", version, suffix), key.principal)
	s.shares[key] = share
	return share, err
}

// checkUnshare asks IAM for what a revoke may do in RAM. Documented: the grantor needs these actions.
func (s *Service) checkUnshare(caller wire.Caller, ch change) error {
	switch share := s.grants.deliveries[ch.principal][ch.target.anchor].share; {
	case !share.Active() || !s.checksSharing(ch.principal):
		return nil
	case share.Uses() == 1:
		return share.Authorize(caller, "DeleteResourceShare")
	default:
		return share.Authorize(caller, "DisassociateResourceShare")
	}
}

// unshare takes an anchor out of its share once the principal has no grant left on it. Documented: only a revoke does
// that, so dropping a shared object orphans the share.
// https://docs.aws.amazon.com/lake-formation/latest/dg/cross-account-notes.html
func (s *Service) unshare(principal string, a anchor) {
	if len(s.grants.of(principal, a)) > 0 {
		return
	}
	if share := s.grants.deliveries[principal][a].share; share.Active() {
		share.Release(useName(principal, a))
	}
	delete(s.grants.deliveries[principal], a)
}

// delivered reports whether a principal's grants on an anchor have reached it. Those of this account always have.
func (s *Service) delivered(principal string, a anchor) bool {
	deliveries, external := s.grants.deliveries[principal]
	if !external {
		return true
	}
	switch d, ok := deliveries[a]; {
	case !ok:
		return false
	case d.share != nil:
		return d.share.Delivers(useName(principal, a), ramPrincipal(principal))
	case a.kind == kindPolicy:
		return s.directory.AdmitsByTags(accountOf(principal))
	}
	return true
}

type rowDetails struct{ ResourceShare []string }

// detailsOf names a grant's share. Assumed: it still does after the share is deleted in RAM.
func (s *Service) detailsOf(g *grant) *rowDetails {
	if owner := s.peers.Get(g.target.account()); owner != nil {
		if share := owner.grants.deliveries[g.principal][g.target.anchor].share; share != nil {
			return &rowDetails{[]string{share.ARN}}
		}
	}
	return nil
}
