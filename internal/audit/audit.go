// Package audit lays out who can read what, and why, as principals against objects. Most cells of
// that matrix are alike, so each kind of cell is kept, and later encoded, once.
package audit

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/render"
)

// readsFiles is the finding for what lf_access has in direct_access.
var readsFiles = Finding{
	Code:    "reads_files_directly",
	Message: "Its IAM policies let it read the table's files, although the catalog gives it only a part of the table, or nothing.",
}

// Audit is the matrix.
type Audit struct {
	Gaps       []string
	Principals []string
	// Objects has the tables, and then the catalogs and databases on which anybody holds something.
	Objects []Object
	// Cells has each kind of cell. The first is empty.
	Cells []Cell
	// General has the findings about a principal as a whole, by its position.
	General map[int][]Finding

	snapshot *access.Snapshot
	// rows holds, for each principal and object, a position in Cells. A row may end early.
	rows [][]uint32
}

// Object is a table, a database or a catalog.
type Object struct {
	Catalog  string `json:"catalog"`
	Database string `json:"database"`
	Table    string `json:"table"`

	name    string
	columns int
}

// Cell is what one principal has on one object.
type Cell struct {
	Ways     []Way
	Findings []Finding
}

// Way is an entry of lf_access, less its principal and its table.
type Way struct {
	Permissions []string   `json:"permissions"`
	Grantable   []string   `json:"grantable,omitempty"`
	Columns     []string   `json:"columns"`
	RowFilter   string     `json:"row_filter"`
	Via         access.Via `json:"via"`
	render.Tagging
	Because []string `json:"because"`
}

// Finding is something that is unlikely to be meant.
type Finding struct {
	Code    access.Code `json:"code"`
	Message string      `json:"message"`
}

// withTags also leaves no list nil, which the JSON would have as null.
func (w Way) withTags(values map[string][]string) Way {
	w.Tagging = render.NewTagging(values)
	w.Permissions, w.Columns, w.Because = append([]string{}, w.Permissions...), append([]string{}, w.Columns...), append([]string{}, w.Because...)
	return w
}

// New evaluates a snapshot.
func New(scope catalog.Scope, s *access.Snapshot) *Audit {
	a := &Audit{Gaps: append([]string{}, s.Gaps...), Cells: []Cell{{}}, General: map[int][]Finding{}, snapshot: s}
	tables := s.Inside()
	a.addTables(scope, tables)
	a.addHoldings(scope, tables)
	return a
}

func (a *Audit) addTables(scope catalog.Scope, tables []*access.Table) {
	position, tagging, taggings := map[*access.Table]int{}, make([]int, len(tables)), map[string]int{}
	for i, t := range tables {
		a.Objects = append(a.Objects, Object{scope.Reported(t.Catalog), t.Database, t.Name, scope.TableID(t.Table), len(t.Columns)})
		key := fmt.Sprintf("%q%q", t.Tags, t.ColumnTags)
		taggings[key] = cmp.Or(taggings[key], len(taggings)+1)
		position[t], tagging[i] = i, taggings[key]
	}
	var key []byte
	kinds, entries, findings := map[string]uint32{}, make([][]access.Entry, len(tables)), make([][]Finding, len(tables))
	for report := range access.EvaluateEach(a.snapshot) {
		for _, e := range report.Access {
			entries[position[e.Table]] = append(entries[position[e.Table]], e)
		}
		for _, f := range report.Findings {
			if f.Table == nil {
				a.General[len(a.rows)] = append(a.General[len(a.rows)], Finding{f.Code, f.Message})
			} else {
				findings[position[f.Table]] = append(findings[position[f.Table]], Finding{f.Code, f.Message})
			}
		}
		for _, direct := range report.Direct {
			for _, t := range direct.Tables {
				findings[position[t]] = append(findings[position[t]], readsFiles)
			}
		}
		row := make([]uint32, len(tables))
		for i, t := range tables {
			if len(entries[i])+len(findings[i]) == 0 {
				continue
			}
			key = keyOf(strconv.AppendInt(key[:0], int64(tagging[i]), 10), entries[i], findings[i])
			if row[i] = kinds[string(key)]; row[i] == 0 {
				row[i] = a.add(cellOf(t, entries[i], findings[i]))
				kinds[string(key)] = row[i]
			}
			entries[i], findings[i] = entries[i][:0], findings[i][:0]
		}
		a.Principals, a.rows = append(a.Principals, string(a.snapshot.Principals[len(a.rows)].ID)), append(a.rows, row)
	}
}

// keyOf appends all that tells one cell from another, but for its table's tags.
func keyOf(key []byte, entries []access.Entry, findings []Finding) []byte {
	add := func(texts ...string) {
		for _, text := range texts {
			key = append(append(key, 0), text...)
		}
		key = append(key, 1)
	}
	for _, e := range entries {
		key = append(key, 2, byte(e.Permissions))
		add(string(e.Via), e.RowFilter)
		add(e.Columns...)
		add(e.Because...)
	}
	for _, f := range findings {
		add(f.Message)
	}
	return key
}

func cellOf(t *access.Table, entries []access.Entry, findings []Finding) Cell {
	cell := Cell{Findings: slices.Clone(findings)}
	for _, e := range entries {
		way := Way{Permissions: e.Permissions.Names(), Columns: e.Columns, RowFilter: e.RowFilter, Via: e.Via, Because: e.Because}
		cell.Ways = append(cell.Ways, way.withTags(t.TagValues(e.Columns)))
	}
	return cell
}

func (a *Audit) add(cell Cell) uint32 {
	a.Cells = append(a.Cells, cell)
	return uint32(len(a.Cells) - 1)
}

func (a *Audit) addHoldings(scope catalog.Scope, tables []*access.Table) {
	principals, objects := map[string]int{}, map[string]int{}
	for k, p := range a.snapshot.Principals {
		principals[p.ID.Key()] = k
	}
	within := map[catalog.Table][]int{}
	for i, t := range tables {
		database := catalog.Table{Catalog: t.Catalog, Database: t.Database}
		within[t.Table], within[database] = []int{i}, append(within[database], i)
	}
	for _, h := range access.Holdings(a.snapshot) {
		t := h.Target
		if t.Kind != lakeformation.KindCatalog && t.Kind != lakeformation.KindDatabase {
			if k, listed := principals[h.Principal.Key()]; listed {
				for _, i := range within[t.TableName()] {
					a.addGrantOption(&a.rows[k][i], h)
				}
			}
			continue
		}
		if _, seen := principals[h.Principal.Key()]; !seen {
			principals[h.Principal.Key()] = len(a.rows)
			a.Principals, a.rows = append(a.Principals, string(h.Principal)), append(a.rows, nil)
		}
		if _, seen := objects[t.Key()]; !seen {
			objects[t.Key()] = len(a.Objects)
			a.Objects = append(a.Objects, Object{Catalog: scope.Reported(t.Catalog), Database: t.Database, name: t.String()})
		}
		database := access.Table{Tags: a.snapshot.Databases[t.TableName()].Tags}
		way := Way{Permissions: h.Permissions.Strings(), Grantable: h.Grantable.Strings(), Via: h.Via, Because: h.Because}
		row, i := &a.rows[principals[h.Principal.Key()]], objects[t.Key()]
		*row = append(*row, make([]uint32, max(0, i+1-len(*row)))...)
		(*row)[i] = a.add(Cell{Ways: []Way{way.withTags(database.TagValues(nil))}})
	}
}

// addGrantOption puts it on the cell's first way. Its holder can pass it on even where it has none.
func (a *Audit) addGrantOption(at *uint32, h access.Holding) {
	cell := a.Cells[*at]
	if cell.Ways = slices.Clone(cell.Ways); len(cell.Ways) == 0 {
		cell.Ways = []Way{Way{Via: h.Via, Because: []string{"grant option on " + h.Target.String()}}.withTags(nil)}
	}
	cell.Ways[0].Grantable = slices.Compact(slices.Sorted(slices.Values(slices.Concat(cell.Ways[0].Grantable, h.Grantable.Strings()))))
	*at = a.add(cell)
}

// spot is a cell that is not empty, by its positions in Principals, Objects and Cells.
type spot struct{ principal, object, cell int }

func (a *Audit) spots() iter.Seq[spot] {
	return func(yield func(spot) bool) {
		for k, row := range a.rows {
			for i, cell := range row {
				if cell != 0 && !yield(spot{k, i, int(cell)}) {
					return
				}
			}
		}
	}
}
