package sharing

import (
	"context"
	"errors"
	"slices"
	"strings"

	gluesdk "github.com/aws/aws-sdk-go-v2/service/glue"
	lf "github.com/aws/aws-sdk-go-v2/service/lakeformation"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// Sent is how a Share stands.
type Sent struct {
	Holdings
	Survey
	Delivery
}

// ErrObstructed means that nothing was written, for the obstacles in the survey.
var ErrObstructed = errors.New("the share has obstacles")

// needs keeps to opt-ins, or to none, where the survey could not tell whether the share needs them.
func (s Share) needs(survey Survey, owned Holdings) Holdings {
	if survey.hybrid == nil {
		return s.holdings(len(owned.OptIns) > 0)
	}
	return s.holdings(*survey.hybrid)
}

// Adds reports whether the share gives anything beyond what is held. One that only narrows is never stopped.
func (s Share) Adds(held Holdings) bool {
	return slices.ContainsFunc(lakeformation.Subtract(s.Grants(), held.Grants), func(added lakeformation.Grant) bool {
		return !slices.ContainsFunc(held.Grants, func(wider lakeformation.Grant) bool {
			whole := wider.Target.Kind == lakeformation.KindAllTables || wider.Target.Kind == lakeformation.KindTable
			return whole && wider.Principal == added.Principal && access.Beneath(added.Target, wider.Target) &&
				len(added.Permissions.Minus(wider.Permissions)) == 0
		})
	})
}

// Inspect reads how a share stands, of which owned was last known to be in force.
func (s *Service) Inspect(ctx context.Context, share Share, owned Holdings) (sent Sent, err error) {
	sent.Survey = s.Survey(ctx, share, AtRefresh)
	want := share.needs(sent.Survey, owned)
	if sent.Holdings, err = s.inForce(ctx, owned.plus(want)); err != nil {
		return sent, err
	}
	sent.Delivery, err = s.delivery(ctx, sent.Grants)
	if !want.minus(sent.Holdings).Empty() || !sent.minus(want).Empty() {
		sent.Status = Incomplete
	}
	return sent, err
}

// Send moves from what is held to what a share needs, mends what RAM has not delivered,
// and waits for RAM, but not for the recipients. Its result is meaningful beside an error too.
func (s *Service) Send(ctx context.Context, share Share, held Holdings) (Sent, error) {
	held, release := s.followRenames(held)
	defer release()
	sent, adds := Sent{Holdings: held, Delivery: Delivery{Status: Incomplete}}, share.Adds(held)
	// A registration or an enforcement of the same apply may not show yet.
	unobstructed, err := consistency.Await(ctx, s.clients.LagLeft(consistency.ListingLag, lf.ServiceID, gluesdk.ServiceID), func(ctx context.Context) (bool, error) {
		sent.Survey = s.Survey(ctx, share, AtApply)
		return len(sent.Obstacles) == 0 || !adds, nil
	})
	if !unobstructed {
		return sent, errors.Join(ErrObstructed, err)
	}
	if err := s.move(ctx, &sent.Holdings, share.needs(sent.Survey, held)); err != nil {
		return sent, err
	}
	sent.Delivery, err = s.deliver(ctx, sent.Grants)
	return sent, err
}

// Withdraw ends what is held, but for what a successor will need, which is kept for [Service.Inherit].
// It returns what is still in force.
func (s *Service) Withdraw(ctx context.Context, held Holdings, successor Share) (Holdings, error) {
	held, release := s.followRenames(held)
	defer release()
	ending := held.minus(successor.holdings(true))
	kept := held.minus(ending)
	err := s.move(ctx, &ending, Holdings{})
	if err == nil {
		s.inherited.Leave(successor.key(), kept)
	}
	return kept.plus(ending), err
}

// Inherit returns what the share that a new one replaces has left to it.
func (s *Service) Inherit(share Share) Holdings { return s.inherited.Take(share.key()) }

func (s Share) key() string {
	return strings.Join(slices.Sorted(slices.Values(lakeformation.GrantParts(s.Grants()))), "\n")
}

// move changes the grants before the opt-ins, as AWS's guide does. What other shares may need too goes last.
func (s *Service) move(ctx context.Context, held *Holdings, want Holdings) error {
	ending := held.minus(want)
	onA := func(kind lakeformation.Kind) Holdings {
		return ending.where(func(_ principal.ID, t lakeformation.Target) bool { return t.Kind == kind })
	}
	common := Holdings{onA(lakeformation.KindTag).Grants, onA(lakeformation.KindDatabase).OptIns}
	own := held.minus(common)
	err := s.moveGrants(ctx, &own, want.Grants)
	if err == nil {
		err = s.moveOptIns(ctx, &own, want.OptIns)
	}
	if err == nil {
		err = s.release(ctx, &common, ending)
	}
	*held = own.plus(common)
	return err
}

// release ends the grants on LF-tags and the opt-ins on databases, and leaves to other shares those that they need.
func (s *Service) release(ctx context.Context, common *Holdings, ended Holdings) error {
	var ending Holdings
	// A listing that lags can lack another share, or show one that has ended.
	var reads consistency.Streak[Holdings]
	_, err := consistency.Await(ctx, consistency.ListingLag, func(ctx context.Context) (_ bool, err error) {
		ending, err = s.unneeded(ctx, *common, ended)
		return common.Empty() || reads.HoldsStill(ending), err
	})
	if err != nil {
		return err
	}
	*common = ending
	return s.end(ctx, common)
}

// unneeded is what no share needs of common, once ended is gone.
func (s *Service) unneeded(ctx context.Context, common, ended Holdings) (_ Holdings, err error) {
	var others Holdings
	if len(common.Grants) > 0 {
		others.Grants, err = s.lake.AllGrants(ctx)
	}
	if len(common.OptIns) > 0 && err == nil {
		others.OptIns, err = s.lake.AllOptIns(ctx)
	}
	if err != nil {
		return common, err
	}
	others = others.minus(ended)
	for _, g := range others.Grants {
		if g.Target.Kind == lakeformation.KindTagPolicy {
			common.Grants = lakeformation.Subtract(common.Grants, Share{Target: g.Target, Recipients: []principal.ID{g.Principal}}.Grants())
		}
	}
	common.OptIns = slices.DeleteFunc(slices.Clone(common.OptIns), func(database lakeformation.OptIn) bool {
		return slices.ContainsFunc(others.OptIns, func(o lakeformation.OptIn) bool {
			return o.Principal == database.Principal && access.Beneath(o.Target, database.Target)
		})
	})
	return common, nil
}
