package lakeformation

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/lakeformation/types"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/principal"
)

// Permission is one Lake Formation permission.
type Permission = types.Permission

// The permissions. All is one of its own: revoking it leaves the others.
const (
	All                 = types.PermissionAll
	Alter               = types.PermissionAlter
	Associate           = types.PermissionAssociate
	CreateCatalog       = types.PermissionCreateCatalog
	CreateDatabase      = types.PermissionCreateDatabase
	CreateTable         = types.PermissionCreateTable
	CreateTag           = types.PermissionCreateLfTag
	CreateTagExpression = types.PermissionCreateLfTagExpression
	DataLocationAccess  = types.PermissionDataLocationAccess
	Delete              = types.PermissionDelete
	Describe            = types.PermissionDescribe
	Drop                = types.PermissionDrop
	GrantWithExpression = types.PermissionGrantWithLfTagExpression
	Insert              = types.PermissionInsert
	Select              = types.PermissionSelect
	SuperUser           = types.PermissionSuperUser
)

// Permissions is a set of permissions. This package returns them sorted.
type Permissions []Permission

// Has reports whether p itself is in the set. All does not stand for the others.
func (s Permissions) Has(p Permission) bool { return slices.Contains(s, p) }

// Union is the sorted set of what is in s or other. An empty set is nil.
func (s Permissions) Union(other Permissions) Permissions {
	both := slices.Concat(s, other)
	if len(both) == 0 {
		return nil
	}
	slices.Sort(both)
	return slices.Compact(both)
}

// Minus is the sorted set of what is in s and not in other.
func (s Permissions) Minus(other Permissions) Permissions {
	return slices.DeleteFunc(slices.Clone(s), other.Has).Union(nil)
}

// Intersect is the sorted set of what is in both s and other.
func (s Permissions) Intersect(other Permissions) Permissions { return s.Minus(s.Minus(other)) }

// Strings lists the permissions' names.
func (s Permissions) Strings() []string {
	names := make([]string, len(s))
	for i, p := range s {
		names[i] = string(p)
	}
	return names
}

func (s Permissions) String() string { return strings.Join(s.Strings(), ", ") }

// ParsePermission reads a permission in any letter case. It also takes the
// console's spellings, such as "Create table" and "Super".
func ParsePermission(text string) (Permission, error) {
	p := Permission(strings.ToUpper(strings.ReplaceAll(catalog.Trim(text), " ", "_")))
	if p == "SUPER" {
		return All, nil
	}
	if known := Permissions(p.Values()); !known.Has(p) {
		return "", fmt.Errorf("%q is not a Lake Formation permission; they are %s", text, known.Union(nil))
	}
	return p, nil
}

// ParsePermissions reads each text.
func ParsePermissions(texts []string) (Permissions, error) {
	set := make(Permissions, len(texts))
	for i, text := range texts {
		var err error
		set[i], err = ParsePermission(text)
		if err != nil {
			return nil, err
		}
	}
	return set.Union(nil), nil
}

// Fitting is the permissions that can be granted on s, or nil if s's kind is not known yet:
// https://docs.aws.amazon.com/lake-formation/latest/dg/lf-permissions-reference.html.
func (s Spec) Fitting() Permissions {
	kind := s.Kind()
	if kind == KindTagPolicy {
		kind = Kind(Fold(s.TagPolicy.ResourceType))
	}
	switch kind {
	case KindCatalog:
		fitting := Permissions{All, Alter, CreateCatalog, CreateDatabase, Describe, Drop}
		isDefault := s.InDefaultCatalog()
		if isDefault {
			fitting = fitting.Union(Permissions{CreateTag, CreateTagExpression})
		}
		if !isDefault || s.unknown("catalog") {
			fitting = fitting.Union(Permissions{SuperUser})
		}
		return fitting
	case KindDatabase:
		return Permissions{All, Alter, CreateTable, Describe, Drop}
	case KindTable, KindAllTables:
		return Permissions{All, Alter, Delete, Describe, Drop, Insert, Select}
	case KindColumns:
		return Permissions{Select}
	case KindDataFilter:
		return Permissions{Describe, Drop, Select}
	case KindLocation:
		return Permissions{DataLocationAccess}
	case KindTag:
		return Permissions{Alter, Associate, Describe, Drop, GrantWithExpression}
	case KindTagExpression:
		return Permissions{All, Alter, Describe, Drop, GrantWithExpression}
	default:
		return nil
	}
}

// CheckPermissions says why AWS would refuse these permissions on s.
func (s Spec) CheckPermissions(permissions Permissions) error {
	fitting := s.Fitting()
	misfits := permissions.Minus(fitting)
	if fitting == nil || len(misfits) == 0 {
		return nil
	}
	var cure string
	switch {
	case s.Kind() == KindDatabase && (misfits.Has(Select) || misfits.Has(Insert) || misfits.Has(Delete)):
		cure = "; to reach the database's tables, add all_tables = true to the target"
	case s.Kind() == KindTag && misfits.Has(Select):
		cure = "; to reach the tagged tables, use tag_policy as the target"
	case s.Kind() == KindCatalog && misfits.Has(SuperUser):
		cure = "; SUPER_USER is for catalogs other than the default one"
	}
	return fmt.Errorf("%s cannot be granted on this %s, which takes %s%s", misfits, s.Kind(), fitting, cure)
}

// CheckGrantable says why AWS would refuse a grant option on t:
// https://docs.aws.amazon.com/lake-formation/latest/dg/data-filtering-notes.html.
func (t Target) CheckGrantable(grantable Permissions) error {
	if len(grantable) > 0 && len(t.ExcludedColumns) > 0 {
		return errors.New("AWS gives no grant option with excluded_columns; " +
			"name the columns to show in columns, or leave grantable out")
	}
	return nil
}

// CheckRecipients says why AWS would not let account give these permissions on t to some of the principals:
// https://docs.aws.amazon.com/lake-formation/latest/dg/cross-account-notes.html.
func (t Target) CheckRecipients(account string, principals []principal.ID, permissions Permissions) error {
	outsiders := Outsiders(account, principals)
	if owner := t.Catalog.Account; owner != account && owner != "" {
		if slices.Contains(principals, principal.IAMAllowed) {
			outsiders = append(outsiders, principal.IAMAllowed)
		}
		if len(outsiders) > 0 {
			return fmt.Errorf("what account %s shares can be granted only to the roles and users of account %s, and not to %s; "+
				"ask its owner to share it with any other", owner, account, List(outsiders))
		}
	}
	barred, cure := permissions.Intersect(Permissions{SuperUser, GrantWithExpression}), "leave it out for those"
	if t.Kind == KindDatabase {
		barred, cure = permissions.Intersect(Permissions{All, Drop}), "give those ALTER, CREATE_TABLE or DESCRIBE on the database, and the rest with all_tables = true"
	}
	if len(barred) == 0 || len(outsiders) == 0 {
		return nil
	}
	return fmt.Errorf("%s on a %s cannot be granted outside account %s, as to %s; %s", barred, t.Kind, account, List(outsiders), cure)
}

// Outsiders is those of principals that lie outside an account.
func Outsiders(account string, principals []principal.ID) []principal.ID {
	return slices.DeleteFunc(slices.Clone(principals), func(p principal.ID) bool { return !p.IsOutside(account) })
}
