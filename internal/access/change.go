package access

import (
	"fmt"
	"maps"
	"slices"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// Change is one write to AWS, as far as it bears on access.
type Change interface {
	fmt.Stringer
	// apply edits a snapshot that [Snapshot.clone] made. It replaces the maps
	// and slices inside a Table, and never edits them.
	apply(*Snapshot)
}

// Apply returns the snapshot as it would be after the changes. Each table keeps
// its position, also when it is renamed, replaced or dropped.
func Apply(s *Snapshot, changes ...Change) *Snapshot {
	after := s.clone()
	for _, change := range changes {
		change.apply(after)
	}
	return after
}

func (s *Snapshot) clone() *Snapshot {
	c := *s
	c.Grants, c.OptIns = slices.Clone(s.Grants), slices.Clone(s.OptIns)
	c.Filters, c.Expressions = overlay(s.Filters, nil), overlay(s.Expressions, nil)
	c.Registrations, c.Databases = overlay(s.Registrations, nil), overlay(s.Databases, nil)
	c.Tables = make([]*Table, len(s.Tables))
	for i, t := range s.Tables {
		c.Tables[i] = new(*t)
	}
	return &c
}

// overlay is a new map with the entries of top over those of base.
func overlay[K comparable, V any](base, top map[K]V) map[K]V {
	both := make(map[K]V, len(base)+len(top))
	maps.Copy(both, base)
	maps.Copy(both, top)
	return both
}

// governanceOf is the grants, opt-ins or tags that a change makes or ends. It is empty for any other kind of change.
func governanceOf(change Change) (g lakeformation.Governance) {
	switch c := change.(type) {
	case Grant:
		g.Grants = c
	case Revoke:
		g.Grants = c
	case OptIn:
		g.OptIns = c
	case OptOut:
		g.OptIns = c
	case Assign:
		g.Tags = c
	case Unassign:
		g.Tags = c
	}
	return g
}

// Grant makes grants.
type Grant []lakeformation.Grant

func (c Grant) String() string    { return "granting " + lakeformation.List(c) }
func (c Grant) apply(s *Snapshot) { s.Grants = append(s.Grants, c...) }

// Revoke ends grants.
type Revoke []lakeformation.Grant

func (c Revoke) String() string { return "revoking " + lakeformation.List(c) }

func (c Revoke) apply(s *Snapshot) {
	losesAll := map[holdingKey]bool{}
	for _, g := range c {
		if g.Permissions.Has(lakeformation.All) {
			losesAll[holdingKey{g.Principal.Key(), g.Target.Key()}] = true
		}
	}
	if len(losesAll) > 0 {
		s.Grants = lakeformation.Merge(s.Grants)
		for i, g := range s.Grants {
			if losesAll[holdingKey{g.Principal.Key(), g.Target.Key()}] {
				s.Grants[i] = lakeformation.AsGranted(g)
			}
		}
	}
	s.Grants = lakeformation.Subtract(s.Grants, AsListed(c))
}

// AsListed adds the SELECT that AWS lists beside every ALL, and that goes with it.
func AsListed(grants []lakeformation.Grant) []lakeformation.Grant {
	listed, beside := slices.Clone(grants), lakeformation.Permissions{lakeformation.Select}
	for i, g := range listed {
		if g.Permissions.Has(lakeformation.All) {
			listed[i].Permissions = g.Permissions.Union(beside)
		}
		if g.Grantable.Has(lakeformation.All) {
			listed[i].Grantable = g.Grantable.Union(beside)
		}
	}
	return listed
}

// OptIn makes opt-ins.
type OptIn []lakeformation.OptIn

func (c OptIn) String() string    { return "opting in " + lakeformation.List(c) }
func (c OptIn) apply(s *Snapshot) { s.OptIns = append(s.OptIns, c...) }

// OptOut deletes opt-ins.
type OptOut []lakeformation.OptIn

func (c OptOut) String() string { return "opting out " + lakeformation.List(c) }

func (c OptOut) apply(s *Snapshot) {
	gone := map[[3]string]bool{}
	key := func(o lakeformation.OptIn) [3]string {
		return [3]string{o.Principal.Key(), o.Target.Key(), o.Condition}
	}
	for _, o := range c {
		gone[key(o)] = true
	}
	s.OptIns = slices.DeleteFunc(s.OptIns, func(o lakeformation.OptIn) bool { return gone[key(o)] })
}

// SetFilter creates or redefines a data filter.
type SetFilter lakeformation.Filter

func (c SetFilter) target() lakeformation.Target { return lakeformation.Filter(c).Target() }
func (c SetFilter) String() string               { return "defining " + c.target().String() }
func (c SetFilter) apply(s *Snapshot)            { s.Filters[c.target().Key()] = lakeformation.Filter(c) }

// DropFilter deletes a data filter, and every grant through it.
type DropFilter struct{ Target lakeformation.Target }

func (c DropFilter) String() string { return "deleting " + c.Target.String() }

func (c DropFilter) apply(s *Snapshot) {
	delete(s.Filters, c.Target.Key())
	s.endGrants(c.Target.Equal)
}

func (s *Snapshot) endGrants(on func(lakeformation.Target) bool) {
	s.Grants = slices.DeleteFunc(s.Grants, func(g lakeformation.Grant) bool { return on(g.Target) })
}

// Register sets how a location is registered. Unregistered deregisters it.
type Register struct {
	LocationARN string
	Mode        Registration
}

func (c Register) String() string {
	verb := [...]string{Unregistered: "deregistering ", Hybrid: "registering in hybrid mode ", Registered: "registering "}
	return verb[c.Mode] + lakeformation.ShortLocation(c.LocationARN)
}

func (c Register) apply(s *Snapshot) {
	s.Registrations[registrationKey(c.LocationARN)] = c.Mode
	for _, t := range s.Tables {
		t.Registration = s.registrationOf(t)
	}
}

// SetDefaults sets what IAM_ALLOWED_PRINCIPALS gets on the new tables of a database.
type SetDefaults struct {
	Database lakeformation.Target
	Open     lakeformation.Permissions
}

func (c SetDefaults) String() string { return "setting the defaults of " + c.Database.String() }

func (c SetDefaults) apply(s *Snapshot) {
	name := c.Database.TableName()
	s.Databases[name] = Inheritance{Tags: s.Databases[name].Tags, Open: c.Open}
}

// Close takes IAM_ALLOWED_PRINCIPALS off a catalog, database or table and all that is in it, defaults included.
type Close struct{ Target lakeformation.Target }

func (c Close) String() string { return "removing IAM_ALLOWED_PRINCIPALS from " + c.Target.String() }

func (c Close) apply(s *Snapshot) {
	s.Grants = slices.DeleteFunc(s.Grants, func(g lakeformation.Grant) bool {
		return g.Principal == principal.IAMAllowed && Beneath(g.Target, c.Target)
	})
	s.setDefaultsBeneath(c.Target, nil)
}

// Reset replaces every grant beneath a catalog with one to IAM_ALLOWED_PRINCIPALS,
// as a switch to IAM mode does. Tags, tag policies and opt-ins stay.
type Reset struct{ Target lakeformation.Target }

func (c Reset) String() string { return "handing " + c.Target.String() + " to IAM" }

func (c Reset) apply(s *Snapshot) {
	all := lakeformation.Permissions{lakeformation.All}
	s.endGrants(func(t lakeformation.Target) bool { return Beneath(t, c.Target) })
	s.setDefaultsBeneath(c.Target, all)
	Reopen(c).apply(s)
}

func (s *Snapshot) setDefaultsBeneath(target lakeformation.Target, open lakeformation.Permissions) {
	for name := range s.Databases {
		if database := lakeformation.DatabaseTarget(name.Catalog, name.Database); Beneath(database, target) {
			SetDefaults{database, open}.apply(s)
		}
	}
}

// Opening is the grant that leaves a table to IAM.
func Opening(table catalog.Table, permissions lakeformation.Permissions) lakeformation.Grant {
	return lakeformation.Grant{
		Principal:   principal.IAMAllowed,
		Target:      lakeformation.TableTarget(table),
		Permissions: permissions,
	}
}
