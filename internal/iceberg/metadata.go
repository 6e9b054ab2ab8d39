package iceberg

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// DefaultFormatVersion is what AWS gives a new table.
const DefaultFormatVersion = 2

// firstPartitionID is where Iceberg starts numbering partition fields.
const firstPartitionID = 1000

// Metadata is the part of a table's metadata that describes its shape.
// Snapshots, which make up nearly all of a busy table's metadata, are not kept.
type Metadata struct {
	FormatVersion      int               `json:"format-version"`
	UUID               string            `json:"table-uuid"`
	Location           string            `json:"location"`
	LastColumnID       int               `json:"last-column-id"`
	CurrentSchemaID    int               `json:"current-schema-id"`
	Schemas            []Schema          `json:"schemas"`
	DefaultSpecID      int               `json:"default-spec-id"`
	Specs              []Spec            `json:"partition-specs"`
	LastPartitionID    int               `json:"last-partition-id"`
	DefaultSortOrderID int               `json:"default-sort-order-id"`
	SortOrders         []SortOrder       `json:"sort-orders"`
	Properties         map[string]string `json:"properties,omitempty"`
	// Refs holds the names of the table's branches and tags.
	Refs map[string]struct{} `json:"refs,omitempty"`

	// File is the URL of the file that holds all this. It changes with every commit.
	File string `json:"-"`
}

// Schema is one version of a table's columns.
type Schema struct {
	ID                 int     `json:"schema-id"`
	IdentifierFieldIDs []int   `json:"identifier-field-ids,omitempty"`
	Fields             []Field `json:"fields"`
}

// MarshalJSON adds the "type" that the format requires of a schema.
func (s Schema) MarshalJSON() ([]byte, error) {
	type plain Schema
	return json.Marshal(struct {
		Type string `json:"type"`
		plain
	}{"struct", plain(s)})
}

// Spec is one version of a table's partitioning.
type Spec struct {
	ID     int              `json:"spec-id"`
	Fields []PartitionField `json:"fields"`
}

// PartitionField is one term of a Spec.
type PartitionField struct {
	ID        int    `json:"field-id"`
	Name      string `json:"name"`
	SourceID  int    `json:"source-id"`
	Transform string `json:"transform"`
}

// SortOrder is one version of a table's sort order. Order 0 is "unsorted".
type SortOrder struct {
	ID     int         `json:"order-id"`
	Fields []SortField `json:"fields"`
}

// SortField is one term of a SortOrder.
type SortField struct {
	SourceID  int    `json:"source-id"`
	Transform string `json:"transform"`
	Direction string `json:"direction"`
	NullOrder string `json:"null-order"`
}

// check refuses metadata whose current parts are missing: read as empty, they
// would look like a table that had lost its columns.
func (m *Metadata) check() error {
	switch {
	case m == nil:
		return errors.New("the reply holds no table metadata")
	case !slices.ContainsFunc(m.Schemas, func(s Schema) bool { return s.ID == m.CurrentSchemaID }):
		return fmt.Errorf("the table's metadata lacks its current schema, %d", m.CurrentSchemaID)
	case len(m.Specs) > 0 && !slices.ContainsFunc(m.Specs, func(s Spec) bool { return s.ID == m.DefaultSpecID }):
		return fmt.Errorf("the table's metadata lacks its current partition spec, %d", m.DefaultSpecID)
	}
	return nil
}

// Schema returns the current schema.
func (m *Metadata) Schema() Schema {
	for _, s := range m.Schemas {
		if s.ID == m.CurrentSchemaID {
			return s
		}
	}
	return Schema{}
}

// Spec returns the partitioning of new data.
func (m *Metadata) Spec() Spec {
	for _, s := range m.Specs {
		if s.ID == m.DefaultSpecID {
			return s
		}
	}
	return Spec{}
}

// SortOrder returns the order of new data.
func (m *Metadata) SortOrder() SortOrder {
	for _, o := range m.SortOrders {
		if o.ID == m.DefaultSortOrderID {
			return o
		}
	}
	return SortOrder{}
}

// PartitionBy returns the current partitioning, under the current column names.
func (m *Metadata) PartitionBy() []Term {
	if len(m.Spec().Fields) == 0 {
		return nil
	}
	return m.Spec().terms(newIndex(m.Schema().Fields))
}

// SortBy returns the current sort order, under the current column names.
func (m *Metadata) SortBy() []SortTerm {
	if len(m.SortOrder().Fields) == 0 {
		return nil
	}
	return m.SortOrder().terms(newIndex(m.Schema().Fields))
}

// Current returns a copy without the earlier schemas and sort orders. Diff
// finds the same steps and problems in it, but its commit must not be sent.
func (m *Metadata) Current() *Metadata {
	c := *m
	c.Schemas, c.SortOrders = []Schema{m.Schema()}, []SortOrder{m.SortOrder()}
	return &c
}

// Equal reports whether two tables' metadata, either of which may be nil, is the same in every part but File.
func (m *Metadata) Equal(n *Metadata) bool {
	if m == nil || n == nil {
		return m == n
	}
	sameSchema := func(a, b Schema) bool { return a.ID == b.ID && a.sameAs(b) }
	sameSpec := func(a, b Spec) bool { return a.ID == b.ID && slices.Equal(a.Fields, b.Fields) }
	sameOrder := func(a, b SortOrder) bool { return a.ID == b.ID && slices.Equal(a.Fields, b.Fields) }
	return m.FormatVersion == n.FormatVersion && m.UUID == n.UUID && m.Location == n.Location &&
		m.LastColumnID == n.LastColumnID && m.LastPartitionID == n.LastPartitionID &&
		m.CurrentSchemaID == n.CurrentSchemaID && slices.EqualFunc(m.Schemas, n.Schemas, sameSchema) &&
		m.DefaultSpecID == n.DefaultSpecID && slices.EqualFunc(m.Specs, n.Specs, sameSpec) &&
		m.DefaultSortOrderID == n.DefaultSortOrderID && slices.EqualFunc(m.SortOrders, n.SortOrders, sameOrder) &&
		maps.Equal(m.Properties, n.Properties) && maps.Equal(m.Refs, n.Refs)
}

// sameAs reports whether two schemas differ in nothing but their own ids.
func (s Schema) sameAs(other Schema) bool {
	return sameFields(s.Fields, other.Fields) && slices.Equal(s.IdentifierFieldIDs, other.IdentifierFieldIDs)
}

// live leaves out the fields that no longer partition anything.
func (s Spec) live() []PartitionField {
	return slices.DeleteFunc(slices.Clone(s.Fields), func(f PartitionField) bool { return f.Transform == void })
}

func (s Spec) terms(columns index) []Term {
	var terms []Term
	for _, f := range s.live() {
		terms = append(terms, Term{f.Transform, columns.pathOf(f.SourceID)})
	}
	return terms
}

func (o SortOrder) terms(columns index) []SortTerm {
	var terms []SortTerm
	for _, f := range o.Fields {
		terms = append(terms,
			SortTerm{Term{f.Transform, columns.pathOf(f.SourceID)}, f.Direction == "desc", f.NullOrder == "nulls-last"})
	}
	return terms
}

func (x index) pathOf(id int) string {
	if p := x.byID[id]; p != nil {
		return p.path
	}
	return fmt.Sprintf("dropped field %d", id)
}
