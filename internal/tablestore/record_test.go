package tablestore

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"testing"

	"terraform-provider-lakehouse/internal/iceberg"
)

// withColumns is a table whose columns have the ids 1, 2 and so on.
func withColumns(names ...string) *iceberg.Metadata {
	fields := make([]iceberg.Field, len(names))
	for i, name := range names {
		fields[i] = iceberg.Field{ID: i + 1, Name: name, Type: iceberg.Type{Name: "int"}}
	}
	return &iceberg.Metadata{LastColumnID: len(names), Schemas: []iceberg.Schema{{Fields: fields}}}
}

func TestFieldsAreForeignUntilDeclared(t *testing.T) {
	record := Record{}.Observe(withColumns("id"))
	if len(record.Foreign) > 0 {
		t.Errorf("a first read made %v foreign", record.Foreign)
	}
	record = record.Observe(withColumns("id", "a", "b"))
	if !slices.Equal(record.Foreign, []int{2, 3}) {
		t.Errorf("after an engine added two columns, %v are foreign", record.Foreign)
	}
	record = record.Claim(withColumns("id", "a").Schema().Fields)
	if !slices.Equal(record.Foreign, []int{3}) {
		t.Errorf("after an apply declared one, %v are foreign", record.Foreign)
	}
}

func TestNarrowLeavesOutWhatWasNotEdited(t *testing.T) {
	record := Record{Metadata: withColumns("id", "theirs"), Foreign: []int{2}}
	renames := []iceberg.Rename{{From: "key", To: "id"}}
	want := iceberg.Definition{
		Columns:          withColumns("id").Schema().Fields,
		Renames:          renames,
		PartitionBy:      []iceberg.Term{},
		SortBy:           []iceberg.SortTerm{},
		IdentifierFields: []string{},
	}
	all := EditedParts{Columns: true, PartitionBy: true, SortBy: true, IdentifierFields: true}
	for name, c := range map[string]struct {
		record       Record
		applied      []iceberg.Rename
		edited, asks EditedParts
	}{
		"nothing":      {record, renames, EditedParts{}, EditedParts{}},
		"partitioning": {record, renames, EditedParts{PartitionBy: true}, EditedParts{PartitionBy: true}},
		"order":        {record, renames, EditedParts{SortBy: true}, EditedParts{SortBy: true}},
		"identifiers":  {record, renames, EditedParts{IdentifierFields: true}, EditedParts{IdentifierFields: true}},
		"columns":      {record, renames, EditedParts{Columns: true}, all},
		"a new rename": {record, nil, EditedParts{}, all},
		"no schema":    {Record{}, renames, EditedParts{}, all},
	} {
		got := c.record.Narrow(want, c.applied, c.edited)
		if asks := (EditedParts{got.Columns != nil, got.PartitionBy != nil, got.SortBy != nil, got.IdentifierFields != nil}); asks != c.asks {
			t.Errorf("%s: asks for %+v, want %+v", name, asks, c.asks)
		}
		if got.Columns != nil && (got.Renames[0].Old != (c.applied != nil) || !slices.Equal(got.Foreign, c.record.Foreign)) {
			t.Errorf("%s: renames %+v, foreign %v", name, got.Renames, got.Foreign)
		}
	}
}

func TestStoredRecordEqualsTheOneRead(t *testing.T) {
	read := func() Record {
		m := withColumns("id")
		m.Properties = map[string]string{"ours": "1", "theirs": "1", GCProperty: "false"}
		return Record{Metadata: m}.Trimmed([]string{"ours", "absent"})
	}
	var stored Record
	if data, err := json.Marshal(read()); err != nil || json.Unmarshal(data, &stored) != nil {
		t.Fatalf("%v in %s", err, data)
	}
	if got := stored.Metadata.Properties; !maps.Equal(got, map[string]string{"ours": "1", GCProperty: "false"}) {
		t.Errorf("stored the properties %v", got)
	}
	if !stored.Equal(read()) {
		t.Errorf("%+v differs from what was read", stored.Metadata)
	}

	// A change of any stored field of the metadata must reach the stored record.
	kind := reflect.TypeFor[iceberg.Metadata]()
	for i := range kind.NumField() {
		if kind.Field(i).Tag.Get("json") == "-" {
			continue
		}
		changed := read()
		switch field := reflect.ValueOf(changed.Metadata).Elem().Field(i); field.Kind() {
		case reflect.Int:
			field.SetInt(7)
		case reflect.String:
			field.SetString("other")
		case reflect.Slice:
			field.Set(reflect.Append(field, reflect.Zero(field.Type().Elem())))
		default:
			field.Set(reflect.MakeMap(field.Type()))
			field.SetMapIndex(reflect.ValueOf("main"), reflect.Zero(field.Type().Elem()))
		}
		if changed.Equal(stored) {
			t.Errorf("a change of %s goes unseen", kind.Field(i).Name)
		}
	}
}
