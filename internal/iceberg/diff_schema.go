package iceberg

import (
	"fmt"
	"slices"
	"strings"
)

func (d *differ) diffSchema() {
	current := d.table.Schema()
	d.before = newIndex(current.Fields)
	d.after, d.change.Schema = d.before, current
	if d.want.Columns == nil && d.want.IdentifierFields == nil {
		return
	}
	d.lastColumnID = d.table.LastColumnID
	stepsBefore, next := len(d.change.Steps), Schema{Fields: current.Fields}
	if d.want.Columns != nil {
		next.Fields = d.diffColumns(current.Fields)
	}
	next.IdentifierFieldIDs = d.diffIdentifiers(current.IdentifierFieldIDs)
	if len(d.change.Steps) == stepsBefore {
		return
	}

	// A server does not add a schema that the table had before, and then refuses
	// lastAdded; so going back to an earlier schema names it.
	for _, earlier := range d.table.Schemas {
		if earlier.sameAs(next) {
			d.change.Schema = earlier
			d.update(Update{Action: "set-current-schema", SchemaID: new(earlier.ID)})
			return
		}
		next.ID = max(next.ID, earlier.ID+1)
	}
	d.change.Schema = next
	d.update(Update{Action: "add-schema", Schema: &next, LastColumnID: new(d.lastColumnID)},
		Update{Action: "set-current-schema", SchemaID: new(lastAdded)})
}

func (d *differ) diffColumns(current []Field) []Field {
	d.renames = newRenamer(d.want.Renames)
	d.allowDrop = make(map[string]bool, len(d.want.AllowDrop))
	for _, path := range d.want.AllowDrop {
		d.allowDrop[path] = true
	}
	d.foreign = make(map[int]bool, len(d.want.Foreign))
	for _, id := range d.want.Foreign {
		d.foreign[id] = true
	}
	next := d.diffStruct(scope{}, current, d.want.Columns)
	d.after = newIndex(next)
	for i := range d.after.all {
		d.checkNew(&d.after.all[i])
	}
	d.checkIdleRenames()
	return next
}

// sameFields is Field.Equal that also compares ids and defaults.
func sameFields(a, b []Field) bool {
	return slices.EqualFunc(a, b, func(f, g Field) bool {
		return f.ID == g.ID && f.Name == g.Name && f.Required == g.Required && f.Doc == g.Doc &&
			slices.Equal(f.InitialDefault, g.InitialDefault) && slices.Equal(f.WriteDefault, g.WriteDefault) &&
			f.Type.Kind == g.Type.Kind && f.Type.Name == g.Type.Name && sameFields(f.Type.Fields, g.Type.Fields)
	})
}

// diffStruct returns the fields of the table, or of a struct in it, after the change.
func (d *differ) diffStruct(s scope, have, want []Field) []Field {
	source := d.renames.pair(s, have, want)
	result := slices.Clone(want)
	kept := make([]bool, len(have))
	var order, added []int
	for i, w := range want {
		if s.new == "" {
			s.column = i
		}
		if at := source[i]; at >= 0 {
			kept[at], order = true, append(order, at)
			result[i] = d.diffField(s, Struct, have[at], w)
			continue
		}
		if w.Required && !d.creating {
			d.problems.addf(PartColumns, s.column, "New column cannot be required",
				"%s is new, so the rows already in the table have no value for it. Add it as optional.", s.new+w.Name)
		}
		added = append(added, i)
		d.step(Step{Action: AddField, Name: s.new + w.Name})
	}
	d.number(result, added)
	if !slices.IsSorted(order) {
		d.step(Step{Action: ReorderFields, Name: strings.TrimSuffix(s.new, ".")})
	}

	if s.new == "" {
		s.column = Whole
	}
	addedByType := make(map[string]string, len(added))
	for _, i := range slices.Backward(added) {
		addedByType[want[i].Type.String()] = s.new + want[i].Name
	}
	for at, f := range have {
		switch {
		case kept[at]:
		case d.planned != nil && f.ID > d.planned.LastColumnID:
			result = append(result, f)
		case d.foreign[f.ID] && !d.mayDrop(s, f):
			result = append(result, f)
			d.change.Warnings.addf(PartColumns, s.column, "Column was added outside Terraform",
				"The table has the column %s (%s) and the configuration does not. Apply keeps it, with its data, "+
					"although the diff shows it as removed. "+
					"Plans show this drift until you add it to columns, name %[1]q in allow_column_drop, "+
					"or leave the schema to the engines with lifecycle { ignore_changes = [columns] }.", s.old+f.Name,
				shorten(f.Type.String()))
		default:
			d.drop(s, f, addedByType[f.Type.String()])
		}
	}
	if len(result) == 0 && len(have) > 0 {
		d.problems.addf(PartColumns, s.column, "Empty struct",
			"%s would have no fields left, which Parquet cannot store. Drop the struct itself.", s.new[:len(s.new)-1])
	}
	return result
}

// number gives new ids to the chosen fields and then to what is inside them,
// which is the order in which Iceberg numbers a new table.
func (d *differ) number(fields []Field, chosen []int) {
	for _, i := range chosen {
		d.lastColumnID++
		fields[i].ID = d.lastColumnID
	}
	for _, i := range chosen {
		inner := slices.Clone(fields[i].Type.Fields)
		all := make([]int, len(inner))
		for j := range all {
			all[j] = j
		}
		d.number(inner, all)
		fields[i].Type.Fields = inner
	}
}

func (d *differ) mayDrop(s scope, f Field) bool {
	return slices.ContainsFunc(s.prefixes(), func(prefix string) bool { return d.allowDrop[prefix+f.Name] })
}

// drop records the loss of a field. lookalike is a new field of the same type, if any.
func (d *differ) drop(s scope, f Field, lookalike string) {
	path := s.old + f.Name
	var question string
	if lookalike != "" {
		question = fmt.Sprintf("%s is added with the same type. Was a rename meant? "+
			"Then write renames = [{ from = %q, to = %q }], which keeps the data.", lookalike, path, lookalike)
	}
	if !d.mayDrop(s, f) {
		if question != "" {
			question = "\n\n" + question
		}
		d.problems.addf(PartColumns, s.column, "Column would be dropped",
			"The table has the column %s (%s) and the configuration does not. Dropping it would lose its data. "+
				"To drop it, add %q to allow_column_drop. To keep it, write it in columns, "+
				"or leave the schema to the engines with lifecycle { ignore_changes = [columns] }.%s",
			path, shorten(f.Type.String()), path, question)
		return
	}
	if question != "" {
		d.change.Warnings.addf(PartColumns, s.column, "Was a rename meant?",
			"%s is dropped with its data, and %s", path, question)
	}
	d.step(Step{Action: DropField, FieldID: f.ID, Name: path})
}

// diffField returns the field old after the change. parent is the kind of type that holds it.
func (d *differ) diffField(s scope, parent Kind, old, want Field) Field {
	path := s.new + want.Name
	next := old
	next.Name, next.Required, next.Doc = want.Name, want.Required, want.Doc
	if old.Name != want.Name {
		d.step(Step{Action: RenameField, FieldID: old.ID, From: s.old + old.Name, To: path})
	}
	next.Type = d.diffType(s.enter(parent, old, want), path, old.ID, old.Type, want.Type)
	switch {
	case old.Required && !want.Required:
		d.step(Step{Action: MakeOptional, FieldID: old.ID, Name: path})
	case want.Required && !old.Required:
		d.problems.addf(PartColumns, s.column, "Column cannot be made required",
			"%s is optional, so the rows already in the table may hold nulls in it. Leave it optional.", path)
	}
	switch {
	case old.Doc == want.Doc:
	case want.Doc == "":
		d.step(Step{Action: RemoveDoc, FieldID: old.ID, Name: path})
	default:
		d.step(Step{Action: SetDoc, FieldID: old.ID, Name: path})
	}
	return next
}

func (d *differ) diffType(inside scope, path string, id int, old, want Type) Type {
	const cure = "Add a column of the new type, copy the data with an engine, and then drop the old one."
	switch {
	case old.Kind == Struct && want.Kind == Struct:
		return Type{Kind: Struct, Fields: d.diffStruct(inside, old.Fields, want.Fields)}
	case old.Kind == List && want.Kind == List:
		return listOf(d.diffField(inside, List, old.Fields[0], want.Fields[0]))
	case old.Kind == Map && want.Kind == Map:
		if !old.Fields[0].Equal(want.Fields[0]) {
			d.problems.addf(PartColumns, inside.column, "Map key cannot change",
				"The key of %s is %s and cannot become %s: Iceberg's engines never alter a map's keys. %s",
				path, old.Fields[0].Type, want.Fields[0].Type, cure)
		}
		return mapOf(old.Fields[0], d.diffField(inside, Map, old.Fields[1], want.Fields[1]))
	case old.Equal(want):
	case old.widensTo(want):
		d.step(Step{Action: WidenField, FieldID: id, Name: path, From: old.String(), To: want.String()})
		return want
	case want.widensTo(old):
		d.problems.addf(PartColumns, inside.column, "Column cannot be narrowed",
			"%[1]s is %[2]s in the table, and narrowing it to %[3]s could cut off stored values. Write %[2]s; "+
				"if an engine widened the column, that only records what is so.", path, old, want)
	default:
		d.problems.addf(PartColumns, inside.column, "Column type cannot change",
			"%s is %s in the table and cannot become %s. Iceberg only widens int to long, float to double, "+
				"and a decimal's precision at the same scale. %s", path, old.brief(), want.brief(), cure)
	}
	return old
}
