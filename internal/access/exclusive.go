package access

import (
	"context"
	"slices"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// Exclusive revokes, on and beneath a target, every grant that it does not declare.
type Exclusive struct {
	Target   lakeformation.Target
	Declared []lakeformation.Grant
	// Ignored are the principals whose grants stay.
	Ignored Consent
}

func (c Exclusive) String() string    { return "revoking what is not declared on " + c.Target.String() }
func (c Exclusive) apply(s *Snapshot) { Revoke(c.sort(s).Undeclared).apply(s) }

// Strays is the access to an Exclusive's target that it does not declare.
type Strays struct {
	// Undeclared is what to revoke, and Beside all else that its principals hold there.
	Undeclared, Beside []lakeformation.Grant
	// These are only reported: what is open to IAM, the tag policies that reach the target,
	// and rows with a condition or a permission that no resource could declare.
	Open, ByTag, NotUnderstood []lakeformation.Grant
	// Unseen says why there may be more, or is nil.
	Unseen error
}

// Strays reads them. If the target does not exist, the error is fault.ErrNotFound.
func (r *Reader) Strays(ctx context.Context, c Exclusive, shared bool) (Strays, error) {
	f, err := r.Forecast(ctx, Query{Target: c.Target, Shared: shared})
	if err == nil {
		err = f.gatherer.readExpressions(ctx, lakeformation.KindTable, lakeformation.KindDatabase)
	}
	onDatabases := func(g lakeformation.Grant) bool { return g.Target.ResourceType == lakeformation.KindDatabase }
	if err == nil && !f.gatherer.tagsMatter() && slices.ContainsFunc(f.Grants, onDatabases) {
		err = f.gatherer.readOwnTags(ctx, f.Inside())
	}
	if err != nil {
		return Strays{}, err
	}
	f.Grants = append(f.Grants, AdminGrants(f.Account, f.gatherer.settings)...)
	strays := c.sort(f.Snapshot)
	strays.Unseen = f.blindness()
	return strays, nil
}

// sort needs a snapshot that has the AdminGrants.
func (c Exclusive) sort(s *Snapshot) (strays Strays) {
	var held, byTag []lakeformation.Grant
	for _, g := range s.Explicit() {
		beneath := Beneath(g.Target, c.Target)
		switch {
		case c.Ignored.Covers(g.Principal):
		case g.Target.Kind == lakeformation.KindTagPolicy && c.isReachedBy(g, s):
			byTag = append(byTag, g)
		case beneath && g.Principal == principal.IAMAllowed:
			strays.Open = append(strays.Open, g)
		case beneath && len(lakeformation.GrantSets([]lakeformation.Grant{g})) == 0:
			strays.NotUnderstood = append(strays.NotUnderstood, g)
		case beneath:
			unknown := g.Permissions.Minus(g.Target.Fitting())
			if held = append(held, less(g, unknown)); len(unknown) > 0 {
				strays.NotUnderstood = append(strays.NotUnderstood, less(g, g.Target.Fitting()))
			}
		}
	}
	declared := slices.Clone(c.Declared)
	for i, g := range declared {
		// AWS may list ALL as each permission that it stands for.
		each := g.Target.Fitting().Minus(lakeformation.Permissions{lakeformation.SuperUser})
		if g.Permissions.Has(lakeformation.All) {
			declared[i].Permissions = g.Permissions.Union(each)
		}
		if g.Grantable.Has(lakeformation.All) {
			declared[i].Grantable = g.Grantable.Union(each)
		}
	}
	strays.Open, strays.ByTag = lakeformation.Subtract(strays.Open, declared), lakeformation.Subtract(byTag, declared)
	strays.Undeclared = lakeformation.Subtract(held, declared)
	concerned := map[principal.ID]bool{}
	for _, g := range strays.Undeclared {
		concerned[g.Principal] = true
	}
	held = slices.DeleteFunc(held, func(g lakeformation.Grant) bool { return !concerned[g.Principal] })
	strays.Beside = lakeformation.CommonGrants(held, c.Declared)
	return strays
}

func less(g lakeformation.Grant, permissions lakeformation.Permissions) lakeformation.Grant {
	g.Permissions, g.Grantable = g.Permissions.Minus(permissions), g.Grantable.Minus(permissions)
	return g
}

func (c Exclusive) isReachedBy(g lakeformation.Grant, s *Snapshot) bool {
	tags := s.expressionOf(g.Target)
	if g.Target.ResourceType == lakeformation.KindTable {
		policy := tagGrant{tags: tags, permissions: permissionsOf(g.Permissions), account: g.Target.Catalog.Account}
		return len(tags) > 0 && slices.ContainsFunc(s.Tables, func(t *Table) bool { return !t.Outside && policy.on(t).permissions != 0 })
	}
	for name, d := range s.Databases {
		if len(tags) > 0 && matches(tags, d.Tags, nil) && Beneath(lakeformation.DatabaseTarget(name.Catalog, name.Database), c.Target) {
			return true
		}
	}
	return false
}

// Explicit is the grants without what AWS lists by itself, for an administrator or for
// an object's creator. It needs a snapshot that has the AdminGrants.
func (s *Snapshot) Explicit() (explicit []lakeformation.Grant) {
	places := lakeformation.Permissions{AdminPermission, ReadOnlyAdminPermission}
	placeOf, creators := map[string]lakeformation.Permissions{}, map[catalog.Table]string{}
	for _, g := range s.Grants {
		if place := g.Permissions.Intersect(places); len(place) > 0 {
			placeOf[g.Principal.Key()] = place
		}
	}
	for _, t := range s.Tables {
		creators[t.Table] = string(t.creator)
	}
	for _, g := range lakeformation.Merge(s.Grants) {
		if g = less(g, places); g.IsCreators(creators[g.Target.TableName()]) {
			continue
		}
		place := placeOf[g.Principal.Key()]
		if place.Has(AdminPermission) {
			g = less(g, g.Grantable)
		}
		if len(place) > 0 {
			g = less(g, lakeformation.Permissions{lakeformation.Describe})
		}
		if len(g.Permissions) > 0 {
			explicit = append(explicit, g)
		}
	}
	return explicit
}
