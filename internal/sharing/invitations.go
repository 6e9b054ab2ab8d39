package sharing

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/policy"
	"terraform-provider-lakehouse/internal/ram"
)

// Arrival is what has come of an owner's share in the receiving account.
type Arrival struct {
	access.Offer
	// Waiting are the owner's invitations that concern the database, and are yet to be accepted.
	Waiting []ram.Invitation

	// direct says that the owner has invited every reader itself.
	direct bool
	// lapsed says that one of the owner's invitations has expired or was rejected.
	lapsed bool
	// denied is RAM's refusal to list invitations. Within an organization there are none.
	denied error
}

// Arrival reads invitations afresh, and grants too unless shared is set.
func (s *Service) Arrival(ctx context.Context, link Link, shared bool) (a Arrival, err error) {
	switch err := s.readInvitations(ctx, link, &a); {
	case fault.AccessDenied(err):
		a.denied = err
	case err != nil:
		return a, fmt.Errorf("reading the invitations of account %s: %w", link.Target.Catalog.Account, err)
	}
	if !link.LinkOnly() {
		a.Offer, err = s.access.Received(ctx, link.Target, shared)
	}
	if a.direct && a.Assumed {
		// The caller is shown the tables because it is one of the roles that they are shared with.
		a.Offer = access.Offer{}
	}
	return a, err
}

// readInvitations leaves out those to a role or user who is no reader: accepting one would be all that it needs to read.
func (s *Service) readInvitations(ctx context.Context, link Link, a *Arrival) error {
	invitations, err := s.ram.InvitationsFrom(ctx, link.Target.Catalog.Account)
	uninvited := slices.Clone(link.Readers)
	for _, invitation := range invitations {
		var resources []string
		switch toReader := slices.ContainsFunc(link.Readers, invitation.Invitee.SameIdentity); {
		case err != nil, invitation.Invitee != "" && !toReader:
		case invitation.Lapsed:
			a.lapsed = true
		case invitation.Pending:
			if resources, err = s.ram.Offered(ctx, invitation); concerns(s.scope, resources, link.Target) {
				a.Waiting = append(a.Waiting, invitation)
			}
		case toReader:
			if resources, err = s.ram.Received(ctx, invitation); concerns(s.scope, resources, link.Target) {
				uninvited = slices.DeleteFunc(uninvited, invitation.Invitee.SameIdentity)
			}
		}
	}
	a.direct = len(link.Readers) > 0 && len(uninvited) == 0
	return err
}

// concerns reports whether an invitation's resources, whose ARNs may be patterns, are of a database.
// One that has nothing but catalogs, as a share by LF-tags may, can be of any database in them.
func concerns(scope catalog.Scope, resources []string, database lakeformation.Target) bool {
	tables := tableARN(scope, database)
	catalogs := []string{scope.CatalogARN(catalog.ID{Account: database.Catalog.Account}), scope.CatalogARN(database.Catalog)}
	named := slices.DeleteFunc(slices.Clone(resources), func(arn string) bool { return strings.Contains(arn, ":catalog") })
	if len(named) == 0 {
		return slices.ContainsFunc(resources, func(arn string) bool { return slices.Contains(catalogs, arn) })
	}
	return slices.ContainsFunc(named, func(arn string) bool {
		return policy.Match(arn, scope.DatabaseARN(database.Catalog, database.Database)) || policy.Match(arn, tables) ||
			strings.HasPrefix(arn, strings.TrimSuffix(tables, "*"))
	})
}

// Lacks says what the link asks for and has not arrived, or is nil.
func (a Arrival) Lacks(link Link) error {
	owner := link.Target.Catalog.Account
	var err error
	switch missing := link.missing(a.Offer); {
	case link.LinkOnly(), isEmpty(a.Offer) && a.direct:
		return nil
	case isEmpty(a.Offer) && a.Withheld:
		return fmt.Errorf("account %s shares database %s without the grant option, so it cannot be passed on to readers; "+
			"ask the owner to grant with that option", owner, link.Target.Database)
	case isEmpty(a.Offer):
		err = fmt.Errorf("account %s shares no table of database %s with this account", owner, link.Target.Database)
	case len(missing) > 0:
		err = fault.At(fault.Argument("tables"), fmt.Errorf("account %s does not share these tables of database %s with this account: %s",
			owner, link.Target.Database, lakeformation.List(missing)))
	default:
		return nil
	}
	cure := "Check the names, and that the owner has applied its share in this Region. If it grants straight to the readers, set tables = []."
	if a.lapsed {
		cure += " An invitation from that account has expired or was rejected; the owner's next apply sends a new one."
	}
	if a.denied != nil {
		cure += " An invitation may be waiting, but RAM denied the caller: " + fault.Message(a.denied)
	}
	return fault.WithCure(err, fault.Cure{Text: cure, Needs: fault.NeedsShare})
}

// accept accepts the database's invitations as they come. With patient, it waits until ctx ends for all
// that the link asks for. Otherwise it waits only for an acceptance of its own to take effect.
func (s *Service) accept(ctx context.Context, link Link, patient bool) (a Arrival, err error) {
	start, seen, accepted := time.Now(), false, false
	var offers consistency.Streak[access.Offer]
	err = consistency.Until(ctx, func(ctx context.Context) (done bool, status string, err error) {
		now, err := s.Arrival(ctx, link, false)
		if err != nil {
			return false, "", err
		}
		a, seen = now, true
		for _, invitation := range a.Waiting {
			if err := s.ram.Accept(ctx, invitation); err != nil {
				return false, "", fmt.Errorf("accepting the invitation %s: %w", invitation.ARN, err)
			}
			start, accepted = time.Now(), true
		}
		switch waited := time.Since(start); {
		case len(a.Waiting) > 0:
			return false, "an invitation has been accepted", nil
		case !offers.HoldsStill(a.Offer) && waited < consistency.ListingLag:
			// A share arrives grant by grant.
			return false, "the share is still changing", nil
		case a.Lacks(link) != nil:
			return !patient && (!accepted || waited > consistency.AssociationLag), "the share has not arrived", nil
		default:
			// Glue may show the tables before Lake Formation lists their grants.
			return !a.Assumed || waited > consistency.LakeFormationLag, "the share's grants are not listed", nil
		}
	})
	if lacking := a.Lacks(link); ctx.Err() != nil && seen && lacking != nil {
		return a, fmt.Errorf("stopped waiting: %w", lacking)
	}
	return a, err
}
