package daytwo

import (
	"maps"
	"slices"

	"terraform-provider-lakehouse/internal/acctest"
)

// cell is one value where a configuration puts it: in a table, or copied into the view.
type cell struct {
	namespace, table, column string
	row                      int
}

// cellsByRole holds, for each role, tests of which any may pass.
type cellsByRole map[string][]func(cell) bool

func (m cellsByRole) add(role string, covers func(cell) bool) { m[role] = append(m[role], covers) }

func (m cellsByRole) cover(role string, c cell) bool {
	return slices.ContainsFunc(m[role], func(covers func(cell) bool) bool { return covers(c) })
}

// governance is the meaning of a stack's rules, by AWS's guide to hybrid access mode.
type governance struct {
	lakeFormation                                bool
	assignments                                  []assignment
	filters                                      map[string]func(cell) bool
	tagGrants, namedGrants, heldToGrants, denied cellsByRole
}

func governanceOf(s stack) *governance {
	g := &governance{
		lakeFormation: s.lakeFormation,
		filters:       map[string]func(cell) bool{},
		tagGrants:     cellsByRole{},
		namedGrants:   cellsByRole{},
		heldToGrants:  cellsByRole{},
		denied:        cellsByRole{},
	}
	for _, r := range s.rules {
		r.govern(g)
	}
	return g
}

// tagOf returns the assignment that gives a cell its tag, or the zero one.
func (g *governance) tagOf(c cell) (nearest assignment) {
	for _, a := range g.assignments {
		if a.covers(c) && (nearest.value == "" || a.depth() > nearest.depth()) {
			nearest = a
		}
	}
	return nearest
}

func (g *governance) reads(role string, c cell) bool {
	openToIAM := role != partner && !g.lakeFormation && c.table != viewID && !g.heldToGrants.cover(role, c)
	return !g.denied.cover(role, c) && (openToIAM || g.namedGrants.cover(role, c) || g.tagGrants.cover(role, c))
}

// reading is a role's sight of a value.
type reading struct{ role, value string }

// gives returns what a stack lets the roles read. Of the columns that are being added to the view, one with a
// tag of its own is not given to those whom only the view's laxer, inherited tag lets in.
func gives(s stack, addedToView ...string) map[reading]bool {
	g, given := governanceOf(s), map[reading]bool{}
	for _, column := range s.columns() {
		for row := range rowsPerTable {
			source := cell{s.tables[ownerOf(column)].namespace, ownerOf(column), column, row}
			copied := cell{viewNamespace, viewID, column, row}
			shedsTag := slices.Contains(addedToView, column) && g.tagOf(source).columns != nil
			for _, role := range readers {
				throughView := slices.Contains(s.view, column) && g.reads(role, copied) && (!shedsTag || g.namedGrants.cover(role, copied))
				readsAsItsReader := s.general && !s.lakeFormation
				if throughView && !readsAsItsReader || g.reads(role, source) {
					given[reading{role, valueOf(column, row)}] = true
				}
			}
		}
	}
	return given
}

// withheld lists what the stack's grants give and cannot be read. It leaves out what IAM alone gives, since a table
// may rightly stay closed after its enforcement has gone, and the view, which may be older than its source's rows.
func withheld(s stack, now sight) []string {
	s.lakeFormation, s.view = true, nil
	granted := gives(s)
	maps.DeleteFunc(granted, func(r reading, _ bool) bool { return !now.stored[r.value] })
	return beyond(granted, now.readable)
}

// sight is what the sandbox says at one moment.
type sight struct {
	// stored has the values in the tables. A view's copy does not count.
	stored   map[string]bool
	readable map[reading]bool
}

func sightOf(tables []acctest.TableCells) sight {
	s := sight{stored: map[string]bool{}, readable: map[reading]bool{}}
	values := func(g acctest.Grid) []string { return without(slices.Concat(g.Rows...), "") }
	for _, t := range tables {
		if !t.Materialized {
			for _, value := range values(t.Stored) {
				s.stored[value] = true
			}
		}
		for role, grid := range t.Readers {
			for _, value := range values(grid) {
				s.readable[reading{role, value}] = true
			}
		}
	}
	return s
}

// promise is what one apply must keep to at every moment.
type promise struct {
	before sight
	given  map[reading]bool
	// exposureAccepted says that the configuration accepts any exposure.
	exposureAccepted bool
	// mayLose has the tables and columns whose values the user has asked to delete.
	mayLose []string
}

// exposed lists what can be read now, could not be before, and is not given.
func (p promise) exposed(now sight) []string {
	if p.exposureAccepted {
		return nil
	}
	allowed := maps.Clone(p.given)
	maps.Copy(allowed, p.before.readable)
	return beyond(now.readable, allowed)
}

// lost lists the values that are gone unasked.
func (p promise) lost(now sight) (values []string) {
	for _, value := range keys(p.before.stored) {
		column := ownerOf(value)
		if !now.stored[value] && !slices.Contains(p.mayLose, column) && !slices.Contains(p.mayLose, ownerOf(column)) {
			values = append(values, value)
		}
	}
	return values
}

// beyond lists the readings that are not within a bound.
func beyond(readings, bound map[reading]bool) (extra []string) {
	for r := range readings {
		if !bound[r] {
			extra = append(extra, r.role+" reads "+r.value)
		}
	}
	slices.Sort(extra)
	return extra
}
