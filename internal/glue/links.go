package glue

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
)

// LinkedDatabase is the target of a resource link, as a name without a table.
// ok is false unless the database is a link to a default or S3 Tables catalog of the scope's Region.
func LinkedDatabase(scope catalog.Scope, database *types.Database) (target catalog.Table, ok bool) {
	link := database.TargetDatabase
	if link == nil {
		return target, false
	}
	return linkTarget(scope, link.Region, link.CatalogId, link.DatabaseName, nil)
}

// LinkedTable is LinkedDatabase for a link to a table.
func LinkedTable(scope catalog.Scope, table *types.Table) (target catalog.Table, ok bool) {
	link := table.TargetTable
	if link == nil {
		return target, false
	}
	return linkTarget(scope, link.Region, link.CatalogId, link.DatabaseName, link.Name)
}

func linkTarget(scope catalog.Scope, region, catalogID, database, table *string) (catalog.Table, bool) {
	in, err := scope.Catalog(aws.ToString(catalogID))
	target := catalog.Table{Catalog: in, Database: strings.ToLower(aws.ToString(database)), Name: strings.ToLower(aws.ToString(table))}
	return target, err == nil && cmp.Or(aws.ToString(region), scope.Region) == scope.Region
}

// CreateLink makes a resource link to a database in the caller's default catalog, and waits until a read shows it.
// Its error may be fault.ErrExists.
func (s *Service) CreateLink(ctx context.Context, scope catalog.Scope, name string, target catalog.Table) error {
	shows := func(ctx context.Context) bool {
		shown, _ := consistency.Await(ctx, consistency.ListingLag, func(ctx context.Context) (bool, error) {
			found, err := s.Database(ctx, scope.Default(), name)
			if errors.Is(err, fault.ErrNotFound) {
				return false, nil
			}
			if err != nil {
				return false, err
			}
			linked, _ := LinkedDatabase(scope, found)
			return linked == target, nil
		})
		return shown
	}
	in := &sdk.CreateDatabaseInput{DatabaseInput: &types.DatabaseInput{
		Name:           &name,
		TargetDatabase: &types.DatabaseIdentifier{CatalogId: new(target.Catalog.Glue()), DatabaseName: &target.Database},
		// As in https://docs.aws.amazon.com/lake-formation/latest/dg/s3-tables-cross-account-sharing.html.
		CreateTableDefaultPermissions: []types.PrincipalPermissions{},
	}}
	_, err := consistency.CreateOnce(ctx, consistency.Creation{
		Send: func(ctx context.Context) error {
			return consistency.Retry(ctx, consistency.ConflictLag, Transient, func(ctx context.Context) error {
				_, err := s.api.CreateDatabase(ctx, in)
				return err
			})
		},
		Taken:  func(err error) bool { return fault.Is(err, "AlreadyExistsException") },
		IsOurs: shows,
	})
	if err == nil {
		shows(ctx)
	}
	return err
}

// DeleteLink deletes a resource link to target. It leaves whatever else has come to have that name:
// the same request deletes a real database with all its tables.
func (s *Service) DeleteLink(ctx context.Context, scope catalog.Scope, name string, target catalog.Table) error {
	err := consistency.Retry(ctx, consistency.ConflictLag, Transient, func(ctx context.Context) error {
		found, err := s.Database(ctx, scope.Default(), name)
		if err != nil {
			return err
		}
		if linked, _ := LinkedDatabase(scope, found); linked == target {
			_, err = s.api.DeleteDatabase(ctx, &sdk.DeleteDatabaseInput{Name: &name})
		}
		return classify(err)
	})
	if errors.Is(err, fault.ErrNotFound) {
		return nil
	}
	return err
}
