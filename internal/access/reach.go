package access

import (
	"maps"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// place is a table, all that is in a database or a catalog, or one object by itself. The zero place is everything.
type place struct {
	catalog.Table
	// object is the key of a target that is no table.
	object string
}

// placesAround lists the places that a table, or a database's name without a table, lies in.
func placesAround(name catalog.Table) []place {
	places := []place{{}, {Table: name}, {Table: catalog.Table{Catalog: name.Catalog, Database: name.Database}}, {Table: catalog.Table{Catalog: name.Catalog}}}
	if name.Catalog.IsS3Tables() {
		places = append(places, place{Table: catalog.Table{Catalog: catalog.ID{Account: name.Catalog.Account, Parent: true}}})
	}
	return places
}

// placeOf is where a grant or an opt-in on a target has its effect.
func placeOf(t lakeformation.Target) place {
	switch {
	case t.Kind == lakeformation.KindTagPolicy:
		return place{}
	case t.Table != "" || t.Kind == lakeformation.KindAllTables:
		return place{Table: t.TableName()}
	}
	return place{object: t.Object().Key()}
}

// placesHolding lists the places whose change can bear on a grant on a target.
func placesHolding(t lakeformation.Target) []place {
	if t.Database == "" && t.Kind != lakeformation.KindCatalog {
		return []place{placeOf(t), {}}
	}
	return append(placesAround(t.TableName()), placeOf(t))
}

// touch says that a step can change what one principal, or anybody, has in a place.
type touch struct {
	source string
	// who is a principal's key, or empty.
	who string
}

// reach holds what a plan's steps touch.
type reach map[place][]touch

// add notes a step. tables are all that exist or will, for what goes by where their files lie.
func (r reach) add(g *gatherer, step Step, tables []*Table) {
	touches := func(p place, who principal.ID) {
		if g.standsForMany(who) {
			who = ""
		}
		r[p] = append(r[p], touch{step.Source, who.Key()})
	}
	in := func(names ...catalog.Table) {
		for _, name := range names {
			if name != (catalog.Table{}) {
				touches(place{Table: name}, "")
			}
		}
	}
	storedIn := func(arn string) {
		for _, t := range tables {
			if strings.HasPrefix(g.storageOf(t)+"/", arn+"/") {
				in(t.Table)
			}
		}
	}
	switch c := step.Change.(type) {
	case Grant, Revoke, OptIn, OptOut, Assign, Unassign:
		written := governanceOf(c)
		for _, grant := range written.Grants {
			touches(placeOf(grant.Target), grant.Principal)
			if grant.Permissions.Has(lakeformation.SuperUser) {
				touches(place{Table: grant.Target.TableName()}, grant.Principal)
			}
		}
		for _, o := range written.OptIns {
			touches(placeOf(o.Target), o.Principal)
		}
		for _, a := range written.Tags {
			in(a.Target.TableName())
		}
	case SetFilter:
		in(c.Table)
	case DropFilter:
		in(c.Target.TableName())
	case CreateTable:
		in(c.Name)
	case DropTable:
		in(c.Name)
	case ReplaceTable:
		in(c.From, c.To)
	case Exclusive:
		in(c.Target.TableName())
	case Evolve:
		in(c.From, c.To)
	case DefineView:
		in(c.Former.Name, c.Name)
	case CreateDatabase:
		in(c.Database.TableName())
	case SetDefaults:
		in(c.Database.TableName())
	case DropDatabase:
		in(c.Target.TableName())
	case Close:
		in(c.Target.TableName())
	case Reset:
		in(c.Target.TableName())
	case Reopen:
		in(c.Target.TableName())
	case Register:
		storedIn(registrationKey(c.LocationARN))
	case SetResourcePolicy:
		if c.Bucket != "" {
			storedIn(catalog.Location{Bucket: c.Bucket}.ARN(g.clients.Scope.Partition))
		} else if in(catalog.Table{Catalog: c.Catalog}); c.Catalog.IsDefault() {
			in(catalog.Table{Catalog: g.clients.Scope.Parent()})
		}
	case EditIAM:
	default:
		touches(place{}, "")
	}
}

func (r reach) any(places []place) bool {
	return slices.ContainsFunc(places, func(p place) bool { return len(r[p]) > 0 })
}

// sources lists those who touch what a principal has in any of the places.
func (r reach) sources(who principal.ID, places []place) (sources []string) {
	key := who.Key()
	for _, p := range places {
		for _, t := range r[p] {
			if t.who == "" || t.who == key {
				sources = append(sources, t.source)
			}
		}
	}
	return sources
}

// withViews adds to some tables the views on them, and then all that those and the planned views read.
func withViews(chosen map[catalog.Table]bool, tables []*Table, planned []View) {
	above, below := map[catalog.Table][]catalog.Table{}, map[catalog.Table][]catalog.Table{}
	for _, t := range tables {
		if t.definition != nil {
			planned = append(planned, *t.definition)
		}
	}
	for _, v := range planned {
		for _, source := range v.Sources {
			above[source], below[v.Name] = append(above[source], v.Name), append(below[v.Name], source)
		}
	}
	for _, next := range []map[catalog.Table][]catalog.Table{above, below} {
		queue := slices.Collect(maps.Keys(chosen))
		for i := 0; i < len(queue); i++ {
			for _, name := range next[queue[i]] {
				if !chosen[name] && name.Name != "" {
					chosen[name], queue = true, append(queue, name)
				}
			}
		}
	}
}
