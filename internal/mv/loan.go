package mv

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// loanTo is what a role is lent on a view. ALL is a permission of its own, so
// taking it back leaves whatever else the role holds.
func loanTo(role string, view catalog.Table) []lakeformation.Grant {
	return []lakeformation.Grant{{
		Principal:   principal.ID(role),
		Target:      lakeformation.TableTarget(view),
		Permissions: lakeformation.Permissions{lakeformation.All},
	}}
}

// definerLacks reports whether Lake Formation would certainly deny a view's definer a permission on it.
// The definer holds them all as the view's creator, until a switch of the catalog's mode ends every grant.
func (s *Service) definerLacks(ctx context.Context, view View, permission lakeformation.Permission) bool {
	if !view.registered || view.Definer == "" {
		return false
	}
	held, err := s.lake.EffectiveOn(ctx, principal.ID(view.Definer), lakeformation.TableTarget(view.Table))
	if err != nil || held.Has(lakeformation.All) || held.Has(permission) {
		return false
	}
	open, err := s.openToIAM(ctx, view.Table)
	return err == nil && !open && s.seesAllGrants(ctx)
}

// lend lets a view's definer do one thing to it, if it may not. If that fails, AWS's denial of the thing itself says more.
func (s *Service) lend(ctx context.Context, view View, permission lakeformation.Permission) (takeBack func() error) {
	if !s.definerLacks(ctx, view, permission) {
		return func() error { return nil }
	}
	loan := loanTo(view.Definer, view.Table)
	_ = s.lake.Grant(ctx, loan)
	return func() error {
		after, cancel := consistency.Outlast(ctx)
		defer cancel()
		// Unlike Revoke, this leaves the grant if the configuration has come to declare it.
		if _, err := s.lake.ReconcileGrants(after, loan, nil); err != nil {
			return fmt.Errorf("revoking the temporary grant of %s on the view: %w", view.Definer, err)
		}
		return nil
	}
}

// loanForRebuild is the grant that lets definer drop the old view, if Lake Formation would stop it. It goes with that view.
func (s *Service) loanForRebuild(ctx context.Context, old View, saved *savedAccess, definer string) []lakeformation.Grant {
	allowed := slices.ContainsFunc(saved.Grants, func(g lakeformation.Grant) bool {
		return g.Permissions.Has(lakeformation.All) &&
			(g.Principal.SameIdentity(principal.ID(definer)) || isIAM(g) && len(saved.OptIns) == 0)
	})
	if allowed || principal.SameRole(old.Definer, definer) && !s.definerLacks(ctx, old, lakeformation.Drop) {
		return nil
	}
	return loanTo(definer, old.Table)
}

func (c *change) grantLoan(ctx context.Context, rec record) error {
	if len(rec.Lent) == 0 {
		return nil
	}
	err := c.lake.Grant(ctx, rec.Lent)
	if err == nil {
		return nil
	}
	after, cancel := consistency.Outlast(ctx)
	defer cancel()
	err = fmt.Errorf("the view is unchanged, because its definer could not be allowed to drop it: %w", err)
	return errors.Join(err, c.revokeLoan(after, rec))
}

// revokeLoan ends the loan of a rebuild that left the old view standing. Until that is done the job stays.
func (c *change) revokeLoan(ctx context.Context, rec record) error {
	if len(rec.Lent) > 0 {
		if err := c.lake.Revoke(ctx, rec.Lent); err != nil {
			return fmt.Errorf("taking back the grant that let %s drop the view: %w", rec.Definer, err)
		}
	}
	c.phase = idle
	return nil
}
