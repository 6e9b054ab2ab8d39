package access

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// GrantsOnEach lists the grants on each object by a request of its own. AWS does
// not promise that its account-wide listing is whole, so this is the read to
// use when a missed row would leave data open.
func (r *Reader) GrantsOnEach(ctx context.Context, objects []lakeformation.Target) ([]lakeformation.Grant, error) {
	found := make([][]lakeformation.Grant, len(objects))
	err := consistency.Each(ctx, len(objects), func(ctx context.Context, i int) (err error) {
		found[i], err = r.lake.GrantsOn(ctx, objects[i])
		if errors.Is(err, fault.ErrNotFound) {
			return nil
		}
		return err
	})
	return slices.Concat(found...), err
}

// PastDeletions repeats a read that lists objects in Glue and then asks Lake Formation about each.
// Glue may still list what has just been deleted, which Lake Formation then calls hidden.
func PastDeletions[T any](ctx context.Context, read func(context.Context) (T, error)) (found T, err error) {
	late := func(err error) bool { return errors.Is(err, lakeformation.ErrHidden) }
	err = consistency.Retry(ctx, consistency.ListingLag, late, func(ctx context.Context) error {
		found, err = read(ctx)
		return err
	})
	return found, err
}

// FiltersOn lists the data filters of the tables that still exist.
func (r *Reader) FiltersOn(ctx context.Context, tables []catalog.Table) ([]lakeformation.Filter, error) {
	found := make([][]lakeformation.Filter, len(tables))
	err := consistency.Each(ctx, len(tables), func(ctx context.Context, i int) (err error) {
		found[i], err = r.lake.FiltersOn(ctx, tables[i])
		unshared := tables[i].Catalog.Account != r.clients.Scope.Account && isUnshared(err)
		if err != nil && !unshared && !errors.Is(err, fault.ErrNotFound) {
			return fmt.Errorf("listing the data filters of %s: %w", tables[i], err)
		}
		return nil
	})
	return slices.Concat(found...), err
}

// Openings keeps the grants to IAM_ALLOWED_PRINCIPALS that lie beneath target.
func Openings(grants []lakeformation.Grant, target lakeformation.Target) []lakeformation.Grant {
	var open []lakeformation.Grant
	for _, g := range grants {
		if g.Principal == principal.IAMAllowed && Beneath(g.Target, target) {
			open = append(open, g)
		}
	}
	return open
}
