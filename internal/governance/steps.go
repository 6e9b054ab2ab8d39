package governance

import (
	"maps"
	"slices"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// steps is what is written to Lake Formation around an edit.
type steps struct {
	before []access.Change
	after  Owed
	// wasOpen is whether IAM_ALLOWED_PRINCIPALS held anything on the table.
	wasOpen bool
}

// stepsFor takes held, the governance of e.From, through the edit. snapshot is from before it.
func stepsFor(e Edit, snapshot *access.Snapshot, held lakeformation.Governance, shielded bool) steps {
	if e.Kind == RenameColumns {
		return columnSteps(e, snapshot.Table(e.From), held, shielded)
	}
	var open lakeformation.Permissions
	held.Grants = slices.DeleteFunc(slices.Clone(held.Grants), func(g lakeformation.Grant) bool {
		opening := g.Principal == principal.IAMAllowed && g.Target.Kind == lakeformation.KindTable
		if opening {
			open = open.Union(g.Permissions)
		}
		return opening
	})
	owed := Owed{Table: e.From, Governance: held}
	home := lakeformation.DatabaseTarget(e.To.Catalog, e.To.Database)
	defaults := snapshot.Databases[home.TableName()]
	byDefault := defaults.Open
	staysHome := home.Equal(lakeformation.DatabaseTarget(e.From.Catalog, e.From.Database))
	if !open.Has(lakeformation.All) {
		owed.Close = byDefault
	}
	// Only a default that AWS showed is counted on to open the table.
	shown := byDefault
	if defaults.OpenAssumed {
		shown = nil
	}
	givenAnyway := len(owed.Close) == 0 && shown.Has(lakeformation.All)
	// A namespace whose new tables are closed does not take in an open one.
	if len(open) > 0 && !givenAnyway && (staysHome || len(shown) > 0) {
		owed.Grants = append(owed.Grants, access.Opening(e.From, open))
	}
	return steps{after: owed, wasOpen: len(open) > 0}
}

// columnSteps withdraws all that names a renamed column, to put it back under the new name.
func columnSteps(e Edit, table *access.Table, held lakeformation.Governance, shielded bool) steps {
	s := steps{after: Owed{Table: e.From}}
	for _, f := range held.Filters {
		if !e.Filter(f).Equal(f) {
			s.before, s.after.Filters = append(s.before, access.DropFilter{Target: f.Target()}), append(s.after.Filters, f)
		}
	}
	var revoked access.Revoke
	for _, g := range held.Grants {
		switch {
		case !e.Target(g.Target).Equal(g.Target):
			revoked, s.after.Grants = append(revoked, g), append(s.after.Grants, g)
		case slices.ContainsFunc(s.after.Filters, func(f lakeformation.Filter) bool { return f.Target().Equal(g.Target) }):
			s.after.Grants = append(s.after.Grants, g)
		}
	}
	if len(revoked) > 0 {
		s.before = append(s.before, revoked)
	}
	for _, a := range held.Tags {
		if len(a.Target.Columns) == 1 && e.Columns[a.Target.Columns[0]] != "" {
			s.after.Tags = append(s.after.Tags, a)
		}
	}
	if shielded {
		s.after.Shield = shieldFor(e, table, s.after.Tags)
		s.before = append(s.before, s.after.Shield.raise(lakeformation.TableTarget(e.From))...)
	}
	if len(s.after.Tags) > 0 {
		// Once the name is gone, so is the way to take a tag off it.
		s.before = append(s.before, access.Unassign(s.after.Tags))
	}
	return s
}

// Shield gives a table, for a moment, the LF-tags of its columns that are being
// renamed. A column cannot be tagged under its new name before it has it, and
// inherits until then. It is kept in state, so its JSON names are fixed.
type Shield struct {
	// Tags go on the table, whose own values for those keys were Was.
	Tags map[string]string `json:"tags,omitempty"`
	Was  map[string]string `json:"was,omitempty"`
	// Pins keep, on the other columns, what those inherited before.
	Pins []lakeformation.Assignment `json:"pins,omitempty"`
}

// shieldFor covers the tags of renamed columns that differ from what they would inherit.
// Where two columns need different values of one key, it serves the first.
func shieldFor(e Edit, table *access.Table, renamed []lakeformation.Assignment) Shield {
	s := Shield{Tags: map[string]string{}, Was: map[string]string{}}
	for _, a := range renamed {
		for key, value := range a.Tags {
			if inherited := table.Tags[key]; inherited != "" && inherited != value && s.Tags[key] == "" {
				s.Tags[key] = value
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Tags)) {
		if own := table.OwnTags[key]; own != "" {
			s.Was[key] = own
		}
		target := lakeformation.TableTarget(e.From)
		target.Kind = lakeformation.KindColumns
		for _, column := range table.Columns {
			if table.ColumnTags[column][key] == "" && e.Columns[column] == "" && slices.Contains(e.After, column) {
				target.Columns = append(target.Columns, column)
			}
		}
		if len(target.Columns) > 0 {
			s.Pins = append(s.Pins, lakeformation.Assignment{Target: target, Tags: map[string]string{key: table.Tags[key]}})
		}
	}
	return s
}

func (s Shield) raise(table lakeformation.Target) []access.Change {
	return nonEmpty(access.Assign(s.Pins), access.Assign(tagsOn(table, s.Tags)))
}

// lower takes the pins under their present names.
func (s Shield) lower(table lakeformation.Target, pins []lakeformation.Assignment) []access.Change {
	added := maps.Clone(s.Tags)
	maps.DeleteFunc(added, func(key, _ string) bool { return s.Was[key] != "" })
	return nonEmpty(access.Assign(tagsOn(table, s.Was)), access.Unassign(tagsOn(table, added)), access.Unassign(pins))
}

func tagsOn(target lakeformation.Target, tags map[string]string) []lakeformation.Assignment {
	if len(tags) == 0 {
		return nil
	}
	return []lakeformation.Assignment{{Target: target, Tags: tags}}
}

func nonEmpty(changes ...access.Change) []access.Change {
	return slices.DeleteFunc(changes, func(change access.Change) bool {
		switch c := change.(type) {
		case access.Assign:
			return len(c) == 0
		case access.Unassign:
			return len(c) == 0
		case access.OptIn:
			return len(c) == 0
		}
		return false
	})
}
