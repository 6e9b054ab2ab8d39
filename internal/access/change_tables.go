package access

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// CreateTable makes a table or a view. It starts with its database's defaults and tags.
type CreateTable struct {
	Name    catalog.Table
	Kind    TableKind
	Columns []string
	// Lineage is for a view that has rows of its own or reads as its definer.
	Lineage Lineage
	// Location is the folder of a table in a general bucket, unless that is the usual one in its database's.
	Location catalog.Location
}

func (c CreateTable) String() string { return "creating " + c.Name.String() }

func (c CreateTable) apply(s *Snapshot) {
	i := slices.IndexFunc(s.Tables, func(t *Table) bool { return t.Table == c.Name })
	if i < 0 {
		i, s.Tables = len(s.Tables), append(s.Tables, &Table{Table: c.Name})
	}
	t := s.Tables[i]
	t.Absent, t.Outside, t.Kind, t.Lineage, t.Columns = false, false, c.Kind, c.Lineage, nil
	if c.Lineage == nil {
		// The name may have been a view's.
		t.definition, t.Sources = nil, nil
	}
	t.setColumns(c.Columns, nil)
	s.startAfresh(t)
}

// setColumns gives t these columns. Each that it had keeps its id, unless differs says that it is another now.
func (t *Table) setColumns(names []string, differs func(name string) bool) {
	old, ids := t.idsByName(), make([]string, len(names))
	for i, name := range names {
		id, existed := old[name]
		if !existed || differs != nil && differs(name) {
			// No column that was read from AWS has an upper-case id.
			id = "NEW " + cmp.Or(id, name)
		}
		ids[i] = id
	}
	t.Columns, t.columnIDs = names, ids
}

// startAfresh leaves t with only what its database gives a new table.
func (s *Snapshot) startAfresh(t *Table) {
	s.forget(t)
	s.inheritTags(t)
	if open := s.Databases[allTablesBeside(t)].Open; len(open) > 0 {
		s.Grants = append(s.Grants, Opening(t.Table, open))
	}
}

// forget removes all that Lake Formation keeps under t's name.
func (s *Snapshot) forget(t *Table) {
	on := func(target lakeformation.Target) bool { return target.Table != "" && target.TableName() == t.Table }
	s.endGrants(on)
	s.OptIns = slices.DeleteFunc(s.OptIns, func(o lakeformation.OptIn) bool { return on(o.Target) })
	maps.DeleteFunc(s.Filters, func(_ string, f lakeformation.Filter) bool { return f.Table == t.Table })
	t.OwnTags, t.ColumnTags = nil, nil
}

// DropTable deletes a table or a view, with its grants, tags, opt-ins and filters.
type DropTable struct{ Name catalog.Table }

func (c DropTable) String() string { return "dropping " + c.Name.String() }

func (c DropTable) apply(s *Snapshot) {
	if t := s.Table(c.Name); t != nil {
		s.forget(t)
		t.Absent = true
	}
}

// RenameTable renames a table, or moves it to another database. AWS does not say
// whether its grants, tags, opt-ins and filters go with it, so a guard asks about both.
type RenameTable struct {
	From, To        catalog.Table
	KeepsGovernance bool
}

func (c RenameTable) String() string { return fmt.Sprintf("renaming %s to %s", c.From, c.To) }

func (c RenameTable) apply(s *Snapshot) {
	t := s.Table(c.From)
	if t == nil || c.KeepsGovernance && c.From == c.To {
		return
	}
	if !c.KeepsGovernance {
		s.forget(t)
		t.Table = c.To
		s.startAfresh(t)
		return
	}
	// Another table may have the new name until just before.
	s.forget(&Table{Table: c.To})
	rename := lakeformation.Rename{From: c.From, To: c.To}
	moved := rename.Governance(lakeformation.Governance{
		Grants:  s.Grants,
		OptIns:  s.OptIns,
		Filters: slices.Collect(maps.Values(s.Filters)),
	})
	s.Grants, s.OptIns, t.Table = moved.Grants, moved.OptIns, c.To
	clear(s.Filters)
	for _, f := range moved.Filters {
		SetFilter(f).apply(s)
	}
	s.inheritTags(t)
}

// ReplaceTable drops a table or a view and makes its successor, which counts as the same object.
type ReplaceTable struct {
	From, To catalog.Table
	Columns  []string
	// Renamed leads from the old columns to those of Columns that continue them under another name.
	Renamed map[string]string
	// A view's column is the same as before only if it shows no source column that it did not show before.
	Lineage Lineage
}

func (c ReplaceTable) String() string { return "replacing " + c.From.String() }

func (c ReplaceTable) apply(s *Snapshot) {
	t := s.Table(c.From)
	if t == nil {
		return
	}
	AlterColumns{Table: c.From, Renamed: c.Renamed}.apply(s)
	RenameTable{From: c.From, To: c.To}.apply(s)
	t.setColumns(c.Columns, func(name string) bool { return c.Lineage.showsMore(name, t.Lineage) })
	t.Lineage = c.Lineage
}

// AlterColumns renames, adds and drops columns in one step. Lake Formation goes
// by their names: a tag, a grant or a filter that names a column stays with the name.
type AlterColumns struct {
	Table catalog.Table
	// Renamed goes from old name to new.
	Renamed        map[string]string
	Added, Dropped []string
}

func (c AlterColumns) String() string { return "changing the columns of " + c.Table.String() }

func (c AlterColumns) apply(s *Snapshot) {
	t := s.Table(c.Table)
	if t == nil {
		return
	}
	t.setColumns(columnsWhere(t, func(name string) bool { return !slices.Contains(c.Dropped, name) }), nil)
	for i, name := range t.Columns {
		if to, renamed := c.Renamed[name]; renamed {
			t.Columns[i] = to
		}
	}
	t.setColumns(slices.Concat(t.Columns, c.Added), nil)
	t.ColumnTags = maps.Clone(t.ColumnTags)
	maps.DeleteFunc(t.ColumnTags, func(name string, _ map[string]string) bool { return !slices.Contains(t.Columns, name) })
}
