package enforcement

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"
	lftypes "github.com/aws/aws-sdk-go-v2/service/lakeformation/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

func isOpen(d lftypes.PrincipalPermissions) bool {
	return lakeformation.PrincipalFromAWS(d.Principal) == principal.IAMAllowed
}

// openIn is what one list of the account's defaults gives IAM_ALLOWED_PRINCIPALS.
func openIn(defaults []lftypes.PrincipalPermissions) (open lakeformation.Permissions) {
	for _, d := range defaults {
		if isOpen(d) {
			open = open.Union(d.Permissions)
		}
	}
	return open
}

// setOpen gives IAM_ALLOWED_PRINCIPALS exactly open in one list of the account's defaults.
func setOpen(defaults *[]lftypes.PrincipalPermissions, open lakeformation.Permissions) (changed bool) {
	if slices.Equal(openIn(*defaults), open) {
		return false
	}
	// The SDK leaves a nil list out, and only an empty one says "none".
	kept := slices.DeleteFunc(append([]lftypes.PrincipalPermissions{}, *defaults...), isOpen)
	if len(open) > 0 {
		everyone := &lftypes.DataLakePrincipal{DataLakePrincipalIdentifier: aws.String(string(principal.IAMAllowed))}
		kept = append(kept, lftypes.PrincipalPermissions{Principal: everyone, Permissions: open})
	}
	*defaults = kept
	return true
}

func (s *Service) clearAccountDefaults(ctx context.Context) error {
	return s.lake.UpdateSettings(ctx, func(settings *lakeformation.Settings) bool {
		databases := setOpen(&settings.CreateDatabaseDefaultPermissions, nil)
		tables := setOpen(&settings.CreateTableDefaultPermissions, nil)
		return databases || tables
	})
}

func (s *Service) restoreAccountDefaults(ctx context.Context, removed Openings) error {
	return s.lake.UpdateSettings(ctx, func(settings *lakeformation.Settings) bool {
		databases := setOpen(&settings.CreateDatabaseDefaultPermissions,
			openIn(settings.CreateDatabaseDefaultPermissions).Union(removed.NewDatabases))
		tables := setOpen(&settings.CreateTableDefaultPermissions,
			openIn(settings.CreateTableDefaultPermissions).Union(removed.NewTables))
		return databases || tables
	})
}

// setDatabaseDefault gives IAM_ALLOWED_PRINCIPALS exactly open on the
// database's new tables, and waits until a read shows it.
func (s *Service) setDatabaseDefault(
	ctx context.Context, database lakeformation.Target, open lakeformation.Permissions,
) error {
	err := s.glue.EditDatabase(ctx, database.Catalog, database.Database, func(in *gluetypes.DatabaseInput) bool {
		return glue.SetOpenDefault(in, open)
	})
	if lacksAlter(err) {
		return fmt.Errorf("changing the default permissions of %s: %w; "+
			"being an administrator does not give ALTER on a database, so grant that to the caller and apply again",
			database, err)
	}
	if err != nil {
		return fmt.Errorf("changing the default permissions of %s: %w", database, err)
	}
	return nil
}

// unsupported reports whether AWS refused a request as such, and would refuse it again.
// Once the table buckets are registered, it can be that nobody holds ALTER on a namespace.
func unsupported(err error) bool {
	return fault.Is(err, "InvalidInputException", "FederationSourceException", "OperationNotSupportedException") ||
		lacksAlter(err)
}

func lacksAlter(err error) bool { return fault.Says(err, "AccessDeniedException", "Required Alter") }
