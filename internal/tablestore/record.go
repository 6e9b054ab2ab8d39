package tablestore

import (
	"maps"
	"slices"

	"terraform-provider-lakehouse/internal/iceberg"
)

// Record is what is remembered of a table between runs. It is stored, so its JSON names must stay.
type Record struct {
	// Metadata is the table as last read. With it a plan needs no request, and
	// apply can tell what others changed after the plan. It is nil if the table
	// has no schema.
	Metadata *iceberg.Metadata `json:"metadata,omitempty"`
	// Foreign holds the sorted ids of the fields that were added outside, and that
	// no applied configuration has declared since. Lacking one of them is drift;
	// lacking any other field asks for a drop.
	Foreign []int `json:"foreign,omitempty"`
}

// Equal reports whether two records say the same.
func (r Record) Equal(other Record) bool {
	return r.Metadata.Equal(other.Metadata) && slices.Equal(r.Foreign, other.Foreign)
}

// Observe records the table as it was read. The fields that are new in it become foreign.
func (r Record) Observe(now *iceberg.Metadata) Record {
	next := Record{Metadata: now, Foreign: slices.Clone(r.Foreign)}
	if r.Metadata == nil || now == nil || now.LastColumnID <= r.Metadata.LastColumnID {
		return next
	}
	for _, id := range iceberg.FieldIDs(now.Schema().Fields) {
		if id > r.Metadata.LastColumnID {
			next.Foreign = append(next.Foreign, id)
		}
	}
	slices.Sort(next.Foreign)
	return next
}

// Claim records that columns has been applied, which leaves foreign only the fields that it lacks.
func (r Record) Claim(columns []iceberg.Field) Record {
	if len(r.Foreign) == 0 || r.Metadata == nil {
		return r
	}
	next, declared := Record{Metadata: r.Metadata}, iceberg.FieldIDs(columns)
	for name, id := range iceberg.FieldIDs(r.Metadata.Schema().Fields) {
		_, isDeclared := declared[name]
		if _, was := slices.BinarySearch(r.Foreign, id); was && !isDeclared {
			next.Foreign = append(next.Foreign, id)
		}
	}
	slices.Sort(next.Foreign)
	return next
}

// Trimmed is the record to store. Of the table's properties it keeps those that
// are named and those that decide its upkeep, since others are not ours to copy.
func (r Record) Trimmed(properties []string) Record {
	if r.Metadata == nil {
		return r
	}
	all := r.Metadata.Properties
	r.Metadata = r.Metadata.Current()
	r.Metadata.Properties = map[string]string{}
	for _, key := range slices.Concat(properties, upkeepProperties) {
		if value, ok := all[key]; ok {
			r.Metadata.Properties[key] = value
		}
	}
	return r
}

// EditedParts says which parts of a table's definition differ from the last state.
type EditedParts struct{ Columns, PartitionBy, SortBy, IdentifierFields bool }

// Narrow is what an edit asks of the table's metadata. It leaves out of want the
// parts that were not edited, so that an engine's later changes to those, under
// ignore_changes or not, are left alone. applied are the renames of the last apply.
func (r Record) Narrow(want iceberg.Definition, applied []iceberg.Rename, edited EditedParts) iceberg.Definition {
	whole := edited.Columns || r.Metadata == nil && len(want.Columns) > 0
	old := make(map[iceberg.Rename]bool, len(applied))
	for _, rename := range applied {
		old[rename] = true
	}
	want.Renames = slices.Clone(want.Renames)
	for i, rename := range want.Renames {
		want.Renames[i].Old = old[rename]
		// A new entry is checked even if the columns look the same, as they do in a swap.
		whole = whole || !old[rename]
	}
	if whole {
		want.Foreign = r.Foreign
		return want
	}
	want.Columns, want.Renames, want.AllowDrop = nil, nil, nil
	if !edited.PartitionBy {
		want.PartitionBy = nil
	}
	if !edited.IdentifierFields {
		want.IdentifierFields = nil
	}
	if !edited.SortBy {
		want.SortBy = nil
	}
	return want
}

// Upkeep is the table's upkeep once it has these settings, and the declared properties in place of the owned ones.
func (r Record) Upkeep(settings Maintenance, declared map[string]string, owned []string) Upkeep {
	u := Upkeep{Maintenance: settings, Properties: map[string]string{}}
	if r.Metadata != nil {
		u.Refs = r.Metadata.Refs
		maps.Copy(u.Properties, r.Metadata.Properties)
	}
	for _, key := range owned {
		delete(u.Properties, key)
	}
	maps.Copy(u.Properties, declared)
	return u
}
