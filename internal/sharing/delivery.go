package sharing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/policy"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/ram"
)

// invitationLife is how long an invitation to Glue's resources can be accepted:
// https://docs.aws.amazon.com/ram/latest/userguide/working-with-shared-invitations.html.
const invitationLife = 12 * time.Hour

// Delivery is how far RAM has carried a share's grants.
type Delivery struct {
	Status Status
	// Why explains a status other than Active, Pending and Incomplete.
	Why       error
	ShareARNs []string

	// settlesIn is how long the status may take to settle, or zero.
	settlesIn time.Duration
	// undelivered have to be made again, and lapsed sent again.
	undelivered []lakeformation.Grant
	lapsed      []invitation
}

type invitation struct {
	share, invitee string
	// open says that RAM has not ended it yet.
	open bool
}

// note keeps the worst status.
func (d *Delivery) note(status Status, why error) {
	order := []Status{Active, Pending, Unconfirmed, Expired, Failed}
	if slices.Index(order, status) > slices.Index(order, d.Status) {
		d.Status, d.Why = status, why
	}
}

// delivery reads afresh. A caller who may not ask RAM gets Unconfirmed.
func (s *Service) delivery(ctx context.Context, grants []lakeformation.Grant) (Delivery, error) {
	d := Delivery{Status: Active}
	rows, shares := map[string][]lakeformation.Grant{}, map[string]ram.Share{}
	for _, g := range slices.DeleteFunc(slices.Clone(grants), isOnTag) {
		object := g.Target.Object().Key()
		var err error
		if _, read := rows[object]; !read {
			rows[object], err = s.lake.GrantsOn(ctx, g.Target)
		}
		arns := carriersOf(g, rows[object])
		for _, arn := range arns {
			if _, read := shares[arn]; !read && err == nil {
				shares[arn], err = s.ram.Share(ctx, arn)
			}
		}
		switch {
		case fault.AccessDenied(err) || errors.Is(err, fault.ErrNotFound):
			return Delivery{Status: Unconfirmed, Why: err}, nil
		case err != nil:
			return Delivery{Status: Unconfirmed}, err
		case len(arns) == 0:
			d.note(Unconfirmed, fmt.Errorf("AWS lists no RAM share for %s", g))
			d.settlesIn = max(d.settlesIn, consistency.LakeFormationLag)
		}
		for _, arn := range arns {
			d.judge(s.scope, g, arn, shares[arn])
		}
	}
	d.ShareARNs = slices.Sorted(maps.Keys(shares))
	return d, nil
}

// carriersOf lists the RAM shares of the rows that make up a grant.
func carriersOf(g lakeformation.Grant, rows []lakeformation.Grant) (arns []string) {
	for _, row := range rows {
		if row.Principal == g.Principal && len(lakeformation.CommonGrants([]lakeformation.Grant{row}, []lakeformation.Grant{g})) > 0 {
			arns = append(arns, row.Shares...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(arns)))
}

// best is the association that counts among some for one purpose. RAM goes on listing those that have ended.
func best(associations []ram.Association, fits func(entity string) bool) (found ram.Association) {
	order := []ram.State{ram.Failed, ram.Associating, ram.Associated}
	for _, a := range associations {
		if fits(a.Entity) && (found.Entity == "" || slices.Index(order, a.State) > slices.Index(order, found.State)) {
			found = a
		}
	}
	return found
}

func (d *Delivery) judge(scope catalog.Scope, g lakeformation.Grant, arn string, share ram.Share) {
	resource := best(share.Resources, func(entity string) bool { return carries(scope, entity, g.Target) })
	// AWS does not say by which ARNs it shares each kind of target, so a share that is alive is given the benefit of the doubt.
	if resource.Entity == "" && slices.ContainsFunc(slices.Concat(share.Resources, share.Principals), ram.Association.Alive) {
		resource.State = ram.Associated
	}
	account, _, _, _ := g.Principal.IAM()
	recipient := best(share.Principals, func(entity string) bool { return g.Principal.SameIdentity(principal.ID(entity)) || entity == account })
	switch {
	case !resource.Alive():
		d.fail(g, cmp.Or(resource.Message, "it is no longer in its RAM share"))
		d.undelivered = append(d.undelivered, g)
	case recipient.State == ram.Failed:
		d.fail(g, cmp.Or(recipient.Message, "RAM could not add the recipient"))
		d.reinvite(invitation{arn, recipient.Entity, true})
	case resource.State == ram.Associating, recipient.State == ram.Associating && !recipient.External:
		d.note(Unconfirmed, fmt.Errorf("RAM is still associating %s", g.Target))
		d.settlesIn = consistency.AssociationLag
	case recipient.State == ram.Associated:
	case recipient.State == ram.Associating && (recipient.Updated.IsZero() || time.Since(recipient.Updated) < invitationLife):
		d.note(Pending, nil)
	default:
		d.note(Expired, fmt.Errorf("the invitation of %s has expired, or was rejected", g.Principal))
		d.reinvite(invitation{arn, cmp.Or(recipient.Entity, string(g.Principal)), recipient.State == ram.Associating})
	}
}

func (d *Delivery) reinvite(lapsed invitation) {
	if !slices.Contains(d.lapsed, lapsed) {
		d.lapsed = append(d.lapsed, lapsed)
	}
}

func (d *Delivery) fail(g lakeformation.Grant, message string) {
	why := fmt.Errorf("%s has not reached %s: %s", g.Target, g.Principal, strings.TrimSuffix(message, "."))
	if fault.Mentions(message, "not authorized") {
		why = fault.WithCure(why, fault.Cure{Text: lakeformation.CrossAccountManagerCure})
	}
	d.note(Failed, why)
}

// carries reports whether a RAM resource, whose ARN may be a pattern, is a target or all the tables around it.
func carries(scope catalog.Scope, entity string, target lakeformation.Target) bool {
	return target.Table == "" && policy.Match(entity, scope.DatabaseARN(target.Catalog, target.Database)) ||
		target.Kind != lakeformation.KindDatabase && policy.Match(entity, tableARN(scope, target))
}

// deliver waits for RAM, mends once what it has not delivered, and fails if that does not help.
func (s *Service) deliver(ctx context.Context, grants []lakeformation.Grant) (Delivery, error) {
	d, err := s.settle(ctx, grants, 0)
	if err != nil || !d.Status.NeedsApply() {
		return d, err
	}
	// Lake Formation has RAM's share in its care, and fills it only when a grant is made.
	err = s.lake.Revoke(ctx, d.undelivered)
	if err == nil {
		err = s.lake.Grant(ctx, d.undelivered)
	}
	for _, lapsed := range d.lapsed {
		if err == nil {
			err = s.ram.Reinvite(ctx, lapsed.share, lapsed.invitee, lapsed.open)
		}
	}
	if err != nil {
		return d, fmt.Errorf("%w, and mending that failed: %w", d.Why, err)
	}
	if d, err = s.settle(ctx, grants, consistency.ListingLag); err == nil && d.Status.NeedsApply() {
		err = d.Why
	}
	return d, err
}

// settle reads until RAM is done. For lag, it takes a bad status to be one that has been mended since.
func (s *Service) settle(ctx context.Context, grants []lakeformation.Grant, lag time.Duration) (d Delivery, err error) {
	start := time.Now()
	_, err = consistency.Await(ctx, consistency.AssociationLag, func(ctx context.Context) (_ bool, err error) {
		d, err = s.delivery(ctx, grants)
		if d.Status.NeedsApply() {
			return time.Since(start) >= lag, err
		}
		return time.Since(start) >= d.settlesIn, err
	})
	return d, err
}
