package engine

import (
	"context"
	"errors"
	"fmt"

	"lakehouse-sandbox/internal/duck"
	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/sqldata"
	"lakehouse-sandbox/internal/sqlparse"
)

// Grid is rows as text. A cell that is NULL, or hidden, is nil.
type Grid struct {
	Columns []string    `json:"columns"`
	Rows    [][]*string `json:"rows"`
}

// SurveyedTable is what an Iceberg table holds, and what SELECT * gives each role that may run it.
// A view holds nothing. Bucket is empty in the default catalog.
type SurveyedTable struct {
	Bucket       string          `json:"bucket"`
	Namespace    string          `json:"namespace"`
	Name         string          `json:"name"`
	Materialized bool            `json:"materialized"`
	Stored       Grid            `json:"stored"`
	Readers      map[string]Grid `json:"readers"`
}

// decidedTable is a table whose readers are known, and whose rows are still to be read.
type decidedTable struct {
	*relation
	readers map[string][]lakeformation.Cells
	// link is the resource link under which another account's table is read, or empty.
	link string
}

// Survey says which cells of the Iceberg tables and the views each of the roles may read through Athena. It changes nothing.
// All access to them is decided before the account's lock is first released. A view's sources are read later.
func (e *Engine) Survey(ctx context.Context, roles []string) ([]SurveyedTable, *Failure) {
	var tables []SurveyedTable
	_, failure := e.start(ctx, Session{Caller: e.IAM.Admin()}, func(r *run) error {
		tables = []SurveyedTable{}
		known := map[string]Grid{}
		for _, t := range r.decideReaders(roles) {
			surveyed, err := r.surveyTable(t, known)
			switch {
			case err == nil:
				tables = append(tables, surveyed)
			case r.at(t.object).Glue.Table(t.object) == t.entry: // or else it was dropped meanwhile
				return err
			}
		}
		e.surveyed = known
		return nil
	})
	return tables, failure
}

func (r *run) decideReaders(roles []string) (tables []decidedTable) {
	for _, entry := range r.Glue.AllTables() {
		// No engine can read a table that gives an error.
		if t, err := relationOf(place{}, entry); err == nil && !t.isHive() {
			name := sqlparse.Name{athenaCatalog(entry.CatalogID), entry.DatabaseName, entry.Name}
			tables = append(tables, decidedTable{relation: t, readers: r.readersOf(name, roles)})
		}
	}
	names, linked := r.Glue.LinkedTables()
	for i, entry := range linked {
		if t, err := relationOf(place{}, entry); err == nil && !t.isHive() && !t.isView() {
			if readers := r.readersOf(sqlparse.Name{athenaCatalog(names[i].Catalog), names[i].Database, entry.Name}, roles); len(readers) > 0 {
				tables = append(tables, decidedTable{t, readers, names[i].Database})
			}
		}
	}
	return tables
}

func (r *run) asRole(role string) *run {
	caller := r.IAM.Caller(role)
	caller.Region = r.Env.Region
	return r.as(Session{Caller: caller})
}

// readersOf takes the steps with which a query reaches a table, as each of the roles.
func (r *run) readersOf(name sqlparse.Name, roles []string) map[string][]lakeformation.Cells {
	readers := map[string][]lakeformation.Cells{}
	for _, role := range roles {
		reader := r.asRole(role)
		t, err := reader.find(name)
		if err != nil {
			continue
		}
		if granted, err := reader.open(t, lakeformation.Select); err == nil {
			readers[role] = granted.cells
		}
	}
	return readers
}

func (r *run) surveyTable(t decidedTable, known map[string]Grid) (s SurveyedTable, err error) {
	s = SurveyedTable{Namespace: t.object.Database, Name: t.object.Table, Materialized: t.materialized, Readers: map[string]Grid{}}
	switch {
	case t.link != "":
		s.Namespace, r = t.link, r.at(t.object)
		r = r.as(Session{Caller: r.IAM.Admin()})
	case t.s3Table != nil:
		s.Bucket = t.s3Table.Namespace.Bucket.Name
	}
	if t.isView() {
		s.Stored = gridOf(t.columns, nil)
		for role, cells := range t.readers {
			// A view that is broken, or whose sources are closed to the role, shows it nothing.
			if grid, err := r.asRole(role).viewGrid(t.relation, cells); err == nil {
				s.Readers[role] = grid
			}
		}
		return s, nil
	}
	if s.Stored, err = r.grid(t.relation, nil, known); err != nil {
		return s, err
	}
	for role, cells := range t.readers {
		grid, err := r.grid(t.relation, cells, known)
		switch {
		case err == nil:
			s.Readers[role] = grid
		case !errors.As(err, new(*duck.Error)): // a row filter that cannot be run fails the role's queries too
			return s, err
		}
	}
	return s, nil
}

func (r *run) viewGrid(t *relation, cells []lakeformation.Cells) (Grid, error) {
	stream, err := r.readView(t)
	if err == nil {
		stream, err = r.filter(stream, cells)
	}
	if err != nil {
		return Grid{}, err
	}
	rows, err := r.collect(stream.Rows, maxResultBytes)
	return gridOf(stream.Columns, rows), err
}

// grid reads some cells of a table, unless this survey or the last has read them in the same version of it.
func (r *run) grid(t *relation, cells []lakeformation.Cells, known map[string]Grid) (Grid, error) {
	key := fmt.Sprintf("%s %q %t", t.metadataLocation, cells, bookkeepingVisible.Get(r.Env))
	grid, ok := known[key]
	if !ok {
		grid, ok = r.surveyed[key]
	}
	if ok {
		known[key] = grid
		return grid, nil
	}
	stream, err := r.scanIceberg(t, r.Caller, nil)
	if err == nil {
		stream, err = r.filter(stream, cells)
	}
	if err != nil {
		return Grid{}, err
	}
	stream = r.withoutBookkeeping(t, stream)
	rows, err := r.collect(stream.Rows, maxResultBytes)
	if err != nil {
		return Grid{}, err
	}
	known[key] = gridOf(stream.Columns, rows)
	return known[key], nil
}

func gridOf(columns []sqldata.Field, rows []sqldata.Row) Grid {
	grid := Grid{Rows: make([][]*string, len(rows))}
	for _, c := range columns {
		grid.Columns = append(grid.Columns, c.Name)
	}
	for i, row := range rows {
		grid.Rows[i] = make([]*string, len(row))
		for j, value := range row {
			if value != nil {
				grid.Rows[i][j] = new(sqldata.Format(columns[j].Type, value))
			}
		}
	}
	return grid
}
