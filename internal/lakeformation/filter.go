package lakeformation

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	lf "github.com/aws/aws-sdk-go-v2/service/lakeformation"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation/types"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/catalog"
)

// Filter is a data cells filter: some rows and columns of one table.
type Filter struct {
	Table catalog.Table `json:"Table"`
	Name  string        `json:"Name"`
	// Rows is a PartiQL predicate, and is empty for all rows.
	Rows string `json:"Rows,omitempty"`
	// With neither Columns nor ExcludedColumns, every column shows.
	Columns         []string `json:"Columns,omitempty"`
	ExcludedColumns []string `json:"ExcludedColumns,omitempty"`
}

// Target is the Target through which f is granted.
func (f Filter) Target() Target {
	t := TableTarget(f.Table)
	t.Kind, t.DataFilter = KindDataFilter, f.Name
	return t
}

// Fold is f as AWS reads it back.
func (f Filter) Fold() Filter {
	f.Table, f.Rows = f.Target().TableName(), CleanRowFilter(f.Rows)
	f.Columns, f.ExcludedColumns = FoldAll(f.Columns), FoldAll(f.ExcludedColumns)
	return f
}

// Equal reports whether f and other show the same cells.
func (f Filter) Equal(other Filter) bool {
	return SameRows(f.Rows, other.Rows) &&
		SameNames(f.Columns, other.Columns) && SameNames(f.ExcludedColumns, other.ExcludedColumns)
}

// FieldPath splits a name in a filter's lists, such as a.b or "a"."b", into a column and the fields nested in it:
// https://docs.aws.amazon.com/lake-formation/latest/dg/data-filtering-notes.html.
func FieldPath(name string) []string {
	path, quoted := []string{""}, false
	for i := 0; i < len(name); i++ {
		last := &path[len(path)-1]
		switch {
		case quoted && strings.HasPrefix(name[i:], `""`):
			*last += `"`
			i++
		case name[i] == '"' && (quoted || *last == ""):
			quoted = !quoted
		case name[i] == '.' && !quoted:
			path = append(path, "")
		default:
			*last += name[i : i+1]
		}
	}
	return path
}

// SameRows reports whether two predicates differ only in what [CleanRowFilter] drops.
func SameRows(a, b string) bool { return CleanRowFilter(a) == CleanRowFilter(b) }

// maxRowFilter is the limit of AWS's FilterExpression.
const maxRowFilter = 2048

// CheckRowFilter says why text cannot be a filter's predicate.
func CheckRowFilter(text string) error {
	switch length := utf8.RuneCountInString(CleanRowFilter(text)); {
	case length == 0 && !IsAllRows(text):
		return errors.New("it is empty, which would show every row; " +
			"write a predicate, or leave row_filter out if that is meant")
	case length > maxRowFilter:
		return fmt.Errorf("it has %d characters, and AWS takes %d; split it over several filters, whose rows add up",
			length, maxRowFilter)
	}
	return nil
}

// CleanRowFilter drops what a file leaves around a predicate. One for all rows becomes empty.
func CleanRowFilter(text string) string {
	if IsAllRows(text) {
		return ""
	}
	return trimPredicate(text)
}

// IsAllRows reports whether a predicate is TRUE, which is how AWS reads back a filter without one.
func IsAllRows(text string) bool { return strings.EqualFold(trimPredicate(text), "TRUE") }

func trimPredicate(text string) string {
	return strings.TrimRight(catalog.Trim(strings.ReplaceAll(text, "\r\n", "\n")), "; \t\r\n")
}

func (f Filter) toAWS() *types.DataCellsFilter {
	t := f.Target()
	out := &types.DataCellsFilter{
		TableCatalogId: aws.String(t.Catalog.Glue()),
		DatabaseName:   &t.Database,
		TableName:      &t.Table,
		Name:           &f.Name,
		ColumnNames:    FoldAll(f.Columns),
		RowFilter:      &types.RowFilter{FilterExpression: client.Optional(CleanRowFilter(f.Rows))},
	}
	if out.RowFilter.FilterExpression == nil {
		out.RowFilter.AllRowsWildcard = &types.AllRowsWildcard{}
	}
	if len(f.Columns) == 0 {
		out.ColumnWildcard = &types.ColumnWildcard{ExcludedColumnNames: FoldAll(f.ExcludedColumns)}
	}
	return out
}

func filterFromAWS(table catalog.Table, in types.DataCellsFilter) Filter {
	f := Filter{Table: table, Name: aws.ToString(in.Name), Columns: FoldAll(in.ColumnNames)}
	if in.RowFilter != nil {
		f.Rows = CleanRowFilter(aws.ToString(in.RowFilter.FilterExpression))
	}
	if in.ColumnWildcard != nil && len(f.Columns) == 0 {
		f.ExcludedColumns = FoldAll(in.ColumnWildcard.ExcludedColumnNames)
	}
	return f
}

// Filter reads the data filter that t names. Its error may be fault.ErrNotFound or ErrHidden.
func (s *Service) Filter(ctx context.Context, t Target) (Filter, error) {
	in, err := s.rawFilter(ctx, t)
	return filterFromAWS(t.TableName(), in), err
}

func (s *Service) rawFilter(ctx context.Context, t Target) (types.DataCellsFilter, error) {
	out, err := call(ctx, s, s.readRetryLimit, s.api.GetDataCellsFilter,
		&lf.GetDataCellsFilterInput{
			TableCatalogId: aws.String(t.Catalog.Glue()),
			DatabaseName:   &t.Database,
			TableName:      &t.Table,
			Name:           &t.DataFilter,
		})
	if err != nil {
		return types.DataCellsFilter{}, s.classify(ctx, t, err)
	}
	if out.DataCellsFilter == nil {
		return types.DataCellsFilter{}, errors.New("GetDataCellsFilter returned no filter")
	}
	return *out.DataCellsFilter, nil
}

// FiltersOn lists a table's data filters. Its error may be fault.ErrNotFound or ErrHidden.
func (s *Service) FiltersOn(ctx context.Context, table catalog.Table) ([]Filter, error) {
	t := TableTarget(table)
	return allPages(ctx, func(ctx context.Context, token *string) ([]Filter, *string, error) {
		out, err := call(ctx, s, s.readRetryLimit, s.api.ListDataCellsFilter,
			&lf.ListDataCellsFilterInput{
				Table:      t.resource(s.scope).Table,
				NextToken:  token,
				MaxResults: aws.Int32(largestPage),
			})
		if err != nil {
			return nil, nil, s.classify(ctx, t, err)
		}
		filters := make([]Filter, len(out.DataCellsFilters))
		for i, in := range out.DataCellsFilters {
			filters[i] = filterFromAWS(table, in)
		}
		return filters, out.NextToken, nil
	})
}

// CreateFilter makes a data filter. Its error may be fault.ErrExists.
func (s *Service) CreateFilter(ctx context.Context, f Filter) error {
	read := func(ctx context.Context) (Filter, error) {
		return await(ctx, s, func(ctx context.Context) (Filter, error) {
			return s.Filter(ctx, f.Target())
		}, func(Filter) bool { return true })
	}
	return create(ctx, func(ctx context.Context) error {
		_, err := call(ctx, s, s.writeRetryLimit, s.api.CreateDataCellsFilter,
			&lf.CreateDataCellsFilterInput{TableData: f.toAWS()})
		if err == nil {
			_, _ = read(ctx)
		}
		return err
	}, func(ctx context.Context) (bool, error) {
		now, err := read(ctx)
		return f.Equal(now), err
	})
}

// UpdateFilter redefines a data filter in place, so that its grants stay.
func (s *Service) UpdateFilter(ctx context.Context, f Filter) error {
	// A stale version is a ConcurrentModificationException, so each attempt reads it anew.
	err := retry(ctx, s.writeRetryLimit, func(ctx context.Context) error {
		now, err := s.rawFilter(ctx, f.Target())
		if err != nil || f.Equal(filterFromAWS(f.Table, now)) {
			return err
		}
		next := f.toAWS()
		next.VersionId = now.VersionId
		_, err = s.api.UpdateDataCellsFilter(ctx, &lf.UpdateDataCellsFilterInput{TableData: next})
		return err
	})
	if err == nil {
		_, _ = await(ctx, s, func(ctx context.Context) (Filter, error) { return s.Filter(ctx, f.Target()) }, f.Equal)
	}
	return s.Explain(ctx, err)
}

// DeleteFilter deletes the data filter that t names, and with it every grant through it.
func (s *Service) DeleteFilter(ctx context.Context, t Target) error {
	defer s.grants.forget(t.Object().Key())
	_, err := call(ctx, s, s.readRetryLimit, s.api.DeleteDataCellsFilter,
		&lf.DeleteDataCellsFilterInput{
			TableCatalogId: aws.String(t.Catalog.Glue()),
			DatabaseName:   &t.Database,
			TableName:      &t.Table,
			Name:           &t.DataFilter,
		})
	return finishDelete(ctx, s, s.classify(ctx, t, err), s.Filter, t)
}
