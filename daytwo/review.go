package daytwo

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/review"
)

// reviewed counts the plans whose review has been held against their apply.
type reviewed struct {
	plans, changing int
	// gaps has the first gap of each review that has any. Such a review need not be right.
	gaps []string
}

// reviewOf runs lakehouse review on an attempt's plan. It is nil if that fails.
func (l *lake) reviewOf(a attempt) *review.Report {
	l.write(a.config)
	plan, err := l.workspace.TryPlanJSON(a.allFlags()...)
	if err != nil {
		return nil
	}
	l.env.ResetRequests()
	text, report := l.env.Lakehouse("review", plan, "--format=json"), &review.Report{}
	if err := json.Unmarshal([]byte(text), report); err != nil {
		l.t.Fatal(err)
	}
	if slices.ContainsFunc(l.env.Requests().Log, func(r acctest.Request) bool { return r.Write }) {
		l.fail(wrongReview, "it wrote to AWS")
	}
	return report
}

// sighting is a role's sight of a column, by the ids that follow renames.
type sighting struct{ role, object, column string }

// extent is how much of a column a role's SELECT * gives.
type extent int

const (
	nothing extent = iota
	someRows
	allRows
	// unknownRows is for a column that shows, and holds no value to tell rows by.
	unknownRows
)

// ids finds what a name stands for in a stack.
func (s stack) ids(namespace, table, column string) (objectID, columnID string) {
	for id, t := range s.tables {
		if s.name(t.namespace) == namespace && s.name(id) == table {
			objectID = id
			columnID = first(t.columns, func(id string) bool { return s.name(id) == column })
		}
	}
	if s.has(viewID) && s.name(viewNamespace) == namespace && s.name(viewID) == table {
		return viewID, first(s.view, func(id string) bool { return s.name(id) == column })
	}
	return objectID, columnID
}

func first(ids []string, fits func(string) bool) string {
	if i := slices.IndexFunc(ids, fits); i >= 0 {
		return ids[i]
	}
	return ""
}

// sightings says what each role gets, and which columns exist, as sightings without a role.
// It takes the names from the first of the stacks that has them, since -target applies only a part.
func sightings(tables []acctest.TableCells, stacks ...stack) map[sighting]extent {
	all := map[sighting]extent{}
	stored := sightOf(tables).stored
	for _, t := range tables {
		grids := maps.Clone(t.Readers)
		grids[""] = t.Stored
		for role, grid := range grids {
			for i, name := range grid.Columns {
				at := sighting{role: role}
				for _, s := range stacks {
					if at.column == "" {
						at.object, at.column = s.ids(t.Namespace, t.Name, name)
					}
				}
				seen := map[string]bool{}
				for _, row := range grid.Rows {
					if row[i] != "" {
						seen[row[i]] = true
					}
				}
				all[sighting{"", at.object, at.column}] = allRows
				switch {
				case len(seen) == 0 || !stored[valueOf(at.column, 0)]:
					all[at] = unknownRows
				case len(seen) < rowsPerTable:
					all[at] = someRows
				default:
					all[at] = allRows
				}
			}
		}
	}
	return all
}

// checkReview holds a review against what the roles could query before its apply, and can now.
func (l *lake) checkReview(report *review.Report, before []acctest.TableCells, c config, count *reviewed) {
	count.plans++
	if !report.Complete {
		count.gaps = append(count.gaps, report.Gaps[0])
		return
	}
	told := map[review.Direction]map[sighting]bool{review.Gain: {}, review.Loss: {}}
	for _, change := range report.Changes {
		role := change.Principal[strings.LastIndex(change.Principal, "/")+1:]
		if role == l.env.Partner().Account {
			role = partner
		}
		for _, name := range change.Columns {
			object, column := c.to.ids(change.Database, change.Table, name)
			if column == "" {
				object, column = c.from.ids(change.Database, change.Table, name)
			}
			if slices.Contains(readers, role) && slices.Contains(change.Permissions, "SELECT") {
				told[change.Direction][sighting{role, object, column}] = true
			}
		}
	}
	had, has := sightings(before, c.from, c.to), sightings(l.tables, c.to, c.from)
	cells := maps.Clone(had)
	maps.Copy(cells, has)
	for _, direction := range told {
		for at := range direction {
			cells[at] = nothing
		}
	}
	var wrong []string
	changes := false
	for at := range cells {
		was, now := had[at], has[at]
		// What is dropped is nobody's loss. A view that nobody can query shows no columns, so the stack says which it has.
		exists := has[sighting{"", at.object, at.column}] != nothing || at.object == viewID && slices.Contains(c.to.view, at.column) &&
			slices.ContainsFunc(l.tables, func(t acctest.TableCells) bool { return t.Name == c.to.name(viewID) && len(t.Stored.Columns) == 0 })
		if at.role == "" || !exists && !told[review.Gain][at] || was != nothing && now != nothing && max(was, now) == unknownRows {
			continue
		}
		changes = changes || was != now
		gain, loss := told[review.Gain][at], told[review.Loss][at]
		// Another predicate is both, even if it picks the same row of these.
		refiltered := gain && loss && was == someRows && now == someRows
		if !refiltered && (gain != (now > was) || loss != (now < was)) {
			wrong = append(wrong, fmt.Sprintf("%s had %d and has %d of %s in %s; told of a gain: %t, of a loss: %t",
				at.role, was, now, at.column, at.object, gain, loss))
		}
	}
	if changes {
		count.changing++
	}
	if wrong != nil {
		slices.Sort(wrong)
		text, _ := json.Marshal(report)
		l.logf("$ lakehouse review\n%s", text)
		l.fail(wrongReview, "%s", strings.Join(wrong, "\n"))
	}
}
