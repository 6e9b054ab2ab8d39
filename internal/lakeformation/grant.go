package lakeformation

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"terraform-provider-lakehouse/internal/principal"
)

// Grant is what one principal holds on one target.
type Grant struct {
	Principal   principal.ID `json:"Principal"`
	Target      Target       `json:"Target"`
	Permissions Permissions  `json:"Permissions"`
	// Grantable is those of Permissions that the principal may pass on.
	Grantable Permissions `json:"Grantable,omitempty"`
	// Condition is a Cedar expression. Grants that differ in it are separate grants.
	Condition string `json:"Condition,omitempty"`
	// Updated is when AWS last changed the grant. Only a listing sets it.
	Updated time.Time `json:"-"`
	// Shares are the ARNs of the RAM shares that carry the grant to another account. Only a listing sets them.
	Shares []string `json:"-"`
}

func (g Grant) subject() (principal.ID, Target) { return g.Principal, g.Target }

func (g Grant) String() string {
	what := g.Permissions.String()
	if len(g.Permissions) == 0 {
		what = "the grant option of " + g.Grantable.String()
	}
	return what + " on " + g.Target.String() + " for " + string(g.Principal)
}

// right is the smallest thing that can be granted. AWS splits and merges rows
// as it likes, so grants are compared as sets of rights.
type right struct {
	rowID
	// part is one column of a column list, or one value of a tag.
	part       string
	permission Permission
	// option marks the grant option of permission, which is a right of its own.
	option bool
}

// rowID is what the rights of one row have in common.
type rowID struct {
	principal principal.ID
	condition string
	// object is the key of the target's Object, and whole the key of the target without its parts.
	object, whole string
}

// rights maps each right to its target, without parts.
type rights map[right]*Target

func rightsOf(grants []Grant) rights {
	set := rights{}
	for _, g := range grants {
		whole := g.Target
		parts := slices.Concat(whole.Columns, whole.TagValues)
		whole.Columns, whole.TagValues = nil, nil
		if len(parts) == 0 {
			parts = []string{""}
		}
		key := whole.Key()
		h := rowID{principal: g.Principal, condition: g.Condition, object: key, whole: key}
		if object := whole.Object(); object.Kind != whole.Kind {
			h.object = object.Key()
		}
		for _, part := range parts {
			for _, p := range g.Permissions {
				set[right{rowID: h, part: part, permission: p}] = &whole
			}
			for _, p := range g.Grantable {
				set[right{rowID: h, part: part, permission: p, option: true}] = &whole
			}
		}
	}
	return set
}

func (set rights) has(r right) bool { return set[r] != nil }

// covers also counts a right on every value of a tag as a right on each.
func (set rights) covers(r right) bool {
	every := r
	every.part = "*"
	return set.has(r) || (r.part != "" && set.has(every))
}

func (set rights) where(keep func(right) bool) rights {
	kept := rights{}
	for r, target := range set {
		if keep(r) {
			kept[r] = target
		}
	}
	return kept
}

func (set rights) minus(other rights) rights {
	return set.where(func(r right) bool { return !other.has(r) })
}

func (set rights) plus(other rights) rights {
	both := make(rights, len(set)+len(other))
	maps.Copy(both, set)
	maps.Copy(both, other)
	return both
}

// objects maps the key of each Object in set to that Object.
func (set rights) objects() map[string]Target {
	objects := map[string]Target{}
	for r, target := range set {
		if _, ok := objects[r.object]; !ok {
			objects[r.object] = target.Object()
		}
	}
	return objects
}

// grants is the fewest grants that hold exactly set, in a fixed order.
func (set rights) grants() []Grant {
	type partKey struct {
		rowID
		part string
	}
	parts := map[partKey]Grant{}
	for r, target := range set {
		key := partKey{r.rowID, r.part}
		g := parts[key]
		g.Principal, g.Target, g.Condition = r.principal, *target, r.condition
		if r.option {
			g.Grantable = g.Grantable.Union(Permissions{r.permission})
		} else {
			g.Permissions = g.Permissions.Union(Permissions{r.permission})
		}
		parts[key] = g
	}
	keys := slices.SortedFunc(maps.Keys(parts), func(a, b partKey) int {
		return cmp.Or(strings.Compare(a.whole, b.whole), cmp.Compare(a.principal, b.principal),
			strings.Compare(a.condition, b.condition), strings.Compare(a.part, b.part))
	})

	type rowKey struct {
		rowID
		permissions, grantable string
	}
	var grants []Grant
	at := map[rowKey]int{}
	for _, key := range keys {
		g := parts[key]
		rk := rowKey{key.rowID, g.Permissions.String(), g.Grantable.String()}
		i, ok := at[rk]
		if !ok {
			i, at[rk] = len(grants), len(grants)
			grants = append(grants, g)
		}
		switch t := &grants[i].Target; {
		case t.Kind == KindTag && key.part != "":
			t.TagValues = append(t.TagValues, key.part)
		case key.part != "":
			t.Columns = append(t.Columns, key.part)
		}
	}
	return grants
}

// Merge joins the grants that one principal holds on one target, and sorts them.
func Merge(grants []Grant) []Grant { return rightsOf(grants).grants() }

// Subtract is what grants hold beyond others.
func Subtract(grants, others []Grant) []Grant {
	return rightsOf(grants).minus(rightsOf(others)).grants()
}

// CommonGrants is what a and b both hold.
func CommonGrants(a, b []Grant) []Grant { return rightsOf(a).where(rightsOf(b).has).grants() }

// GrantParts names each permission and grant option in grants, column by column and value by value.
func GrantParts(grants []Grant) []string {
	var parts []string
	for r, target := range rightsOf(grants) {
		parts = append(parts, rights{r: target}.grants()[0].String())
	}
	return parts
}

// GrantSet is the same permissions on one target for many principals.
type GrantSet struct {
	Principals  []principal.ID
	Target      Target
	Permissions Permissions
	Grantable   Permissions
}

// Grants is one Grant for each principal.
func (s GrantSet) Grants() []Grant {
	grants := make([]Grant, len(s.Principals))
	for i, principal := range s.Principals {
		grants[i] = Grant{Principal: principal, Target: s.Target, Permissions: s.Permissions, Grantable: s.Grantable}
	}
	return grants
}

// SummarizeGrants describes held as a GrantSet on target, and what that leaves over.
// The set has every permission that anyone holds on target, and the principals
// who hold all of them on all of it.
func SummarizeGrants(target Target, held []Grant) (set GrantSet, leftOver []Grant) {
	set.Target = target
	key := target.Key()
	all := rightsOf(held)
	merged := all.grants()
	for _, g := range merged {
		if g.Target.Object().Equal(target.Object()) && g.Target.Kind == target.Kind {
			set.Permissions, set.Grantable = set.Permissions.Union(g.Permissions), set.Grantable.Union(g.Grantable)
		}
	}
	for _, g := range merged {
		if g.Target.Key() == key && slices.Equal(g.Permissions, set.Permissions) &&
			slices.Equal(g.Grantable, set.Grantable) {
			set.Principals = append(set.Principals, g.Principal)
		}
	}
	return set, all.minus(rightsOf(set.Grants())).grants()
}
