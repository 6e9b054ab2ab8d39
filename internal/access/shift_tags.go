package access

import (
	"slices"

	"terraform-provider-lakehouse/internal/lakeformation"
)

// tagSet collects values by key, each once, in the order in which they come.
type tagSet map[string][]string

func (set tagSet) add(all ...map[string]string) tagSet {
	for _, tags := range all {
		for key, value := range tags {
			if !slices.Contains(set[key], value) {
				set[key] = append(set[key], value)
			}
		}
	}
	return set
}

// inheritedBy is those of the table's tags for which a column has no value of its own.
func (t *Table) inheritedBy(column string) map[string]string {
	own := t.ColumnTags[column]
	if len(own) == 0 {
		return t.Tags
	}
	return without(func(key, _ string) bool { return own[key] != "" })(t.Tags)
}

// tagsOf lists the tags that some columns of table i have or had, and those of the columns
// that they show. With no columns, it is those of the table.
func (c comparison) tagsOf(i int, columns []string) tagSet {
	type column struct {
		position int
		id       string
	}
	var own, inherited []map[string]string
	sides, seen := [2]evaluator{c.before, c.after}, map[column]bool{}
	var visit func(column)
	visit = func(at column) {
		if seen[at] {
			return
		}
		seen[at] = true
		for side, e := range sides {
			name := c.shapes[at.position][side].names[at.id]
			if name == "" {
				continue
			}
			t := e.Tables[at.position]
			own, inherited = append(own, t.ColumnTags[name]), append(inherited, t.inheritedBy(name))
			for _, source := range t.Lineage[name] {
				j, found := e.position[source.Table]
				for _, shown := range e.Tables[j].Columns {
					if found && (source.Name == "" || source.Name == shown) {
						visit(column{j, c.shapes[j][side].ids[shown]})
					}
				}
			}
		}
	}
	for _, name := range columns {
		visit(column{i, c.shapes[i][1].ids[name]})
	}
	for _, e := range sides {
		if len(columns) == 0 && i < len(e.Tables) {
			inherited = append(inherited, e.Tables[i].Tags)
		}
	}
	return tagSet{}.add(own...).add(inherited...)
}

// tagsOn is tagsOf for a Holding. A grant option on a table may pass on any of its columns.
func (s *stage) tagsOn(target lakeformation.Target, after *Snapshot) tagSet {
	set := tagSet{}
	for _, side := range []*Snapshot{s.Snapshot, after} {
		if target.Kind == lakeformation.KindDatabase {
			set.add(side.Databases[target.TableName()].Tags)
			continue
		}
		for _, t := range side.Tables {
			if t.Table != target.TableName() && (target.Kind != lakeformation.KindAllTables || allTablesBeside(t) != target.TableName()) {
				continue
			}
			for _, name := range t.Columns {
				if (len(target.Columns) == 0 || slices.Contains(target.Columns, name)) && !slices.Contains(target.ExcludedColumns, name) {
					set.add(t.ColumnTags[name])
				}
			}
			set.add(t.Tags)
		}
	}
	for key, values := range after.expressionOf(target) {
		set[key] = values
	}
	return set
}

// TagValues lists the values that some of the table's columns have, or with none, the table. A column's own come first.
func (t *Table) TagValues(columns []string) map[string][]string {
	set := tagSet{}
	if len(columns) == 0 {
		return set.add(t.Tags)
	}
	for _, name := range columns {
		set.add(t.ColumnTags[name])
	}
	for _, name := range columns {
		set.add(t.inheritedBy(name))
	}
	return set
}
