package tablestore_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/tablestore"
)

// editor makes random schemas and edits. It works on fields that keep the
// table's ids, so it knows which field each one should continue, and it notes
// by its own rules whether an edit is one that Iceberg forbids.
type editor struct {
	*rapid.T
	names int
	// renames and drops pile up from round to round, as they do in a configuration.
	renames []iceberg.Rename
	drops   []string
	// partitioned holds the ids that the table has ever been partitioned by.
	partitioned map[int]bool
	// reckless lets this round make forbidden edits.
	reckless  bool
	forbidden []string
}

var (
	primitives = []string{
		"boolean", "int", "long", "float", "double", "decimal(9, 2)", "decimal(20, 2)", "date", "time",
		"timestamp", "timestamptz", "string", "uuid", "fixed[4]", "binary",
	}
	wider      = map[string]string{"int": "long", "float": "double", "decimal(9, 2)": "decimal(20, 2)"}
	transforms = map[string]string{"int": "bucket[8]", "long": "truncate[10]", "string": "truncate[2]", "date": "month", "timestamp": "hour", "uuid": "bucket[4]"}
)

// oneIn is true about once in n draws, and false in a shrunk example.
func (e *editor) oneIn(n int) bool {
	return rapid.SampledFrom(append(make([]bool, n-1), true)).Draw(e.T, "")
}

func (e *editor) name() string {
	e.names++
	return fmt.Sprintf(rapid.SampledFrom([]string{"c%d", "straße_%d", "c %d"}).Draw(e.T, ""), e.names)
}

func (e *editor) field(name string, depth int) iceberg.Field {
	f := iceberg.Field{Name: name, Required: e.oneIn(3)}
	switch kind := rapid.IntRange(0, 5).Draw(e.T, ""); {
	case depth == 3 || kind < 3:
		f.Type.Name = rapid.SampledFrom(primitives).Draw(e.T, "")
	case kind == 3:
		f.Type = iceberg.Type{Kind: iceberg.Struct, Fields: e.fields(depth + 1)}
	case kind == 4:
		f.Type = iceberg.Type{Kind: iceberg.List, Fields: []iceberg.Field{e.field("element", depth+1)}}
	default:
		key := iceberg.Field{Name: "key", Required: true, Type: iceberg.Type{Name: "int"}}
		f.Type = iceberg.Type{Kind: iceberg.Map, Fields: []iceberg.Field{key, e.field("value", depth+1)}}
	}
	return f
}

func (e *editor) fields(depth int) []iceberg.Field {
	fields := make([]iceberg.Field, rapid.IntRange(1, 5).Draw(e.T, ""))
	for i := range fields {
		fields[i] = e.field(e.name(), depth)
	}
	return fields
}

func (e *editor) transgress(what string) bool {
	if !e.reckless || !e.oneIn(6) {
		return false
	}
	e.forbidden = append(e.forbidden, what)
	return true
}

func (e *editor) holdsPartitionSource(f iceberg.Field) bool {
	return e.partitioned[f.ID] || slices.ContainsFunc(f.Type.Fields, e.holdsPartitionSource)
}

// editStruct edits fields whose names start with before in the table, and with after in the result.
func (e *editor) editStruct(fields []iceberg.Field, before, after string) []iceberg.Field {
	var result []iceberg.Field
	for i, f := range fields {
		old := before + f.Name
		if i > 0 && e.oneIn(6) && (!e.holdsPartitionSource(f) || e.transgress("drop the partition source "+old)) {
			if !e.transgress("drop " + old + " unasked") {
				e.drops = append(e.drops, old)
			}
			continue
		}
		if e.oneIn(4) {
			f.Name = e.name()
			e.renames = append(e.renames, iceberg.Rename{From: old, To: after + f.Name})
		}
		if e.oneIn(5) {
			f.Doc = rapid.SampledFrom([]string{"", "it's <new>, too", "größe"}).Draw(e.T, "")
		}
		result = append(result, e.editField(f, old, after+f.Name))
	}
	if e.oneIn(3) {
		f := e.field(e.name(), 1)
		f.Required = e.transgress("add the required " + f.Name)
		result = slices.Insert(result, rapid.IntRange(0, len(result)).Draw(e.T, ""), f)
	}
	if e.oneIn(4) {
		result = rapid.Permutation(result).Draw(e.T, "")
	}
	return result
}

func (e *editor) editField(f iceberg.Field, before, after string) iceberg.Field {
	if f.Required {
		f.Required = !e.oneIn(4)
	} else {
		f.Required = e.transgress("require " + before)
	}
	inner := slices.Clone(f.Type.Fields)
	switch f.Type.Kind {
	case iceberg.Struct:
		inner = e.editStruct(inner, before+".", after+".")
	case iceberg.List:
		inner[0] = e.editField(inner[0], before+".element", after+".element")
	case iceberg.Map:
		inner[1] = e.editField(inner[1], before+".value", after+".value")
		if e.transgress("change the key of " + before) {
			inner[0].Type.Name = "long"
		}
	case iceberg.Primitive:
		other := rapid.SampledFrom(primitives).Draw(e.T, "")
		if wider[f.Type.Name] != "" && e.oneIn(2) {
			f.Type.Name = wider[f.Type.Name]
		} else if other != f.Type.Name && other != wider[f.Type.Name] && e.transgress("retype "+before) {
			f.Type.Name = other
		}
	}
	f.Type.Fields = inner
	return f
}

// layout adds terms on some of the primitive fields outside lists and maps.
func (e *editor) layout(d *iceberg.Definition, fields []iceberg.Field, prefix string) {
	for _, f := range fields {
		term := iceberg.Term{Transform: "identity", Column: prefix + f.Name}
		switch {
		case f.Type.Kind == iceberg.Struct:
			e.layout(d, f.Type.Fields, term.Column+".")
			continue
		case f.Type.Kind != iceberg.Primitive:
			continue
		case transforms[f.Type.Name] != "" && e.oneIn(2):
			term.Transform = transforms[f.Type.Name]
		}
		if e.oneIn(5) {
			d.PartitionBy = append(d.PartitionBy, term)
		}
		if e.oneIn(5) {
			d.SortBy = append(d.SortBy, iceberg.SortTerm{Term: term, Descending: e.oneIn(2), NullsLast: e.oneIn(2)})
		}
	}
}

// definition goes through text, as a configuration does, which also strips the ids.
func (e *editor) definition(fields []iceberg.Field) iceberg.Definition {
	kind, err := iceberg.ParseType(iceberg.Type{Kind: iceberg.Struct, Fields: fields}.String())
	if err != nil {
		e.Fatal(err)
	}
	d := iceberg.Definition{Columns: kind.Fields, Renames: e.renames, AllowDrop: e.drops, PartitionBy: []iceberg.Term{}, SortBy: []iceberg.SortTerm{}}
	e.layout(&d, fields, "")
	d.IdentifierFields = []string{}
	for _, f := range fields {
		if f.Required && f.Type.Kind == iceberg.Primitive && f.Type.Name != "float" && f.Type.Name != "double" && e.oneIn(2) {
			d.IdentifierFields = append(d.IdentifierFields, f.Name)
		}
	}
	slices.Sort(d.IdentifierFields)
	return d
}

// Plan refuses exactly the forbidden edits. After any other, the table equals
// the configuration, kept fields have their ids, and new ones have unused ids.
func TestRandomEvolution(t *testing.T) {
	acctest.Exhaustive(t)
	eachKind(t, evolveAtRandom)
}

func evolveAtRandom(t *testing.T, l *lake) {
	var applied, refused int
	rapid.Check(t, func(rt *rapid.T) {
		ctx, e := t.Context(), &editor{T: rt, partitioned: map[int]bool{}}
		n := l.newTable("random", e.definition(e.fields(0)))
		table, err := l.store.Create(ctx, n)
		if err != nil {
			rt.Fatal(err)
		}
		defer func() { l.Must(l.store.Delete(ctx, table.Ref)) }()
		expectShape(rt, table.Metadata, n.Shape)

		for range 4 {
			before := table.Metadata
			for _, f := range before.Spec().Fields {
				e.partitioned[f.SourceID] = true
			}
			e.reckless = e.oneIn(4)
			edited := e.editStruct(before.Schema().Fields, "", "")
			edit := tablestore.Edit{Shape: e.definition(edited), Planned: before.Current()}
			_, planErr := iceberg.Diff(edit.Planned, edit.Shape)
			_, applyErr := l.store.Update(ctx, table.Ref, edit)
			now, err := l.store.Read(ctx, table.Ref, before, tablestore.Parts{})
			if err != nil {
				rt.Fatal(err)
			}

			if len(e.forbidden) > 0 {
				if _, isRefusal := errors.AsType[iceberg.Problems](planErr); !isRefusal || applyErr == nil {
					rt.Fatalf("%v gave %v at plan and %v at apply", e.forbidden, planErr, applyErr)
				}
				if now.Metadata.CurrentSchemaID != before.CurrentSchemaID || now.Metadata.DefaultSpecID != before.DefaultSpecID {
					rt.Fatalf("%v changed the table", e.forbidden)
				}
				refused++
				return
			}
			if planErr != nil || applyErr != nil {
				rt.Fatalf("an allowed edit gave %v at plan and %v at apply", planErr, applyErr)
			}
			expectShape(rt, now.Metadata, edit.Shape)
			ids, taken := iceberg.FieldIDs(now.Metadata.Schema().Fields), map[int]bool{}
			for name, kept := range iceberg.FieldIDs(edited) {
				if id := ids[name]; taken[id] || kept != 0 && id != kept || kept == 0 && id <= before.LastColumnID {
					rt.Fatalf("%s has id %d; it had %d, and the last id was %d", name, id, kept, before.LastColumnID)
				}
				taken[ids[name]] = true
			}
			table = now
			applied++
		}
	})
	if t.Logf("%d edits applied, %d refused", applied, refused); applied == 0 || refused == 0 {
		t.Error("the edits did not cover both outcomes")
	}
}

func expectShape(t *rapid.T, m *iceberg.Metadata, want iceberg.Definition) {
	if !slices.EqualFunc(m.Schema().Fields, want.Columns, iceberg.Field.Equal) || !slices.Equal(m.IdentifierFields(), want.IdentifierFields) ||
		!slices.Equal(m.PartitionBy(), want.PartitionBy) || !slices.Equal(m.SortBy(), want.SortBy) {
		t.Fatalf("the table has %v by %v and %v, want %+v", m.Schema().Fields, m.PartitionBy(), m.SortBy(), want)
	}
	if change, err := iceberg.Diff(m, want); err != nil || len(change.Steps) > 0 {
		t.Fatalf("the next plan is not empty: %+v, %v", change, err)
	}
}
