// Package iceberg holds what the provider knows of Apache Iceberg: types,
// partition and sort terms, table metadata, the difference between a table and
// its configuration, and the REST calls that make, load and change a table.
//
// The format is specified at https://iceberg.apache.org/spec/.
package iceberg

import (
	"encoding/json"
	"slices"
	"strings"
)

// Limits on a schema. They are far above real use, and bound the time and
// memory that one table can cost.
const (
	// MaxDepth is how many structs, lists and maps may be nested in one column.
	MaxDepth = 32
	// MaxFields is how many fields a schema may have, nested ones included.
	MaxFields = 10_000
	// MaxNameLength is Glue's limit on a column name, in bytes.
	MaxNameLength = 255
)

// Kind tells the nested types from the primitive ones.
type Kind int

// The kinds of type.
const (
	Primitive Kind = iota
	Struct
	List
	Map
)

// Type is an Iceberg type.
type Type struct {
	Kind Kind
	// Name is a primitive type in Iceberg's spelling, such as "decimal(10, 2)".
	Name string
	// Fields holds a struct's fields, a list's "element", or a map's "key" and
	// "value". Iceberg gives an id to each of these alike.
	Fields []Field
}

// Field is a column, or a part of a nested type.
type Field struct {
	// ID is zero in a field that comes from the configuration.
	ID       int    `json:"id"`
	Name     string `json:"name"`
	Required bool   `json:"required"`
	Type     Type   `json:"type"`
	Doc      string `json:"doc,omitempty"`
	// Defaults are set by engines. They are carried along so that a commit does
	// not erase them.
	InitialDefault json.RawMessage `json:"initial-default,omitempty"`
	WriteDefault   json.RawMessage `json:"write-default,omitempty"`
}

func listOf(element Field) Type {
	element.Name = "element"
	return Type{Kind: List, Fields: []Field{element}}
}

func mapOf(key, value Field) Type {
	key.Name, key.Required, value.Name = "key", true, "value"
	return Type{Kind: Map, Fields: []Field{key, value}}
}

// family is a primitive's name without its parameters, and empty for a nested type.
func (t Type) family() string {
	if i := strings.IndexAny(t.Name, "(["); i >= 0 {
		return t.Name[:i]
	}
	return t.Name
}

// String returns the type in the form that ParseType reads.
func (t Type) String() string {
	var b strings.Builder
	t.write(&b)
	return b.String()
}

func (t Type) write(b *strings.Builder) {
	if t.Kind == Primitive {
		b.WriteString(t.Name)
		return
	}
	b.WriteString(t.brief() + "<")
	for i, f := range t.Fields {
		if i > 0 {
			b.WriteString(", ")
		}
		if t.Kind == Struct {
			b.WriteString(quoteName(f.Name) + ": ")
		}
		f.Type.write(b)
		if isKey := t.Kind == Map && i == 0; f.Required && !isKey {
			b.WriteString(" not null")
		}
		if f.Doc != "" {
			b.WriteString(" comment " + quote(f.Doc, "'"))
		}
	}
	b.WriteByte('>')
}

// brief names a type without its fields.
func (t Type) brief() string {
	return [...]string{Primitive: t.Name, Struct: "struct", List: "list", Map: "map"}[t.Kind]
}

// Equal reports whether two types mean the same, whatever their field ids.
func (t Type) Equal(u Type) bool {
	return t.Kind == u.Kind && t.Name == u.Name && slices.EqualFunc(t.Fields, u.Fields, Field.Equal)
}

// SpelledBy reports whether text is one of the ways to write the type.
func (t Type) SpelledBy(text string) bool {
	if t.Kind == Primitive && t.Name == text {
		return true
	}
	parsed, err := ParseType(text)
	return err == nil && parsed.Equal(t)
}

// Equal reports whether two fields mean the same, whatever their ids and defaults.
func (f Field) Equal(g Field) bool {
	return f.Name == g.Name && f.Required == g.Required && f.Doc == g.Doc && f.Type.Equal(g.Type)
}

// place is a field with what its ancestors say about it.
type place struct {
	Field
	// path is Iceberg's full name for the field, such as "items.element.sku".
	path string
	// column is the position of the top-level column that holds the field.
	column int
	// repeated is true inside a list or a map.
	repeated bool
}

// places lists every field at every depth, parents first.
func places(columns []Field) []place {
	var all []place
	var visit func(p place)
	visit = func(p place) {
		all = append(all, p)
		for _, f := range p.Type.Fields {
			visit(place{f, p.path + "." + f.Name, p.column, p.repeated || p.Type.Kind != Struct})
		}
	}
	for i, f := range columns {
		visit(place{Field: f, path: f.Name, column: i})
	}
	return all
}

// index finds the fields of one schema.
type index struct {
	all    []place
	byID   map[int]*place
	byPath map[string]*place
}

func newIndex(columns []Field) index {
	all := places(columns)
	x := index{all, make(map[int]*place, len(all)), make(map[string]*place, len(all))}
	for i := range all {
		x.byID[all[i].ID], x.byPath[all[i].path] = &all[i], &all[i]
	}
	return x
}

// find prefers the exact name, then takes it as SQL would, in lower case.
func (x index) find(path string) *place {
	if p := x.byPath[path]; p != nil {
		return p
	}
	return x.byPath[strings.ToLower(path)]
}

// FamilyOf is the primitive type, without its parameters, of the field with a full name. It is empty for any other.
func FamilyOf(columns []Field, path string) string {
	if p := newIndex(columns).find(path); p != nil {
		return p.Type.family()
	}
	return ""
}

// FieldIDs maps the full name of every field, such as "address.city" or
// "tags.element", to its id.
func FieldIDs(columns []Field) map[string]int {
	ids := make(map[string]int, len(columns))
	for _, p := range places(columns) {
		ids[p.path] = p.ID
	}
	return ids
}
