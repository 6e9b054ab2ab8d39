package glue

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	lftypes "github.com/aws/aws-sdk-go-v2/service/lakeformation/types"

	"terraform-provider-lakehouse/internal/principal"
)

// OpenDefault is the default permission that opens new objects to IAM.
func OpenDefault(permissions ...types.Permission) types.PrincipalPermissions {
	return types.PrincipalPermissions{
		Principal:   &types.DataLakePrincipal{DataLakePrincipalIdentifier: aws.String(string(principal.IAMAllowed))},
		Permissions: permissions,
	}
}

// IsOpenDefault reports whether a default permission opens new objects to IAM.
func IsOpenDefault(d types.PrincipalPermissions) bool {
	return d.Principal != nil && len(d.Permissions) > 0 &&
		aws.ToString(d.Principal.DataLakePrincipalIdentifier) == string(principal.IAMAllowed)
}

// OpenByDefault is what IAM_ALLOWED_PRINCIPALS gets on each new table of a database, in Lake Formation's terms.
func OpenByDefault(database *types.Database) (open []lftypes.Permission) {
	for _, d := range database.CreateTableDefaultPermissions {
		if IsOpenDefault(d) {
			for _, p := range d.Permissions {
				open = append(open, lftypes.Permission(p))
			}
		}
	}
	slices.Sort(open)
	return slices.Compact(open)
}

// SetOpenDefault gives IAM_ALLOWED_PRINCIPALS exactly open, which is sorted, on a database's new tables.
func SetOpenDefault(in *types.DatabaseInput, open []lftypes.Permission) (changed bool) {
	if slices.Equal(OpenByDefault(&types.Database{CreateTableDefaultPermissions: in.CreateTableDefaultPermissions}), open) {
		return false
	}
	in.CreateTableDefaultPermissions = slices.DeleteFunc(in.CreateTableDefaultPermissions, IsOpenDefault)
	if len(open) > 0 {
		entry := OpenDefault()
		for _, p := range open {
			entry.Permissions = append(entry.Permissions, types.Permission(p))
		}
		in.CreateTableDefaultPermissions = append(in.CreateTableDefaultPermissions, entry)
	}
	return true
}
