package access

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// These stand for a place in the data lake settings, as if it were a grant on the default catalog.
const (
	AdminPermission         lakeformation.Permission = "ADMIN"
	ReadOnlyAdminPermission lakeformation.Permission = "READ_ONLY_ADMIN"
)

// Holding is what Lake Formation gives beside access to tables: permissions on other
// things, and grant options on anything. IAM has not been asked about it.
type Holding struct {
	Principal              principal.ID
	Target                 lakeformation.Target
	Permissions, Grantable lakeformation.Permissions
	Via                    Via
	Because                []string
}

type holdingKey struct{ principal, target string }

func (h Holding) key() holdingKey { return holdingKey{h.Principal.Key(), h.Target.Key()} }

// Holdings lists them by target and principal. A tag policy on databases counts for each that it matches.
func Holdings(s *Snapshot) []Holding {
	return slices.SortedFunc(maps.Values(s.holdings(nil)), func(a, b Holding) int {
		return cmp.Or(strings.Compare(a.Target.String(), b.Target.String()), cmp.Compare(a.Principal, b.Principal))
	})
}

func (s *Snapshot) holdings(renames lakeformation.Renames) map[holdingKey]Holding {
	all := map[holdingKey]Holding{}
	add := func(g lakeformation.Grant, target lakeformation.Target, via Via) {
		h := Holding{Principal: g.Principal, Target: target, Via: via}
		if had, found := all[h.key()]; found {
			h = had
		}
		h.Permissions, h.Grantable = h.Permissions.Union(g.Permissions), h.Grantable.Union(g.Grantable)
		h.Because = append(h.Because, reasonOf(g))
		all[h.key()] = h
	}
	for _, g := range s.Grants {
		switch t := g.Target; {
		case g.Condition != "", s.isReceived(g):
		case t.ResourceType == lakeformation.KindDatabase:
			for name, d := range s.Databases {
				if tags := s.expressionOf(t); name.Database != "" && len(tags) > 0 && matches(tags, d.Tags, nil) {
					add(g, lakeformation.DatabaseTarget(name.Catalog, name.Database), ViaTag)
				}
			}
		case t.Table == "" && t.Kind != lakeformation.KindAllTables && t.Kind != lakeformation.KindTagPolicy:
			add(g, t, ViaGrant)
		case len(g.Grantable) > 0:
			g.Permissions = nil
			add(g, renames.Target(t), ViaGrant)
		}
	}
	return all
}

// AdminGrant is a place in the data lake settings as a Grant or a Revoke takes it.
func AdminGrant(account string, p principal.ID, role lakeformation.AdminRole) lakeformation.Grant {
	permission := AdminPermission
	if role == lakeformation.ReadOnlyAdmin {
		permission = ReadOnlyAdminPermission
	}
	return lakeformation.Grant{
		Principal: p, Target: lakeformation.CatalogTarget(catalog.ID{Account: account}), Permissions: lakeformation.Permissions{permission},
	}
}

// AdminGrants is AdminGrant for every administrator.
func AdminGrants(account string, settings lakeformation.Settings) (grants []lakeformation.Grant) {
	for _, listed := range slices.Concat(settings.DataLakeAdmins, settings.ReadOnlyAdmins) {
		p := lakeformation.PrincipalFromAWS(&listed)
		grants = append(grants, AdminGrant(account, p, lakeformation.RoleOf(settings, p)))
	}
	return grants
}
