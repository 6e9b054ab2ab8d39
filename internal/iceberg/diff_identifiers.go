package iceberg

import (
	"slices"
	"strings"
)

// IdentifierFields returns the sorted full names of the fields that identify a row.
func (m *Metadata) IdentifierFields() []string {
	schema := m.Schema()
	if len(schema.IdentifierFieldIDs) == 0 {
		return nil
	}
	return newIndex(schema.Fields).pathsOf(schema.IdentifierFieldIDs)
}

func (x index) pathsOf(ids []int) (paths []string) {
	for _, id := range ids {
		paths = append(paths, x.pathOf(id))
	}
	slices.Sort(paths)
	return paths
}

// diffIdentifiers returns the ids of the identifier fields after the change.
func (d *differ) diffIdentifiers(current []int) []int {
	if d.want.IdentifierFields == nil {
		d.keepIdentifiers(current)
		return current
	}
	var ids []int
	for _, name := range d.want.IdentifierFields {
		p := d.after.find(name)
		if p == nil {
			d.problems.addf(PartIdentifiers, Whole, "Unknown column", "identifier_fields has %s, which is not a column of the table. "+
				"Correct the name, or write the new one if the column is being renamed.", name)
			continue
		}
		if why := d.cannotIdentify(p); why != "" {
			d.problems.addf(PartIdentifiers, Whole, "Column cannot identify rows", "%s cannot be an identifier field: %s.", p.path, why)
		}
		ids = append(ids, p.ID)
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	if slices.Equal(ids, slices.Sorted(slices.Values(current))) {
		return current
	}
	d.step(Step{Action: Identify, From: strings.Join(d.before.pathsOf(current), ", "), To: strings.Join(d.after.pathsOf(ids), ", ")})
	return ids
}

// cannotIdentify has the rules of https://iceberg.apache.org/spec/#identifier-field-ids.
func (d *differ) cannotIdentify(p *place) string {
	switch {
	case p.Type.Kind != Primitive || p.repeated:
		return "it must have a primitive type, and lie in no list or map"
	case p.Type.Name == "float" || p.Type.Name == "double":
		return "Iceberg does not compare floating-point numbers for equality"
	case slices.ContainsFunc(d.after.all, func(outer place) bool { return !outer.Required && holdsAny(outer.Field, []int{p.ID}) }):
		return "it must be required, as must any struct around it, and a column can be required only from the table's creation on"
	}
	return ""
}

func holdsAny(f Field, ids []int) bool {
	return slices.Contains(ids, f.ID) || slices.ContainsFunc(f.Type.Fields, func(inner Field) bool { return holdsAny(inner, ids) })
}

// keepIdentifiers guards the fields that are the table's key. They, and the structs around them, must stay and stay required.
func (d *differ) keepIdentifiers(ids []int) {
	if len(ids) == 0 {
		return
	}
	for _, old := range d.before.all {
		if now := d.after.byID[old.ID]; old.Required && (now == nil || !now.Required) && holdsAny(old.Field, ids) {
			d.problems.addf(PartColumns, Whole, "Column identifies the table's rows",
				"%s is or holds one of the table's identifier fields, so it can be neither dropped nor made optional. "+
					"Keep it required, or set identifier_fields to a list without it.", old.path)
		}
	}
}
