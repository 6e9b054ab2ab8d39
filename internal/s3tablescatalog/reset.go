package s3tablescatalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// ErrCannotSeeGrants means that the caller would be shown only some of the grants beneath the catalog.
var ErrCannotSeeGrants = errors.New("the caller is not a data lake administrator, " +
	"so AWS would not show it every grant beneath the catalog")

// Reset is what deleting the catalog, or switching it to IAM, puts an end to.
type Reset struct {
	// Grants leaves out what nobody chose to grant: the rows of IAM_ALLOWED_PRINCIPALS, administrators and creators.
	Grants  []lakeformation.Grant
	Filters []lakeformation.Filter
}

// String counts the reset. A data filter that limits both rows and columns counts as one of each.
func (r Reset) String() string {
	var rows, columns int
	for _, f := range r.Filters {
		if f.Rows != "" {
			rows++
		}
		if len(f.Columns)+len(f.ExcludedColumns) > 0 {
			columns++
		}
	}
	for _, g := range r.Grants {
		if g.Target.Kind == lakeformation.KindColumns {
			columns++
		}
	}
	return fmt.Sprintf("%s, %s and %s", count(len(r.Grants), "grant"), count(rows, "row filter"),
		count(columns, "column filter"))
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// PreviewReset lists the grants and filters beneath the catalog, object by object.
func (svc *Service) PreviewReset(ctx context.Context, found Status) (Reset, error) {
	return access.PastDeletions(ctx, func(ctx context.Context) (Reset, error) { return svc.readReset(ctx, found) })
}

func (svc *Service) readReset(ctx context.Context, found Status) (Reset, error) {
	databases, err := svc.access.Walk(ctx, svc.everything())
	if err != nil {
		return Reset{}, err
	}
	settings, err := svc.lake.Settings(ctx)
	if err != nil || lakeformation.RoleOf(settings, principal.ID(svc.clients.CallerARN)) == lakeformation.NotAdmin {
		// In IAM mode nothing is hidden from the walk, and that mode needs no administrator.
		if found.Mode() == IAM && len(databases) == 0 {
			return Reset{}, nil
		}
		if err == nil {
			err = ErrCannotSeeGrants
		}
		return Reset{}, err
	}

	var tables []catalog.Table
	creators := map[catalog.Table]string{}
	for _, d := range databases {
		for _, t := range d.Tables {
			tables, creators[d.TableName(t)] = append(tables, d.TableName(t)), aws.ToString(t.CreatedBy)
		}
	}

	grants, err := svc.grantsIn(ctx, databases)
	if err != nil {
		return Reset{}, err
	}
	reset := Reset{Grants: slices.DeleteFunc(grants, func(g lakeformation.Grant) bool {
		return g.Principal == principal.IAMAllowed ||
			lakeformation.RoleOf(settings, g.Principal) != lakeformation.NotAdmin ||
			g.IsCreators(creators[g.Target.TableName()])
	})}
	reset.Filters, err = svc.access.FiltersOn(ctx, tables)
	return reset, err
}

// grantsIn lists the grants on the catalog, on its table buckets, and on all that databases hold.
func (svc *Service) grantsIn(ctx context.Context, databases []access.Database) ([]lakeformation.Grant, error) {
	buckets, err := svc.bucketCatalogs(ctx)
	if err != nil {
		return nil, err
	}
	objects := append(slices.Concat(access.Objects(databases, svc.everything()), buckets), svc.everything())
	for _, d := range databases {
		objects = append(objects, lakeformation.AllTablesTarget(d.Catalog, d.Name()))
	}
	grants, err := svc.access.GrantsOnEach(ctx, objects)
	if err != nil {
		return nil, fmt.Errorf("listing the grants beneath %s: %w", catalog.ParentName, svc.lake.Explain(ctx, err))
	}
	return lakeformation.Merge(grants), nil
}
