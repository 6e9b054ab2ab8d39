package mv

import (
	"slices"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
)

func existing(s *access.Snapshot, tables []catalog.Table) []catalog.Table {
	return slices.DeleteFunc(slices.Clone(tables), func(t catalog.Table) bool { return s.Table(t) == nil })
}

// Modelled is the view as the model of access takes it.
func (spec Spec) Modelled() access.View {
	v := access.View{Name: spec.View, Query: spec.Query.statement}
	for _, name := range v.Query.Tables() {
		source, _ := spec.source(name) // a query that does not resolve is never built
		v.Sources = append(v.Sources, source)
	}
	return v
}
