package lakeformation

import (
	"cmp"
	"strings"

	"lakehouse-sandbox/internal/wire"
)

// errIllegalCombination is documented, in https://docs.aws.amazon.com/lake-formation/latest/dg/troubleshooting.html
// as are the other texts here that have no mark.
func errIllegalCombination() error {
	return denied("Insufficient Lake Formation permissions: Illegal combination")
}

// errVersion has the sandbox's own wording.
func errVersion(what string, version int) error {
	return invalid("Invalid cross account grant request. Sharing %s needs %s %d or higher.", what, versionParameter, version)
}

// checkShareable holds the rules for a grant to another account.
// https://docs.aws.amazon.com/lake-formation/latest/dg/cross-account-prereqs.html
func (s *Service) checkShareable(caller wire.Caller, ch change) error {
	switch {
	case ch.rights.held.has(GrantWithTagExpression):
		return invalid("Granting permission MANAGE_TAG_POLICY is not supported cross account") // observed
	case ch.rights.held.has(SuperUser):
		// https://docs.aws.amazon.com/lake-formation/latest/dg/s3-tables-grant-permissions.html
		return invalid("Permissions modification is invalid. SUPER_USER cannot be granted to an external account.")
	}
	return cmp.Or(s.checkReceiver(caller, ch.principal), s.checkVersion(ch), s.checkSharedObject(ch.target))
}

func (s *Service) checkReceiver(caller wire.Caller, principal string) error {
	if organizationPattern.MatchString(principal) {
		if s.iam.Authorize(caller, "organizations:DescribeOrganization", "*") != nil {
			return denied("Access denied to retrieve AWS Organization information")
		}
		if !s.ram.InOrganization(principal) {
			return invalid("Organization %s not found", strings.Split(principal, "/")[1]) // the code is assumed
		}
	}
	// Assumed: another account's role must exist, as one of this account must.
	if receiver := s.peers.Get(accountOf(principal)); receiver != nil && s.foreignIdentity(principal) {
		return receiver.checkPrincipal(principal)
	}
	return nil
}

// checkVersion follows https://docs.aws.amazon.com/lake-formation/latest/dg/optimize-ram.html.
func (s *Service) checkVersion(ch change) error {
	version, receiver := s.settings.version(), s.peers.Get(accountOf(ch.principal))
	switch {
	case ch.target.federated() && version < versionFederated:
		return errVersion("an object of a federated catalog", versionFederated)
	case version >= versionRolesAndTags:
		return nil
	case s.foreignIdentity(ch.principal):
		return errVersion("with an IAM principal", versionRolesAndTags)
	case ch.target.kind != kindPolicy:
		return nil
	case organizationPattern.MatchString(ch.principal):
		return errVersion("by LF-Tags with an organization", versionRolesAndTags)
	case receiver != nil && receiver.settings.version() >= versionRolesAndTags:
		return invalid("Invalid cross account grant request. Consumer account has opt-in to cross account version: v3. " +
			"Please update CrossAccountVersion in DataLakeSetting to minimal version v3")
	}
	return nil
}

// checkSharedObject leaves the tables behind a wildcard or a tag to be checked when they are read.
func (s *Service) checkSharedObject(t target) error {
	if t.Database == "" {
		return nil
	}
	named := t.kind != kindAllTables
	switch {
	case !t.federated() && s.directory.UsesManagedKey():
		// The wording is the sandbox's. Observed: the catalog's key does not cover S3 Tables.
		return invalid("A Data Catalog that is encrypted with the AWS managed key cannot be shared with another account.")
	case named && s.hybrid(t.Object) && s.settings.version() < versionHybrid:
		return errVersion("in hybrid access mode", versionHybrid)
	case named && s.OpenToIAM(t.Object) && !s.hybrid(t.Object) && switchIllegalCombination.Get(s.env) == "grant":
		return errIllegalCombination()
	}
	return nil
}

// hybrid reports whether an object's location is registered in hybrid mode. Assumed: a database counts if one of its
// tables does.
func (s *Service) hybrid(o Object) bool {
	entry, _ := s.directory.Entry(o)
	if r, _ := s.Registration(entry.Location); r.HybridAccessEnabled {
		return true
	}
	if o.Table == "" {
		for table := range s.directory.Children(o) {
			if s.hybrid(table) {
				return true
			}
		}
	}
	return false
}
