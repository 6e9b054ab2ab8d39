package audit

import (
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/render"
)

const (
	// fewPrincipals is how many one line names, unless the audit is of one table.
	fewPrincipals = 5
	fewColumns    = 8
)

var titles = []string{"Who", "What", "Tags", "Because", "Findings"}

// byObject yields, for each object, one row for each way that some principals have in common.
func (a *Audit) byObject() iter.Seq2[Object, [][]string] {
	few := fewPrincipals
	if len(a.Objects) == 1 || len(a.Objects) > 1 && a.Objects[1].Table == "" {
		few = len(a.Principals)
	}
	names := each(a.Principals, access.ShortName)
	return func(yield func(Object, [][]string) bool) {
		for i, o := range a.Objects {
			var kinds []uint32
			who := map[uint32][]string{}
			for k, row := range a.rows {
				if i < len(row) && row[i] != 0 {
					if who[row[i]] == nil {
						kinds = append(kinds, row[i])
					}
					who[row[i]] = append(who[row[i]], names[k])
				}
			}
			var readers, others [][]string
			for _, kind := range kinds {
				cell, some := a.Cells[kind], render.Some(who[kind], few)
				codes := strings.Join(cell.codes(), ", ")
				if len(cell.Ways) == 0 {
					others = append(others, []string{some, "nothing", "", "", codes})
				}
				for _, way := range cell.Ways {
					row := []string{some, way.what(o), strings.Join(way.Pairs(), ", "), strings.Join(way.Because, "; "), codes}
					if len(way.Columns) > 0 {
						readers = append(readers, row)
					} else {
						others = append(others, row)
					}
				}
			}
			if !yield(o, append(readers, others...)) {
				return
			}
		}
	}
}

func (w Way) what(o Object) string {
	text := strings.Join(w.Permissions, ", ")
	if len(w.Columns) > 0 && len(w.Columns) < o.columns {
		text += " (" + render.Some(w.Columns, fewColumns) + ")"
	}
	if w.RowFilter != "" {
		text += " where " + w.RowFilter
	}
	if len(w.Grantable) > 0 {
		text = strings.TrimPrefix(text+", may grant", ", ")
	}
	return text
}

// notes explains each kind of finding once, and lists the gaps.
func (a *Audit) notes() (notes []string) {
	seen := map[Finding]bool{}
	for _, cell := range a.Cells {
		for _, f := range cell.Findings {
			if !seen[f] {
				seen[f], notes = true, append(notes, string(f.Code)+": "+f.Message)
			}
		}
	}
	slices.Sort(notes)
	for _, k := range slices.Sorted(maps.Keys(a.General)) {
		for _, f := range a.General[k] {
			notes = append(notes, fmt.Sprintf("%s, %s: %s", f.Code, access.ShortName(a.Principals[k]), f.Message))
		}
	}
	for _, gap := range a.Gaps {
		notes = append(notes, "gap: "+gap)
	}
	return notes
}

func (a *Audit) summary() string {
	tables := slices.IndexFunc(append(slices.Clip(a.Objects), Object{}), func(o Object) bool { return o.Table == "" })
	text := render.Count(tables, "table", "tables") + " and " + render.Count(len(a.Principals), "principal", "principals")
	if len(a.Gaps) > 0 {
		text += ", with " + render.Count(len(a.Gaps), "gap", "gaps")
	}
	return text + "."
}

// Text lists each object's readers first.
func (a *Audit) Text(w io.Writer, colour bool) {
	for o, rows := range a.byObject() {
		name := render.Line(o.name)
		if colour {
			name = "\x1b[1m" + name + "\x1b[0m"
		}
		if len(rows) == 0 {
			rows = [][]string{{"nobody"}}
		}
		fmt.Fprintf(w, "%s\n  %s\n\n", name, strings.Join(render.Aligned(rows), "\n  "))
	}
	for _, note := range a.notes() {
		fmt.Fprintln(w, render.Line(note))
	}
	fmt.Fprintln(w, a.summary())
}

// Markdown has one table for each object.
func (a *Audit) Markdown(w io.Writer) {
	fmt.Fprintf(w, "# Access audit\n\n%s\n\n", a.summary())
	for _, note := range a.notes() {
		fmt.Fprintln(w, "-", render.Prose(note))
	}
	for o, rows := range a.byObject() {
		fmt.Fprintf(w, "\n## %s\n\n", render.Code(o.name))
		if len(rows) == 0 {
			fmt.Fprintln(w, "Nobody.")
			continue
		}
		render.TableHead(w, titles...)
		for _, row := range rows {
			fmt.Fprint(w, render.TableRow(render.Code(row[0]), render.Prose(row[1]), render.Code(row[2]), render.Prose(row[3]), render.Code(row[4])))
		}
	}
}
