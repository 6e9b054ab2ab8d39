package glue

import (
	"slices"
	"strings"

	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/wire"
)

// Owner returns the account that a name belongs to.
func (s *Service) Owner(n Name) string {
	account, _, _ := strings.Cut(lakeformation.CatalogID(s.env.Account, n.Catalog), ":")
	return account
}

// home returns the Data Catalog that holds a name, which then serves this account's caller. For an account that has
// never shared with this one it returns s, which refuses the name.
func (s *Service) home(n Name) *Service {
	if owner := s.peers.Get(s.Owner(n)); owner != nil {
		return owner
	}
	return s
}

func (s *Service) isGuest(caller wire.Caller) bool { return s.iam.Home(caller) != s.iam }

// sharePolicy stands for the resource policy that RAM keeps for a share. Lake Formation decides what it lets through.
var sharePolicy = iam.MustParsePolicy(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":"*","Resource":"*",
	"Action":["glue:Get*","glue:BatchGet*","glue:*Table","glue:*Partition","glue:*PartitionIndex","glue:UpdateDatabase"]}]}`,
	iam.ResourcePolicy)

// policiesFor returns the resource policies that bear on a call about an object, at the object or one of its ancestors.
// Assumed: a share admits nobody for whom IAM alone decides.
func (s *Service) policiesFor(caller wire.Caller, object, at Name) []*iam.Policy {
	policies := []*iam.Policy{s.policy.document}
	at = s.canonical(at)
	if s.isGuest(caller) && s.lf.Shares(caller.ARN, at) && (at != object || !s.lf.Decide(caller.ARN, at, lakeformation.Describe).ByIAM) {
		policies = append(policies, sharePolicy)
	}
	return policies
}

// checkGuestReads refuses another account's write, after its permissions have been checked.
func (s *Service) checkGuestReads(caller wire.Caller, p lakeformation.Permission) error {
	if p != lakeformation.Describe && p != lakeformation.Select && s.isGuest(caller) {
		return wire.Unsupportedf("changing another account's databases and tables")
	}
	return nil
}

// sharedDatabases returns the databases of other accounts' default catalogs that the caller may see.
func (s *Service) sharedDatabases(caller wire.Caller) (all []*Database) {
	for _, owner := range s.peers.Others() {
		all = slices.Concat(all, owner.root.databases.where(func(d *Database) bool {
			return owner.visible(caller, "GetDatabases", d.FullName())
		}))
	}
	return all
}

func (l *link) name() Name {
	return Name{Catalog: l.CatalogID, Database: l.DatabaseName, Table: l.Name}
}

// linkedNamespace returns the namespace that a link points to, if the caller may see it.
func (s *Service) linkedNamespace(caller wire.Caller, d *Database) *Database {
	if d.TargetDatabase == nil {
		return nil
	}
	owner := s.home(d.TargetDatabase.name())
	target := owner.Database(d.TargetDatabase.name())
	if target == nil || target.FederatedDatabase == nil || !owner.visible(caller, "GetDatabase", target.FullName()) {
		return nil
	}
	return target
}
