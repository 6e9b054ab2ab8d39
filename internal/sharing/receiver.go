package sharing

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// Received is how a Link stands.
type Received struct {
	Holdings
	Status Status
	// Lacks says what the link asks for and the owner does not share, or is nil.
	Lacks error
	// NotOptedIn is AWS's refusal to opt the readers in, or nil.
	NotOptedIn error
}

// ErrNotALink means that a database is no resource link to another account in this Region.
var ErrNotALink = errors.New("it is no resource link to another account's database in this Region")

// FindLink reads where a resource link leads. Its error may be fault.ErrNotFound or ErrNotALink.
func (s *Service) FindLink(ctx context.Context, name string) (Link, error) {
	found, err := s.glue.Database(ctx, s.scope.Default(), name)
	if err != nil {
		return Link{}, err
	}
	if link, ok := s.linkOf(found); ok {
		return link, nil
	}
	return Link{}, fmt.Errorf("database %s: %w", name, ErrNotALink)
}

func (s *Service) linkOf(database *gluetypes.Database) (Link, bool) {
	target, ok := glue.LinkedDatabase(s.scope, database)
	link := Link{Name: aws.ToString(database.Name), Target: lakeformation.DatabaseTarget(target.Catalog, target.Database)}
	return link, ok && target.Catalog.Account != s.scope.Account
}

// CheckLinkGrant refuses permissions that do not fit a target which is a resource link:
// https://docs.aws.amazon.com/lake-formation/latest/dg/lf-permissions-reference.html. It reads only if they might not.
func (s *Service) CheckLinkGrant(ctx context.Context, target lakeformation.Target, permissions lakeformation.Permissions) error {
	misfits := permissions.Intersect(lakeformation.Permissions{lakeformation.Alter, lakeformation.CreateTable})
	if target.Kind != lakeformation.KindDatabase || target.Catalog != s.scope.Default() || len(misfits) == 0 {
		return nil
	}
	link, _ := s.links.Get(ctx, target.Database, func(ctx context.Context) (Link, error) {
		link, _ := s.FindLink(ctx, target.Database)
		return link, nil
	})
	if link.Name == "" {
		return nil
	}
	return fmt.Errorf("%s is a resource link, which takes only DESCRIBE and DROP; grant %s on its target, with catalog = %q and database = %q",
		link.Name, misfits, link.Target.Catalog.Glue(), link.Target.Database)
}

// Links lists the default catalog's resource links to other accounts.
func (s *Service) Links(ctx context.Context) (links []Link, err error) {
	databases, err := s.glue.Databases(ctx, s.scope.Default())
	for i := range databases {
		if link, ok := s.linkOf(&databases[i]); ok {
			links = append(links, link)
		}
	}
	return links, err
}

// ReadersOf lists those who have been granted all that a reader of the link would be.
func (s *Service) ReadersOf(ctx context.Context, link Link) (readers []principal.ID, err error) {
	offer, err := s.access.Received(ctx, link.Target, true)
	if err != nil {
		return nil, err
	}
	rows, err := s.lake.GrantsOn(ctx, lakeformation.DatabaseTarget(s.scope.Default(), link.Name))
	if err == nil {
		rows, err = s.lake.WithoutImplicit(ctx, rows)
	}
	for _, row := range rows {
		if err != nil || row.IsCreators("") {
			continue
		}
		link.Readers = []principal.ID{row.Principal}
		want := link.Holdings(s.scope, offer).Grants
		var held []lakeformation.Grant
		if held, err = s.lake.Held(ctx, want); len(lakeformation.Subtract(want, held)) == 0 {
			readers = append(readers, row.Principal)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(readers))), err
}

// standing is what the link should hold, and what to report. While nothing is shared, the readers keep
// what they had on the target: it gives them nothing, and is what they need if the share comes back.
func (s *Service) standing(link Link, a Arrival, held Holdings) (want, visible Holdings, r Received) {
	r = Received{Status: Active, Lacks: a.Lacks(link)}
	visible = link.Holdings(s.scope, a.Offer)
	if !isEmpty(a.Offer) || link.LinkOnly() {
		return visible, visible, r
	}
	if r.Status = Withdrawn; a.direct {
		r.Status = Direct
	}
	return visible.plus(link.stillWanted(held)), visible, r
}

// InspectLink reads how a link stands, of which owned was last known to be in force.
func (s *Service) InspectLink(ctx context.Context, link Link, owned Holdings) (Received, error) {
	a, err := s.Arrival(ctx, link, true)
	if err != nil {
		return Received{}, err
	}
	want, visible, r := s.standing(link, a, owned)
	found, err := s.inForce(ctx, visible)
	// What is on a table that is no longer shared cannot be read, and counts as held.
	r.Holdings = found.plus(owned.minus(visible))
	lapsed := len(want.minus(r.Holdings).Grants)+len(owned.minus(r.Holdings).OptIns) > 0
	if len(a.Waiting) > 0 || lapsed || !r.minus(want).Empty() {
		r.Status = Incomplete
	}
	return r, err
}

// Receive waits for the share, accepts it, makes the link and gives the readers access.
// It has written nothing but acceptances unless made is true. Its error may be fault.ErrExists.
func (s *Service) Receive(ctx context.Context, link Link) (r Received, made bool, err error) {
	a, err := s.accept(ctx, link, true)
	if err != nil {
		return r, false, err
	}
	if err := s.createLink(ctx, link); err != nil {
		return r, false, err
	}
	r, err = s.passOn(ctx, link, a, Holdings{})
	return r, true, err
}

// Renew first ends what the link no longer asks for, so that nothing can hold that up. It then accepts new invitations,
// makes the link again if that is gone, and gives the readers what they need. With patient, it waits for tables that
// are not shared yet. Its result is meaningful beside an error too.
func (s *Service) Renew(ctx context.Context, link Link, held Holdings, patient bool) (Received, error) {
	kept := link.stillWanted(held)
	ending := held.minus(kept)
	err := s.end(ctx, &ending)
	var a Arrival
	if err == nil {
		a, err = s.accept(ctx, link, patient)
	}
	if err == nil {
		if _, err = s.FindLink(ctx, link.Name); errors.Is(err, fault.ErrNotFound) {
			err = s.createLink(ctx, link)
		}
	}
	if err != nil {
		return Received{Holdings: kept.plus(ending), Status: Incomplete}, err
	}
	return s.passOn(ctx, link, a, kept)
}

func (s *Service) createLink(ctx context.Context, link Link) error {
	defer s.lake.Forget()
	return s.glue.CreateLink(ctx, s.scope, link.Name, link.Target.TableName())
}

func (s *Service) passOn(ctx context.Context, link Link, a Arrival, held Holdings) (Received, error) {
	want, visible, r := s.standing(link, a, held)
	// What cannot be seen is not rechecked, and so not granted again either.
	kept := want.minus(visible)
	r.Holdings = held.minus(kept)
	err := s.moveGrants(ctx, &r.Holdings, visible.Grants)
	if err == nil {
		err = s.moveOptIns(ctx, &r.Holdings, visible.OptIns)
		// AWS does not say whether it opts anybody in on a shared table outside hybrid mode.
		refused := fault.Is(err, "InvalidInputException") || fault.AccessDenied(err) && !fault.DeniedByIAM(err)
		if refused && len(r.minus(visible).OptIns) == 0 {
			r.NotOptedIn, err = err, nil
		}
	}
	if r.Holdings = r.plus(kept); err != nil {
		r.Status = Incomplete
	}
	return r, err
}

// Unlink ends what the readers hold, and deletes the link. It returns what is left beside an error.
// The account stays in RAM's shares, which other databases may be in too.
func (s *Service) Unlink(ctx context.Context, link Link, held Holdings) (Holdings, error) {
	err := s.end(ctx, &held)
	if err == nil {
		err = s.glue.DeleteLink(ctx, s.scope, link.Name, link.Target.TableName())
		s.lake.Forget()
	}
	return held, err
}
