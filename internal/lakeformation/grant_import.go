package lakeformation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/principal"
)

// Fitting is the permissions that can be granted on t.
func (t Target) Fitting() Permissions { return t.fullSpec().Fitting() }

// AsGranted takes out what AWS lists merely because ALL was granted: the SELECT
// of a table's column wildcard, or every other permission.
// See https://github.com/hashicorp/terraform-provider-aws/issues/49453.
func AsGranted(g Grant) Grant {
	fitting := g.Target.Fitting()
	expanded := func(p Permissions) bool {
		return p.Has(All) && (slices.Equal(p, Permissions{All, Select}) || slices.Equal(p, fitting))
	}
	if expanded(g.Permissions) && (len(g.Grantable) == 0 || slices.Equal(g.Grantable, g.Permissions)) {
		g.Permissions = Permissions{All}
		if len(g.Grantable) > 0 {
			g.Grantable = Permissions{All}
		}
	}
	return g
}

// GrantSets puts together the principals who hold the same on one target. It
// leaves out the grants that a GrantSet cannot describe: those with a
// condition, on an unknown kind of target, or of a permission that does not fit.
func GrantSets(grants []Grant) []GrantSet {
	var sets []GrantSet
	at := map[[3]string]int{}
	for _, g := range Merge(grants) {
		fitting := g.Target.Fitting()
		misfits := g.Permissions.Minus(fitting)
		g.Permissions, g.Grantable = g.Permissions.Minus(misfits), g.Grantable.Minus(misfits)
		_, err := principal.Parse(string(g.Principal))
		if err != nil || g.Condition != "" || g.Target.Kind == KindOther || len(g.Permissions) == 0 {
			continue
		}
		g = AsGranted(g)
		key := [3]string{g.Target.Key(), g.Permissions.String(), g.Grantable.String()}
		i, ok := at[key]
		if !ok {
			i, at[key] = len(sets), len(sets)
			sets = append(sets, GrantSet{Target: g.Target, Permissions: g.Permissions, Grantable: g.Grantable})
		}
		sets[i].Principals = append(sets[i].Principals, g.Principal)
	}
	return sets
}

// FindGrantSet completes asked from AWS, for an import: with the permissions
// that its principals hold, if it names none, and with the grant options that
// they all have. It shares its reads.
func (s *Service) FindGrantSet(ctx context.Context, asked GrantSet) (GrantSet, error) {
	widest := asked
	if len(asked.Permissions) == 0 {
		widest.Permissions = asked.Target.Spec(s.scope).Fitting()
	}
	widest.Grantable = widest.Permissions
	held, err := s.Held(ctx, widest.Grants())
	if err != nil {
		return GrantSet{}, err
	}
	if len(asked.Permissions) == 0 {
		sets := GrantSets(held)
		if len(sets) == 0 {
			return GrantSet{}, fmt.Errorf("none of the principals holds a permission on %s", asked.Target)
		}
		for _, set := range sets {
			asked.Permissions = asked.Permissions.Union(set.Permissions)
		}
	}
	if missing := Subtract(asked.Grants(), held); len(missing) > 0 {
		return GrantSet{}, fmt.Errorf("there is no grant of %s; name only principals and permissions "+
			"that all go together, and import the rest into another resource", List(missing))
	}
	if len(asked.Grantable) == 0 {
		asked.Grantable = asked.Permissions
		for _, lacking := range Subtract(asked.Grants(), held) {
			asked.Grantable = asked.Grantable.Minus(lacking.Grantable)
		}
	}
	return asked, nil
}

// WithoutImplicit leaves out the rows that AWS is likely to have made by itself:
// those of IAM_ALLOWED_PRINCIPALS, and what administrators hold with the grant option.
// AWS leaves nothing to IAM in table buckets that Lake Formation governs, so such rows stay.
func (s *Service) WithoutImplicit(ctx context.Context, grants []Grant) ([]Grant, error) {
	settings, err := s.sharedSettings(ctx)
	if err != nil {
		return nil, s.Explain(ctx, err)
	}
	governed := false
	if slices.ContainsFunc(grants, opensTableBucket) {
		governed, err = s.GovernsTableBuckets(ctx)
		if err != nil {
			return nil, err
		}
	}
	var explicit []Grant
	for _, g := range grants {
		if RoleOf(settings, g.Principal) != NotAdmin {
			g.Permissions, g.Grantable = g.Permissions.Minus(g.Grantable), nil
		}
		if (g.Principal != principal.IAMAllowed || governed && opensTableBucket(g)) && len(g.Permissions) > 0 {
			explicit = append(explicit, g)
		}
	}
	return explicit, nil
}

// GrantsOnLocation lists what somebody has granted on a registered location.
func (s *Service) GrantsOnLocation(ctx context.Context, locationARN string) ([]Grant, error) {
	target, err := Spec{Location: locationARN}.Resolve(s.scope)
	if err != nil {
		return nil, err
	}
	grants, err := s.GrantsOn(ctx, target)
	if errors.Is(err, fault.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return s.WithoutImplicit(ctx, grants)
}

// IsCreators reports whether g is what AWS gives whoever creates an object: ALL
// and each single permission, every one with its grant option. AWS does not mark
// such a row, but where Glue names the creator, it must be the row's principal.
func (g Grant) IsCreators(createdBy string) bool {
	if strings.HasPrefix(createdBy, "arn:") && !g.Principal.SameIdentity(principal.ID(createdBy)) {
		return false
	}
	return g.Target.Kind != KindAllTables && len(g.Permissions.Minus(g.Grantable)) == 0 &&
		g.Permissions.Has(All) && g.Permissions.Has(Alter) && g.Permissions.Has(Drop)
}
