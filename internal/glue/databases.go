package glue

import (
	"cmp"
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/catalog"
)

// EditDatabase lets edit change a database's definition, and waits until a read shows that edit has nothing left to do.
// UpdateDatabase replaces the whole definition, so the edits of one process take turns: none may put back what another has changed.
func (s *Service) EditDatabase(ctx context.Context, in catalog.ID, name string, edit func(*types.DatabaseInput) (changed bool)) error {
	unlock, err := s.databaseEdits.Lock(ctx, catalog.Table{Catalog: in, Database: name})
	if err != nil {
		return err
	}
	defer unlock()
	var written bool
	var refusal error
	shown, err := consistency.Await(ctx, consistency.GlueCatalogLag, func(ctx context.Context) (bool, error) {
		found, err := s.Database(ctx, in, name)
		if err != nil {
			return false, err
		}
		input := &types.DatabaseInput{
			Name:              found.Name,
			Description:       found.Description,
			LocationUri:       found.LocationUri,
			Parameters:        found.Parameters,
			FederatedDatabase: found.FederatedDatabase,
			TargetDatabase:    found.TargetDatabase,
			// An explicit empty list overrides the account's defaults, and an absent one does not:
			// https://github.com/hashicorp/terraform-provider-aws/pull/43226.
			CreateTableDefaultPermissions: append([]types.PrincipalPermissions{}, found.CreateTableDefaultPermissions...),
		}
		if changed := edit(input); !changed || written {
			return !changed, nil
		}
		_, refusal = s.api.UpdateDatabase(ctx, &sdk.UpdateDatabaseInput{CatalogId: aws.String(in.Glue()), Name: &name, DatabaseInput: input})
		if Transient(refusal) {
			return false, nil
		}
		written = true
		return false, classify(refusal)
	})
	if err == nil && !shown {
		err = cmp.Or(refusal, errors.New("GetDatabase does not show the change"))
	}
	return err
}
