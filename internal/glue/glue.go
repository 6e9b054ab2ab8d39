// Package glue reads and changes the catalogs, databases and tables of the Glue
// Data Catalog. No read is shared.
// An error is fault.ErrNotFound where Glue says that something is missing.
package glue

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
)

// pageSize is the most databases or tables that Glue lists at once.
const pageSize = 100

// MaxDescription is the most characters in the description of a database or a table.
const MaxDescription = 2048

// Service is the Data Catalog as one identity sees it.
type Service struct {
	api *sdk.Client
	// databaseEdits is keyed by a name without a table.
	databaseEdits consistency.Locks[catalog.Table]
}

// New returns the Data Catalog that clients reach.
func New(clients *client.Clients) *Service { return &Service{api: clients.Glue} }

// Transient reports whether a write failed in a way that passes, and that the SDK leaves to its caller.
func Transient(err error) bool {
	return fault.Is(err, "ConcurrentModificationException")
}

func classify(err error) error {
	if fault.Is(err, "EntityNotFoundException") {
		return fault.NotFound(err)
	}
	return err
}

// Catalog reads a catalog, given by its name in the caller's account or by its full id.
func (s *Service) Catalog(ctx context.Context, name string) (*types.Catalog, error) {
	out, err := s.api.GetCatalog(ctx, &sdk.GetCatalogInput{CatalogId: &name})
	if err != nil {
		return nil, classify(err)
	}
	return out.Catalog, nil
}

// Catalogs lists id itself, or for s3tablescatalog the table buckets under it.
func (s *Service) Catalogs(ctx context.Context, id catalog.ID) ([]catalog.ID, error) {
	if !id.Parent {
		return []catalog.ID{id}, nil
	}
	names, err := s.catalogsIn(ctx, new(id.Glue()))
	var ids []catalog.ID
	for _, name := range names {
		ids = append(ids, catalog.ID{Account: id.Account, Bucket: name})
	}
	return ids, err
}

// TopCatalogs names the catalogs that lie directly under the account's default one.
func (s *Service) TopCatalogs(ctx context.Context) ([]string, error) { return s.catalogsIn(ctx, nil) }

func (s *Service) catalogsIn(ctx context.Context, parent *string) (names []string, err error) {
	in := &sdk.GetCatalogsInput{ParentCatalogId: parent}
	for {
		page, err := s.api.GetCatalogs(ctx, in)
		if err != nil {
			return nil, classify(err)
		}
		for _, child := range page.CatalogList {
			names = append(names, aws.ToString(child.Name))
		}
		if aws.ToString(page.NextToken) == "" {
			return names, nil
		}
		in.NextToken = page.NextToken
	}
}

// CreateCatalog makes a catalog in the caller's account.
func (s *Service) CreateCatalog(ctx context.Context, name string, in *types.CatalogInput) error {
	_, err := s.api.CreateCatalog(ctx, &sdk.CreateCatalogInput{Name: &name, CatalogInput: in})
	return classify(err)
}

// UpdateCatalog redefines a catalog of the caller's account.
func (s *Service) UpdateCatalog(ctx context.Context, name string, in *types.CatalogInput) error {
	_, err := s.api.UpdateCatalog(ctx, &sdk.UpdateCatalogInput{CatalogId: &name, CatalogInput: in})
	return classify(err)
}

// DeleteCatalog deletes a catalog of the caller's account.
func (s *Service) DeleteCatalog(ctx context.Context, name string) error {
	_, err := s.api.DeleteCatalog(ctx, &sdk.DeleteCatalogInput{CatalogId: &name})
	return classify(err)
}

// Database reads a database.
func (s *Service) Database(ctx context.Context, in catalog.ID, name string) (*types.Database, error) {
	out, err := s.api.GetDatabase(ctx, &sdk.GetDatabaseInput{CatalogId: aws.String(in.Glue()), Name: &name})
	switch {
	case err != nil:
		return nil, classify(err)
	case out.Database == nil:
		return nil, errors.New("the reply to GetDatabase has no database")
	}
	return out.Database, nil
}

// Databases lists a catalog's databases. Beside an error it returns those listed so far.
func (s *Service) Databases(ctx context.Context, in catalog.ID) ([]types.Database, error) {
	var databases []types.Database
	input := &sdk.GetDatabasesInput{CatalogId: aws.String(in.Glue()), MaxResults: aws.Int32(pageSize)}
	for pages := sdk.NewGetDatabasesPaginator(s.api, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return databases, classify(err)
		}
		databases = append(databases, page.DatabaseList...)
	}
	return databases, nil
}

// Table reads a table or view.
func (s *Service) Table(ctx context.Context, t catalog.Table) (*types.Table, error) {
	return s.table(ctx, t, nil)
}

func (s *Service) table(ctx context.Context, t catalog.Table, withStatus *bool) (*types.Table, error) {
	out, err := s.api.GetTable(ctx, &sdk.GetTableInput{
		IncludeStatusDetails: withStatus,
		CatalogId:            aws.String(t.Catalog.Glue()),
		DatabaseName:         &t.Database,
		Name:                 &t.Name,
	})
	switch {
	case err != nil:
		return nil, classify(err)
	case out.Table == nil:
		return nil, errors.New("the reply to GetTable has no table")
	}
	return out.Table, nil
}

// NewTable is Table for one that may have been made within lag, and not show yet.
func (s *Service) NewTable(ctx context.Context, t catalog.Table, lag time.Duration) (table *types.Table, err error) {
	missing := func(err error) bool { return errors.Is(err, fault.ErrNotFound) }
	err = consistency.Retry(ctx, lag, missing, func(ctx context.Context) (err error) {
		table, err = s.Table(ctx, t)
		return err
	})
	return table, err
}

// Tables lists a database's tables and views. Beside an error it returns those listed so far.
func (s *Service) Tables(ctx context.Context, in catalog.ID, database string) ([]types.Table, error) {
	var tables []types.Table
	input := &sdk.GetTablesInput{CatalogId: aws.String(in.Glue()), DatabaseName: &database, MaxResults: aws.Int32(pageSize)}
	for pages := sdk.NewGetTablesPaginator(s.api, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return tables, classify(err)
		}
		tables = append(tables, page.TableList...)
	}
	return tables, nil
}

// DeleteTable removes a table or view from the Data Catalog.
func (s *Service) DeleteTable(ctx context.Context, t catalog.Table) error {
	_, err := s.api.DeleteTable(ctx, &sdk.DeleteTableInput{
		CatalogId:    aws.String(t.Catalog.Glue()),
		DatabaseName: &t.Database,
		Name:         &t.Name,
	})
	return classify(err)
}

// DeleteCommand is DeleteTable for a user to run, on the default catalog.
func DeleteCommand(t catalog.Table) string {
	return fault.Command("aws", "glue", "delete-table", "--database-name", t.Database, "--name", t.Name)
}

// ResourcePolicy reads the policy of the caller's Data Catalog.
func (s *Service) ResourcePolicy(ctx context.Context) (*string, error) {
	out, err := s.api.GetResourcePolicy(ctx, &sdk.GetResourcePolicyInput{})
	if err != nil {
		return nil, classify(err)
	}
	return out.PolicyInJson, nil
}

// UsesManagedKey reports whether the caller's Data Catalog is encrypted with the key that AWS manages for Glue.
// It knows that key by its alias, or by there being none named.
func (s *Service) UsesManagedKey(ctx context.Context) (bool, error) {
	out, err := s.api.GetDataCatalogEncryptionSettings(ctx, &sdk.GetDataCatalogEncryptionSettingsInput{})
	if err != nil || out.DataCatalogEncryptionSettings == nil || out.DataCatalogEncryptionSettings.EncryptionAtRest == nil {
		return false, err
	}
	atRest := out.DataCatalogEncryptionSettings.EncryptionAtRest
	key := aws.ToString(atRest.SseAwsKmsKeyId)
	return atRest.CatalogEncryptionMode != types.CatalogEncryptionModeDisabled && (key == "" || strings.HasSuffix(key, "alias/aws/glue")), nil
}
