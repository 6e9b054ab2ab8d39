package access

import (
	"cmp"
	"maps"
	"slices"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// The changes of this file each stand for all the writes of one resource, and say only where those end.

// CreateDatabase makes a database or a namespace.
type CreateDatabase struct {
	Database lakeformation.Target
	Location catalog.Location
	// Open is what IAM_ALLOWED_PRINCIPALS gets on its new tables. Nil leaves that to the catalog's defaults.
	Open *lakeformation.Permissions
	// Follows is the database that it replaces, if it is to stay closed where that was.
	Follows lakeformation.Target
}

// NewDatabase describes one by its location's text, and by whether it is open to IAM. Nil leaves that to the defaults.
func NewDatabase(in catalog.ID, name, location string, open *bool) CreateDatabase {
	c := CreateDatabase{Database: lakeformation.DatabaseTarget(in, name)}
	c.Location, _ = catalog.ParseLocation(location)
	if open != nil {
		c.Open = new(lakeformation.Permissions)
	}
	if open != nil && *open {
		*c.Open = lakeformation.Permissions{lakeformation.All}
	}
	return c
}

// Opening makes the database itself as open to IAM as its new tables. Open must be set.
func (c CreateDatabase) Opening() Change {
	opening := []lakeformation.Grant{{Principal: principal.IAMAllowed, Target: c.Database, Permissions: lakeformation.Permissions{lakeformation.All}}}
	if len(*c.Open) > 0 {
		return Grant(opening)
	}
	return Revoke(opening)
}

func (c CreateDatabase) String() string { return "creating " + c.Database.String() }

func (c CreateDatabase) apply(s *Snapshot) {
	open := s.Databases[catalog.Table{Catalog: c.Database.Catalog}].Open
	if old, found := s.Databases[c.Follows.TableName()]; found && len(old.Open) == 0 {
		open = nil
	}
	s.Databases[c.Database.TableName()] = Inheritance{Open: *cmp.Or(c.Open, &open)}
}

// DropDatabase deletes a database, a namespace or a table bucket, with all that is in it.
type DropDatabase struct {
	Target lakeformation.Target
	// Remade says that a CreateDatabase of the same name follows, which may ask for its defaults.
	Remade bool
}

func (c DropDatabase) String() string { return "dropping " + c.Target.String() }

func (c DropDatabase) apply(s *Snapshot) {
	for _, t := range s.Tables {
		if Beneath(lakeformation.TableTarget(t.Table), c.Target) {
			DropTable{t.Table}.apply(s)
		}
	}
	s.endGrants(func(t lakeformation.Target) bool { return Beneath(t, c.Target) })
	s.OptIns = slices.DeleteFunc(s.OptIns, func(o lakeformation.OptIn) bool { return Beneath(o.Target, c.Target) })
	maps.DeleteFunc(s.Databases, func(name catalog.Table, _ Inheritance) bool {
		return !c.Remade && name.Database != "" && Beneath(lakeformation.DatabaseTarget(name.Catalog, name.Database), c.Target)
	})
}

// Reopen grants every table in a catalog, a database or a table to IAM_ALLOWED_PRINCIPALS.
type Reopen struct{ Target lakeformation.Target }

func (c Reopen) String() string { return "opening " + c.Target.String() + " to IAM" }

func (c Reopen) apply(s *Snapshot) {
	for _, t := range s.Tables {
		if !t.Absent && Beneath(lakeformation.TableTarget(t.Table), c.Target) {
			s.Grants = append(s.Grants, Opening(t.Table, lakeformation.Permissions{lakeformation.All}))
		}
	}
}

// Evolve changes a table's name and columns, or replaces it, and takes its grants, tags, filters and opt-ins along.
type Evolve struct {
	// Rename has the table's name before and after, which may be the same.
	lakeformation.Rename
	Added, Dropped []string
	// Retyped names, as they were called, the columns whose type changes.
	Retyped []string
	// Location is as for CreateTable, if the table is made anew.
	Location catalog.Location
}

func (c Evolve) String() string { return "changing " + c.From.String() }

func (c Evolve) apply(s *Snapshot) {
	t := s.Table(c.From)
	if t == nil {
		return
	}
	if len(c.Columns) > 0 {
		inPlace := lakeformation.Rename{From: c.From, To: c.From, Columns: c.Columns}
		s.Grants = inPlace.Governance(lakeformation.Governance{Grants: s.Grants}).Grants
		for key, f := range s.Filters {
			s.Filters[key] = inPlace.Filter(f)
		}
		tags := map[string]map[string]string{}
		for name, own := range t.ColumnTags {
			if !slices.Contains(c.Dropped, name) {
				tags[cmp.Or(c.Columns[name], name)] = own
			}
		}
		t.ColumnTags = tags
	}
	AlterColumns{Table: c.From, Renamed: c.Columns, Added: c.Added, Dropped: c.Dropped}.apply(s)
	RenameTable{From: c.From, To: c.To, KeepsGovernance: true}.apply(s)
	if moved := c.From.Database != c.To.Database || c.From.Catalog != c.To.Catalog; moved && len(s.Databases[allTablesBeside(t)].Open) == 0 {
		Close{lakeformation.TableTarget(c.To)}.apply(s)
	}
	s.followInLineage(c.Rename)
}

// followInLineage keeps what views show known under its new names.
func (s *Snapshot) followInLineage(r lakeformation.Rename) {
	for _, view := range s.Tables {
		view.Lineage = maps.Clone(view.Lineage)
		for name, sources := range view.Lineage {
			sources = slices.Clone(sources)
			for i, source := range sources {
				if source.Table == r.From {
					sources[i].Table, sources[i].Name = r.To, cmp.Or(r.Columns[source.Name], source.Name)
				}
			}
			view.Lineage[name] = sources
		}
	}
}

// DefineView makes a view of any kind, or gives one another query or name.
type DefineView struct {
	View
	// Former is the view that this one continues. Its Name is zero for a new view.
	Former View
	// Afresh says that it does not keep the former's grants, tags and opt-ins.
	Afresh bool
	// Open says, of a materialized view, whether IAM_ALLOWED_PRINCIPALS holds it. If it is nil, the view
	// is open only while every source is, and a view that was closed stays so.
	Open *bool
}

func (c DefineView) String() string { return "defining " + c.Name.String() }

func (c DefineView) apply(s *Snapshot) {
	t := s.Table(c.Former.Name)
	mayOpen, settled := true, []catalog.Table(nil)
	if t == nil {
		c.AsTable(s, nil).apply(s)
		t = s.Table(c.Name)
	} else {
		if mayOpen = c.Afresh || s.isOpen(t.Table); !c.Afresh {
			settled = t.Lineage.tables()
		}
		built := c.AsTable(s, t.Columns)
		renamed := sameUnderNewNames(t, built)
		t.setColumns(slices.Clone(t.Columns), nil)
		for i, name := range t.Columns {
			t.Columns[i] = cmp.Or(renamed[name], name)
		}
		t.Lineage = maps.Clone(t.Lineage)
		for from, to := range renamed {
			t.Lineage[to] = t.Lineage[from]
		}
		if c.Afresh {
			RenameTable{From: c.Former.Name, To: c.Name}.apply(s)
		}
		Redefine(built).apply(s)
		s.followInLineage(lakeformation.Rename{From: c.Former.Name, To: c.Name, Columns: renamed})
	}
	t.Kind, t.definition, t.Sources = c.Kind, &c.View, nil
	switch c.Kind {
	case AthenaView:
		t.Sources = glue.Distinct(c.Sources)
	case DataTable:
		open := mayOpen && !slices.ContainsFunc(c.Sources, func(source catalog.Table) bool {
			return !slices.Contains(settled, source) && !s.isOpen(source)
		})
		if target := lakeformation.TableTarget(c.Name); *cmp.Or(c.Open, &open) {
			Reopen{target}.apply(s)
		} else {
			Close{target}.apply(s)
		}
	case CatalogView:
	}
}

func (s *Snapshot) isOpen(table catalog.Table) bool {
	return len(Openings(s.Grants, lakeformation.TableTarget(table))) > 0
}

// sameUnderNewNames leads from each column that a view loses to a new one that shows the same.
func sameUnderNewNames(t *Table, next CreateTable) map[string]string {
	renamed, taken := map[string]string{}, slices.Clone(t.Columns)
	for _, name := range t.Columns {
		i := slices.IndexFunc(next.Columns, func(to string) bool {
			return !slices.Contains(taken, to) && len(t.Lineage[name]) > 0 && slices.Equal(t.Lineage[name], next.Lineage[to])
		})
		if i >= 0 && !slices.Contains(next.Columns, name) {
			renamed[name], taken = next.Columns[i], append(taken, next.Columns[i])
		}
	}
	return renamed
}

// DropTagValues deletes values of an LF-tag, which ends their assignments.
type DropTagValues lakeformation.Tag

func (c DropTagValues) String() string { return "deleting values of the LF-tag " + c.Key }

func (c DropTagValues) apply(s *Snapshot) {
	s.retagAll(without(func(key, value string) bool { return key == c.Key && slices.Contains(c.Values, value) }))
}
