package sharing

import (
	"fmt"
	"maps"
	"slices"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// Link is a shared database as its receiver has it.
type Link struct {
	// Name is that of the resource link, in the receiver's default catalog.
	Name string
	// Target is the owner's database.
	Target lakeformation.Target
	// Tables is nil for all that are shared. Empty, the readers get only the link.
	Tables  []string
	Readers []principal.ID
}

// NewLink takes names as they are written.
func NewLink(name string, owner catalog.ID, database string, tables []string, readers []principal.ID) Link {
	if len(tables) > 0 {
		tables = lakeformation.FoldAll(tables)
	}
	return Link{Name: name, Target: lakeformation.DatabaseTarget(owner, database), Tables: tables, Readers: readers}
}

// ParseOwnerCatalog reads a catalog that names its account.
func ParseOwnerCatalog(text string) (catalog.Ref, error) {
	ref, err := catalog.Parse(text)
	if err == nil && ref.Account == "" {
		err = fmt.Errorf(`%q does not say whose catalog it is; write the owner's account id, or "OWNER:s3tablescatalog/BUCKET"`, text)
	}
	return ref, err
}

// Check finds the faults that need only the receiver's account id.
func (l Link) Check(account string) error {
	if l.Target.Catalog.Account == account {
		return fault.At(fault.Argument("owner_catalog"), fmt.Errorf("account %s is the provider's own; "+
			"give the owner's, and use a provider configuration for the receiving account", account))
	}
	if err := l.Target.CheckRecipients(account, l.Readers, nil); err != nil {
		return fault.At(fault.Argument("readers"), err)
	}
	return nil
}

func (l Link) table(name string) lakeformation.Target {
	return lakeformation.TableTarget(catalog.Table{Catalog: l.Target.Catalog, Database: l.Target.Database, Name: name})
}

// LinkOnly reports whether the readers get nothing on the target.
func (l Link) LinkOnly() bool { return l.Tables != nil && len(l.Tables) == 0 }

// Holdings is what the readers need to query what is on offer.
func (l Link) Holdings(scope catalog.Scope, offer access.Offer) (h Holdings) {
	grant := func(target lakeformation.Target, offered lakeformation.Permissions) (granted bool) {
		if offered.Has(lakeformation.All) {
			offered = target.Fitting()
		}
		offered = offered.Intersect(reading)
		h.Grants = append(h.Grants, lakeformation.GrantSet{Principals: l.Readers, Target: target, Permissions: offered}.Grants()...)
		return len(offered) > 0
	}
	grant(lakeformation.DatabaseTarget(scope.Default(), l.Name), lakeformation.Permissions{lakeformation.Describe})

	var reached []lakeformation.Target
	everything := lakeformation.AllTablesTarget(l.Target.Catalog, l.Target.Database)
	if l.Tables == nil && grant(everything, offer.AllTables) {
		reached = append(reached, everything)
		grant(l.Target, offer.Database)
	}
	covered := offer.AllTables.Has(lakeformation.Select) || offer.AllTables.Has(lakeformation.All)
	for _, name := range slices.Sorted(maps.Keys(offer.Tables)) {
		if l.Tables == nil && covered || l.Tables != nil && !slices.Contains(l.Tables, name) {
			continue
		}
		granted := false
		for _, offered := range offer.Tables[name] {
			granted = grant(offered.Target, offered.Permissions) || granted
		}
		if granted {
			reached = append(reached, l.table(name))
		}
	}
	// The receiver is not told whether the owner's location is in hybrid mode, where a grant counts only beside an opt-in.
	if len(reached) > 0 && l.Target.Catalog.IsDefault() {
		for _, target := range append(reached, l.Target) {
			h.OptIns = append(h.OptIns, lakeformation.OptInSet{Principals: l.Readers, Target: target}.OptIns()...)
		}
	}
	h.Grants = lakeformation.Merge(h.Grants)
	return h
}

func isEmpty(offer access.Offer) bool { return len(offer.AllTables)+len(offer.Tables) == 0 }

// missing lists the link's tables that are not on offer.
func (l Link) missing(offer access.Offer) []string {
	return slices.DeleteFunc(slices.Clone(l.Tables), func(name string) bool { return offer.Tables[name] != nil })
}

// Unseen is the most that the readers may get beyond what has arrived.
func (l Link) Unseen(a Arrival) (targets []lakeformation.Target) {
	if l.Tables == nil {
		return []lakeformation.Target{lakeformation.AllTablesTarget(l.Target.Catalog, l.Target.Database)}
	}
	for _, name := range l.missing(a.Offer) {
		targets = append(targets, l.table(name))
	}
	return targets
}

// stillWanted is what the link's arguments ask for among h, whatever is on offer.
func (l Link) stillWanted(h Holdings) Holdings {
	return h.where(func(p principal.ID, t lakeformation.Target) bool {
		named := l.Tables == nil || slices.Contains(l.Tables, t.Table) || t.Kind == lakeformation.KindDatabase && !l.LinkOnly()
		return slices.Contains(l.Readers, p) && (named || t.Catalog != l.Target.Catalog)
	})
}

// OnTarget is h without the grants on the link itself, which end with it.
func (l Link) OnTarget(h Holdings) Holdings {
	return h.where(func(_ principal.ID, t lakeformation.Target) bool { return t.Catalog == l.Target.Catalog })
}
