package lakeformation

import (
	"slices"
	"strconv"
	"strings"

	"lakehouse-sandbox/internal/wire"
)

const maxRowFilter = 2048

type rowFilter struct {
	FilterExpression string    `json:",omitempty"`
	AllRowsWildcard  *struct{} `json:",omitempty"`
}

// cellsFilter is the API's DataCellsFilter.
type cellsFilter struct {
	filterResource
	RowFilter      *rowFilter      `json:",omitempty"`
	ColumnNames    []string        `json:",omitempty"`
	ColumnWildcard *columnWildcard `json:",omitempty"`
	VersionID      string          `json:"VersionId,omitempty"`
}

func (f *cellsFilter) table() Object { return Object{f.TableCatalogID, f.DatabaseName, f.TableName} }

func (f *cellsFilter) key() string { return f.table().String() + "." + f.Name }

func (f *cellsFilter) excluded() []string {
	if f.ColumnWildcard == nil {
		return nil
	}
	return f.ColumnWildcard.ExcludedColumnNames
}

// topLevel returns the columns that names refer to, in lower case.
func topLevel(names []string) []string {
	var columns []string
	for _, name := range names {
		column, _, _ := strings.Cut(name, ".")
		columns = append(columns, strings.Trim(column, `"`))
	}
	return lowerSet(columns)
}

// cells applies the filter to a table's columns as they are now.
func (f *cellsFilter) cells(columns []string) Cells {
	included, excluded := topLevel(f.ColumnNames), topLevel(f.excluded())
	c := Cells{Columns: keep(columns, func(column string) bool { return selects(included, excluded, column) })}
	if !strings.EqualFold(strings.TrimSpace(f.RowFilter.FilterExpression), "TRUE") {
		c.Rows = f.RowFilter.FilterExpression
	}
	return c
}

func (s *Service) allFilters() (all []*cellsFilter) {
	for _, filters := range s.filters {
		for _, f := range filters {
			all = append(all, f)
		}
	}
	return all
}

// managesFilters is documented: it takes SELECT with the grant option on the table.
func (s *Service) managesFilters(principal string, table Object) bool {
	return s.MayGrant(principal, table, Select)
}

func (s *Service) seesFilter(principal string, f *cellsFilter) bool {
	return s.SeesEverything(principal) || s.managesFilters(principal, f.table()) ||
		s.directRights(s.holders(principal, false), anchor{kindFilter, f.table(), f.Name}).held != 0
}

type filterRequest struct{ TableData *cellsFilter }

// checkFilter puts a filter in the form that it reads back in, and checks it against its table.
func (s *Service) checkFilter(principal string, f *cellsFilter) error {
	if f == nil || f.TableCatalogID == "" {
		return validation("Value null at 'tableData.tableCatalogId' failed to satisfy constraint: Member must not be null")
	}
	a, err := s.parseFilter(&f.filterResource)
	if err != nil {
		return err
	}
	f.filterResource = *target{anchor: a}.resource().DataCellsFilter
	entry, ok := s.entry(a.Object)
	switch {
	case !ok && s.SeesEverything(principal):
		return errAbsent(a.Object)
	case !ok || !s.managesFilters(principal, a.Object):
		return denied("Insufficient Lake Formation permission(s) on %s", a.Table)
	case entry.MaterializedView:
		return invalid("Row and column filters are not supported on materialized views.")
	case (len(f.ColumnNames) > 0) == (f.ColumnWildcard != nil):
		return invalid("Exactly one of ColumnNames and ColumnWildcard must be specified.")
	case f.RowFilter == nil || f.RowFilter.FilterExpression == "" && f.RowFilter.AllRowsWildcard == nil:
		return invalid("RowFilter must specify one of FilterExpression and AllRowsWildcard.")
	case f.RowFilter.AllRowsWildcard != nil && f.RowFilter.FilterExpression != "" && f.RowFilter.FilterExpression != "TRUE":
		return invalid("RowFilter cannot specify both FilterExpression and AllRowsWildcard.")
	case len(f.RowFilter.FilterExpression) > maxRowFilter:
		return lengthError("tableData.rowFilter.filterExpression", 0, maxRowFilter)
	case f.RowFilter.AllRowsWildcard != nil:
		f.RowFilter.FilterExpression = "TRUE" // observed
	}
	names := slices.Concat(f.ColumnNames, f.excluded())
	if i := slices.IndexFunc(names, func(n string) bool { return strings.Contains(n, ".") }); i >= 0 {
		return wire.Unsupportedf("nested columns such as %s in a data cells filter", names[i])
	}
	used, err := predicateColumns(f.RowFilter.FilterExpression)
	if err != nil {
		return invalid("Invalid row filter expression: %v", err)
	}
	for _, column := range topLevel(append(names, used...)) {
		if !slices.Contains(entry.Columns, column) {
			return invalid("Column %s does not exist in table %s", column, a.Table)
		}
	}
	return nil
}

// createFilter starts VersionId at "1" (observed).
func (s *Service) createFilter(c *wire.Call, in *filterRequest) (*wire.Empty, error) {
	f := in.TableData
	if err := s.checkFilter(c.Caller.ARN, f); err != nil {
		return nil, err
	}
	if s.filters[f.table()][f.Name] != nil {
		return nil, failure("AlreadyExistsException", "Data cells filter %s already exists", f.Name)
	}
	if s.filters[f.table()] == nil {
		s.filters[f.table()] = map[string]*cellsFilter{}
	}
	f.VersionID = "1"
	s.filters[f.table()][f.Name] = f
	return nil, nil
}

func (s *Service) updateFilter(c *wire.Call, in *filterRequest) (*wire.Empty, error) {
	f := in.TableData
	if err := s.checkFilter(c.Caller.ARN, f); err != nil {
		return nil, err
	}
	old, err := s.filter(&f.filterResource)
	if err != nil {
		return nil, err
	}
	if f.VersionID != "" && f.VersionID != old.VersionID {
		return nil, failure("ConcurrentModificationException", "Version %s of data cells filter %s is not the latest.", f.VersionID, f.Name)
	}
	version, _ := strconv.Atoi(old.VersionID) // always a number that was written here
	f.VersionID = strconv.Itoa(version + 1)
	s.filters[f.table()][f.Name] = f
	return nil, nil
}

func (s *Service) filter(r *filterResource) (*cellsFilter, error) {
	a, err := s.parseFilter(r)
	if err != nil {
		return nil, err
	}
	if f := s.filters[a.Object][a.name]; f != nil {
		return f, nil
	}
	return nil, notFound("Cell Filter not found")
}

func (s *Service) deleteFilter(c *wire.Call, in *filterResource) (*wire.Empty, error) {
	f, err := s.filter(in)
	if err != nil {
		return nil, err
	}
	a := anchor{kindFilter, f.table(), f.Name}
	if !s.managesFilters(c.Caller.ARN, a.Object) && !s.directRights(s.holders(c.Caller.ARN, false), a).held.has(Drop) {
		return nil, errRequired(Drop, f.Name)
	}
	s.grants.clear(a)
	delete(s.filters[a.Object], f.Name)
	return nil, nil
}

type filterReply struct{ DataCellsFilter *cellsFilter }

func (s *Service) getFilter(c *wire.Call, in *filterResource) (*filterReply, error) {
	a, _ := s.parseFilter(in) // filter reports the error
	for _, f := range s.receivedFilters(c.Caller.ARN) {
		if a == (anchor{kindFilter, f.table(), f.Name}) {
			return &filterReply{f}, nil
		}
	}
	f, err := s.filter(in)
	if err == nil && !s.seesFilter(c.Caller.ARN, f) {
		err = errRequired(Describe, f.Name)
	}
	return &filterReply{f}, err
}

type listFiltersRequest struct {
	paging
	Table *tableResource
}

type listFiltersReply struct {
	DataCellsFilters []*cellsFilter
	NextToken        string `json:",omitempty"`
}

func (s *Service) listFilters(c *wire.Call, in *listFiltersRequest) (*listFiltersReply, error) {
	wanted := func(*cellsFilter) bool { return true }
	if in.Table != nil {
		t, err := s.parseTable(in.Table)
		if err != nil {
			return nil, err
		}
		wanted = func(f *cellsFilter) bool { return f.table() == t.Object || f.table().database() == t.Object }
	}
	visible := keep(s.allFilters(), func(f *cellsFilter) bool { return wanted(f) && s.seesFilter(c.Caller.ARN, f) })
	visible = append(visible, keep(s.receivedFilters(c.Caller.ARN), wanted)...)
	items, next, err := wire.Page(c, visible, (*cellsFilter).key, in.upTo(maxPage))
	return &listFiltersReply{items, next}, err
}
