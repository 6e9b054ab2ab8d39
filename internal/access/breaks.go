package access

import (
	"fmt"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
)

// BrokenView is a view whose query fails after a plan. A materialized one keeps its rows, and cannot be refreshed.
type BrokenView struct {
	Name    catalog.Table
	Why     string
	Because []string
}

// markBroken sets why each view fails in after, which [Apply] made of the stage's snapshot.
func (s *stage) markBroken(after *Snapshot) {
	was, now, retyped := newPositions(s.Snapshot), newPositions(after), map[catalog.Table][]string{}
	for _, c := range changesOf[Evolve](s.steps) {
		retyped[c.From] = c.Retyped
	}
	why := func(view *Table, redefined bool, source catalog.Table) string {
		name := s.clients.Scope.TableID(source)
		i, existed := was[source]
		j, exists := now[source]
		switch {
		case !existed:
			return ""
		case !exists && after.Tables[i].Absent:
			return fmt.Sprintf("reads %s, which is dropped", name)
		case !exists:
			return fmt.Sprintf("reads %s, which is renamed to %s", name, s.clients.Scope.TableID(after.Tables[i].Table))
		case after.Tables[j].broken != "" && after.Tables[j].Kind != DataTable:
			return fmt.Sprintf("reads %s, which breaks", name)
		}
		old, fresh, takesAll := s.Tables[i], after.Tables[j], view.definition.takesAll(source)
		gone := columnsWhere(old, func(column string) bool { return !slices.Contains(fresh.Columns, column) })
		switch used := view.definition.Uses(source, gone); {
		case redefined && takesAll:
		case len(gone) > 0 && view.definition.Withheld():
			s.gap(fmt.Sprintf("Glue does not show the query of the view %s, which breaks if it reads %s of %s.",
				s.clients.Scope.TableID(view.Table), strings.Join(gone, " or "), name))
		case len(used) > 0:
			if to := shapeOf(after.Tables[i]).names[old.idsByName()[used[0]]]; to != "" {
				return fmt.Sprintf("reads %s.%s, which is renamed to %s", name, used[0], to)
			}
			return fmt.Sprintf("reads %s.%s, which is dropped", name, used[0])
		case redefined || view.Kind == DataTable:
		case takesAll && !slices.Equal(old.Columns, fresh.Columns), len(view.definition.Uses(source, retyped[source])) > 0:
			return fmt.Sprintf("goes stale, because the columns of %s change", name)
		}
		return ""
	}
	for more := true; more; {
		more = false
		for i, t := range after.Tables {
			if t.Absent || t.definition == nil {
				continue
			}
			for _, source := range glue.Distinct(t.definition.Sources) {
				if t.broken == "" {
					t.broken = why(t, i >= len(s.Tables) || s.Tables[i].definition != t.definition, source)
					more = more || t.broken != ""
				}
			}
		}
	}
}

func (s *stage) brokenViews(after *Snapshot) (broken []BrokenView) {
	positions := newPositions(after)
	for _, t := range after.Tables {
		if t.broken == "" {
			continue
		}
		var because []string
		places := placesUnder(t, after, positions, map[catalog.Table]bool{})
		for _, step := range s.steps {
			if isA[Evolve](step) || isA[DropTable](step) || isA[DropDatabase](step) || isA[DefineView](step) {
				own := reach{}
				if own.add(s.gatherer, step, nil); own.any(places) {
					because = append(because, step.Source)
				}
			}
		}
		broken = append(broken, BrokenView{t.Table, t.broken, distinct(because)})
	}
	return broken
}

// placesUnder lists the places around all that a view reads, also through other views.
func placesUnder(view *Table, s *Snapshot, positions map[catalog.Table]int, seen map[catalog.Table]bool) (places []place) {
	if view.definition == nil {
		return nil
	}
	for _, source := range glue.Distinct(view.definition.Sources) {
		if seen[source] {
			continue
		}
		seen[source], places = true, append(places, placesAround(source)...)
		if i, found := positions[source]; found {
			places = append(places, placesUnder(s.Tables[i], s, positions, seen)...)
		}
	}
	return places
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
