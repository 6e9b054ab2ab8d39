package view

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// Dependent is a view of any kind that a change to a table breaks.
type Dependent struct {
	Name catalog.Table
	Kind glue.Kind
	// Why finishes "which".
	Why string
}

func (d Dependent) String() string { return fmt.Sprintf("%s, %s which %s", d.Name, d.Kind, d.Why) }

// reader is a view with what is known of its query.
type reader struct {
	Dependent
	view *access.View
}

// Dependents lists the views that use one of a table's columns or, given none, the table at all, and then the views on
// those. It looks in the default catalog and in the table's own. Beside an error it returns those that it has found.
func (s *Service) Dependents(ctx context.Context, table catalog.Table, columns []string) (broken []Dependent, err error) {
	var readers []reader
	for _, in := range slices.Compact([]catalog.ID{s.aws.Scope.Default(), table.Catalog}) {
		databases, unlisted := s.listings.Get(ctx, in, func(ctx context.Context) ([]access.Database, error) {
			return s.access.Walk(ctx, lakeformation.CatalogTarget(in))
		})
		if !errors.Is(unlisted, fault.ErrNotFound) {
			err = errors.Join(err, unlisted)
		}
		for name, entry := range access.Entries(databases) {
			if v := access.ViewOf(name, entry); v != nil {
				readers = append(readers, reader{Dependent{Name: name, Kind: glue.KindOf(entry)}, v})
			}
		}
	}
	take := func(source catalog.Table, why func(reader) string) {
		readers = slices.DeleteFunc(readers, func(r reader) bool {
			if slices.Contains(r.view.Sources, source) {
				r.Why = why(r)
			}
			if r.Why != "" {
				broken = append(broken, r.Dependent)
			}
			return r.Why != ""
		})
	}
	take(table, func(r reader) string {
		used := r.view.Uses(table, columns)
		switch {
		case len(columns) == 0:
			return "reads the table"
		case r.view.Withheld():
			return "reads the table, with a query that Glue does not show"
		case len(used) == 0:
			return ""
		}
		return "uses " + strings.Join(used, ", ")
	})
	for i := 0; i < len(broken); i++ {
		take(broken[i].Name, func(reader) string { return "reads " + broken[i].Name.String() })
	}
	return broken, err
}
